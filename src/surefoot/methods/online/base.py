"""What an online method is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import log, prod
from typing import Any, ClassVar, Protocol

import numpy as np

from surefoot.core.arena import Arena
from surefoot.core.counts import OutcomeCounts
from surefoot.core.errors import InputError
from surefoot.core.memory import require_memory
from surefoot.core.setting import Setting
from surefoot.core.types import Array, Floats

MOST_ENTRIES = 200_000_000  # of any one table


class Workshop:
    """What a method builds its learner from. All that it asks for by name is saved."""

    def __init__(
        self, setting: Setting, arena: Arena, episodes: int, kept: dict[str, Array]
    ) -> None:
        self.arena, self.setting, self._kept = arena, setting, kept
        self.H, self.K = setting.steps, episodes
        self.S, self.A = len(setting.outline.states), len(setting.outline.actions)
        self.T, self.failure = self.H * self.K, 1 - setting.confidence
        self.counted = arena.pairs * len(setting.lines)
        self.states_in_logs = self.S * len(setting.lines)
        self.L = log(self.S * self.A * self.T / self.failure)

    def table(self, name: str, shape: tuple[int, ...], fill: Any = 0.0) -> Array:
        """It keeps its entries if it must grow, along its first axis."""
        if prod(shape) > MOST_ENTRIES:
            raise InputError(
                f"This method needs a table of {' x '.join(f'{n:,}' for n in shape)} entries; the "
                f"limit is {MOST_ENTRIES:,}. Use a shorter horizon, or another method."
            )
        old = self._kept.get(name)
        if old is None or old.shape != shape:
            entries = prod(shape) + sum(table.size for table in self._kept.values())
            require_memory(2 * 8 * entries, "This method's tables, and a copy for the regret,")
            self._kept[name] = np.full(shape, fill)
            if old is not None:
                self._kept[name][: len(old)] = old
        return self._kept[name]

    def by_pair(self, name: str, fill: Any = 0.0, *more: int) -> Floats:
        """By step and pair. `fill` may have an entry for each step."""
        fill = fill[: self.H].reshape(-1, 1, *(1 for _ in more)) if np.ndim(fill) else fill
        return self.table(name, (self.H, self.arena.pairs, *more), fill)

    def by_state(self, name: str, fill: Any = 0.0) -> Floats:
        """By step, up to the horizon, and node. Where no action is left, the value is known."""
        stages = np.minimum(np.arange(self.H + 1), len(self.arena.first) - 1)
        acting = np.diff(self.arena.first)[stages] > 0
        acting[-1] = False
        fill = np.where(acting, np.reshape(fill, (-1, 1)), self.arena.scales[1][:, None])
        return self.table(name, fill.shape, fill)

    @property
    def most_left(self) -> Floats:
        left: Floats = self.arena.scales[0]
        return left


class Driven(Protocol):
    """What a method that sets its policies from Python can see."""

    setting: Setting
    arena: Arena

    @property
    def world(self) -> Array: ...

    def counts(self) -> list[OutcomeCounts]: ...


class OnlineMethod(ABC):
    """Immutable settings, and a way to build a compiled learner.

    The learner of a model-free method has tables `q` and `values`, by step.
    """

    model_free: ClassVar[bool] = False
    takes_log: ClassVar[bool] = False

    @property
    def random_share(self) -> float:
        """The chance of ignoring the policy at a step."""
        return 0.0

    def blocks(self, engine: Driven, episodes: int) -> Iterator[int]:
        """Split a run, to set the policy in between."""
        yield episodes

    @abstractmethod
    def learner(self, shop: Workshop) -> Any: ...

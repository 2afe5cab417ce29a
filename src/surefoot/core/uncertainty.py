"""How wrong the model may be: a set of distributions for each state-action pair, chosen apart."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np

from surefoot.core.arguments import float_array
from surefoot.core.errors import InputError
from surefoot.core.stage import Naming, Stage
from surefoot.core.types import Floats


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A radius is a number, an (S, A) array, or a mapping from (state, action), 0 if absent."""

    title: ClassVar[str]
    radius: Any
    _: KW_ONLY
    case: Literal["worst", "best"] = "worst"

    def __post_init__(self) -> None:
        if self.case not in ("worst", "best"):
            raise InputError(f"case must be 'worst' or 'best', not {self.case!r}.")
        # A result reads its sets again later, by when the user's arrays may have changed.
        vars(self).update(deepcopy(vars(self)))

    @property
    def single_radius(self) -> float | None:
        return float(self.radius) if isinstance(self.radius, Real) else None

    @property
    def unit(self) -> float | None:
        """The radius, if scaling the sets is the same as scaling it."""
        return self.single_radius if 0 < (self.single_radius or 0) < np.inf else None

    def __str__(self) -> str:
        size = (
            "a radius for each pair"
            if self.single_radius is None
            else f"radius {self.single_radius:g}"
        )
        return f"{self.case} case over {self.title}, {size}"


@dataclass(frozen=True, eq=False)
class TV(Uncertainty):
    """Total variation, half the L1 distance: up to `radius` of the probability may move.

    With `support="any"` it may move to any state, and there pays the pair's mean reward; it may
    end the episode only if the model has endings. With `support="nominal"` it stays among the
    outcomes that the pair lists.

    A radius is a number, an (S, A) array, or a mapping from (state, action). With `case="best"`
    the distribution is chosen to help.
    """

    title = "total-variation balls"
    _: KW_ONLY
    support: Literal["any", "nominal"] = "any"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.support not in ("any", "nominal"):
            raise InputError(f"support must be 'any' or 'nominal', not {self.support!r}.")

    def __str__(self) -> str:
        where = "may move to any state" if self.support == "any" else "stays on the nominal support"
        return f"{super().__str__()}; mass {where}"


class ChiSquare(Uncertainty):
    """Every q with sum (q - p)^2 / p <= radius. `radius` and `case` are as for `TV`."""

    title = "chi-square balls"


class KL(Uncertainty):
    """Every q with sum q log(q / p) <= radius. `radius` and `case` are as for `TV`."""

    title = "Kullback-Leibler balls"


@dataclass(frozen=True, eq=False)
class Intervals(Uncertainty):
    """Bounds on each outcome's probability.

    `Intervals(radius)` lets each listed outcome's probability move by that much.
    `Intervals(lower=..., upper=...)` takes arrays shaped like P, dense or sparse. `Intervals()`
    uses an interval table's own bounds. `elsewhere`, given like a radius, is the most probability
    that all unlisted states may get together.
    """

    title = "intervals"
    radius: Any = None
    _: KW_ONLY
    lower: Any = None
    upper: Any = None
    elsewhere: Any = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.lower is None) != (self.upper is None) or not (
            self.radius is None or self.lower is None
        ):
            raise InputError("Give Intervals a radius, or both lower= and upper=, or neither.")

    @property
    def _strays(self) -> bool:
        return not isinstance(self.elsewhere, Real) or self.elsewhere != 0

    @property
    def unit(self) -> float | None:
        return None if self._strays else super().unit

    def __str__(self) -> str:
        text = (
            f"{self.case} case over the given intervals"
            if self.radius is None
            else super().__str__()
        )
        amount = f"up to {self.elsewhere:g}" if isinstance(self.elsewhere, Real) else "some mass"
        return text + f"; {amount} may move to unlisted states" * self._strays


def per_pair(name: str, numbers: Any, stage: Stage, naming: Naming) -> Floats:
    """A radius, or the like, for each of the stage's pairs."""
    shape, owners = (len(naming.states), len(naming.actions)), stage.rows.owners()
    if isinstance(numbers, Mapping):
        if not all(isinstance(key, tuple) and len(key) == 2 for key in numbers):
            raise InputError(f"The keys of a mapping for the {name} must be (state, action).")
        states = np.array([naming.states.index(state) for state, _ in numbers], int)
        actions = np.array([naming.actions.index(action, "action") for _, action in numbers], int)
        sizes = np.zeros(stage.rows.pair_count + 1)  # the last entry takes unavailable pairs
        sizes[stage.pairs_of(states, actions)] = float_array(name, list(numbers.values()))
        sizes = sizes[:-1]
    elif (table := float_array(f"The {name}", numbers)).shape in ((), shape):
        sizes = table[owners, stage.action] if table.ndim else np.full(len(owners), table)
    else:
        raise InputError(f"The {name} has shape {table.shape}; give one number, or shape {shape}.")
    if (wrong := ~(sizes >= 0)).any():
        pair = naming.pair(owners[wrong.argmax()], stage.action[wrong.argmax()])
        raise InputError(f"The {name} of {pair} is {sizes[wrong.argmax()]}, but must be 0 or more.")
    return sizes

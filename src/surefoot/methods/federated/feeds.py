"""A site's moves, from whatever it holds. Behaviour never depends on the table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Iterator
from typing import Any

import numpy as np

from surefoot.core.counts import Draws
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.log import Log
from surefoot.core.mdp import MDP
from surefoot.core.ranges import Ranges
from surefoot.core.rows import offsets
from surefoot.core.setting import Setting
from surefoot.core.simulator import Simulator, full_outline
from surefoot.core.stage import Naming, outline_of
from surefoot.formats.spaces import numbered
from surefoot.methods.simulator.model_free import StepSize, all_pairs, played_by
from surefoot.methods.simulator.trajectory import walker_for
from surefoot.sampling.sampler import MOST_BATCH, Sampler


class Feed(ABC):
    outline: MDP
    rows: int | None = None  # of a log

    @abstractmethod
    def draws(self, steps: int, synchronous: bool) -> Iterator[Draws]: ...


class SimulatorFeed(Feed):
    def __init__(
        self, simulator: Simulator, policy: Any, discount: float, rng: np.random.Generator
    ) -> None:
        self.outline = outline = simulator.outline
        if simulator.players or not (outline.stationary and simulator.is_listed):
            raise InputError(
                "A site needs one player, listed states, and no dependence on the step."
            )
        promises = {"knows_rewards": simulator.knows_rewards, "ends": simulator.ends}
        setting = Setting(outline, Criterion(discount), Ranges(simulator.rewards), 0.95, **promises)  # type: ignore[arg-type]
        self._sampler = Sampler(simulator, setting, rng, None, 0, lambda *_: None)
        self._pairs = all_pairs(setting)
        self._walker = walker_for(
            setting, played_by(setting, policy), StepSize(1.0, 0.0), False, False
        )

    def draws(self, steps: int, synchronous: bool) -> Iterator[Draws]:
        if not synchronous:
            yield from self._sampler.moves(self._walker, steps)
            return
        for successors, rewards in self._sampler.rounds(self._pairs, steps):
            yield Draws(np.tile(self._pairs, len(rewards)), successors.ravel(), rewards.ravel())


class LogFeed(Feed):
    """It cycles through the rows, shuffled, and skips those with no known successor."""

    def __init__(self, log: Log, rng: np.random.Generator) -> None:
        kept, count = log.successor != log.unknown, len(log.actions)
        if not kept.any():
            raise InputError("No row of the log has a known successor.")
        cells, pair = np.unique(
            log.state[kept].astype(np.int64) * count + log.action[kept], return_inverse=True
        )
        start = offsets(np.bincount(cells // count, minlength=len(log.states)))
        self.outline = MDP.from_stages(
            [outline_of(start, cells % count, np.zeros(len(cells)))], log.naming
        )
        self._moves, self.rows = (pair, log.successor[kept], log.reward[kept]), len(pair)
        self._order, self._done = rng.permutation(len(pair)), 0

    def draws(self, steps: int, synchronous: bool) -> Iterator[Draws]:
        for first in range(0, steps, MOST_BATCH):
            size = min(MOST_BATCH, steps - first)
            rows = self._order.take(np.arange(self._done, self._done + size) % len(self._order))
            self._done += size
            yield Draws(self._moves[0][rows], self._moves[1][rows], self._moves[2][rows])


class EnvironmentFeed(Feed):
    def __init__(self, env: Any, policy: Any, rng: np.random.Generator) -> None:
        states = numbered(env.observation_space, "observation")
        actions = numbered(env.action_space, "action")
        self.outline = full_outline(Naming(states.labels, actions.labels, False))
        played = played_by(Setting(self.outline, Criterion(0.0), Ranges(), 0.95), policy)
        shares = np.bincount(
            played.pair, played.probability, len(states.labels) * len(actions.labels)
        )
        self._ends = shares.reshape(len(states.labels), -1).cumsum(axis=1).tolist()
        self._env, self._rng, self._members = env, rng, list(map(actions.member, actions.labels))
        self._state = states.labels.index(env.reset(seed=int(rng.integers(2**31)))[0])

    def draws(self, steps: int, synchronous: bool) -> Iterator[Draws]:
        states, count = self.outline.states, len(self._members)
        for first in range(0, steps, MOST_BATCH):
            moves = []
            for uniform in self._rng.random(min(MOST_BATCH, steps - first)).tolist():
                ends = self._ends[self._state]
                action = bisect(ends, uniform * ends[-1])
                seen, reward, terminated, truncated, _ = self._env.step(self._members[action])
                reached = len(states) if terminated else states.index(seen, "observation")
                moves.append((self._state * count + action, reached, float(reward)))
                self._state = (
                    states.index(self._env.reset()[0]) if terminated or truncated else reached
                )
            pair, successor, rewards = map(np.array, zip(*moves, strict=True))
            if not np.isfinite(rewards).all():
                raise InputError("The environment gave a reward that is not finite.")
            yield Draws(pair, successor, rewards)

"""Least-squares value iteration with upper confidence bounds."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np

from surefoot.core.compiled import kernel
from surefoot.core.criterion import Criterion
from surefoot.core.features import Featurizer
from surefoot.core.linear_policy import Fit
from surefoot.core.ranges import Range, discounted_steps
from surefoot.core.streams import new_stream, uniform
from surefoot.core.types import Array, Floats
from surefoot.methods.linear.regression import (
    ENDED,
    Experience,
    LeastSquares,
    check_matrices,
    fitted,
    packed,
    stacked,
    working_range,
)
from surefoot.sampling.unlisted import Playground

LEAST_WAIT, MOST_WAIT = 1.02, 1.5  # the growth of the episodes between two fits


@dataclass(frozen=True, kw_only=True)
class LSVIUCB(LeastSquares):
    """Jin, Yang, Wang and Jordan (2020). The paper's fit for each step is `stationary=False`.

    As published it refits for every episode. In practice it waits until the determinant doubles,
    as in Wang, Zhou and Gu (2021), which rank-one updates track. The policy returned has no bonus.
    """

    usual_scale = 0.5

    def learn(
        self,
        ground: Playground,
        features: Featurizer,
        criterion: Criterion,
        episodes: int,
        pooled: bool,
        stated: Range,
        confidence: float,
        rng: np.random.Generator,
        watch: Callable[[int], None],
    ) -> tuple[Fit, Floats, int]:
        """Also returns each episode's return, and the number of steps."""
        run = _Run(self, features, criterion, episodes, pooled, confidence, rng)
        returns = np.zeros(episodes)
        fitted_at = 0
        for episode in range(1, episodes + 1):
            returns[episode - 1] = run.play(ground)
            is_due = episode >= fitted_at * (LEAST_WAIT if run.growth.max() > log(2) else MOST_WAIT)
            if run.moves and (is_due or self.as_published):
                run.fit, fitted_at, run.growth[:] = run.refit(stated, run.beta), episode, 0
            watch(episode)
        return run.refit(stated, 0.0), returns, len(run.moves) // 4


class _Run:
    def __init__(
        self,
        method: LSVIUCB,
        features: Featurizer,
        criterion: Criterion,
        episodes: int,
        pooled: bool,
        confidence: float,
        rng: np.random.Generator,
    ) -> None:
        self._method = method
        self._features = features
        self._criterion = criterion
        self._pooled = pooled
        self._horizon, self._stream = criterion.horizon or 1, new_stream(rng)
        self._planned = episodes * self._horizon, confidence
        self.moves = array("d")  # pair, reward, successor and step, for each in turn
        self.growth = np.zeros(1 if pooled else self._horizon)  # of each log determinant
        self._tables: list[Any] = []  # packed; the latest states wait in `_new`
        self._new: list[Floats] = []
        self._numbers: dict[Any, tuple[int, Floats]] = {}
        self._count, self._here = 0, (ENDED, np.empty((0, 0)))

    def _begin(self, dimension: int) -> None:
        reach = discounted_steps(self._criterion.discount, self._horizon)
        self.beta, self._ridge = self._method.constants_for(dimension, reach, *self._planned)
        check_matrices(len(self.growth), dimension)
        self._running = np.tile(np.eye(dimension) / self._ridge, (len(self.growth), 1, 1))
        weights = np.zeros((self._horizon, dimension))
        self.fit = Fit(weights, self._running.copy(), self.beta, weights[:, 0], 1.0)

    def _met(self, state: Any) -> tuple[int, Floats]:
        """A state's number and features. One that can be a key is numbered only once."""
        is_key = isinstance(state, int | np.integer | str | tuple) and len(self._numbers) < 10_000
        if not (is_key and (found := self._numbers.get(state))):
            found, self._count = (self._count, self._features([state])[0]), self._count + 1
            self._new.append(found[1])
            if is_key:
                self._numbers[state] = found
            if self._count == 1:
                self._begin(found[1].shape[1])
        return found

    def _choose(self, state: Any, step: int) -> int:
        if not step:
            self._here = self._met(state)
        fit = self.fit
        tables = fit.weights, fit.inverses, self._running, self.growth
        return _act(self._here[1], *tables, step, self.beta, self._stream)

    def play(self, ground: Playground) -> float:
        total, actions = 0.0, len(self._features.actions)
        for step, (_, action, reward, state, ended) in enumerate(
            ground.episode(self._choose, self._horizon)
        ):
            pair = self._here[0] * actions + action
            self._here = (ENDED, self._here[1]) if ended else self._met(state)
            self.moves.extend((pair, reward, self._here[0], step))
            total += self._criterion.discount**step * reward
        return total

    def refit(self, stated: Range, beta: float) -> Fit:
        if self._new:
            self._tables, self._new = [stacked([*self._tables, packed(np.array(self._new))])], []
        pair, reward, successor, step = np.array(self.moves).reshape(-1, 4).T
        whole = (column.astype(np.int64) for column in (pair, successor, step))
        data = Experience(self._tables[0], len(self._features.actions), next(whole), reward, *whole)
        return fitted(
            data, self._criterion, self._pooled, working_range(stated, reward), beta, self._ridge
        )


@kernel
def _act(
    table: Floats,
    all_weights: Floats,
    inverses: Floats,
    all_running: Floats,
    growth: Floats,
    step: int,
    beta: float,
    stream: Array,
) -> int:
    """The optimistic action. The running inverse takes it in, and its determinant grows."""
    line = min(step, len(growth) - 1)
    weights, inverse, running = all_weights[step], inverses[line], all_running[line]
    best, top, ties = 0, -np.inf, 0
    for action in range(len(table)):
        f, q, spread = table[action], 0.0, 0.0
        for i in range(len(f)):
            if f[i] != 0:
                q += f[i] * weights[i]
                for j in range(len(f)):
                    spread += f[i] * inverse[i, j] * f[j]
        q += beta * sqrt(max(spread, 0.0))
        ties = 1 if q > top else ties + (q == top)
        if q >= top and uniform(stream) * ties < 1:
            best, top = action, q

    # Sherman and Morrison's formula.
    f, moved, gain = table[best], np.zeros(table.shape[1]), 1.0
    for i in range(len(f)):
        for j in range(len(f) if f[i] != 0 else 0):
            moved[j] += f[i] * running[i, j]
    for i in range(len(f)):
        gain += f[i] * moved[i]
    for i in range(len(f)):
        for j in range(len(f) if moved[i] != 0 else 0):
            running[i, j] -= moved[i] / gain * moved[j]
    growth[line] += log(max(gain, 1.0))
    return best

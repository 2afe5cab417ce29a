"""The robust backup: each pair's outcomes follow the worst (or best) distribution in a set.

A set is a NamedTuple with an implementation of `least_mean`. The adversary sees each outcome's
own reward, so it ranks outcomes by r(s, a, s') + g V(s').
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.dispatch import generic, implements
from surefoot.bellman.operators import always_exact, q_if_above, q_value, row_mean
from surefoot.bellman.sweeps import outcomes_of
from surefoot.core.compiled import inline, kernel
from surefoot.core.rows import NO_PAIR, Rows, offsets
from surefoot.core.threads import in_slices
from surefoot.core.types import Floats, Indices

NOWHERE = -1
COST = 12
PROPOSAL_SLACK = (
    1e-3  # a frozen chain only proposes values, and its own error is the square of this
)


class Robust(NamedTuple):
    discount: float
    leak: float
    reward_spread: float
    sense: float  # 1 for the worst case, -1 for the best
    ball: Any
    bonus: Floats  # each outcome's reward less its pair's; empty if there is no difference
    refuges: Indices  # the states that the adversary likes most, in order; empty if it cannot stray
    slack: float = 0.0  # a search may stop this far short, as a share of a row's range

    @property
    def cost(self) -> int:
        return COST

    def at(self, values: Floats) -> Robust:
        if not (count := len(self.refuges)):
            return self
        ranked = self.sense * values
        few = (
            np.argpartition(ranked, count - 1)[:count]
            if count > 1
            else ranked.argmin(0, keepdims=True)
        )
        return self._replace(refuges=few[np.argsort(ranked[few])])

    def frozen(self, rows: Rows, choice: Indices, values: Floats) -> tuple[Rows, Floats]:
        """The plain chain of a policy and the adversary's reply to `values`, and its backup."""
        acting = choice != NO_PAIR
        return Mixed.of(self, rows, offsets(acting), choice[acting], np.ones(acting.sum())).frozen(
            rows, choice, values
        )


class Mixed(NamedTuple):
    """A given policy's robust backup: pair i stands for the i-th acting state's mixture."""

    discount: float
    leak: float
    reward_spread: float
    robust: Robust
    model: Rows
    pair_start: Indices  # by state, as in the policy's chain
    play_start: Indices  # by acting state
    pair: Indices
    probability: Floats

    @classmethod
    def of(
        cls, robust: Robust, model: Rows, start: Indices, pair: Indices, probability: Floats
    ) -> Mixed:
        counts = np.diff(start)
        # Large rewards that cancel within a mixture still round.
        spread = float(np.abs(model.reward[pair]).max(initial=0)) if counts.max() > 1 else 0.0
        layout = offsets(counts > 0), offsets(counts[counts > 0]), pair, probability
        return cls(
            robust.discount, robust.leak, robust.reward_spread + spread, robust, model, *layout
        )

    @property
    def cost(self) -> int:
        return COST

    def at(self, values: Floats) -> Mixed:
        return self._replace(robust=self.robust.at(values))

    def frozen(self, rows: Rows, choice: Indices, values: Floats) -> tuple[Rows, Floats]:
        chain, q = self._replace(robust=self.robust._replace(slack=PROPOSAL_SLACK)).replied(values)
        backup = np.zeros(len(values))
        backup[chain.acting] = q
        return chain, backup

    def replied(self, values: Floats) -> tuple[Rows, Floats]:
        """Each mixture's row under the adversary's reply, and its Q-value."""
        model = self.model
        # Each row gains one outcome, for the state that the adversary strays to.
        slot = offsets(model.row_start[1:][self.pair] - model.row_start[self.pair] + 1)
        mixtures, size = len(self.play_start) - 1, int(slot[-1])
        chain = Rows(
            self.pair_start,
            slot[self.play_start],
            np.empty(size, np.uint32),
            np.empty(size),
            np.empty(mixtures),
            model.longest,
            False,
        )
        q = np.empty(mixtures)
        in_slices(_freeze, mixtures, COST * size, self.at(values), values, slot, chain, q)
        return chain, q


@generic
def least_mean(
    ball: Any, robust: Robust, rows: Rows, pair: Any, values: Floats, bar: float, weights: Floats
) -> tuple[float, int]:
    """The least mean of `stake` over the set, and the unlisted state that gets mass, or NOWHERE.

    Unless `weights` is empty, the distribution goes there: the row's outcomes, then that state.
    Once `sense` times the mean is known to be below `bar`, a bound that shows so will do.
    """
    raise TypeError


@implements(q_value, Robust)
def _robust(operator: Robust, rows: Rows, pair: Any, values: Floats) -> float:
    return q_if_above(operator, rows, pair, values, -np.inf)


@implements(q_if_above, Robust)
def _robust_if_above(operator: Robust, rows: Rows, pair: Any, values: Floats, bar: float) -> float:
    reward = rows.reward[pair]
    least, _ = least_mean(operator.ball, operator, rows, pair, values, bar - reward, values[:0])
    return float(reward + operator.sense * least)


implements(q_if_above, Mixed)(always_exact)


@implements(q_value, Mixed)
def _mixed(operator: Mixed, rows: Rows, pair: Any, values: Floats) -> float:
    total = 0.0
    for play in range(operator.play_start[pair], operator.play_start[np.int64(pair) + 1]):
        q = q_value(operator.robust, operator.model, operator.pair[play], values)
        total += operator.probability[play] * q
    return total


@inline
def stake(robust: Robust, rows: Rows, outcome: Any, values: Floats) -> float:
    """What the adversary wants small: an outcome's worth, apart from its pair's mean reward."""
    bonus = robust.bonus[outcome] if len(robust.bonus) else 0.0
    return float(robust.sense * (bonus + robust.discount * values[rows.successor[outcome]]))


@inline
def stake_range(robust: Robust, rows: Rows, pair: Any, values: Floats) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for i in outcomes_of(rows, pair):
        z = stake(robust, rows, i, values)
        low, high = min(low, z), max(high, z)
    return low, high


@inline
def refuge(robust: Robust, rows: Rows, pair: Any, values: Floats) -> tuple[float, int]:
    """The least stake among the states that the row does not list, and that state."""
    if rows.distinct and len(outcomes_of(rows, pair)) == len(values):
        return np.inf, NOWHERE
    for state in robust.refuges:
        low, high = np.int64(rows.row_start[pair]), np.int64(rows.row_start[np.int64(pair) + 1]) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if rows.successor[middle] < state else (low, middle)
        if rows.successor[low] != state:
            return robust.sense * robust.discount * values[state], int(state)
    return np.inf, NOWHERE


@kernel
def _freeze(
    mixed: Mixed, values: Floats, slot: Indices, chain: Rows, q: Floats, first: int, last: int
) -> None:
    robust, model = mixed.robust, mixed.model
    for mixture in range(first, last):
        q[mixture] = 0.0
        for play in range(mixed.play_start[mixture], mixed.play_start[mixture + 1]):
            pair, share, at = mixed.pair[play], mixed.probability[play], np.int64(slot[play])
            weights = chain.probability[at : slot[play + 1]]
            weights[-1] = 0.0
            least, strayed = least_mean(robust.ball, robust, model, pair, values, -np.inf, weights)
            q[mixture] += share * (model.reward[pair] + robust.sense * least)
            for i in outcomes_of(model, pair):
                chain.successor[at] = model.successor[i]
                chain.probability[at] *= share
                at += 1
            chain.successor[at] = chain.successor[at - 1] if strayed == NOWHERE else strayed
            chain.probability[at] *= share
        chain.reward[mixture] = q[mixture] - robust.discount * row_mean(chain, mixture, values)

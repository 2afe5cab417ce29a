"""Operators: what one state-action pair is worth, given the values of the next states.

An operator is a NamedTuple of settings, and an implementation of `q_value` for its class. The
sweeps are compiled once for each class.

Sweeps rely on two properties: raising a next value never lowers the result, and adding c to
every next value adds `discount * c`.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from surefoot.bellman.dispatch import generic, implements
from surefoot.core.compiled import inline
from surefoot.core.rows import Rows
from surefoot.core.types import Floats

LONG_ROW = 16


class Operator(Protocol):
    @property
    def discount(self) -> float: ...

    @property
    def leak(self) -> float:
        """1 - discount; at discount 1, one over the longest that an episode lasts on average."""
        ...

    @property
    def reward_spread(self) -> float:
        """How far the rewards that it reads can lie from their pair's mean."""
        ...

    @property
    def cost(self) -> int:
        """Of a transition, in plain ones. It decides when threads are worth waking."""
        ...

    def at(self, values: Floats) -> Operator:
        """Ready for a sweep over these values."""
        ...


@generic
def q_value(operator: Operator, rows: Rows, pair: Any, values: Floats) -> float:
    raise TypeError


@generic
def q_if_above(operator: Operator, rows: Rows, pair: Any, values: Floats, bar: float) -> float:
    """The Q-value if it is above `bar`. Otherwise any upper bound on it that is not."""
    raise TypeError


def always_exact(operator: Operator, rows: Rows, pair: Any, values: Floats, bar: float) -> float:
    return q_value(operator, rows, pair, values)


class Expectation(NamedTuple):
    """The plain backup: the reward, plus the discounted mean of the next value."""

    discount: float

    @property
    def leak(self) -> float:
        return 1 - self.discount

    @property
    def reward_spread(self) -> float:
        return 0.0

    @property
    def cost(self) -> int:
        return 1

    def at(self, values: Floats) -> Expectation:
        return self


@implements(q_value, Expectation)
def _expectation(operator: Expectation, rows: Rows, pair: Any, values: Floats) -> float:
    return float(rows.reward[pair] + operator.discount * row_mean(rows, pair, values))


implements(q_if_above, Expectation)(always_exact)


@inline
def row_mean(rows: Rows, pair: Any, values: Floats) -> float:
    first = np.uint64(rows.row_start[pair])
    last = np.uint64(rows.row_start[np.uint32(pair) + np.uint32(1)])
    total, one = 0.0, np.uint64(1)
    if last - first < LONG_ROW:
        # A fixed trip count unrolls into plain loads, which beat a vector loop's set-up here.
        for _ in range(LONG_ROW - 1):
            total += rows.probability[first] * values[rows.successor[first]]
            first += one
            if first == last:
                break
        return total

    lowest = np.uint64(rows.successor[first])
    if rows.distinct and np.uint64(rows.successor[last - one]) - lowest == last - one - first:
        # Consecutive successors, as in dense and banded models: the indices need no reading.
        for i in range(last - first):
            total += rows.probability[first + i] * values[lowest + i]
    else:
        for i in range(first, last):
            total += rows.probability[i] * values[rows.successor[i]]
    return total

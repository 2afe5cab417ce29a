"""Operators: what one state-action pair is worth, given the values of the next states.

An operator is a NamedTuple of settings, and a function registered for its class. Sweeps call
`q_value` and are compiled once for each class, with the function inlined. (A compiled function
passed as an argument would be neither inlined nor cached.)

Sweeps rely on two properties: raising a next value never lowers the result, and adding c to
every next value adds `discount * c`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba.extending import overload

from surefoot.core.compiled import INLINE_OPTIONS, Function, inline
from surefoot.core.rows import Rows
from surefoot.core.types import Floats

LONG_ROW = 16


class Operator(Protocol):
    @property
    def discount(self) -> float: ...


_IMPLEMENTATIONS: dict[type, Callable[..., float]] = {}


def q_value(operator: Operator, rows: Rows, pair: Any, values: Floats) -> float:
    return _IMPLEMENTATIONS[type(operator)](operator, rows, pair, values)


overload(q_value, jit_options=INLINE_OPTIONS, strict=False)(
    lambda operator, rows, pair, values: _IMPLEMENTATIONS[operator.instance_class]
)


def implements(operator: type) -> Callable[[Function], Function]:
    """Register the function that computes `q_value` for a class of operator."""

    def register(function: Function) -> Function:
        _IMPLEMENTATIONS[operator] = function
        return function

    return register


class Expectation(NamedTuple):
    """The plain backup: the reward, plus the discounted mean of the next value."""

    discount: float


@implements(Expectation)
def _expectation(operator: Expectation, rows: Rows, pair: Any, values: Floats) -> float:
    return float(rows.reward[pair] + operator.discount * row_mean(rows, pair, values))


@inline
def row_mean(rows: Rows, pair: Any, values: Floats) -> float:
    first, last = (
        np.uint64(rows.row_start[pair]),
        np.uint64(rows.row_start[np.uint32(pair) + np.uint32(1)]),
    )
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

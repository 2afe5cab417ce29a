"""Least-squares value iteration, with a bonus or a penalty: what LSVI-UCB and PEVI share."""

from __future__ import annotations

from abc import ABC
from dataclasses import dataclass
from math import ceil, inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.arguments import positive_number
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.linear_policy import Fit
from surefoot.core.ranges import Range, discounted_steps
from surefoot.core.types import Floats, Indices
from surefoot.methods.constants import Tunable

ENDED = -1
SPARSE = 0.1  # below this share of entries, a table of features is kept sparse
BLOCK = 20_000
MOST_ENTRIES = 200_000_000


class Experience(NamedTuple):
    """`table` has a row for each action of each state met, and the rest an entry for each move."""

    table: Any
    actions: int
    pair: Indices
    reward: Floats
    successor: Indices  # or ENDED
    step: Indices


def packed(table: Floats) -> Any:
    from scipy.sparse import csr_array

    flat = table.reshape(-1, table.shape[-1])
    return csr_array(flat) if np.count_nonzero(flat) < SPARSE * flat.size else flat


def stacked(tables: list[Any]) -> Any:
    from scipy.sparse import csr_array, vstack

    if all(isinstance(table, np.ndarray) for table in tables):
        return np.concatenate(tables)
    return vstack(list(map(csr_array, tables)), format="csr")


@dataclass(frozen=True, kw_only=True)
class LeastSquares(Tunable, ABC):
    """As published, beta is p H sqrt(log(2pT / d)) and the ridge is 1, for features of length 1.

    In practice beta is `scale`, and the ridge is (beta / H)^2: a new direction then gets the whole
    bonus H, and the estimate is hardly shrunk.
    """

    ridge: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ridge is not None:
            positive_number("ridge", self.ridge)

    def constants_for(
        self, dimension: int, reach: float, moves: int, confidence: float
    ) -> tuple[float, float]:
        """Beta and the ridge."""
        beta = self.level(dimension * reach * sqrt(log(2 * dimension * moves / (1 - confidence))))
        return beta, self.ridge or (1.0 if self.as_published else (beta / reach) ** 2)


def fitted(
    data: Experience, criterion: Criterion, pooled: bool, paid: Range, beta: float, ridge: float
) -> Fit:
    """Without a horizon, the backward pass runs until a longer one would change nothing."""
    from scipy.sparse import csr_array

    discount, horizon, _ = criterion
    unit, (pairs, dimension) = paid.high - paid.low or 1.0, data.table.shape
    reward = (data.reward - paid.low) / unit
    steps = horizon or ceil(-log(1e6) / log(discount or 1e-6))
    left = [discounted_steps(discount, n if horizon else inf) for n in range(steps, -1, -1)]
    check_matrices(1 if pooled else steps, dimension)
    weights = np.zeros((horizon or 1, dimension))
    inverses = np.zeros((1 if pooled else steps, dimension, dimension))
    values, transposed = np.zeros(pairs // data.actions + 1), data.table.T
    if not pooled:
        by_step = np.argsort(data.step, kind="stable")
        starts = np.searchsorted(data.step[by_step], np.arange(steps + 1))
    for step in reversed(range(steps)):
        if not pooled or step == steps - 1:
            moves: Any = slice(None) if pooled else by_step[starts[step] : starts[step + 1]]
            pair, successor = data.pair[moves], data.successor[moves] % len(values)
            counts = np.bincount(pair, minlength=pairs)
            total = np.bincount(pair, reward[moves], pairs)
            onward = csr_array((np.ones(len(pair)), (pair, successor)), shape=(pairs, len(values)))
            gram = transposed @ (data.table * counts[:, None]) + ridge * np.eye(dimension)
            inverse = inverses[0 if pooled else step] = np.linalg.inv(gram)
            bonus = beta * _widths(data.table, inverse) if beta else 0.0
        values[ENDED] = -paid.low / unit * left[step + 1]
        targets = total + discount * (onward @ values)
        w = weights[step if horizon else 0] = inverse @ (transposed @ targets)
        values[:-1] = (
            (data.table @ w + bonus).reshape(-1, data.actions).max(axis=1).clip(0, left[step])
        )
    return Fit(weights, inverses, beta, paid.low * np.array(left[: horizon or 1]), unit)


def _widths(table: Any, inverse: Floats) -> Floats:
    blocks = (table[i : i + BLOCK] for i in range(0, table.shape[0], BLOCK))
    squares = np.concatenate([(block * (block @ inverse)).sum(axis=1) for block in blocks])
    widths: Floats = np.sqrt(np.maximum(squares, 0))
    return widths


def working_range(stated: Range, rewards: Floats) -> Range:
    """It holds 0. An end that was not stated is the one seen."""
    low, high = stated
    if (
        wrong := ~(
            (rewards >= low - 1e-7 * abs(low))
            & (rewards <= high + 1e-7 * abs(high))
            & np.isfinite(rewards)
        )
    ).any():
        raise InputError(
            f"A reward of size {abs(rewards[wrong.argmax()]):g} is outside reward_range."
        )
    seen = float(rewards.min(initial=0)), float(rewards.max(initial=0))
    return Range(low if low > -inf else seen[0], high if high < inf else seen[1]).with_zero()


def check_matrices(count: int, dimension: int) -> None:
    if count * dimension**2 > MOST_ENTRIES:
        raise InputError(
            f"A matrix of {dimension:,} features for each of {count:,} steps is too much to hold. "
            "Pool the steps, or use fewer features."
        )

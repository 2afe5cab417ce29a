"""Total-variation balls and intervals. In both, the adversary fills the lowest outcomes first."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.adversary import NOWHERE, Robust, least_mean, refuge, stake, stake_range
from surefoot.bellman.dispatch import implements
from surefoot.bellman.sweeps import outcomes_of
from surefoot.core.compiled import inline
from surefoot.core.rows import Rows
from surefoot.core.types import Floats


class TotalVariationBall(NamedTuple):
    radius: Floats  # by pair, at most 1


class Box(NamedTuple):
    lower: Floats  # by outcome
    spare: Floats  # upper - lower
    elsewhere: Floats  # by pair: the most mass on all unlisted states together


@implements(least_mean, TotalVariationBall)
def _total_variation(
    ball: TotalVariationBall,
    robust: Robust,
    rows: Rows,
    pair: Any,
    values: Floats,
    bar: float,
    weights: Floats,
) -> tuple[float, int]:
    """Keep the lowest 1 - radius of the mass, and move the rest to the very lowest outcome."""
    radius, (low, high) = ball.radius[pair], stake_range(robust, rows, pair, values)
    outside, state = refuge(robust, rows, pair, values)
    level = _level(robust, rows, pair, values, rows.probability, 1 - radius, low, high, np.inf, 0.0)
    kept = _fill(
        robust, rows, pair, values, rows.probability, 1 - radius, level, np.inf, 0.0, weights
    )
    if len(weights):
        place, first = len(weights) - 1, np.int64(rows.row_start[pair])
        if low <= outside:
            place = 0
            while stake(robust, rows, first + place, values) > low and place < len(weights) - 2:
                place += 1
        weights[place] += radius
    return kept + radius * min(low, outside), state if outside < low else NOWHERE


@implements(least_mean, Box)
def _box(
    ball: Box, robust: Robust, rows: Rows, pair: Any, values: Floats, bar: float, weights: Floats
) -> tuple[float, int]:
    """Give every outcome its lower bound, and what is left to the lowest that have room."""
    budget, total, low, high = 1.0, 0.0, np.inf, -np.inf
    for i in outcomes_of(rows, pair):
        z = stake(robust, rows, i, values)
        budget -= ball.lower[i]
        total += ball.lower[i] * z
        low, high = min(low, z), max(high, z)
    outside, state = refuge(robust, rows, pair, values)
    room = 0.0 if state == NOWHERE else ball.elsewhere[pair]
    if room > 0:
        low, high = min(low, outside), max(high, outside)
    else:
        outside = np.inf
    level = _level(robust, rows, pair, values, ball.spare, budget, low, high, outside, room)
    total += _fill(robust, rows, pair, values, ball.spare, budget, level, outside, room, weights)
    for place in range(len(weights) - 1):
        weights[place] += ball.lower[rows.row_start[pair] + place]
    return total, state


@inline
def _level(
    robust: Robust,
    rows: Rows,
    pair: Any,
    values: Floats,
    room: Floats,
    budget: float,
    low: float,
    high: float,
    outside: float,
    room_outside: float,
) -> float:
    """The least stake up to which there is room for the budget.

    Bisection that snaps to the stakes takes a few passes, and needs neither a sort nor memory.
    """
    while low < high:
        pivot = low / 2 + high / 2
        pivot = pivot if pivot < high else low
        held, below, above = (
            (room_outside, max(low, outside), high)
            if outside <= pivot
            else (0.0, low, min(high, outside))
        )
        for i in outcomes_of(rows, pair):
            z = stake(robust, rows, i, values)
            held += room[i] * (z <= pivot)
            below = max(below, z if z <= pivot else low)
            above = min(above, high if z <= pivot else z)
        low, high = (low, below) if held >= budget else (above, high)
    return low


@inline
def _fill(
    robust: Robust,
    rows: Rows,
    pair: Any,
    values: Floats,
    room: Floats,
    budget: float,
    level: float,
    outside: float,
    room_outside: float,
    weights: Floats,
) -> float:
    """The stake won by filling all room below the level, and the rest of the budget at it."""
    total, held = (room_outside * outside, room_outside) if outside < level else (0.0, 0.0)
    tied = room_outside * (outside == level)
    for i in outcomes_of(rows, pair):
        z = stake(robust, rows, i, values)
        total += room[i] * z * (z < level)
        held += room[i] * (z < level)
        tied += room[i] * (z == level)
    if len(weights):
        share = max(budget - held, 0.0) / tied if tied else 0.0
        first = np.int64(rows.row_start[pair])
        for place in range(len(weights) - 1):
            z = stake(robust, rows, first + place, values)
            weights[place] = room[first + place] * ((z < level) + share * (z == level))
        weights[-1] = room_outside * ((outside < level) + share * (outside == level))
    return total + (budget - held) * level

"""Chi-square and Kullback-Leibler balls. Both keep to the outcomes that the row lists."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.adversary import NOWHERE, Robust, least_mean, stake, stake_range
from surefoot.bellman.dispatch import implements
from surefoot.bellman.sweeps import outcomes_of
from surefoot.core.compiled import inline
from surefoot.core.rows import Rows
from surefoot.core.types import UNIT_ROUNDOFF, Floats

MOST_NEWTON_STEPS = 300  # with bisection as the fallback, enough to exhaust float64


class ChiSquareBall(NamedTuple):
    radius: Floats  # by pair


class KullbackLeiblerBall(NamedTuple):
    radius: Floats  # by pair


@implements(least_mean, ChiSquareBall)
def _chi_square(
    ball: ChiSquareBall, robust: Robust, rows: Rows, pair: Any, values: Floats, weights: Floats
) -> tuple[float, int]:
    """The answer is q = p max(x - z, 0) / total, for some cut-off x (Iyengar 2005).

    Given the outcomes below x, there is a closed form for x. Starting from all of them, it never
    falls below the true cut-off, so dropping those above it ends at the exact answer.
    """
    radius, (low, high) = ball.radius[pair], stake_range(robust, rows, pair, values)
    width, cut = high - low, np.inf
    while True:
        mass, dropped, mean, variance, top = _moments(robust, rows, pair, values, low, width, cut)
        slack = radius - (1 + radius) * dropped if radius < 1 else (1 + radius) * mass - 1
        if top == 0 or variance <= 0 or slack <= 0:
            cut, slack = (cut if top == 0 or radius == 0 else top), 0.0
            break
        cut = min(cut, mean + np.sqrt(variance / slack))
        if top <= cut:
            break
    if len(weights):
        for place in range(len(weights) - 1):
            i = rows.row_start[pair] + place
            y = _scaled(robust, rows, i, values, low, width)
            tilt = 1 - (y - mean) * np.sqrt(slack / variance) if slack else 1.0
            weights[place] = rows.probability[i] * max(tilt, 0.0) * (y <= top) / mass
    return low + width * (mean - np.sqrt(variance * slack)), NOWHERE


@implements(least_mean, KullbackLeiblerBall)
def _kullback_leibler(
    ball: KullbackLeiblerBall,
    robust: Robust,
    rows: Rows,
    pair: Any,
    values: Floats,
    weights: Floats,
) -> tuple[float, int]:
    """The answer is q = p exp(-b z) / total, where b makes the divergence equal the radius.

    Newton's method runs on the root of the divergence, which is nearly linear in b, until the
    dual value and a feasible distribution's mean agree to rounding.
    """
    radius, (low, high) = ball.radius[pair], stake_range(robust, rows, pair, values)
    width = high - low
    lowest, _, _, _, _ = _moments(robust, rows, pair, values, low, width, 0.0)
    _, _, mean, variance, _ = _moments(robust, rows, pair, values, low, width, np.inf)
    tolerance = 4 * UNIT_ROUNDOFF * (rows.row_start[np.int64(pair) + 1] - rows.row_start[pair] + 4)
    if radius < UNIT_ROUNDOFF**2 or variance <= 0:
        tilt, least = 0.0, mean
    elif radius + np.log(lowest) >= 0:  # all the mass can go to the lowest outcomes
        tilt, least = 1e300, 0.0
    else:
        tilt, least, under, over = min(np.sqrt(2 * radius / variance), 1e3), 0.0, 0.0, np.inf
        for _ in range(MOST_NEWTON_STEPS):
            log_total, tilted_mean, tilted_variance = _tilted(
                robust, rows, pair, values, low, width, tilt
            )
            divergence, least = -tilt * tilted_mean - log_total, -(log_total + radius) / tilt
            feasible = tilted_mean
            if divergence > radius:  # mixing in some of p brings it back into the ball
                feasible += (1 - radius / divergence) * (mean - tilted_mean)
            if feasible - least <= tolerance:
                break
            under, over = (under, tilt) if divergence > radius else (tilt, over)
            root = np.sqrt(max(divergence, 0.0))
            step = tilt + 2 * root * (np.sqrt(radius) - root) / (tilt * tilted_variance)
            if under < step < min(over, 1e3 * tilt):
                tilt = step
            else:
                tilt = 1e3 * under if over == np.inf else np.sqrt(max(under, 1e-6 * over) * over)
    if len(weights):
        total = 0.0
        for place in range(len(weights) - 1):
            i = rows.row_start[pair] + place
            weights[place] = rows.probability[i] * np.exp(
                -tilt * _scaled(robust, rows, i, values, low, width)
            )
            total += weights[place]
        for place in range(len(weights) - 1):
            weights[place] /= total
    return low + width * least, NOWHERE


@inline
def _scaled(
    robust: Robust, rows: Rows, outcome: Any, values: Floats, low: float, width: float
) -> float:
    """The stake, from 0 for the row's lowest to 1 for its highest."""
    return (stake(robust, rows, outcome, values) - low) * (1 / max(width, 1e-300))


@inline
def _moments(
    robust: Robust, rows: Rows, pair: Any, values: Floats, low: float, width: float, cut: float
) -> tuple[float, float, float, float, float]:
    """The mass up to the cut and beyond it, and the mean, variance and top of the part up to it."""
    mass, dropped, mean, variance, top = 0.0, 0.0, 0.0, 0.0, 0.0
    for i in outcomes_of(rows, pair):
        y = _scaled(robust, rows, i, values, low, width)
        kept = rows.probability[i] * (y <= cut)
        mass, dropped = mass + kept, dropped + rows.probability[i] * (y > cut)
        mean, top = mean + kept * y, max(top, y * (y <= cut))
    mean /= mass
    for i in outcomes_of(rows, pair) if top else range(np.uint64(0), np.uint64(0)):
        y = _scaled(robust, rows, i, values, low, width)
        variance += rows.probability[i] * (y <= cut) * (y - mean) ** 2
    return mass, dropped, mean, variance / mass, top


@inline
def _tilted(
    robust: Robust, rows: Rows, pair: Any, values: Floats, low: float, width: float, tilt: float
) -> tuple[float, float, float]:
    """The log of the total of p exp(-tilt y), and the mean and variance under those weights."""
    slight = tilt < 0.25  # the total is then near 1, and its difference from 1 needs the digits
    total, mean, square = 0.0, 0.0, 0.0
    for i in outcomes_of(rows, pair):
        y, p = _scaled(robust, rows, i, values, low, width), rows.probability[i]
        term = p * (np.expm1(-tilt * y) if slight else np.exp(-tilt * y))
        weight = term + p * slight
        total, mean, square = total + term, mean + weight * y, square + weight * y * y
    mean, square = mean / (total + slight), square / (total + slight)
    return np.log1p(total) if slight else np.log(total), mean, square - mean * mean

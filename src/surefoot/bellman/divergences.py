"""Chi-square and Kullback-Leibler balls. Both keep to the outcomes that the row lists."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.adversary import NOWHERE, Robust, least_mean, stake, stake_range
from surefoot.bellman.dispatch import implements
from surefoot.bellman.sweeps import outcomes_of
from surefoot.core.compiled import inline
from surefoot.core.rows import Rows
from surefoot.core.types import UNIT_ROUNDOFF, Floats

MOST_STEPS = 300  # with bisection as the fallback, enough to exhaust float64


class ChiSquareBall(NamedTuple):
    radius: Floats  # by pair


class KullbackLeiblerBall(NamedTuple):
    radius: Floats  # by pair
    tilt: Floats  # by pair: where the last search ended, or 0


@implements(least_mean, ChiSquareBall)
def _chi_square(
    ball: ChiSquareBall,
    robust: Robust,
    rows: Rows,
    pair: Any,
    values: Floats,
    bar: float,
    weights: Floats,
) -> tuple[float, int]:
    """The answer is q = p max(x - z, 0) / total, for some cut-off x (Iyengar 2005).

    Given the outcomes below x, there is a closed form for x. Starting from all of them, it never
    falls below the true cut-off, so dropping those above it ends at the exact answer.
    """
    radius, (low, high) = ball.radius[pair], stake_range(robust, rows, pair, values)
    width, cut = high - low, np.inf
    while True:
        mass, dropped, mean, variance, top, headroom = _moments(
            robust, rows, pair, values, low, width, cut
        )
        slack = radius - (1 + radius) * dropped if radius < 1 else (1 + radius) * mass - 1
        slack = max(slack, 0.0) if variance > 0 else 0.0
        if headroom * np.sqrt(slack) <= np.sqrt(variance):  # even the top outcome keeps some mass
            break
        cut = min(mean + np.sqrt(variance / slack) + 8 * UNIT_ROUNDOFF, np.nextafter(top, 0.0))
    if len(weights):
        for place in range(len(weights) - 1):
            i = rows.row_start[pair] + place
            y = _scaled(robust, rows, i, values, low, width)
            tilt = 1 - (y - top + headroom) * np.sqrt(slack / variance) if slack else 1.0
            weights[place] = rows.probability[i] * max(tilt, 0.0) * (y <= top) / mass
    return low + width * (mean - np.sqrt(variance * slack)), NOWHERE


@implements(least_mean, KullbackLeiblerBall)
def _kullback_leibler(
    ball: KullbackLeiblerBall,
    robust: Robust,
    rows: Rows,
    pair: Any,
    values: Floats,
    bar: float,
    weights: Floats,
) -> tuple[float, int]:
    """The answer is q = p exp(-b z) / total, where b makes the divergence equal the radius.

    Halley's method runs on the root of the divergence, which is nearly linear in b, until the
    dual value and a feasible distribution's mean agree to rounding.
    """
    radius, (low, high) = ball.radius[pair], stake_range(robust, rows, pair, values)
    width = high - low
    lowest = 0.0
    for i in outcomes_of(rows, pair):
        lowest += rows.probability[i] * (stake(robust, rows, i, values) <= low)
    _, _, mean, variance, _, headroom = _moments(robust, rows, pair, values, low, width, np.inf)
    tolerance = robust.slack + 4 * UNIT_ROUNDOFF * (
        rows.row_start[np.int64(pair) + 1] - rows.row_start[pair] + 4
    )
    beaten = bar - 1e-9 * (abs(bar) + abs(low) + width)
    if radius < UNIT_ROUNDOFF**2 or variance <= 0:
        tilt, least = 0.0, mean
    elif radius + np.log(lowest) >= 0:  # all the mass can go to the lowest outcomes
        tilt, least = 1e300, 0.0
    else:
        # The chi-square ball lies within this one, so a linear tilt is feasible, and costs no exp.
        ceiling = low + width * (mean - variance * min(np.sqrt(radius / variance), 1 / headroom))
        if robust.sense > 0 and ceiling < beaten:
            return ceiling, NOWHERE
        tilt = ball.tilt[pair] or min(np.sqrt(2 * radius / variance), 1e3)
        least, under, over = 0.0, 0.0, np.inf
        for made in range(MOST_STEPS):
            log_total, feasible, variance, skew = _tilted(
                robust, rows, pair, values, low, width, tilt
            )
            divergence, least = -tilt * feasible - log_total, -(log_total + radius) / tilt
            ball.tilt[pair] = tilt
            if divergence > radius:  # mixing in some of p brings it back into the ball
                feasible += (1 - radius / divergence) * (mean - feasible)
            if feasible - least <= tolerance:
                break
            ceiling = low + width * (feasible if robust.sense > 0 else least)
            if robust.sense * ceiling < beaten:
                return ceiling, NOWHERE
            under, over = (under, tilt) if divergence > radius else (tilt, over)
            step = tilt + _halley_step(radius, divergence, tilt, variance, skew)
            if under < step < min(over, 1e3 * tilt) and (made < 6 or made % 2):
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
def _halley_step(
    radius: float, divergence: float, tilt: float, variance: float, skew: float
) -> float:
    slope, bend, root = tilt * variance, variance - tilt * skew, np.sqrt(max(divergence, 0.0))
    newton = 2 * root * (np.sqrt(radius) - root) / slope
    return float(newton / max(1 + newton * (bend / slope - slope / (2 * divergence)) / 2, 0.5))


@inline
def _scaled(
    robust: Robust, rows: Rows, outcome: Any, values: Floats, low: float, width: float
) -> float:
    """The stake, from 0 for the row's lowest to 1 for its highest."""
    return (stake(robust, rows, outcome, values) - low) * (1 / max(width, 1e-300))


@inline
def _moments(
    robust: Robust, rows: Rows, pair: Any, values: Floats, low: float, width: float, cut: float
) -> tuple[float, float, float, float, float, float]:
    """The mass up to the cut and beyond it; the former's mean, variance, top, and top less mean."""
    mass, dropped, mean, variance, top = 0.0, 0.0, 0.0, 0.0, 0.0
    for i in outcomes_of(rows, pair):
        y = _scaled(robust, rows, i, values, low, width)
        kept = rows.probability[i] * (y <= cut)
        mass, dropped = mass + kept, dropped + rows.probability[i] * (y > cut)
        mean, top = mean + kept * y, max(top, y * (y <= cut))
    mean /= mass
    offset = 0.0  # what rounding took from the mean; it matters when the top holds nearly all
    for i in outcomes_of(rows, pair):
        y = _scaled(robust, rows, i, values, low, width)
        kept = rows.probability[i] * (y <= cut) * (y - mean) * (1 / mass)
        offset, variance = offset + kept, variance + kept * (y - mean)
    return mass, dropped, mean, max(variance - offset**2, 0.0), top, _less(top - mean, offset)


@inline
def _less(left: float, right: float) -> float:
    """The comparison keeps the compiler from regrouping the subtraction, and losing `right`."""
    return max(left, 0.0) - right


@inline
def _tilted(
    robust: Robust, rows: Rows, pair: Any, values: Floats, low: float, width: float, tilt: float
) -> tuple[float, float, float, float]:
    """The log of the total of p exp(-tilt y), and three moments under those weights."""
    slight = tilt < 0.25  # the total is then near 1, and its difference from 1 needs the digits
    total, mean, square, cube = 0.0, 0.0, 0.0, 0.0
    for i in outcomes_of(rows, pair):
        y, p = _scaled(robust, rows, i, values, low, width), rows.probability[i]
        term = p * (np.expm1(-tilt * y) if slight else np.exp(-tilt * y))
        moment = (term + p * slight) * y
        total = total + term
        mean = mean + moment
        square = square + moment * y
        cube = cube + moment * y * y
    scale = 1 / (total + slight)
    mean, square, cube = scale * mean, scale * square, scale * cube
    skew = cube - 3 * mean * square + 2 * mean**3
    return np.log1p(total) if slight else np.log(total), mean, square - mean * mean, skew

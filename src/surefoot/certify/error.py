"""The standard error of a gain, from rows that did not choose the policy.

To first order the error of a value is a sum over rows: each row's surprise, r + g V(s') - Q(s, a),
times the policy's occupancy of its pair over the pair's rows.

Propensities that differ within a pair show that the logger saw more than the state. The policy's
own choices are then corrected by weighting their surprises, as a doubly robust estimate does.
"""

from collections.abc import Sequence
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from surefoot.certify.gain import Gain
from surefoot.core.cells import ratio
from surefoot.core.compiled import kernel
from surefoot.core.sample import Sample
from surefoot.core.tally import Tally
from surefoot.core.threads import dot
from surefoot.core.types import Floats, Indices
from surefoot.planning.course import Course


class Error(NamedTuple):
    standard: float
    stretches: int
    events: float  # about how many rows the variance comes from; few if an outcome is rare
    rows: float  # about how many rows of the favoured actions the gain rests on
    one_bad_row: float  # how far the gain would fall if one of those had gone as badly as can be
    correction: float  # to the gain, from the propensities


class _Rows(NamedTuple):
    first: Indices
    last: Indices
    cell: Indices
    reward: Floats
    step: Indices
    propensity: Floats  # empty if there is none
    stationary: bool


def error_of(gain: Gain) -> Error:
    sample, cells, log = gain.sample, gain.sample.cells, gain.sample.log
    layers = len(sample.tallies)
    terms, chosen = np.zeros((2, layers, len(cells.pair), 2))  # a row adds a + b * reward
    weight, spread, drop = np.zeros((3, layers, len(cells.state)))
    for at, tally in enumerate(sample.tallies):
        steps = range(at, len(gain.usual), layers)
        everywhere = [np.ones(cells.nodes)] * len(gain.usual)
        for sign, course, usual in ((1, gain.ours, gain.usual), (-1, gain.practice, everywhere)):
            by_cell, by_pair = _influence(sample, course, steps, course.shares)
            terms[at] += sign * by_cell
            terms[at, :, 0] += sign * _influence_of_frequencies(tally, course, steps, usual)
            weight[at] += sign * by_pair
        if log.propensity is not None:
            own = {
                t: gain.ours.shares[t] - gain.usual[t][cells.state] * tally.practice for t in steps
            }
            chosen[at] = _influence(sample, gain.ours, steps, own)[0]
        spread[at], drop[at] = _variance_and_drop(sample, gain.ours, at)

    chances = np.empty(0) if log.propensity is None else log.propensity
    by_row = cells.of_row, log.reward, log.step, chances
    rows = _Rows(sample.first, sample.last, *by_row, sample.stationary)
    unit = np.abs(terms[..., 0]).max() or 1.0  # fourth powers must stay finite
    sums = _sum_rows(rows, terms / unit, chosen / unit, _mean_weights(sample, rows))
    by_stretch, (correction, squares, fourths) = unit * sums[:, 0], sums[:, 1:].sum(axis=0)
    by_start = dot(gain.start.chance, (gain.by_state - gain.estimate) ** 2) / gain.start.draws
    variance = len(by_stretch) * by_stretch.var(ddof=len(by_stretch) > 1) + by_start
    # A pair's few rows understate its variance, so each gets one more, as varied as its state.
    variance += (weight**2 * spread).sum()

    extra = np.maximum(weight, 0)
    mass = extra * [tally.n for tally in sample.tallies]
    return Error(
        standard=sqrt(variance),
        stretches=len(by_stretch),
        events=squares**2 / fourths if fourths > 0 else inf,
        rows=mass.sum() ** 2 / (mass * extra).sum() if mass.any() else 0.0,
        one_bad_row=float((mass * extra * drop).sum() / mass.sum()) if mass.any() else 0.0,
        correction=float(unit * correction),
    )


def _influence(sample: Sample, course: Course, steps: range, shares: Any) -> tuple[Floats, Floats]:
    """Through the outcomes of each step's shares: (a, b) by cell, and b by source pair.

    A row with no known successor has its pair's usual next value, and the others count for more.
    """
    tally, cells, discount = sample.tally(steps[0]), sample.cells, sample.criterion.discount
    weights = np.empty((len(cells.state), len(steps)))
    q, usual = np.zeros((2, len(cells.state)))
    for column, step in enumerate(steps):
        occupancy = course.visits[step][cells.state] * shares[step]
        weight = ratio(np.bincount(cells.source, occupancy, len(q)), tally.source_n)
        weights[:, column] = weight
        q += weight * course.q(step)
        usual += weight * tally.onward(course.next_values[step])
    values, source = np.stack([course.next_values[step] for step in steps], 1), tally.cell_source
    later = _paired_products(weights, source, values, tally.successor)
    surprise = discount * (usual[source] + tally.scale * (later - usual[source])) - q[source]
    total = weights.sum(axis=1)
    total[-1] = 0
    return np.stack([surprise, total[source]], 1), total


@kernel
def _paired_products(left: Floats, left_row: Indices, right: Floats, right_row: Indices) -> Floats:
    products = np.zeros(len(left_row))
    for i in range(len(products)):
        total = 0.0
        for column in range(left.shape[1]):
            total += left[left_row[i], column] * right[right_row[i], column]
        products[i] = total
    return products


def _influence_of_frequencies(
    tally: Tally, course: Course, steps: range, follows: Sequence[Floats]
) -> Floats:
    """By cell. Where practice is followed, its shares are estimates too."""
    cells, total = tally.cells, np.zeros(len(tally.n))
    for step in steps:
        weight = ratio(course.visits[step] * follows[step], tally.visits)[cells.state]
        total += weight * tally.advantage(course.q(step))
    return total[cells.pair]


def _variance_and_drop(sample: Sample, course: Course, step: int) -> tuple[Floats, Floats]:
    """By pair: the variance of its state's outcomes, and how far below Q the worst would be."""
    tally = sample.tally(step)
    discount = sample.criterion.discount
    values = course.next_values[step]
    least = sample.ranges.rewards.low
    low = tally.counts.reward - np.sqrt(tally.counts.variance) if least == -inf else least
    worst = (low + discount * values[tally.successor]).min(initial=inf, where=tally.chance > 0)
    q = course.q(step)
    return tally.state_variance(q, tally.variance(values, discount)), np.maximum(q - worst, 0)


def _mean_weights(sample: Sample, rows: _Rows) -> Floats:
    """By step and cell, its pair's mean of 1 / propensity."""
    cells, totals = sample.cells, np.zeros((len(sample.tallies), len(sample.cells.pair)))
    if len(rows.propensity):
        _add_weights(rows, totals)
        for total, counts in zip(totals, sample.counts, strict=True):
            total[:] = ratio(np.bincount(cells.pair, total), np.bincount(cells.pair, counts.rows))[
                cells.pair
            ]
    return totals


@kernel
def _add_weights(rows: _Rows, totals: Floats) -> None:
    for stretch in range(len(rows.first)):
        for row in range(rows.first[stretch], rows.last[stretch]):
            at = 0 if rows.stationary else rows.step[row]
            if at < len(totals):
                totals[at, rows.cell[row]] += 1 / rows.propensity[row]


@kernel
def _sum_rows(rows: _Rows, terms: Floats, chosen: Floats, mean_weight: Floats) -> Floats:
    """By stretch, the sums of: the rows' terms, their corrections, squares and fourth powers."""
    sums = np.zeros((len(rows.first), 4))
    for stretch in range(len(rows.first)):
        for row in range(rows.first[stretch], rows.last[stretch]):
            at = 0 if rows.stationary else rows.step[row]
            cell = rows.cell[row]
            reward = rows.reward[row]
            if at < len(terms):
                correction = 0.0
                if len(rows.propensity):
                    excess = 1 / (rows.propensity[row] * mean_weight[at, cell]) - 1
                    correction = excess * (chosen[at, cell, 0] + chosen[at, cell, 1] * reward)
                term = terms[at, cell, 0] + terms[at, cell, 1] * reward + correction
                sums[stretch, 0] += term
                sums[stretch, 1] += correction
                sums[stretch, 2] += term**2
                sums[stretch, 3] += term**4
    return sums

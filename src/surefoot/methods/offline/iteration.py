"""The loops that model-based offline methods share. Each supplies only its backup."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import ceil, inf, log

import numpy as np

from surefoot.core.cells import Cells
from surefoot.core.errors import InputError
from surefoot.core.rows import NO_PAIR
from surefoot.core.sample import Decisions, Sample
from surefoot.core.tally import Tally
from surefoot.core.types import Floats, Indices, Mask
from surefoot.methods.offline.base import Proposal
from surefoot.methods.offline.pessimism import Units
from surefoot.planning.course import values_of

MOST_ROUNDS = 30  # of policy iteration
STALE = 0.05  # the share of a round's changes that try something new
LONGEST_SWEPT = 2000


def greatest_pairs(cells: Cells, score: Floats, allowed: Mask) -> Indices:
    """By node, the first allowed pair with the greatest score, or NO_PAIR."""
    score = np.where(allowed, score, -inf)
    top = cells.greatest(score, inf)
    winners = np.flatnonzero((score == top[cells.state]) & allowed)[::-1]
    choice = np.full(cells.nodes, NO_PAIR)
    choice[cells.state[winners]] = winners
    return choice


def choosing(cells: Cells, choice: Indices) -> Decisions:
    """Where there is no choice, logged practice is kept."""
    shares = np.zeros(len(cells.state))
    shares[choice[choice != NO_PAIR]] = 1
    return Decisions(shares, choice == NO_PAIR)


def greedy(tally: Tally, q: Floats, floor: float) -> tuple[Floats, Decisions]:
    """Values and decisions for the papers' Q = max(q, 0). `q` breaks the ties at that floor."""
    cells, known = tally.cells, tally.seen.copy()
    known[-1] = False  # to a pessimist, an unknown state is worth the least
    choice = greatest_pairs(cells, q, known)
    values = np.where(choice == NO_PAIR, floor, np.maximum(q[choice], floor))
    values[cells.ended] = 0
    return values, choosing(cells, choice)


def pessimistic_iteration(
    sample: Sample, units: Units, backup: Callable[[int, Floats], Floats]
) -> Proposal:
    """From the floor: one backward pass, or G log(NG) sweeps, stopping early once nothing moves."""
    values = units.floor_values(sample.cells, units.horizon or 0)
    if units.horizon is not None:
        policy = []
        for step in reversed(range(units.horizon)):
            q = backup(step, values)
            values, decisions = greedy(sample.tally(step), q, units.floor(step))
            policy.append(decisions)
        return Proposal(policy[::-1], values, np.maximum(q, units.floor()), units.horizon)
    if units.steps > LONGEST_SWEPT:
        raise InputError(
            f"This method sweeps many times 1 / (1 - discount), which may be {LONGEST_SWEPT:,} at "
            "most. Use a lower discount, or the default method."
        )
    sweeps, change = 0, inf
    while (
        sweeps <= ceil(units.steps * log(sample.size * units.steps + 1))
        and change > 1e-9 * units.width
    ):
        q, before = backup(0, values), values
        values, decisions = greedy(sample.tally(), q, units.floor())
        sweeps, change = sweeps + 1, np.abs(values - before).max()
    return Proposal([decisions], values, np.maximum(q, units.floor()), sweeps)


# From the counts and the next values: the decisions, and the shares by which to value them.
Improve = Callable[[Tally, Floats], tuple[Decisions, Floats]]


def backward_pass(
    tallies: Sequence[Tally], horizon: int, discount: float, improve: Improve
) -> Proposal:
    """There is a tally for each step, or one for all."""
    cells = tallies[0].cells
    values, policy = np.zeros(cells.nodes), []
    for step in reversed(range(horizon)):
        tally = tallies[step % len(tallies)]
        (decisions, shares), q = improve(tally, values), tally.q(values, discount)
        values = cells.by_state(shares * q)
        policy.append(decisions)
    return Proposal(policy[::-1], tally.filled(values), q, horizon)


def improved_practice(sample: Sample, improve: Improve) -> Proposal:
    """Policy iteration that starts from logged practice; over a horizon, one backward pass."""
    discount, horizon, _ = sample.criterion
    if horizon is not None:
        return backward_pass(sample.tallies, horizon, discount, improve)
    tally, rounds = sample.tally(), 0
    values = values_of(tally, tally.practice, discount)
    played = tried = np.zeros(len(tally.n), bool)
    while (rounds := rounds + 1) < MOST_ROUNDS:
        decisions, shares = improve(tally, values)
        before, values = values, values_of(tally, shares, discount)
        changes, played = np.count_nonzero((decisions.shares > 0) != played), decisions.shares > 0
        # Shrinkage can leave a few states changing back and forth for ever.
        is_stale = np.count_nonzero(played & ~tried) <= STALE * changes
        if not changes or (is_stale and values.sum() <= before.sum()):
            break
        tried = tried | played
    return Proposal([decisions], tally.filled(values), tally.q(values, discount), rounds)

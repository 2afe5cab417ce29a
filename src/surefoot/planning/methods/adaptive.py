"""The default method: cheap sweeps while they work, then policy iteration."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from math import inf, log

import numpy as np

from surefoot.bellman.sweeps import in_place_sweep
from surefoot.core.rows import NO_PAIR
from surefoot.core.types import Floats, Indices
from surefoot.planning.effort import Effort
from surefoot.planning.evaluation import LinearSolver, rising_order
from surefoot.planning.extrapolation import changes_to_come
from surefoot.planning.graph import Shape, distances, shape_of, steer
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import CALL_COST, PlanningMethod
from surefoot.planning.methods.gauss_seidel import expected_repeats
from surefoot.planning.methods.policy_iteration import EXACT, greedy_value
from surefoot.planning.methods.value_iteration import run_ahead

SWEEP_REDUCTION = 0.2  # of the residual, between backups
MOST_SWEEPS = 12  # between backups
SOLVES_ON_A_LINE = 150  # about the cost of all the linear solves, in sweeps
SOLVES_ELSEWHERE = 600
SETTLED = 0.1  # contenders per state, below which the policy is worth evaluating to the end
SOLVE_REDUCTION = 0.01
FEW_ACTIONS = 8  # with more, a Gauss-Seidel pass costs more than the iteration that it saves
STALLED = 4  # iterations in which the residual has not halved
TIED = 1e-12
FLAT = 0.25  # the share of tied values at which the rewards have evidently not spread


@dataclass(frozen=True)
class Adaptive(PlanningMethod):
    """Start with the cheapest method, and move on when its measured rate is too slow.

    1. A small model gets some value iteration within one compiled call.
    2. Modified policy iteration follows, which suits chains that mix fast.
    3. Otherwise policy iteration takes over, with inexact evaluations, and a Gauss-Seidel pass
       after each to carry improvements across the states.

    On a GPU there is only the second stage.
    """

    runs_on_card = True

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        while iterate.rows.device == "cuda":
            yield _swept(iterate)[0]
        affordable = min(CALL_COST // (len(iterate.rows.successor) + 1), 200, effort.left - 1)
        if affordable >= 8:
            yield run_ahead(iterate, effort, affordable)
        yield from _sweep_while_fast(iterate, small=affordable >= 30)
        yield from _solve_and_improve(iterate)


def _sweep_while_fast(iterate: Iterate, small: bool) -> Iterator[Floats]:
    """Modified policy iteration, until linear solves look cheaper than the sweeps to come."""
    made, shape = 0, Shape.LINE if small else None
    history, to_go, ends = [(made, iterate.span)], 0.0, not iterate.rows.acting.all()
    while True:
        values, sweeps = _swept(iterate)
        if ends and to_go > 2 * MOST_SWEEPS:  # otherwise the slowest change is a harmless constant
            values, sweeps = _leapt(iterate, values), sweeps + 2
        made += sweeps
        yield values

        history.append((made, iterate.span))
        to_go = _sweeps_to_go(iterate, *history[(len(history) - 1) // 2], made)
        if to_go > SOLVES_ON_A_LINE and made >= MOST_SWEEPS:
            shape = shape or shape_of(iterate.rows)
            # Sweeps often speed up as the policy improves, so a near forecast gets more time.
            dear = to_go > SOLVES_ELSEWHERE and made * to_go > SOLVES_ELSEWHERE**2
            if dear or shape is Shape.LINE:
                return


def _swept(iterate: Iterate) -> tuple[Floats, int]:
    """The values after some sweeps of the greedy policy, and how many were made."""
    values, span, made = iterate.improved, iterate.span, 0
    settled = iterate.contenders < SETTLED * len(values)
    goal = max(iterate.wanted_span / 2, 0 if settled else span * SWEEP_REDUCTION)
    # Spend on the policy about as much as the backup that chose it cost.
    for _ in range(min(MOST_SWEEPS + iterate.contenders // len(values), SOLVES_ON_A_LINE)):
        values, span = iterate.chain.sweep(iterate.operator, values)
        made += 1
        if span <= goal:
            break
    return values, made


def _leapt(iterate: Iterate, values: Floats) -> Floats:
    once, _ = iterate.chain.sweep(iterate.operator, values)
    twice, _ = iterate.chain.sweep(iterate.operator, once)
    rest = changes_to_come(once - values, twice - once, iterate.operator.discount)
    return twice if rest is None else twice + rest


def _sweeps_to_go(iterate: Iterate, then: int, span_then: float, now: int) -> float:
    """A forecast from the pace since an earlier backup, or from the discount if that is faster."""
    pace = max(log(span_then / iterate.span) / (now - then), 1 - iterate.operator.discount)
    return log(iterate.span / iterate.wanted_span) / pace


def _solve_and_improve(iterate: Iterate) -> Iterator[Floats]:
    rows, operator = iterate.rows, iterate.operator
    solver = LinearSolver(rows, operator.discount)
    order = rising_order(iterate.improved)
    if _is_flat(iterate.improved[order]):
        values, order = _value_of_heading_for_best(iterate, solver)
        yield values
        order = rising_order(iterate.improved, order)

    repeats = cache(partial(expected_repeats, rows, operator.discount))
    reduction, best_span, idle = SOLVE_REDUCTION, inf, 0
    while True:
        enough = 0 if idle >= STALLED else 0.02 * iterate.wanted_span / iterate.span
        values = greedy_value(iterate, solver, order, max(reduction, enough))
        if idle >= STALLED:
            in_place_sweep(operator, rows, values, repeats(), _outwards_from_news(iterate))
        order = rising_order(values, order)
        if rows.pair_count <= FEW_ACTIONS * rows.state_count:
            in_place_sweep(operator, rows, values, repeats(), order[::-1].copy())
        yield values

        best_span, idle = (
            (iterate.span, 0) if iterate.span < best_span / 2 else (best_span, idle + 1)
        )
        # Inexact evaluations can make the policy wander. An exact one leaves no residual below 0.
        if idle >= STALLED or -iterate.low > 0.02 * iterate.high:
            reduction = max(reduction / 10, EXACT)


def _outwards_from_news(iterate: Iterate) -> Indices:
    """An order that carries the largest improvements across the model in one pass."""
    residual = iterate.improved - iterate.values
    return rising_order(distances(iterate.rows, residual >= iterate.high / 2).astype(np.float64))


def _is_flat(ranked: Floats) -> bool:
    return bool(np.count_nonzero(np.diff(ranked) <= TIED * np.abs(ranked[1:])) > FLAT * len(ranked))


def _value_of_heading_for_best(iterate: Iterate, solver: LinearSolver) -> tuple[Floats, Indices]:
    """Where values are flat, greedy choices are blind, and would learn one step an iteration."""
    values = iterate.improved
    distance = distances(iterate.rows, values == values.max())
    heading = steer(iterate.rows, distance)
    iterate.take_up(np.where(heading == NO_PAIR, iterate.choice, heading))
    residual = iterate.chain.sweep(iterate.operator, values)[0] - values
    order = rising_order(-distance.astype(np.float64))
    return values + solver.solve(iterate.chain, residual, order, SOLVE_REDUCTION), order

"""The default method: cheap sweeps while they work, then policy iteration."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, log

import numpy as np

from surefoot.bellman.sweeps import in_place_sweep
from surefoot.core.rows import NO_PAIR
from surefoot.core.types import Floats, Indices
from surefoot.planning.effort import Effort
from surefoot.planning.evaluation import LinearSolver, rising_order
from surefoot.planning.graph import branches_widely, distances, steer
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import CALL_COST, PlanningMethod
from surefoot.planning.methods.gauss_seidel import expected_repeats
from surefoot.planning.methods.policy_iteration import EXACT, greedy_value
from surefoot.planning.methods.value_iteration import run_ahead

SWEEP_REDUCTION = 0.2  # of the residual, between backups
MOST_SWEEPS = 12  # between backups
TRIAL_SWEEPS = 30  # about the cost of one linear solve
AFFORDABLE_SWEEPS = 150  # about the cost of all the linear solves
PATIENCE = 5
SETTLED = 0.1  # contenders per state, below which the policy is worth evaluating to the end
SOLVE_REDUCTION = 3e-3
FEW_ACTIONS = 8  # with more, a Gauss-Seidel pass costs more than the iteration that it saves
TIED = 1e-12
FLAT = 0.25  # the share of tied values at which the rewards have evidently not spread


@dataclass(frozen=True)
class Adaptive(PlanningMethod):
    """Start with the cheapest method, and move on when its measured rate is too slow.

    1. A small model gets some value iteration within one compiled call.
    2. Modified policy iteration follows, which suits chains that mix fast.
    3. Otherwise policy iteration takes over, with inexact evaluations, and a Gauss-Seidel pass
       after each to carry improvements across the states.
    """

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        affordable = min(CALL_COST // (len(iterate.rows.successor) + 1), 200, effort.left - 1)
        if affordable >= 8:
            yield run_ahead(iterate, effort, affordable)
        yield from _sweep_while_fast(iterate, trial=0 if affordable >= 30 else TRIAL_SWEEPS)
        yield from _solve_and_improve(iterate)


def _sweep_while_fast(iterate: Iterate, trial: int) -> Iterator[Floats]:
    """Modified policy iteration, until `trial` sweeps are made and many more are forecast."""
    made, patience = 0, None
    while True:
        values, spans = iterate.improved, [iterate.span]
        goal = max(iterate.wanted_span / 2, iterate.span * SWEEP_REDUCTION)
        if iterate.contenders < SETTLED * len(values):
            goal = iterate.wanted_span / 2
        # Spend on the policy about as much as the backup that chose it cost.
        most = min(MOST_SWEEPS + iterate.contenders // len(values), AFFORDABLE_SWEEPS)
        while spans[-1] > goal and len(spans) <= most:
            values, span = iterate.chain.sweep(iterate.operator, values)
            spans.append(span)
            made += 1
            if (
                made <= trial
                or (to_go := _sweeps_to_go(spans, iterate.wanted_span)) < AFFORDABLE_SWEEPS
            ):
                continue
            # A widely branching model starts slowly, and speeds up as its policy improves.
            patience = patience or (PATIENCE if branches_widely(iterate.rows) else 1)
            if made > patience * trial and to_go > patience * AFFORDABLE_SWEEPS / 2:
                yield values
                return
        yield values


def _sweeps_to_go(spans: list[float], wanted: float) -> float:
    """A forecast from the last three sweeps."""
    if len(spans) < 4 or spans[-1] <= wanted:
        return 0
    pace = log(spans[-4] / spans[-1]) / 3
    return log(spans[-1] / wanted) / pace if pace > 0 else inf


def _solve_and_improve(iterate: Iterate) -> Iterator[Floats]:
    rows, operator = iterate.rows, iterate.operator
    solver = LinearSolver(rows, operator.discount)
    order = rising_order(iterate.improved)
    ranked = iterate.improved[order]
    if np.count_nonzero(np.diff(ranked) <= TIED * np.abs(ranked[1:])) > FLAT * len(ranked):
        values, order = _value_of_heading_for_best(iterate, solver)
        yield values
        order = rising_order(iterate.improved, order)

    few_actions = rows.pair_count <= FEW_ACTIONS * rows.state_count
    repeats = expected_repeats(rows, operator.discount) if few_actions else None
    reduction = SOLVE_REDUCTION
    while True:
        enough = 0.02 * iterate.wanted_span / iterate.span
        values = greedy_value(iterate, solver, order, max(reduction, enough))
        order = rising_order(values, order)
        if repeats is not None:
            in_place_sweep(operator, rows, values, repeats, order[::-1].copy())
        yield values
        # An exact evaluation leaves no residual below 0. Large ones can make the policy wander.
        if -iterate.low > 0.02 * iterate.high:
            reduction = max(reduction / 10, EXACT)


def _value_of_heading_for_best(iterate: Iterate, solver: LinearSolver) -> tuple[Floats, Indices]:
    """Where values are flat, greedy choices are blind, and would learn one step an iteration."""
    values = iterate.improved
    distance = distances(iterate.rows, values == values.max())
    heading = steer(iterate.rows, distance)
    iterate.take_up(np.where(heading == NO_PAIR, iterate.choice, heading))
    residual = iterate.chain.sweep(iterate.operator, values)[0] - values
    order = rising_order(-distance.astype(np.float64))
    return values + solver.solve(iterate.chain, residual, order, SOLVE_REDUCTION), order

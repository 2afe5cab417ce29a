"""What `solve` and `evaluate` share: pick the criterion's solver, run it, and certify."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.adversary import Mixed, Robust
from surefoot.core.arguments import checked_progress, positive_number, whole_number
from surefoot.core.certificate import Certificate
from surefoot.core.criterion import Criterion
from surefoot.core.devices import Device, beside, host_copy, moved, within_card_memory
from surefoot.core.errors import InputError, NotConvergedError
from surefoot.core.findings import Robustness
from surefoot.core.game import MarkovGame
from surefoot.core.labels import MISSING
from surefoot.core.mdp import MDP, per_state
from surefoot.core.policy import Policy
from surefoot.core.rows import Rows
from surefoot.core.stage import LARGEST_REWARD
from surefoot.core.types import Floats, Indices
from surefoot.methods.table import planning_method
from surefoot.planning.accuracy import Accuracy
from surefoot.planning.average import Average
from surefoot.planning.discounted import Discounted
from surefoot.planning.effort import MOST_ITERATIONS, Effort, Progress
from surefoot.planning.finite_horizon import FiniteHorizon
from surefoot.planning.robust_total import with_leak
from surefoot.planning.solution import Solution, Solver
from surefoot.planning.total import Total
from surefoot.result import Result
from surefoot.verbs.fragility import fragility_table
from surefoot.verbs.placement import Placement
from surefoot.verbs.problem import Problem
from surefoot.verbs.rules import Rules

TOLERANCE = 1e-8
ASSUMPTIONS = ("The model is right, with each row's probabilities summing to exactly 1.",)
ROBUST_ASSUMPTIONS = (
    "Each pair's distribution lies in its set, and may be chosen afresh at every step.",
)


class Request(NamedTuple):
    """The keywords of `solve` and `evaluate`, as given."""

    method: Any
    epsilon: float | None
    tolerance: float
    max_iterations: int
    final_values: Any
    progress: Progress | None
    device: Device
    warm_start: Result | None = None

    def accuracy(self, criterion: Criterion, start: Floats | None) -> Accuracy:
        epsilon = None if self.epsilon is None else positive_number("epsilon", self.epsilon)
        steps = 1 / (1 - criterion.discount) if criterion.discount < 1 else 1
        tolerance = positive_number("tolerance", self.tolerance)
        return Accuracy(epsilon, tolerance, start, criterion.horizon or steps)

    def effort(self) -> Effort:
        limit = whole_number("max_iterations", self.max_iterations)
        return Effort(limit, checked_progress(self.progress))


def delivered(
    result: Result, gap: float, wanted: float, effort: Effort, limit: str | None = None
) -> Result:
    """With a note if the gap is too wide. If the solver gave up, raises NotConvergedError."""
    if not gap > wanted:
        return result
    cause = effort.failure or limit or "float64 rounding allows no less in the widest state"
    note = f"The gap of {gap:.3g} is more than was asked for: {cause}."
    result = replace(result, notes=(*result.notes, note))
    if effort.failure:
        raise NotConvergedError(
            f"{note} Ask for less accuracy, allow more iterations, or change the method.", result
        )
    return result


@within_card_memory()
def planned(request: Request, problem: Problem) -> Result:
    mdp, horizon = problem.mdp, problem.criterion.horizon
    if problem.following is not None:
        plan = _Plan(problem, request, lambda step, choice: None)
        return plan.result(problem.following.in_model_terms(horizon))
    rules = Rules(mdp, horizon or 1)
    plan = _Plan(problem, request, rules.keep)
    if horizon is None:
        rules.keep(0, plan.solution.choice)
    return plan.result(Policy(mdp.states, mdp.actions, rules.by_step, stationary=horizon is None))


class _Plan:
    """One run of a solver. Over a horizon, each step's choice goes to `keep`."""

    def __init__(
        self, problem: Problem, request: Request, keep: Callable[[int, Indices], None]
    ) -> None:
        mdp, criterion = problem.mdp, problem.criterion
        self._problem, self._mdp, self._criterion, self._request = problem, mdp, criterion, request
        method, self._method_name = planning_method(request.method, problem.uncertainty is not None)
        accuracy, effort = request.accuracy(criterion, mdp.start), request.effort()
        self._effort = effort
        placement = Placement(problem, method, request.device)
        operator, rows = placement.at(0)
        warm = self._warm_values(rows)
        if request.final_values is not None and criterion.horizon is None:
            raise InputError("final_values needs a horizon.")

        solver: Solver
        if criterion.horizon is not None:
            self._method_name = "backward-induction"
            self._final = final = self._final_values(rows)
            solver = by_step = FiniteHorizon(placement.at, criterion.horizon, final, keep, effort)
        elif criterion.average:
            solver = by_gain = Average(rows, method, effort, warm)
        elif criterion.total and isinstance(operator, Robust | Mixed):
            solver = Discounted(with_leak(operator, rows, mdp.naming), rows, method, effort, warm)
        elif criterion.total:
            solver = Total(rows, mdp.naming, method, effort, warm, accuracy.is_met)
        else:
            solver = Discounted(operator, rows, method, effort, warm)
        self.solution, self._wanted = accuracy.reach(solver, rows, effort)
        self._notes = (*placement.notes, *effort.notes)
        self._next_values = by_step.next_values if criterion.horizon else None
        self._bias = by_gain.known_bias() if criterion.average else None

    def result(self, policy: Policy) -> Result:
        """Raises NotConvergedError, with the result attached, if the solver gave up."""
        problem, mdp, solution, effort = self._problem, self._mdp, self.solution, self._effort
        lower, upper = self._shown(solution.lower), self._shown(solution.upper)
        if mdp.minimize:
            lower, upper = upper, lower
        values, notes = _midway(solution), mdp.notes + policy.notes + self._notes
        next_values = values if self._next_values is None else self._next_values
        assumptions = ASSUMPTIONS if problem.uncertainty is None else ROBUST_ASSUMPTIONS
        result = Result(
            policy=policy,
            values=self._shown(values),
            values_kind="solved",
            certificate=Certificate(
                lower, upper, mdp.start, problem.following is None, assumptions
            ),
            start=mdp.start,
            assumptions=assumptions,
            criterion=self._criterion,
            minimize=mdp.minimize,
            method=self._method_name,
            iterations=effort.iterations,
            trace=effort.trace,
            notes=notes,
            pair_values=partial(problem.pair_values, moved(next_values, mdp.device)),
            uncertainty=None if problem.uncertainty is None else str(problem.uncertainty),
            robustness=self._robustness(policy, values),
            bias=None if self._bias is None else self._shown(self._bias),
        )
        return delivered(result, solution.gap, self._wanted, effort)

    def _robustness(self, policy: Policy, values: Floats) -> Robustness | None:
        problem = self._problem
        if problem.uncertainty is None:
            return None
        afresh = self._request._replace(
            method=None, max_iterations=MOST_ITERATIONS, progress=None, warm_start=None
        )
        return Robustness(
            partial(problem.chosen_model, self._final if self._criterion.horizon else values),
            partial(fragility_table, problem, partial(planned, afresh), policy),
        )

    def _shown(self, values: Floats) -> Floats:
        """Without the sink, and in the user's sign."""
        values = values[: len(self._mdp.states)]
        return host_copy(0.0 - values if self._mdp.minimize else values)

    def _internal(self, values: Floats, rows: Rows) -> Floats:
        padded = np.zeros(rows.state_count)
        padded[: len(values)] = self._mdp.naming.sign * values
        return beside(rows.reward, padded)

    def _warm_values(self, rows: Rows) -> Floats | None:
        earlier = self._request.warm_start
        if earlier is None:
            return None
        place = earlier.states.find_all(self._mdp.states) if isinstance(earlier, Result) else None
        if place is None or (place == MISSING).any():
            raise InputError("warm_start must be a result for a model with the same states.")
        values = earlier.bias if self._criterion.average else earlier.values
        if values is None:
            return None
        return np.where(rows.acting, np.nan_to_num(self._internal(values[place], rows)), 0)

    def _final_values(self, rows: Rows) -> Floats:
        mdp, given = self._mdp, self._request.final_values
        if given is None:
            return np.zeros(rows.state_count, like=rows.reward)
        values = per_state("final_values", given, mdp.states)
        if (wrong := ~(np.abs(values) <= LARGEST_REWARD)).any():
            state = int(wrong.argmax())
            raise InputError(f"The final value of {mdp.naming.state(state)} is {values[state]}.")
        if mdp.stationary and (wrong := mdp.terminal & (values != 0)).any():
            raise InputError(
                f"The terminal {mdp.naming.state(int(wrong.argmax()))} is worth 0, and cannot have "
                "a final value. Put the amount on the outcomes that lead there."
            )
        return self._internal(values, rows)


def require_model(mdp: Any) -> MDP:
    if isinstance(mdp, MarkovGame):
        raise InputError(
            f"This needs an MDP, not a {type(mdp).__name__}. Games go to learn_from_simulator and "
            "learn_online, and zero-sum ones to solve and evaluate too."
        )
    if not isinstance(mdp, MDP):
        raise InputError(
            f"Expected an MDP, not {type(mdp).__name__}. Make one with MDP(P, R), read_model, "
            "from_function or from_gymnasium."
        )
    return mdp


def plain_host_model(mdp: Any) -> MDP:
    if require_model(mdp).has_intervals:
        raise InputError(
            "An interval model has no one set of probabilities. Use a result's worst_case_model()."
        )
    return require_model(mdp).to("cpu")


def _midway(solution: Solution) -> Floats:
    with np.errstate(invalid="ignore"):  # NaN where nothing could be bounded
        return solution.values

"""`solve`: the best policy of a known model."""

from typing import Any

import numpy as np

from surefoot.core.criterion import Criterion
from surefoot.core.mdp import MDP
from surefoot.core.policy import Policy, Rule
from surefoot.core.types import Indices
from surefoot.planning.effort import MOST_ITERATIONS, Progress
from surefoot.planning.methods.base import PlanningMethod
from surefoot.result import Result
from surefoot.verbs.planning import TOLERANCE, Plan, Request, require_model


def solve(
    mdp: MDP,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    average: bool = False,
    method: PlanningMethod | str | None = None,
    epsilon: float | None = None,
    tolerance: float = TOLERANCE,
    warm_start: Result | None = None,
    final_values: Any = None,
    max_iterations: int = MOST_ITERATIONS,
    progress: Progress | None = None,
) -> Result:
    """Find the best policy, with bounds on its value and on the best possible value.

    Args:
        mdp: The model.
        discount: From 0 to 1. At 1 with no horizon, the value is the total until the episode ends.
        horizon: Count exactly this many rewards. Every method is then one backward pass.
        average: Maximise the long-run average per step instead.
        method: A name or settings from `surefoot.methods`. The default adapts to the model.
        epsilon: The widest that the bounds may be, in reward units.
        tolerance: Without `epsilon`, that width as a share of the typical value.
        warm_start: An earlier result for the same states, to start from.
        final_values: What each state is worth after the horizon, as an array or a mapping.
        max_iterations: Give up after this many.
        progress: Called with each new point of the trace.

    Raises:
        InfiniteValueError: At discount 1, some state's total is infinite or has no limit.
        NotConvergedError: The solver gave up. The error holds the best result found.
    """
    criterion = Criterion.of(require_model(mdp), discount, horizon, average)
    request = Request(
        method, epsilon, tolerance, max_iterations, final_values, progress, warm_start
    )
    rules = _Rules(mdp, criterion.horizon or 1)
    plan = Plan(mdp, criterion, request, lambda step: mdp.stage(step).rows, rules.keep)
    if criterion.horizon is None:
        rules.keep(0, plan.solution.choice)
    policy = Policy(mdp.states, mdp.actions, rules.by_step, stationary=criterion.horizon is None)
    return plan.result(policy, bounds_optimum=True)


class _Rules:
    """Each step's choice as a rule. Over a long horizon most steps agree, and share one."""

    def __init__(self, mdp: MDP, steps: int) -> None:
        self._mdp = mdp
        self._last: tuple[Indices, Rule] | None = None
        self.by_step: list[Any] = [None] * steps

    def keep(self, step: int, choice: Indices) -> None:
        mdp = self._mdp
        if self._last is None or not (mdp.stationary and np.array_equal(choice, self._last[0])):
            action = mdp.stage(step).actions_of(choice[: len(mdp.states)])
            self._last = choice.copy(), Rule(action.astype(np.min_scalar_type(-len(mdp.actions))))
        self.by_step[step] = self._last[1]

"""`solve`: the best policy of a known model."""

from typing import Any

from surefoot.core.arguments import refuse
from surefoot.core.criterion import Criterion
from surefoot.core.devices import Device
from surefoot.core.game import Game
from surefoot.core.mdp import MDP
from surefoot.core.uncertainty import Uncertainty
from surefoot.planning.effort import MOST_ITERATIONS, Progress
from surefoot.planning.games.position import GameMethod
from surefoot.planning.methods.base import PlanningMethod
from surefoot.result import Result
from surefoot.verbs.placement import placed
from surefoot.verbs.planning import TOLERANCE, Request, planned, require_model
from surefoot.verbs.problem import Problem
from surefoot.verbs.solve_game import solve_game


def solve(
    mdp: MDP | Game,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    average: bool = False,
    uncertainty: Uncertainty | None = None,
    method: PlanningMethod | GameMethod | str | None = None,
    epsilon: float | None = None,
    tolerance: float = TOLERANCE,
    start: Any = None,
    warm_start: Result | None = None,
    final_values: Any = None,
    max_iterations: int = MOST_ITERATIONS,
    progress: Progress | None = None,
    device: Device | None = None,
) -> Result:
    """Find the best policy, with bounds on its value and on the best possible value.

    Args:
        mdp: The model, or a zero-sum `Game`.
        discount: From 0 to 1. At 1 with no horizon, the value is the total until the episode ends.
        horizon: Count exactly this many rewards. Every method is then one backward pass.
        average: Maximise the long-run average per step instead.
        uncertainty: `TV`, `ChiSquare`, `KL` or `Intervals`. Every value is then a worst case.
        method: A name or settings from `surefoot.methods`. The default adapts to the model.
        epsilon: The widest that the bounds may be, in reward units.
        tolerance: Without `epsilon`, that width as a share of the typical value.
        start: In place of the model's start, for `start_value` and its bounds.
        warm_start: An earlier result for the same states, to start from.
        final_values: What each state is worth after the horizon, as an array or a mapping.
        max_iterations: Give up after this many.
        progress: Called with each new point of the trace.
        device: "cpu" or "cuda". By default, wherever the model is.

    Raises:
        DeviceError: There is no usable GPU, or the model does not fit on it.
        InfiniteValueError: At discount 1, some state's total is infinite or has no limit.
        NotConvergedError: The solver gave up. The error holds the best result found.
    """
    if start is not None and isinstance(mdp, MDP | Game):
        mdp = mdp.with_start(start)
    if isinstance(mdp, Game):
        refuse("a game", average=average, uncertainty=uncertainty, warm_start=warm_start)
        refuse("a game", final_values=final_values, device=device != "cpu" and device)
        request = Request(method, epsilon, tolerance, max_iterations, None, progress, "cpu")
        return solve_game(mdp, Criterion.of(mdp.joint, discount, horizon, False), request)
    mdp, device = placed(require_model(mdp), device)
    criterion = Criterion.of(mdp, discount, horizon, average)
    request = Request(
        method, epsilon, tolerance, max_iterations, final_values, progress, device, warm_start
    )
    return planned(request, Problem(mdp, criterion, uncertainty))

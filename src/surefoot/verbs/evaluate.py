"""`evaluate`: the value of a given policy."""

from typing import Any

from surefoot.core.criterion import Criterion
from surefoot.core.following import Following
from surefoot.core.mdp import MDP
from surefoot.core.uncertainty import Uncertainty
from surefoot.formats.policies import as_policy
from surefoot.planning.effort import MOST_ITERATIONS, Progress
from surefoot.planning.methods.base import PlanningMethod
from surefoot.result import Result
from surefoot.verbs.planning import TOLERANCE, Request, planned, require_model
from surefoot.verbs.problem import Problem


def evaluate(
    mdp: MDP,
    policy: Any,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    average: bool = False,
    uncertainty: Uncertainty | None = None,
    method: PlanningMethod | str | None = None,
    epsilon: float | None = None,
    tolerance: float = TOLERANCE,
    final_values: Any = None,
    max_iterations: int = MOST_ITERATIONS,
    progress: Progress | None = None,
) -> Result:
    """Find a policy's value, with bounds on it. The other arguments are those of `solve`.

    The policy may be a Policy, a Result, a table or its path, an array of S actions, an (S, A)
    array of probabilities, a mapping, or a function of the state (or of the state and the step).
    A mapping or function gives an action, or a mapping from actions to probabilities.
    """
    criterion = Criterion.of(require_model(mdp), discount, horizon, average)
    following = Following(mdp, as_policy(policy, mdp, criterion.horizon), criterion.horizon)
    request = Request(method, epsilon, tolerance, max_iterations, final_values, progress)
    return planned(request, Problem(mdp, criterion, uncertainty, following))

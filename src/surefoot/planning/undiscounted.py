"""Undiscounted models, as a short series of discounted ones.

Given values V, solve the discounted model that pays the advantages, and add its values to V.
This is an implicit step of value iteration, worth about 1 / (1 - g) ordinary ones. Its fixed
points are those of the undiscounted equations, so g affects only the speed. Periodic chains and
policies that never end need no care, and every discounted method serves.
"""

from math import inf

from surefoot.bellman.operators import Expectation
from surefoot.core.rows import Rows
from surefoot.core.types import Floats
from surefoot.planning.discounted import Discounted
from surefoot.planning.effort import Effort
from surefoot.planning.methods.base import PlanningMethod

UNDISCOUNTED = Expectation(1.0)
LEAST_LEAK = 1e-14
MOST_SLOW_STEPS = 6  # at the least leak


class ImplicitSteps:
    """Takes the steps, and shrinks the leak, 1 - g, whenever one has gained too little."""

    def __init__(self, method: PlanningMethod, effort: Effort, leak: float) -> None:
        self._method, self._effort = method, effort
        self._leak, self._last_residual, self._slow_steps = leak, inf, 0

    @property
    def exhausted(self) -> bool:
        return self._slow_steps > MOST_SLOW_STEPS or self._effort.failure is not None

    def correction(self, advantages: Rows, residual: float, wanted: float) -> Floats:
        """What to add to values whose residual is `residual`, on the way to `wanted`."""
        if residual > self._last_residual / 30:
            self._slow_steps += self._leak == LEAST_LEAK and residual > self._last_residual / 2
            self._leak = max(self._leak / 100, LEAST_LEAK)
        self._last_residual = residual
        solver = Discounted.inner(
            Expectation(1 - self._leak), advantages, self._method, self._effort
        )
        solver.run(span=max(wanted / 4, residual * 1e-5))
        return solver.iterate.improved

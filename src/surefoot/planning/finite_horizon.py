"""A finite horizon: one backward pass, which is exact but for rounding."""

from collections.abc import Callable

import numpy as np

from surefoot.bellman.operators import Expectation, Operator
from surefoot.bellman.rounding import q_rounding
from surefoot.bellman.sweeps import best_pairs, q_values
from surefoot.core.rows import Rows
from surefoot.core.types import Floats, Indices
from surefoot.planning.effort import Effort
from surefoot.planning.iterate import Iterate
from surefoot.planning.solution import Solution


class FiniteHorizon:
    """Backward induction. Each step's choice goes to `keep`; the solution is for step 0."""

    def __init__(
        self,
        at: Callable[[int], tuple[Operator, Rows]],
        horizon: int,
        final_values: Floats,
        keep: Callable[[int, Indices], None],
        effort: Effort,
    ) -> None:
        self._at, self._keep, self._effort = at, keep, effort
        self._steps, self._final_values = range(horizon - 1, -1, -1), final_values
        self.next_values = final_values  # at step 1
        self._solution = self._backward_pass()
        self._refinable = isinstance(at(0)[0], Expectation)

    def within(self, epsilon: float) -> Solution:
        if self._solution.gap > epsilon and self._refinable:
            self._solution, self._refinable = self._backward_pass_on_bounds(), False
        return self._solution

    def _backward_pass(self) -> Solution:
        values, error = self._final_values, 0.0
        iterate = Iterate(*self._at(self._steps[0]))
        for step in self._steps:
            operator, rows = self._at(step)
            if rows is not iterate.rows:
                iterate = Iterate(operator, rows)
            iterate.back_up(values)
            self._keep(step, iterate.choice)
            self.next_values, values = values, iterate.improved
            error = operator.discount * error + iterate.rounding
            self._effort.iterations += 1
            self._effort.record(iterate.span)
        allowance = np.where(iterate.choice < 0, 0, error)
        return Solution(iterate.choice, values - allowance, values + allowance)

    def _backward_pass_on_bounds(self) -> Solution:
        """Slower, but each state's rounding allowance is its own, not the largest value's."""
        lower = upper = self._final_values
        for step in self._steps:
            operator, rows = self._at(step)
            least = q_values(operator, rows, lower) - q_rounding(operator, rows, lower)
            most = q_values(operator, rows, upper) + q_rounding(operator, rows, upper)
            (lower, choice), (upper, _) = best_pairs(rows, least), best_pairs(rows, most)
            self._keep(step, choice)
        return Solution(choice, lower, upper)

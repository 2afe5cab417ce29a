"""Discounted reward: run a method until the bounds of `Iterate` meet."""

from __future__ import annotations

from math import inf, isfinite, nan

import numpy as np

from surefoot.bellman.operators import Operator
from surefoot.bellman.rounding import advantages
from surefoot.core.rows import Rows
from surefoot.core.types import Floats
from surefoot.planning.effort import Effort
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import PlanningMethod
from surefoot.planning.solution import Solution

NOISY_STEPS = 12  # without progress, at a residual that rounding could explain
BARREN_STEPS = 2000  # without progress, at any residual; one more is allowed per state


class Discounted:
    def __init__(
        self,
        operator: Operator,
        rows: Rows,
        method: PlanningMethod,
        effort: Effort,
        values: Floats | None = None,
        refinements: int = 2,
    ) -> None:
        self.iterate = Iterate(operator, rows, values)
        self._method, self._effort, self._refinements = method, effort, refinements
        self._steps = method.steps(self.iterate, effort)
        self._inner = False

    @classmethod
    def inner(
        cls,
        operator: Operator,
        rows: Rows,
        method: PlanningMethod,
        effort: Effort,
        refinements: int = 0,
    ) -> Discounted:
        """A solve on the way to another. Its gaps say nothing of the user's model."""
        solver = cls(operator, rows, method, effort, refinements=refinements)
        solver._inner = True
        return solver

    def within(self, epsilon: float) -> Solution:
        self.run(gap=epsilon)
        solution = self.iterate.solution()
        if self.iterate.gap <= epsilon or self._effort.failure or not self._refinements:
            return solution
        refined = self._refined(solution, epsilon)
        # The allowance followed the first estimate, which may have been far too large in places.
        overstated = np.abs(solution.values) > 4 * np.abs(refined.values)
        if not self._inner and (overstated & (refined.upper - refined.lower > epsilon)).any():
            refined = self._refined(refined, epsilon)
        return solution if self._effort.failure and refined.gap > solution.gap else refined

    def run(self, gap: float = 0.0, span: float = 0.0) -> None:
        """Step until the gap or the residual's span is met, or rounding stops all progress."""
        iterate, effort = self.iterate, self._effort
        best, idle = inf, 0
        while True:
            effort.record(iterate.span, nan if self._inner else iterate.gap)
            iterate.wanted_span = max(iterate.span_for(gap), span, iterate.rounding / 2)
            best, idle = (iterate.span, 0) if iterate.span < best else (best, idle + 1)
            noise = iterate.rounding / (1 - iterate.operator.discount)
            if iterate.span <= iterate.wanted_span or (
                idle > NOISY_STEPS and self._is_noise(noise)
            ):
                return
            if idle > BARREN_STEPS + len(iterate.values):
                effort.give_up("the method stopped making progress")
            if not effort.may_go_on():
                return
            values = next(self._steps)
            effort.iterations += 1
            iterate.back_up(values if isfinite(values.sum()) else iterate.improved)

    def _is_noise(self, noise: float) -> bool:
        return self.iterate.span <= min(noise, 1e6 * self.iterate.rounding)

    def _refined(self, solution: Solution, epsilon: float) -> Solution:
        """Bounds whose rounding allowance is each state's own, rather than the largest value's.

        The model that pays the advantages has small values. Solving it with each advantage at
        the low and at the high end of its rounding brackets what remains to be added.
        """
        operator, rows, values = self.iterate.operator, self.iterate.rows, solution.values
        advantage, rounding = advantages(operator, rows, values)
        finest = rounding.min(initial=inf, where=rounding > 0) / (1 - operator.discount)
        epsilon = max(epsilon, finest if finest < inf else 0) / 4
        below, above = (
            self.inner(
                operator, rows.paying(reward), self._method, self._effort, self._refinements - 1
            ).within(epsilon)
            for reward in (advantage - rounding, advantage + rounding)
        )
        refined = Solution(below.choice, below.lower, above.upper).shifted(values)
        np.minimum(refined.upper, solution.upper, out=refined.upper)
        if not self._inner:
            self._effort.record(self.iterate.span, refined.gap)
        return refined

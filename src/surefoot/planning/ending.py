"""Total reward in a model that can end from every state, and where never ending loses for ever.

Small changes between sweeps prove nothing at discount 1. The proof here is a pair of functions:

    U(s) > r + P U  for every pair,        L(s) < r + P L  for the policy's pairs.

The first shows that every policy that never ends is worth -inf, and that none beats U. The second
then shows that the policy ends, and is worth at least L. Both come from solving the model again
with a small margin added to, or taken from, each reward, and both are checked row by row.
"""

from math import inf

import numpy as np

from surefoot.bellman.rounding import advantages
from surefoot.bellman.sweeps import best_pairs
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.types import Floats
from surefoot.planning.effort import Effort
from surefoot.planning.methods.adaptive import Adaptive
from surefoot.planning.methods.base import PlanningMethod
from surefoot.planning.solution import Solution
from surefoot.planning.undiscounted import UNDISCOUNTED, ImplicitSteps

FIRST_MARGIN = 1e-3  # of epsilon; enough for episodes of a few hundred steps
MOST_MARGINS = 8


class Ending:
    def __init__(
        self, rows: Rows, method: PlanningMethod, effort: Effort, values: Floats | None = None
    ) -> None:
        self._rows, self._method, self._effort = rows, method, effort
        self.values = np.zeros(rows.state_count) if values is None else values

    def within(self, epsilon: float) -> Solution:
        margin, best = epsilon * FIRST_MARGIN, None
        for _ in range(MOST_MARGINS):
            self.values = _settled(self._rows, self.values, margin, self._method, self._effort)
            solution = self._proved(margin)
            width = solution.upper - solution.lower
            if solution.gap == inf:
                if best is not None or self._effort.failure:
                    break
                margin *= 1e-4  # it may have outweighed what some loop loses
                continue
            self._effort.record(margin, solution.gap)
            # Where a smaller margin did not narrow the bounds, rounding sets their width.
            loose = width > epsilon
            if best is not None:
                loose &= width < 0.6 * (best.upper - best.lower)
            best = solution
            if not loose.any():
                return best
            margin *= max(epsilon / width[loose].max() / 4, 1e-9)
        if best is None:
            self._effort.give_up("episodes can last too long for float64 to bound their total")
        return best or solution

    def _proved(self, margin: float) -> Solution:
        rows, effort = self._rows, self._effort
        advantage, rounding = advantages(UNDISCOUNTED, rows, self.values)
        margin = max(margin, 1e-14 * rounding.max(initial=0))
        spare, zeros = margin + rounding, np.zeros(rows.state_count)

        def correction(side: int) -> tuple[Floats, Floats]:
            """The shift that makes values into L or U, and the surest residuals that it leaves."""
            model = rows.paying(advantage + side * (rounding + spare))
            shift = _settled(model, zeros, margin / 2, Adaptive(), effort)
            residual, error = advantages(UNDISCOUNTED, model, shift)
            return shift, residual + side * (error - spare)

        (lower, least), (upper, most) = correction(-1), correction(+1)
        least, choice = best_pairs(rows, least)
        acting = choice != NO_PAIR
        if not (most < 0).all():
            lower[acting], upper[acting] = -inf, inf
        elif not (least[acting] > 0).all():
            lower[acting] = -inf
        return Solution(choice, lower, upper).shifted(self.values)


def _settled(
    rows: Rows, values: Floats, slack: float, method: PlanningMethod, effort: Effort
) -> Floats:
    """Values whose residual in every state is within `slack` plus rounding, if any can be found."""
    steps = ImplicitSteps(method, effort)
    while not steps.exhausted:
        advantage, rounding = advantages(UNDISCOUNTED, rows, values)
        residual, choice = best_pairs(rows, advantage)
        excess = float((np.abs(residual) - np.append(rounding, 0)[choice]).max())
        if excess <= slack:
            break
        values = values + steps.correction(rows.paying(advantage), excess, slack)
    return values.copy()

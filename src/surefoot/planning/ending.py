"""Total reward in a model that can end from every state, and where never ending loses for ever.

Small changes between sweeps prove nothing at discount 1. The proof here is a pair of functions:

    U(s) > r + P U  for every pair,        L(s) < r + P L  for the policy's pairs.

The first shows that no policy beats U. The second could not hold on a loop that loses, so it shows
that the policy ends, and is worth at least L. Both come from solving the model again with a small
margin added to, or taken from, each reward, and both are checked row by row.
"""

from collections.abc import Callable
from math import inf, nan, sqrt

import numpy as np

from surefoot.bellman.sweeps import best_pairs
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.types import Floats, Indices
from surefoot.planning.accuracy import typical_reward
from surefoot.planning.effort import Effort
from surefoot.planning.graph import distances, steer
from surefoot.planning.methods.adaptive import Adaptive
from surefoot.planning.methods.base import PlanningMethod
from surefoot.planning.plateaus import without_plateaus
from surefoot.planning.solution import Solution, outward_sum
from surefoot.planning.undiscounted import ImplicitSteps, advantages, graininess

FIRST_MARGIN = 1e-3  # of epsilon; enough for episodes of a few hundred steps
MOST_MARGINS = 8
RETREAT = 1e-10  # of a margin that proved nothing
FIRST_LEAK = 1e-8  # from below every greedy policy ends, so a small leak slows no method


class Ending:
    """`is_enough` may accept bounds that are wider than epsilon."""

    def __init__(
        self,
        rows: Rows,
        method: PlanningMethod,
        effort: Effort,
        values: Floats | None = None,
        is_enough: Callable[[Solution], bool] | None = None,
    ) -> None:
        self._rows, self._method, self._effort, self._is_enough = rows, method, effort, is_enough
        self._values = values
        self._merging = False  # plateaus, for the upper bound
        self._best: tuple[float, Solution] | None = None  # the least margin proved, and its bounds

    def within(self, epsilon: float) -> Solution:
        margin = min(epsilon, 1e-3 * typical_reward(self._rows.reward)) * FIRST_MARGIN
        if self._values is None:
            self._values = _value_of_ending_soon(self._rows, margin)
        for _ in range(MOST_MARGINS):
            self._values = _settled(self._rows, self._values, margin, self._method, self._effort)
            solution = self._proved(self._values, margin)
            if solution.gap < inf:
                self._effort.record(nan, solution.gap)
                widest = self._widest_loose(margin, solution, epsilon)
                if not widest or (self._is_enough and self._is_enough(solution)):
                    break
                margin *= max(epsilon / widest / 4, 1e-9)
            elif self._effort.failure or (self._best and self._best[0] < 1000 * margin):
                break
            elif self._best:  # the margin was lost in rounding
                margin = sqrt(margin * self._best[0])
            else:  # it outweighed what some loop loses, or paid a policy for dawdling
                margin, self._merging = margin * RETREAT, not self._merging
        if self._best is None:
            self._effort.give_up("episodes can last too long for float64 to bound their total")
        return solution if self._best is None else self._best[1]

    def _widest_loose(self, margin: float, solution: Solution, epsilon: float) -> float:
        """Keep the solution, and return the widest bounds that a smaller margin might narrow."""
        width = solution.upper - solution.lower
        loose = width > epsilon
        if self._best is not None and margin < self._best[0] / 3:
            loose &= width < 0.6 * (self._best[1].upper - self._best[1].lower)
        self._best = margin, solution
        return float(width.max(initial=0, where=loose))

    def _proved(self, values: Floats, margin: float) -> Solution:
        rows, effort = self._rows, self._effort
        lower, choice = _bound(rows, values, margin, -1, effort)
        if not self._merging:
            return Solution(choice, lower, _bound(rows, values, margin, +1, effort)[0])
        rows, values, place = without_plateaus(rows, values, margin / RETREAT)
        values = _settled(rows, values, margin, Adaptive(), effort)
        return Solution(choice, lower, _bound(rows, values, margin, +1, effort)[0][place])


def _bound(
    rows: Rows, values: Floats, margin: float, side: int, effort: Effort
) -> tuple[Floats, Indices]:
    """U (side +1), or L and its policy (side -1). It is infinite if the check fails."""
    advantage, rounding = advantages(rows, values)
    margin = max(margin, 1e-12 * max(rounding.max(initial=0), graininess(values).max()))
    spare = margin + rounding
    model = rows.paying(advantage + side * (rounding + spare))
    shift = _settled(model, np.zeros(len(values)), margin / 2, Adaptive(), effort)

    residual, error = advantages(model, shift)
    surest, choice = best_pairs(rows, residual + side * (error - spare))
    acting = choice != NO_PAIR
    holds = (side * surest[acting] < 0).all()
    return np.where(acting, outward_sum(values, shift, side) if holds else side * inf, 0), choice


def _value_of_ending_soon(rows: Rows, slack: float) -> Floats:
    """A start from below. From above, sweeps would wear down a cheap loop one lap at a time."""
    played = np.zeros(rows.pair_count + 1, bool)
    played[steer(rows, distances(rows, ~rows.acting))] = True
    return _settled(rows.only(played[:-1]), np.zeros(rows.state_count), slack, Adaptive(), Effort())


def _settled(
    rows: Rows, values: Floats, slack: float, method: PlanningMethod, effort: Effort
) -> Floats:
    """Values whose residual in every state is within `slack` plus rounding, if any can be found."""
    steps = ImplicitSteps(method, effort, FIRST_LEAK, patience=1)
    while not steps.exhausted:
        advantage, rounding = advantages(rows, values)
        residual, choice = best_pairs(rows, advantage)
        excess = float(
            (np.abs(residual) - np.append(rounding, 0)[choice] - graininess(values)).max()
        )
        if excess <= slack:
            break
        values = values + steps.correction(rows.paying(advantage), excess, slack)
    return values

"""How close the bounds must come."""

from typing import NamedTuple

import numpy as np

from surefoot.bellman.sweeps import best_pairs
from surefoot.core.devices import beside
from surefoot.core.rows import Rows
from surefoot.core.types import Floats
from surefoot.planning.effort import Effort
from surefoot.planning.solution import Solution, Solver

# No bounds tell a value of 0 from a tiny one, so a typical value counts as at least this share
# of the typical reward.
LEAST_TYPICAL = 1e-20


def typical_reward(rewards: Floats) -> float:
    """The median size among a sample of those that are not 0, or else 1."""
    sizes = np.abs(rewards[rewards != 0])
    sample = np.sort(sizes[:: len(sizes) // 100 + 1])
    return float(sample[(len(sample) - 1) // 2]) if len(sample) else 1.0


class Accuracy(NamedTuple):
    """An absolute `epsilon`, or else a `tolerance` relative to the typical value."""

    epsilon: float | None
    tolerance: float
    start: Floats | None
    steps: float  # about how many rewards add up to a value

    def reach(self, solver: Solver, rows: Rows, effort: Effort) -> tuple[Solution, float]:
        """Run the solver until it is accurate enough. Also returns the gap that was called for."""
        if self.epsilon is not None:
            return solver.within(self.epsilon), self.epsilon
        scale = typical_reward(best_pairs(rows, rows.reward)[0])
        epsilon = self.tolerance * scale * self.steps / 2
        while True:
            solution = solver.within(epsilon)
            typical = max(
                self._typical(solution) if solution.gap < np.inf else 0, LEAST_TYPICAL * scale
            )
            wanted, gap = self.tolerance * typical, solution.gap
            if min(gap, epsilon) <= wanted or effort.failure:
                return solution, wanted
            del solution
            # Loose bounds understate the typical value, so approach it in stages.
            epsilon = max(wanted / 2, 0 if gap > epsilon else gap * 1e-6)

    def is_met(self, solution: Solution) -> bool:
        """The first epsilon is a guess, and far too small where episodes are long."""
        return self.epsilon is None and solution.gap <= self.tolerance * self._typical(solution)

    def _typical(self, solution: Solution) -> float:
        """No more than the smaller of the median |V*| and |V*| at the start, zeros aside."""
        lower, upper = solution.lower, solution.upper
        sizes = np.maximum(lower, -upper)[(lower != 0) | (upper != 0)]
        if not len(sizes):
            return 1.0
        sizes.partition(middle := (len(sizes) - 1) // 2)
        typical = float(sizes[middle])
        if self.start is not None:
            start = beside(lower, self.start)
            low, high = (float(np.sum(start * side[: len(start)])) for side in (lower, upper))
            if low or high:
                typical = min(typical, max(low, -high))
        return typical

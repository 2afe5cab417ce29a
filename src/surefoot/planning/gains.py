"""The best average reward within each end component.

For any function h, the gain of the greedy policy and the best gain in a component lie between
the least and the greatest of Th - h over its states (Odoni 1969).
"""

import numpy as np

from surefoot.bellman.sweeps import best_pairs
from surefoot.core.rows import Rows
from surefoot.core.types import Array, Floats, Indices
from surefoot.planning.effort import Effort
from surefoot.planning.methods.base import PlanningMethod
from surefoot.planning.solution import Solution
from surefoot.planning.undiscounted import ImplicitSteps, advantages, graininess

FIRST_LEAK = 1e-3  # on a periodic chain, sweeps need about its inverse for each step


class Gains:
    """`label` gives each state's component, or -1; no pair of `rows` may leave its own.

    A solution's bounds are per component, and its choice is per state.
    """

    def __init__(
        self,
        rows: Rows,
        label: Indices,
        method: PlanningMethod,
        effort: Effort,
        refine: bool = True,
    ) -> None:
        self._rows, self._label, self._method, self._effort = rows, label, method, effort
        self._refine = refine
        self._count = int(label.max()) + 1
        self.bias = np.zeros(rows.state_count, like=label)

    def within(self, epsilon: float) -> Solution:
        rows, label = self._rows, self._label
        steps = ImplicitSteps(self._method, self._effort, FIRST_LEAK, patience=30)
        pair_label = label[rows.owners()]
        while True:
            advantage, rounding = advantages(rows, self.bias)
            least, choice = best_pairs(rows, advantage - rounding)
            most, _ = best_pairs(rows, advantage + rounding)
            solution = Solution(choice, -self._greatest(-least), self._greatest(most))
            # The part of each component's width that rounding cannot explain.
            grain = graininess(self.bias)
            high, low = self._greatest(least - grain), -self._greatest(-most - grain)
            unfinished = high - low > epsilon / 2
            if solution.gap <= epsilon or not unfinished.any():
                break
            if steps.exhausted:
                self._effort.give_up("the chain mixes too slowly for float64 to bound its gain")
                return solution
            reward = np.where(unfinished[pair_label], advantage - high[pair_label], 0)
            shift = steps.correction(rows.paying(reward), float((high - low).max()), epsilon / 2)
            self.bias = self._centred(self.bias + self._centred(shift))

        if solution.gap <= epsilon or not self._refine:
            return solution
        # Rounding in states with a huge bias counts only as often as they are visited.
        below, above = (
            Gains(rows.paying(reward), label, self._method, self._effort, False).within(epsilon / 4)
            for reward in (advantage - rounding, advantage + rounding)
        )
        return Solution(below.choice, below.lower, above.upper)

    def known_bias(self) -> Floats:
        """NaN outside the components."""
        return np.where(self._label < 0, np.nan, self.bias)

    def _greatest(self, per_state: Array) -> Floats:
        if self._count == 1:  # a GPU's threads would queue to write the one entry
            only: Floats = np.where(self._label < 0, -np.inf, per_state).max(keepdims=True)
            return only
        # The last entry takes the states outside.
        greatest = np.full_like(per_state, -np.inf, shape=self._count + 1)
        np.maximum.at(greatest, self._label, per_state)
        return greatest[:-1]

    def _centred(self, bias: Floats) -> Floats:
        """A constant within a component changes nothing but the rounding."""
        top: Floats = np.append(self._greatest(bias), 0)[self._label]
        return bias - top

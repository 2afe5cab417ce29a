"""Average reward: find each end component's gain, then the best component to settle in."""

from __future__ import annotations

import numpy as np

from surefoot.bellman.sweeps import best_pairs
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.types import Floats
from surefoot.planning.components import Collapsed, Components, end_components
from surefoot.planning.effort import Effort
from surefoot.planning.ending import Ending
from surefoot.planning.gains import Gains
from surefoot.planning.methods.base import PlanningMethod
from surefoot.planning.solution import Solution


def average_solver(
    rows: Rows, method: PlanningMethod, effort: Effort, bias: Floats | None = None
) -> OneGain | SeveralGains:
    components = end_components(rows, np.ones(rows.pair_count, bool))
    if components.total == 1 and rows.acting.all():
        solver: OneGain | SeveralGains = OneGain(rows, method, effort)
    else:
        solver = SeveralGains(rows, components, method, effort)
    if bias is not None:
        solver.gains.bias = bias
    return solver


class OneGain:
    """Every state leads to the one component, so all share its gain."""

    def __init__(self, rows: Rows, method: PlanningMethod, effort: Effort) -> None:
        self._label, self._effort = np.zeros(rows.state_count, np.int64), effort
        self.gains = Gains(rows, self._label, method, effort)

    def within(self, epsilon: float) -> Solution:
        gain = self.gains.within(epsilon)
        self._effort.record(np.nan, gain.gap)
        return Solution(gain.choice, gain.lower[self._label], gain.upper[self._label])


class SeveralGains:
    """Settling in a component pays its gain once; an episode that ends has gain 0."""

    def __init__(
        self, rows: Rows, components: Components, method: PlanningMethod, effort: Effort
    ) -> None:
        self._components, self._method, self._effort = components, method, effort
        self.gains = Gains(rows.only(components.inside), components.label, method, effort)
        self._collapsed = Collapsed(rows, components)

    def within(self, epsilon: float) -> Solution:
        collapsed = self._collapsed
        if not self._components.total:
            rows = collapsed.rows
            return Solution(best_pairs(rows, rows.reward)[1], *np.zeros((2, rows.state_count)))
        gains = self.gains.within(epsilon / 2)
        below = self._settle(gains.lower, epsilon / 5)
        above = self._settle(gains.upper, epsilon / 5)
        # A state's gain is a mixture of these, whatever else is known.
        lower = np.maximum(below.lower, min(gains.lower.min(), 0))
        upper = np.minimum(above.upper, max(gains.upper.max(), 0))
        solution = Solution(below.choice, lower, upper)
        return collapsed.lifted(solution, self._components.in_model(gains.choice))

    def _settle(self, gains: Floats, epsilon: float) -> Solution:
        reward = np.zeros(self._collapsed.rows.pair_count)
        reward[self._collapsed.origin == NO_PAIR] = gains
        return Ending(self._collapsed.rows.paying(reward), self._method, self._effort).within(
            epsilon
        )

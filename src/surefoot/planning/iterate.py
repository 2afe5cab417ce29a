"""The state that every method works on: values, their exact backup, and what that proves.

With d = TV - V and k = g / (1 - g), the greedy policy and the optimum satisfy

    TV + k min d  <=  V(greedy)  <=  V*  <=  TV + k max d

(MacQueen 1966; Puterman 1994, section 6.6). It holds for any V, so a method may find V however
it likes. Terminal states take part, with d = 0.
"""

import numpy as np

from surefoot.bellman.operators import Operator
from surefoot.bellman.rounding import relative_rounding
from surefoot.bellman.sweeps import Ceilings, best_pairs, change_between, greedy_sweep
from surefoot.core.rows import Rows
from surefoot.core.threads import in_slices
from surefoot.core.types import UNIT_ROUNDOFF, Floats, Indices
from surefoot.planning.chain import Chain
from surefoot.planning.solution import Solution


class Iterate:
    """Values V with their backup TV (`improved`), its greedy pairs, and the extremes of d."""

    def __init__(self, operator: Operator, rows: Rows, values: Floats | None = None) -> None:
        self.operator, self.rows = operator, rows
        self.wanted_span = 0.0  # of d; tells a method how far it need go
        self.contenders = rows.pair_count  # rows that the last backup could not skip

        # At V = 0 the Q-values are the rewards, so the first backup reads no row.
        self.values = np.zeros(rows.state_count)
        self.improved, self.choice = best_pairs(rows, rows.reward)
        self._ceilings, self._drift = rows.reward.copy(), 0.0
        self._rivals = np.full(rows.state_count, np.inf)
        self._chain, self._chain_is_current = Chain(rows, self.choice), False
        self._measure()
        if values is not None:
            self.back_up(values)

    @property
    def chain(self) -> Chain:
        """The greedy policy's chain."""
        if not self._chain_is_current:
            self._chain.follow(self.choice)
            self._chain_is_current = True
        return self._chain

    def take_up(self, choice: Indices) -> None:
        """Hold another policy until the next backup."""
        self.choice, self._chain_is_current = choice, False
        self._rivals[:] = np.inf

    def back_up(self, values: Floats) -> None:
        """Move to `values`, which must be 0 in terminal states and are not to change after."""
        rows, states = self.rows, len(values)
        rise, size = self.high, self._size
        if values is not self.improved:
            _, rise, size = change_between(self.values, values)
        rounding = relative_rounding(rows) * max(size, self._size)
        self._drift += self.operator.discount * rise + 2 * rounding
        self._drift += 2 * UNIT_ROUNDOFF * abs(self._drift)
        ceilings = Ceilings(
            self._ceilings, self._rivals, self._drift, 4 * UNIT_ROUNDOFF * abs(self._drift)
        )

        self.values = values
        self.improved, _ = self.chain.sweep(self.operator, values)
        work = rows.pair_count + self.contenders * len(rows.successor) // max(rows.pair_count, 1)
        arguments = self.operator, rows, values, ceilings, self.improved, self.choice
        self.contenders = sum(in_slices(greedy_sweep, states, work, *arguments))
        self._chain_is_current = not self.contenders
        self._measure()

    def _measure(self) -> None:
        self.low, self.high, self._size = change_between(self.values, self.improved)
        self.rounding = relative_rounding(self.rows) * self._size

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def gap(self) -> float:
        """No less than the gap of `solution()`."""
        discount = self.operator.discount
        return (discount * self.span * (1 + 1e-9) + 3 * self.rounding) / (1 - discount)

    def span_for(self, gap: float) -> float:
        """The span of d at which the gap would be `gap`."""
        discount = self.operator.discount
        return (gap * (1 - discount) - 3 * self.rounding) / max(discount * (1 + 2e-9), 1e-9)

    def solution(self) -> Solution:
        discount = self.operator.discount
        lower = self.improved + (discount * self.low - self.rounding) / (1 - discount)
        upper = self.improved + (discount * self.high + self.rounding) / (1 - discount)
        terminal = self.choice < 0
        lower[terminal] = upper[terminal] = 0
        return Solution(self.choice.copy(), lower, upper)

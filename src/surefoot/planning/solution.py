"""What every solver returns."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from surefoot.core.types import Floats, Indices


class Solution(NamedTuple):
    """A policy, as a pair per state, with `lower <= V(policy) <= V* <= upper`."""

    choice: Indices
    lower: Floats
    upper: Floats

    @property
    def values(self) -> Floats:
        return (self.lower + self.upper) / 2

    @property
    def gap(self) -> float:
        return float((self.upper - self.lower).max())

    def shifted(self, values: Floats) -> Solution:
        """The bounds plus `values`, rounded outwards."""
        lower, upper = outward_sum(values, self.lower, -1), outward_sum(values, self.upper, +1)
        return Solution(self.choice, lower, upper)


def outward_sum(left: Floats, right: Floats, side: int) -> Floats:
    """No more (side -1) or no less (side +1) than the exact sum."""
    total = left + right
    return np.where((left == 0) | (right == 0), total, np.nextafter(total, side * np.inf))


class Solver(Protocol):
    """One model under one criterion. Each call goes on from where the last one stopped."""

    def within(self, epsilon: float) -> Solution:
        """Bounds at most `epsilon` apart, except where rounding forbids or the effort gave out."""
        ...

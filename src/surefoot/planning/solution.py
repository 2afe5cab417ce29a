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
        exact = (values == 0) | ((self.lower == 0) & (self.upper == 0))
        lower, upper = values + self.lower, values + self.upper
        return Solution(
            self.choice,
            np.where(exact, lower, np.nextafter(lower, -np.inf)),
            np.where(exact, upper, np.nextafter(upper, np.inf)),
        )


class Solver(Protocol):
    """One model under one criterion. Each call goes on from where the last one stopped."""

    def within(self, epsilon: float) -> Solution:
        """Bounds at most `epsilon` apart, except where rounding forbids or the effort gave out."""
        ...

"""What is proved about a policy."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from surefoot.core.types import UNIT_ROUNDOFF, Floats


@dataclass(frozen=True, eq=False)
class Certificate:
    """Bounds for every state, in the user's sign.

    From `solve`, both the policy's value and the best possible value lie between `lower` and
    `upper`, so the policy falls short of the best by at most `gap`. From `evaluate`, only the
    policy's value does.
    """

    lower: Floats
    upper: Floats
    start: Floats | None  #: the start distribution, if the model has one
    bounds_optimum: bool
    assumptions: tuple[str, ...]
    confidence: float = 1.0

    @property
    def gap(self) -> float:
        """The widest that the bounds are in any state."""
        return float((self.upper - self.lower).max())

    @property
    def start_lower(self) -> float | None:
        """The lower bound at the start distribution, or None if there is none."""
        return None if self.start is None else mean_bound(self.start, self.lower, -1)

    @property
    def start_upper(self) -> float | None:
        """The upper bound at the start distribution."""
        return None if self.start is None else mean_bound(self.start, self.upper, +1)

    @property
    def start_gap(self) -> float | None:
        """The distance between those two."""
        lower, upper = self.start_lower, self.start_upper
        return None if lower is None or upper is None else upper - lower

    def __repr__(self) -> str:
        gap = float(Context(3, ROUND_CEILING).create_decimal(repr(self.gap)))
        return f"Certificate(gap={gap:.3g}, confidence={self.confidence:g})"


class TracePoint(NamedTuple):
    """Progress after some iterations. Only `gap` is a bound; it is NaN where none was proved."""

    iteration: int
    residual: float
    gap: float


def mean_bound(weights: Floats, bounds: Floats, side: int) -> float:
    """The weighted mean of bounds, moved to `side` by more than pairwise summation can round."""
    terms = weights[weights > 0] * bounds[weights > 0]
    rounding = (
        0
        if len(terms) == 1 or not np.isfinite(terms).all()
        else 128 * UNIT_ROUNDOFF * abs(terms).sum()
    )
    bounds = bounds[weights > 0]
    return float(np.clip(terms.sum() + side * rounding, bounds.min(), bounds.max()))

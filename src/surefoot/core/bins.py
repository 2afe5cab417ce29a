"""Cut a numeric column into bins. A bin includes its lower edge, which is also its label."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.arguments import float_array, positive_number, whole_number
from surefoot.core.errors import InputError
from surefoot.core.types import Floats


@dataclass(frozen=True)
class Quantiles:
    """Ask for `count` bins that hold about as many rows each."""

    count: int

    def __post_init__(self) -> None:
        whole_number("The number of quantiles", self.count)


class Bins(NamedTuple):
    """Bins of one `width` from 0, or between `edges`, with `lowest` for all that lies below."""

    width: float | None = None
    edges: tuple[float, ...] = ()
    lowest: float = -np.inf

    @classmethod
    def of(cls, column: str, given: Any) -> Bins:
        if isinstance(given, Bins):
            return given
        if isinstance(given, Real):
            if (width := positive_number(f"The bin width of {column!r}", given)) < 1e-100:
                raise InputError(f"The bin width of {column!r} is too small to round by.")
            return cls(width)
        edges = float_array(f"The bin edges of {column!r}", given)
        if edges.ndim != 1 or not len(edges) or not (edges[1:] > edges[:-1]).all():
            raise InputError(f"The bins of {column!r} must be a width, rising edges or Quantiles.")
        return cls(None, tuple(edges.tolist()))

    @classmethod
    def at_quantiles(cls, sample: Floats, count: int) -> Bins:
        shares = np.arange(count := min(count, len(sample))) / count
        edges = np.unique(np.quantile(sample, shares, method="higher")).tolist()
        return cls(None, tuple(edges), edges[0])

    def labels(self, numbers: Floats) -> Floats:
        """NaN stays NaN."""
        if self.width is not None:
            # 0.3 / 0.1 is just under 3, and 3 * 0.1 just over 0.3.
            place = np.floor(np.round(numbers / self.width, 9))
            return np.round(place * self.width, 9 - int(np.log10(self.width))) + 0.0
        labels = np.array([self.lowest, *self.edges])[np.searchsorted(self.edges, numbers, "right")]
        return np.where(np.isnan(numbers), np.nan, labels)

    def described(self, label: float) -> str:
        if self.width is not None:
            return f"{label:,.12g} to {label + self.width:,.12g}"
        above = [edge for edge in self.edges if edge > label]
        if not above:
            return f"{label:,.12g} or more"
        return (
            f"under {above[0]:,.12g}"
            if label == self.lowest
            else f"{label:,.12g} to {above[0]:,.12g}"
        )

    def __str__(self) -> str:
        return f"width {self.width:g}" if self.width else f"{len(self.edges)} edges"

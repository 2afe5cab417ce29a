"""Bounds on each outcome's probability."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.types import Floats, Indices, Mask

SLACK = 1e-9  # by which sums of bounds may miss 1


class Bounds(NamedTuple):
    lower: Floats
    upper: Floats

    def at(self, outcomes: Indices | Mask) -> "Bounds":
        return Bounds(self.lower[outcomes], self.upper[outcomes])


def central_distribution(
    bounds: Bounds, row_start: Indices, name: Callable[[int], str], elsewhere: Floats | float = 0.0
) -> Floats:
    """The distribution the same share of the way up every interval. Raises if there is none."""
    lower, upper = bounds
    lengths = np.diff(row_start)
    pair = np.repeat(np.arange(len(lengths)), lengths)
    if (wrong := ~((lower >= 0) & (lower <= upper) & (upper <= 1 + SLACK))).any():
        first = wrong.argmax()
        raise InputError(
            f"An interval of {name(int(pair[first]))} runs from {lower[first]} to {upper[first]}. "
            "Each needs 0 <= lower <= upper <= 1."
        )
    least, most = (np.bincount(pair, side, len(lengths)) for side in bounds)
    if (wrong := (least > 1 + SLACK) | (most + elsewhere < 1 - SLACK)).any():
        first = wrong.argmax()
        raise InputError(
            f"The intervals of {name(int(first))} admit no distribution: their lower bounds sum to "
            f"{least[first]:.8g}, and their upper bounds to {most[first]:.8g}."
        )
    share = np.clip((1 - least) / np.maximum(most - least, 1e-300), 0, 1)
    central: Floats = lower + share[pair] * (upper - lower)
    return central

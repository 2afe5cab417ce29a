"""Problems of getting somewhere."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from surefoot.core.arguments import fraction, whole_number
from surefoot.core.mdp import MDP
from surefoot.core.types import Indices
from surefoot.formats.vectorized import from_vectorized, integer_range

MOVES = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}


def grid_world(size: int = 10, *, slip: float = 0.2) -> MDP:
    """Cross a size x size grid from (0, 0) to the far corner, at a reward of -1 a step.

    With probability `slip` a move veers to one side or the other. The edges block.
    """
    last, slip = whole_number("size", size, least=2) - 1, fraction("slip", slip)

    def outcomes(cell: Any, action: str) -> Iterator[tuple[Any, ...]]:
        dx, dy = MOVES[action]
        for chance, (east, north) in (
            (1 - slip, (dx, dy)),
            (slip / 2, (dy, dx)),
            (slip / 2, (-dy, -dx)),
        ):
            yield chance, (np.clip(cell.x + east, 0, last), np.clip(cell.y + north, 0, last)), -1.0

    return from_vectorized(
        outcomes,
        (0, 0),
        MOVES,
        available=lambda cell, action: (cell.x < last) | (cell.y < last),
        states=np.divmod(integer_range(size * size), size),
        components=("x", "y"),
    )


def river_swim(size: int = 6) -> MDP:
    """RiverSwim (Strehl and Littman 2008), with the numbers of Osband, Russo and Van Roy (2013).

    Drifting left always works, and pays 0.005 at the bank. Swimming right often fails, and pays
    1 at the far end.
    """
    last = whole_number("size", size, least=2) - 1

    def outcomes(place: Indices, action: str) -> list[tuple[Any, ...]]:
        back = np.maximum(place - 1, 0)
        if action == "left":
            return [(1.0, back, 0.005 * (place == 0))]
        ends, reward = [place == 0, place == last], 1.0 * (place == last)
        return [
            (np.select(ends, [0.0, 0.4], 0.05), back, reward),
            (np.select(ends, [0.4, 0.6], 0.6), place, reward),
            (np.select(ends, [0.6, 0.0], 0.35), place + 1, reward),
        ]

    return from_vectorized(outcomes, 0, ("left", "right"), states=integer_range(size))

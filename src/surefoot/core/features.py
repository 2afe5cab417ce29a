"""Features: a vector for each state and action, whose weighted sum stands for its Q-value."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from surefoot.core.arguments import float_array, whole_number
from surefoot.core.errors import InputError
from surefoot.core.labels import Labels
from surefoot.core.types import Floats, Indices

MOST_DIMENSIONS = 5000  # learners keep square matrices of this size


class Features(ABC):
    """Subclass this to compute features for many states at once."""

    by_position = False  # whether a listed state is given by its position, not its label

    @abstractmethod
    def table(self, states: Sequence[Any], actions: int) -> Floats:
        """Of shape (states, actions, dimension)."""


class _Cells(Features):
    """Each state lies in a few cells, and each cell has one feature for each action."""

    size: int

    @abstractmethod
    def cells(self, states: Sequence[Any]) -> Indices:
        """A row for each state."""

    def table(self, states: Sequence[Any], actions: int) -> Floats:
        check_dimension(self.size * actions)
        cells, table = self.cells(states), np.zeros((len(states), actions, self.size * actions))
        if ((cells < 0) | (cells >= self.size)).any():
            raise InputError(f"A state's group must be a whole number from 0 to {self.size - 1}.")
        rows, action = np.arange(len(states))[:, None, None], np.arange(actions)[:, None]
        table[rows, action, action * self.size + cells[:, None]] = cells.shape[1] ** -0.5
        return table


class OneHot(_Cells):
    """A feature for each state and action. A learner is then tabular."""

    by_position = True

    def __init__(self, states: int) -> None:
        self.size = whole_number("states", states)

    def cells(self, states: Sequence[Any]) -> Indices:
        return np.asarray(states, np.int64).reshape(-1, 1)


class Aggregation(_Cells):
    """States in a group share their Q-values. `group` numbers a state's, from 0 to `groups` - 1."""

    def __init__(self, group: Callable[[Any], int], groups: int) -> None:
        self._group, self.size = group, whole_number("groups", groups)

    def cells(self, states: Sequence[Any]) -> Indices:
        return np.array(list(map(self._group, states)), np.int64).reshape(-1, 1)


class Tiles(_Cells):
    """Tile coding (Sutton and Barto 2018): several shifted grids over a box of real states.

    The box runs from `low` to `high`. Each of the `tilings` grids has `tiles` cells along each
    side. A state outside the box counts as on its edge.
    """

    def __init__(self, low: Any, high: Any, tiles: int = 6, tilings: int = 4) -> None:
        self._low, high = np.atleast_1d(float_array("low", low), float_array("high", high))
        if (
            self._low.shape != high.shape
            or not (np.isfinite(high - self._low) & (high > self._low)).all()
        ):
            raise InputError("low and high must be finite and alike in shape, with low below high.")
        sides, self._tiles = self._low.size, whole_number("tiles", tiles, least=2)
        self._scale = (tiles - 1) / (high - self._low)
        self.size = whole_number("tilings", tilings) * tiles**sides
        check_dimension(self.size)
        # Odd multiples keep the grids from lining up along the diagonal.
        self._shifts = np.outer(np.arange(tilings), 2 * np.arange(sides) + 1) % tilings / tilings
        self._strides, self._first = tiles ** np.arange(sides), np.arange(tilings) * tiles**sides

    def cells(self, states: Sequence[Any]) -> Indices:
        points = float_array("A state", states).reshape(len(states), -1)
        if points.shape[1] != self._low.size or np.isnan(points).any():
            raise InputError(f"These tiles need states of {self._low.size} numbers.")
        scaled = ((points - self._low.ravel()) * self._scale.ravel()).clip(0, self._tiles - 1)
        cells: Indices = (scaled[:, None] + self._shifts).astype(np.int64) @ self._strides
        cells += self._first
        return cells


class Featurizer:
    """The user's `features=`, for states and actions as the user knows them."""

    def __init__(self, features: Any, states: Labels | None, actions: Labels) -> None:
        self.states, self.actions = states, actions
        self._dimension: int | None = None
        self._features = features
        if not (isinstance(features, Features) or callable(features)):
            self._features = array = float_array("features", features)
            if states is None or array.ndim != 3 or array.shape[:2] != (len(states), len(actions)):
                raise InputError(
                    f"features has shape {array.shape}. It must be an array of shape (states, "
                    "actions, dimension), or a function of a state and an action."
                )
        elif states is None and getattr(features, "by_position", False):
            raise InputError("These features need states that can be listed.")

    def __call__(self, states: Sequence[Any]) -> Floats:
        features = self._features
        if isinstance(features, np.ndarray):
            table = features[self._positions(states)]
        elif isinstance(features, Features):
            given = self._positions(states) if features.by_position else states
            table = features.table(given, len(self.actions))
        else:
            actions = list(self.actions)
            table = float_array("Features", [[features(s, a) for a in actions] for s in states])
        self._dimension = self._dimension or check_dimension(table.shape[-1])
        if table.shape[2:] != (self._dimension,) or not np.isfinite(table.sum()):
            raise InputError("Features must be finite vectors, all of one length.")
        return np.ascontiguousarray(table)

    def _positions(self, states: Sequence[Any]) -> Any:
        assert self.states is not None
        return np.fromiter(map(self.states.index, states), np.int64, len(states))


def check_dimension(dimension: int) -> int:
    if not 0 < dimension <= MOST_DIMENSIONS:
        raise InputError(f"There are {dimension:,} features; the limit is {MOST_DIMENSIONS:,}.")
    return dimension

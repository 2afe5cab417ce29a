"""A policy that is greedy on linear Q-values, and so needs no list of states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from surefoot.core.arguments import whole_number
from surefoot.core.errors import InputError
from surefoot.core.features import Featurizer
from surefoot.core.frames import to_polars
from surefoot.core.types import Floats, Indices

if TYPE_CHECKING:
    import polars as pl

BATCH = 2000  # states whose features are held at once


class Fit(NamedTuple):
    """Q = offset + unit (f w + beta sqrt(f M^-1 f)). Arrays have an entry for each step, or one."""

    weights: Floats
    inverses: Floats
    beta: float
    offsets: Floats
    unit: float

    def q(self, table: Floats, step: int) -> Floats:
        q = table @ self.weights[step]
        if self.beta:
            spread = (table @ self.inverses[min(step, len(self.inverses) - 1)] * table).sum(axis=-1)
            q += self.beta * np.sqrt(np.maximum(spread, 0))
        values: Floats = self.offsets[step] + self.unit * q
        return values


class Estimate(NamedTuple):
    """Of a policy's value at the start, from fresh episodes. It is not a bound."""

    mean: float
    standard_error: float
    episodes: int


class LinearPolicy:
    """Call it with a state to get an action. Q-values here are to be maximised."""

    def __init__(
        self, features: Featurizer, fit: Fit, stationary: bool, columns: Sequence[str] = ()
    ) -> None:
        self.features, self.fit, self.stationary = features, fit, stationary
        self.actions, self.columns = features.actions, tuple(columns)

    def q(self, states: Sequence[Any], step: int = 0) -> Floats:
        """By state and action."""
        steps = len(self.fit.weights)
        if whole_number("step", step, least=0) >= steps and not self.stationary:
            raise InputError(f"The policy covers steps 0 to {steps - 1}, not {step}.")
        batches = (states[i : i + BATCH] for i in range(0, len(states), BATCH))
        parts = [self.fit.q(self.features(part), min(step, steps - 1)) for part in batches]
        return np.concatenate(parts) if parts else np.empty((0, len(self.actions)))

    def choices(self, states: Sequence[Any], step: int = 0) -> Indices:
        choices: Indices = self.q(states, step).argmax(axis=1)
        return choices

    def __call__(self, state: Any, step: int = 0) -> Any:
        return self.actions[self.choices([state], step)[0]]

    def apply(self, frame: Any, *, column: str = "action", step: int = 0) -> pl.DataFrame:
        """The frame, with the action at `step` for each row's state in a new `column`."""
        table, columns = to_polars(frame), self.columns or ("state",)
        if column in table.columns or not set(columns) <= set(table.columns):
            raise InputError(f"The frame needs the columns {list(columns)}, and no {column!r}.")
        parts = [table[name].to_list() for name in columns]
        states = list(zip(*parts, strict=True)) if len(parts) > 1 else parts[0]
        return table.hstack(self.actions.to_series(column, self.choices(states, step)))

    def __repr__(self) -> str:
        return (
            f"LinearPolicy({self.fit.weights.shape[1]:,} features, {len(self.actions):,} actions)"
        )

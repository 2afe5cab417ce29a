"""A log of past decisions, in order, episode by episode."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from surefoot.core.cells import Cells
from surefoot.core.compiled import kernel
from surefoot.core.labels import MISSING, Labels
from surefoot.core.policy import Policy
from surefoot.core.spill import BLOCK, blocks
from surefoot.core.stage import Naming
from surefoot.core.types import Floats, Indices


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Log:
    """Made by `read_log`. Rewards here are to be maximised: a log of costs holds their negatives.

    A row's successor is a state, or one of two more: `ended`, or `unknown` if the episode went on
    but the log does not say where to.
    """

    naming: Naming
    state: Indices
    action: Indices
    reward: Floats
    successor: Indices
    step: Indices  #: from 0 within each episode
    propensity: Floats | None
    episode_start: Indices  #: episode i owns rows episode_start[i] to episode_start[i + 1]
    state_columns: tuple[str, ...] = ()  #: the headers that the state was read from
    separate: bool = False  #: whether the user said that each row is a whole episode
    pooled: tuple[int, ...] = ()  #: actions whose outcome does not depend on the state
    dropped: Mapping[str, int] = field(default_factory=dict)  #: rows, by reason
    notes: tuple[str, ...] = ()

    @property
    def states(self) -> Labels:
        return self.naming.states

    @property
    def actions(self) -> Labels:
        return self.naming.actions

    @property
    def ended(self) -> int:
        return len(self.states)

    @property
    def unknown(self) -> int:
        return len(self.states) + 1

    @property
    def episodes(self) -> int:
        return len(self.episode_start) - 1

    def __len__(self) -> int:
        return len(self.state)

    @cached_property
    def cells(self) -> Cells:
        sizes = len(self.states), len(self.actions)
        return Cells(self.state, self.action, self.successor, *sizes, self.pooled)

    @cached_property
    def reward_extremes(self) -> tuple[float, float]:
        return float(self.reward.min()), float(self.reward.max())

    @cached_property
    def cell_counts(self) -> Floats:
        return self._by_cell(None)

    def _by_cell(self, weights: Floats | None) -> Floats:
        total = np.zeros(len(self.cells.pair))
        for rows in blocks(len(self), max(len(total), BLOCK)):
            part = None if weights is None else weights[rows]
            total += np.bincount(self.cells.of_row[rows], part, len(total))
        return total

    @cached_property
    def fingerprint(self) -> str:
        """Tells whether a policy was learned from this very log, in whatever order of rows."""
        paid = np.frexp(np.sort(self._by_cell(self.reward)))[0].astype(np.float32)
        return f"{len(self)}-{zlib.crc32(np.sort(self.cell_counts).tobytes() + paid.tobytes()):08x}"

    @cached_property
    def shares(self) -> Floats:
        """Each pair's share of its state's rows."""
        cells = self.cells
        return cells.shares(
            np.bincount(cells.pair, self.cell_counts, len(cells.state)).astype(float)
        )

    @cached_property
    def practice(self) -> Policy:
        """What was done: each state's logged actions, at their logged frequencies."""
        rule = self.cells.rule(self.shares, np.ones(self.cells.nodes, bool))
        return Policy(self.states, self.actions, [rule], columns=self.state_columns)

    def return_extremes(self, discount: float, horizon: int | None) -> tuple[float, float]:
        """Of the totals from any row on, where the log shows them up to the end or the horizon."""
        by_row = self.reward, self.successor, self.step
        return _return_extremes(*by_row, self.ended, discount, horizon or np.iinfo(np.int32).max)

    def pooling(self, pool: Any) -> Log:
        """The log with one action, or a list of them, declared to do the same in every state."""
        if pool is None:
            return self
        several = isinstance(pool, list | set | tuple) and self.actions.find(pool) == MISSING
        pooled = {self.actions.index(action, "action") for action in (pool if several else [pool])}
        return replace(self, pooled=tuple(sorted(pooled | set(self.pooled))))

    def __repr__(self) -> str:
        return (
            f"Log({len(self):,} rows, {self.episodes:,} episodes, {len(self.states):,} states, "
            f"{len(self.actions):,} actions{', in costs' * self.naming.minimize})"
        )


@kernel
def _return_extremes(
    reward: Floats, successor: Indices, step: Indices, ended: int, discount: float, horizon: int
) -> tuple[float, float]:
    low, high, total, is_whole = np.inf, -np.inf, 0.0, False
    for row in range(len(reward) - 1, -1, -1):
        if successor[row] == ended or step[row] == horizon - 1:
            total, is_whole = 0.0, True
        elif row + 1 == len(step) or step[row + 1] != step[row] + 1:
            is_whole = False
        total = reward[row] + discount * total
        if is_whole and step[row] < horizon:
            low, high = min(low, total), max(high, total)
    return low, high

"""Bounds on a policy's value and on the best value, from the counts of sampled outcomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import Protocol

import numpy as np

from surefoot.bellman.sweeps import best_pairs
from surefoot.certify.robust_backups import RobustBounds
from surefoot.certify.wagers import Doubt, Wager, fixed_level, uniform_level
from surefoot.core.counts import Empirical
from surefoot.core.errors import InputError
from surefoot.core.played import Played
from surefoot.core.setting import Setting
from surefoot.core.types import Floats, Indices
from surefoot.planning.empirical import any_ending
from surefoot.planning.extrapolation import changes_to_come

# Shares of the failure probability.
OPTIMUM, CANDIDATES, ANY_POLICY = 0.4, 0.55, 0.05
NEXT_CANDIDATE = 0.25  # each gets this much of the share of the one before

ROUNDING = 1e-13
SETTLED = 2e-3  # of the distance from the estimate
MOST_WORK = 400_000_000  # transitions read, after which the bounds stand as they are


class Bounding(Protocol):
    """One side's bounds on one line's backups."""

    def q(self, values: Floats, pairs: Indices) -> Floats: ...

    def doubt(self, values: Floats) -> Doubt: ...


class PolicyStep(Protocol):
    """One step of what is played: which pairs, and how their Q-values make the states' values."""

    @property
    def pair(self) -> Indices: ...

    def mean(self, per_entry: Floats, nodes: int) -> Floats: ...


class Side:
    """A lower (-1) or upper (+1) bound on values."""

    def __init__(
        self, setting: Setting, seen: Sequence[Empirical], side: int, level: float | None = None
    ) -> None:
        """Without a `level` for each pair and step, it holds for any policy."""
        self._setting, self._seen, self._side = setting, seen, side
        self._backups: list[Bounding] = []
        self._choices: dict[int, Indices] = {}
        ends = setting.uncertainty is not None and any_ending(seen)
        each = (1 - setting.confidence) / setting.pairs
        for line, part in enumerate(seen):
            if setting.uncertainty is not None:
                self._backups.append(RobustBounds(setting, line, part, side, each, ends))
            else:
                levels = level or uniform_level(part, ANY_POLICY * each / 2)
                self._backups.append(Wager(setting, line, part, side, levels))

    @classmethod
    def above_optimum(cls, setting: Setting, seen: Sequence[Empirical]) -> Side:
        """V* is fixed, though unknown, and only its own pairs need to be bounded."""
        return cls(setting, seen, +1, fixed_level(OPTIMUM * _per_decision(setting)))

    @classmethod
    def below_candidate(cls, setting: Setting, later: Sequence[Empirical], number: int) -> Side:
        """For a sure policy that was fixed before the samples in `later`."""
        share = CANDIDATES * (1 - NEXT_CANDIDATE) * NEXT_CANDIDATE ** (number - 1)
        return cls(setting, later, -1, fixed_level(share * _per_decision(setting)))

    def at(self, step: int) -> Bounding:
        return self._backups[self._setting.line(step)]

    def values(self, policy: Sequence[PolicyStep] | None, estimate: Floats) -> Floats:
        """By node, for the first step: of a policy, or of the best. Any `estimate` will do."""
        setting, end = self._setting, self._side > 0
        extreme: Floats = np.where(setting.lines[0].rows.acting, setting.values()[end], 0.0)
        if inf in (abs(setting.values()[end]), abs(setting.rewards[end])):
            return extreme
        if setting.criterion.horizon is None:
            values = self._fixed_point(self._sweep(0, policy), estimate)
        else:
            values = np.zeros(setting.nodes)
            for step in reversed(range(setting.steps)):
                values, later = self._sweep(step, policy)(values), values
        self._check_returns(policy, values if setting.criterion.horizon is None else later)
        values += self._side * ROUNDING * setting.reach * np.abs(values).max()
        return values.clip(None, extreme) if end else values.clip(extreme, None)

    def greedy_policy(self) -> list[Played]:
        """The one that attains the last bound on the best value."""
        return [Played.surely(self._choices[step]) for step in range(self._setting.steps)]

    def _check_returns(self, policy: Sequence[PolicyStep] | None, later: Floats) -> None:
        """A bound that passes the far end of the stated range shows that statement to be wrong."""
        (low, high), rows = self._setting.ranges.returns, self._seen[0].rows
        if (low, high) != (-inf, inf):
            pairs = policy[0].pair if policy else np.arange(rows.pair_count, dtype=np.int32)
            q = self._backups[0].q(later, pairs)
            beyond = q - high if self._side < 0 else low - q
            if (beyond > 1e-9 * np.abs(q)).any():
                raise InputError("The samples show a value that return_range rules out.")

    def _sweep(self, step: int, policy: Sequence[PolicyStep] | None) -> Callable[[Floats], Floats]:
        setting, line = self._setting, self._setting.line(step)
        backup, rows, within = self._backups[line], self._seen[line].rows, setting.values(step)
        if policy is None:
            pairs = np.arange(rows.pair_count, dtype=np.int32)

            def best(later: Floats) -> Floats:
                values, self._choices[step] = best_pairs(rows, backup.q(later, pairs))
                return np.where(rows.acting, values.clip(*within), 0.0)

            return best
        played = policy[step]
        return lambda later: played.mean(backup.q(later, played.pair).clip(*within), setting.nodes)

    def _fixed_point(self, sweep: Callable[[Floats], Floats], estimate: Floats) -> Floats:
        """Whatever the values, a sweep and its largest step to the unsafe side give a bound."""
        discount, side = self._setting.discount, self._side
        ahead, values, last = discount / (1 - discount), estimate, None
        sweeps = max(MOST_WORK // (len(self._seen[0].reward) + 20_000), 100)
        for _ in range(sweeps):
            swept = sweep(values)
            change = swept - values
            size = np.abs(change).max()
            if ahead * size <= SETTLED * np.abs(swept - estimate).max() or not size:
                break
            rest = None if last is None else changes_to_come(last, change, discount)
            values, last = (swept, change) if rest is None else (swept + rest, None)
        return swept + side * ahead * max(float((side * change).max()), 0.0)


def bounds_of(
    setting: Setting,
    seen: Sequence[Empirical],
    policy: Sequence[Played],
    estimate: Floats,
    optimum: bool = True,
) -> tuple[Floats, Floats]:
    """Below any policy's value, and above the best value or, without `optimum`, the policy's."""
    lower = Side(setting, seen, -1).values(policy, estimate)
    if optimum:
        return lower, Side.above_optimum(setting, seen).values(None, estimate)
    return lower, Side(setting, seen, +1).values(policy, estimate)


def gap_between(lower: Floats, upper: Floats) -> float:
    return float((upper - lower).max())


def _per_decision(setting: Setting) -> float:
    return (1 - setting.confidence) / (setting.steps * (setting.nodes - 1))

"""Optimistic value iteration after every episode: UCB-VI and UBEV.

UCB-VI's paper knows the rewards. Here their variance joins that of the next value.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import e, log, sqrt
from typing import NamedTuple

from surefoot.bellman.dispatch import implements
from surefoot.core.arena import Arena, ended_value, line_at, most_left
from surefoot.core.types import Floats
from surefoot.methods.constants import Tunable
from surefoot.methods.online.base import OnlineMethod, Workshop
from surefoot.methods.online.planner import (
    Planner,
    always,
    chosen,
    fill_model,
    from_all_counts,
    is_due,
    moments,
    nothing,
    optimistic_q,
    prepare,
    row_of,
)


class _UCBVI(NamedTuple):
    """The bonus is sqrt((flat + scale variance) / n) + linear / n + sqrt(scale doubt / n)."""

    flat: float
    scale: float
    linear: float
    doubt: float  # times one over the successor's visits, up to H^2
    ceiling: Floats  # by step and pair: the last Q, or empty


@dataclass(frozen=True, kw_only=True)
class UCBVI(Tunable, OnlineMethod):
    """Azar, Osband and Munos (2017), with the Bernstein bonus.

    In practice `scale` stands for each constant times its logarithm, and Q may rise again, since
    with small bonuses an early low would stay for ever.
    """

    usual_scale = 0.15

    def learner(self, shop: Workshop) -> Planner:
        H, S, L = shop.H, shop.states_in_logs, self._log(shop)
        scale, linear = self.level(8 * L), self.level(14 * L / 3) * H
        doubt = self.level(100**2 * H**3 * S**2 * shop.A * L**2)
        return Planner.of(_UCBVI(0.0, scale, linear, doubt, self._ceiling(shop)), shop)

    def _log(self, shop: Workshop) -> float:
        return log(5 * shop.states_in_logs * shop.A * shop.T / shop.failure)

    def _ceiling(self, shop: Workshop) -> Floats:
        return shop.table("ceiling", (shop.H * self.as_published, shop.arena.pairs), 1.0 * shop.H)


@dataclass(frozen=True, kw_only=True)
class UCBVIHoeffding(UCBVI):
    """The same with the bonus 7 H L / sqrt(n); in practice, sqrt(scale H / n)."""

    def learner(self, shop: Workshop) -> Planner:
        flat = self.level(49 * shop.H * self._log(shop) ** 2) * shop.H
        return Planner.of(_UCBVI(flat, 0.0, 0.0, 0.0, self._ceiling(shop)), shop)


@implements(optimistic_q, _UCBVI)
def _ucb_vi(rule: _UCBVI, planner: Planner, arena: Arena, step: int, pair: int) -> float:
    model, counted, H = planner.model, line_at(arena, step) + pair, len(arena.policy)
    q = rule.ceiling[step, pair] if len(rule.ceiling) else most_left(arena, step)
    n = model.n[counted]
    if n > 0:
        mean, variance = moments(model, counted, 1.0, arena.discount, planner.upper, step + 1)
        doubt = 0.0
        for i in row_of(model, counted):
            visits = planner.visits[step + 1, model.successor[i]]
            doubt += model.chance[i] * (min(rule.doubt / visits, H * H) if visits else H * H)
        bonus = sqrt((rule.flat + rule.scale * variance) / n) + rule.linear / n
        q = min(q, mean + bonus + sqrt(rule.scale * doubt / n))
    if len(rule.ceiling):
        rule.ceiling[step, pair] = q
    return float(q)


class _UBEV(NamedTuple):
    iterated: float
    level: float
    extremes: Floats  # by step: the least and the greatest value


@dataclass(frozen=True, kw_only=True)
class UBEV(Tunable, OnlineMethod):
    """Dann, Lattimore and Brunskill (2017), as in their code, with the next values' own span.

    In practice the squared width is `scale` (1 + log log n) / n.
    """

    usual_scale = 0.05

    def learner(self, shop: Workshop) -> Planner:
        level = self.level(log(27 * shop.S * shop.A * shop.H / shop.failure))
        return Planner.of(
            _UBEV(self.level(2.0), level, shop.table("extremes", (shop.H + 1, 2))), shop
        )


@implements(prepare, _UBEV)
def _forget_extremes(rule: _UBEV, planner: Planner, arena: Arena) -> None:
    fill_model(planner.model, arena, arena.counts.sums)
    for step in range(len(rule.extremes)):
        rule.extremes[step, 0] = rule.extremes[step, 1] = ended_value(arena, step)


@implements(chosen, _UBEV)
def _note(rule: _UBEV, planner: Planner, arena: Arena, step: int, state: int, pair: int) -> None:
    rule.extremes[step, 0] = min(rule.extremes[step, 0], planner.upper[step, state])
    rule.extremes[step, 1] = max(rule.extremes[step, 1], planner.upper[step, state])


@implements(optimistic_q, _UBEV)
def _ubev(rule: _UBEV, planner: Planner, arena: Arena, step: int, pair: int) -> float:
    model, pair = planner.model, line_at(arena, step) + pair
    least, most, n = rule.extremes[step + 1, 0], rule.extremes[step + 1, 1], model.n[pair]
    if n == 0:
        return float(1 + arena.discount * most)
    width = sqrt((rule.iterated * log(log(max(e, n))) + rule.level) / n)
    reward, _ = moments(model, pair, 1.0, 0.0, planner.upper, step + 1)
    later, _ = moments(model, pair, 0.0, 1.0, planner.upper, step + 1)
    later = min(most, later + (most - least) * width)
    return float(min(1.0, reward + width) + arena.discount * later)


implements(is_due, _UCBVI)(always)
implements(is_due, _UBEV)(always)
implements(prepare, _UCBVI)(from_all_counts)
implements(chosen, _UCBVI)(nothing)

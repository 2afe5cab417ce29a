"""EULER and ORLC, which keep a lower value beside the upper one, and size bonuses by the gap.

In practice `scale` stands for each constant times its logarithm, and the terms in 1 / n have one
factor H and no S.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import e, log, sqrt
from typing import NamedTuple

from surefoot.bellman.dispatch import implements
from surefoot.core.arena import Arena, line_at, most_left
from surefoot.core.compiled import inline
from surefoot.core.types import Floats
from surefoot.methods.constants import Tunable
from surefoot.methods.online.base import OnlineMethod, Workshop
from surefoot.methods.online.planner import (
    Planner,
    always,
    chosen,
    from_all_counts,
    is_due,
    moments,
    optimistic_q,
    prepare,
    row_of,
)


class _Euler(NamedTuple):
    level: float  # 2L
    corrected: float  # over n - 1
    linear: float  # over n
    lower: Floats


@dataclass(frozen=True, kw_only=True)
class EULER(Tunable, OnlineMethod):
    """Zanette and Brunskill (2019): Bernstein's bonus, plus the next step's upper less lower value.

    In practice `scale` stands for each constant times its logarithm.
    """

    usual_scale = 0.15

    def learner(self, shop: Workshop) -> Planner:
        H, L = shop.H, log(28 * shop.states_in_logs * shop.A * shop.T / shop.failure)
        corrected, linear = self.level((7 + H) * L / 3), self.level(4 * L / 3 + sqrt(2 * L)) * H
        return Planner.of(
            _Euler(self.level(2 * L), corrected, linear, shop.by_state("lower")), shop
        )


@inline
def _gaps(
    lower: Floats, planner: Planner, arena: Arena, step: int, pair: int
) -> tuple[float, float]:
    """The mean and the mean square of the next upper less lower value."""
    model, mean, square = planner.model, 0.0, 0.0
    for i in row_of(model, pair):
        state = model.successor[i]
        gap = arena.discount * (planner.upper[step + 1, state] - lower[step + 1, state])
        mean, square = mean + model.chance[i] * gap, square + model.chance[i] * gap * gap
    return mean, square


@inline
def _euler_bound(
    rule: _Euler, planner: Planner, arena: Arena, step: int, pair: int, side: int
) -> float:
    model, pair, most = planner.model, line_at(arena, step) + pair, most_left(arena, step)
    n, values = model.n[pair], planner.upper if side > 0 else rule.lower
    if n <= 1:
        return most if side > 0 else 0.0
    reward, noise = moments(model, pair, 1.0, 0.0, values, step + 1)
    later, variance = moments(model, pair, 0.0, arena.discount, values, step + 1)
    _, square = _gaps(rule.lower, planner, arena, step, pair)
    bonus = sqrt(rule.level / n) * (sqrt(noise) + sqrt(variance) + sqrt(square))
    bonus += rule.corrected / (n - 1) + rule.linear / n
    return min(max(reward + later + side * bonus, 0.0), most)


@implements(optimistic_q, _Euler)
def _euler(rule: _Euler, planner: Planner, arena: Arena, step: int, pair: int) -> float:
    return _euler_bound(rule, planner, arena, step, pair, +1)


@implements(chosen, _Euler)
def _below(rule: _Euler, planner: Planner, arena: Arena, step: int, state: int, pair: int) -> None:
    rule.lower[step, state] = _euler_bound(rule, planner, arena, step, pair, -1)


class _Orlc(NamedTuple):
    iterated: float
    level: float
    spread: float  # 12
    quadratic: float  # 45 S H^2
    lower: Floats


@dataclass(frozen=True, kw_only=True)
class ORLC(Tunable, OnlineMethod):
    """Dann, Li, Wei and Brunskill (2019), in the form with the simple bonus.

    Its own per-episode bounds only steer. A result's certificate is the one that all methods get.
    """

    usual_scale = 0.09

    def learner(self, shop: Workshop) -> Planner:
        H, S, is_paper = shop.H, shop.states_in_logs, self.as_published
        level = self.level(0.52 * log(26 * S * shop.A * (H + 1 + S) / shop.failure))
        factors = (12.0, 45.0 * S * H**2) if is_paper else (1.0, 1.0 * H)
        return Planner.of(
            _Orlc(self.level(0.52 * 1.4), level, *factors, shop.by_state("lower")), shop
        )


@inline
def _orlc_bound(
    rule: _Orlc, planner: Planner, arena: Arena, step: int, pair: int, side: int
) -> float:
    model, pair, most = planner.model, line_at(arena, step) + pair, most_left(arena, step)
    n = model.n[pair]
    if n == 0:
        return most if side > 0 else 0.0
    width = min(1.0, sqrt((rule.iterated * log(log(max(e, n))) + rule.level) / n))
    reward, _ = moments(model, pair, 1.0, 0.0, planner.upper, step + 1)
    later, variance = moments(model, pair, 0.0, arena.discount, planner.upper, step + 1)
    gap, _ = _gaps(rule.lower, planner, arena, step, pair)
    bonus = (1 + sqrt(rule.spread * variance)) * width + rule.quadratic * width**2
    bonus += gap / len(arena.policy)
    return min(max(reward + later + (bonus if side > 0 else -gap - bonus), 0.0), most)


@implements(optimistic_q, _Orlc)
def _orlc(rule: _Orlc, planner: Planner, arena: Arena, step: int, pair: int) -> float:
    return _orlc_bound(rule, planner, arena, step, pair, +1)


@implements(chosen, _Orlc)
def _under(rule: _Orlc, planner: Planner, arena: Arena, step: int, state: int, pair: int) -> None:
    rule.lower[step, state] = _orlc_bound(rule, planner, arena, step, pair, -1)


for kind in (_Euler, _Orlc):
    implements(is_due, kind)(always)
    implements(prepare, kind)(from_all_counts)

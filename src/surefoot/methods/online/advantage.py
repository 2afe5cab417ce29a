"""Q-learning of the difference from a reference value R, which settles early and so adds no noise.

The papers know the rewards. Here they count with the reference, which has the longer average. The
unspecified constants are 1, or 2 in the plain Hoeffding bonuses.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import floor, log, sqrt
from typing import NamedTuple

from surefoot.bellman.dispatch import implements
from surefoot.core.arena import Arena
from surefoot.core.arguments import positive_number
from surefoot.core.types import Floats
from surefoot.methods.online.base import Workshop
from surefoot.methods.online.stepwise import (
    ModelFreeOnline,
    Move,
    Stepwise,
    act_greedily,
    later,
    observe,
)


class _Staged(NamedTuple):
    L: float
    hoeffding: float  # 2H
    span: float  # H
    settle_at: float
    reference: Floats
    visits: Floats  # by step and node
    length: Floats  # of each pair's stage
    sums: Floats


@dataclass(frozen=True, kw_only=True)
class UCBQAdvantage(ModelFreeOnline):
    """Zhang, Zhou and Ji (2020). A state's reference is set once, after `settle_at` visits.

    As published that is S A H^6 L, which no run reaches. In practice it is 20 A H, `scale` stands
    for L, and the bonuses lose their factor H.
    """

    usual_scale = 0.1
    settle_at: int | None = None

    def learner(self, shop: Workshop) -> Stepwise:
        H, L = shop.H, self.level(log(2 * shop.H**2 * shop.T / shop.failure) + shop.L)
        usual = shop.S * shop.A * H**6 * L if self.as_published else 20 * shop.A * H
        span = float(H if self.as_published else 1)
        rule = _Staged(
            L,
            2 * span,
            span,
            float(floor(positive_number("settle_at", self.settle_at or usual))),
            shop.by_state("reference", self.first_values(shop)),
            shop.table("visits", (H, shop.S + 1)),
            shop.by_pair("length", float(H)),
            shop.by_pair("sums", 0.0, 6),
        )
        return Stepwise.of(rule, shop, shop.most_left)


@implements(observe, _Staged)
def _staged(rule: _Staged, learner: Stepwise, arena: Arena, move: Move) -> None:
    h, pair, sums, n, L = move.h, move.pair, rule.sums[move.h, move.pair], move.n, rule.L
    known = move.reward + later(rule.reference, arena, move)
    target = move.reward + later(learner.values, arena, move)
    for i, term in enumerate((known, known**2, 1.0, target, target - known, (target - known) ** 2)):
        sums[i] += term
    m = sums[2]  # this and the later sums cover only the stage
    if m == rule.length[h, pair]:
        spread = sqrt(L * max(sums[1] / n - (sums[0] / n) ** 2, 0.0) / n)
        spread += sqrt(L * max(sums[5] / m - (sums[4] / m) ** 2, 0.0) / m)
        bonus = spread + rule.span * (L / n + L / m + (L / n) ** 0.75 + (L / m) ** 0.75)
        plain = sums[3] / m + rule.hoeffding * sqrt(L / m)
        learner.q[h, pair] = min(learner.q[h, pair], plain, sums[0] / n + sums[4] / m + bonus)
        learner.values[h, move.state] = act_greedily(learner, arena, move)
        sums[2:], rule.length[h, pair] = 0.0, m + m // len(arena.policy)
    rule.visits[h, move.state] += 1
    if rule.visits[h, move.state] == rule.settle_at:
        rule.reference[h, move.state] = learner.values[h, move.state]


class _EarlySettled(NamedTuple):
    L: float
    hoeffding: float  # 2 sqrt(H^3 L)
    remainder: float  # H^2 L
    weight: float  # sqrt(H)
    reference: Floats
    lower: Floats
    is_open: Floats
    plain: Floats  # the three tables by pair
    low: Floats
    reduced: Floats
    moments: Floats


@dataclass(frozen=True, kw_only=True)
class EarlySettledAdvantage(ModelFreeOnline):
    """Li, Shi, Chen, Gu and Chi (2021). A reference settles once it is within 1 of a lower bound.

    In practice `scale` stands for L, and the bonuses lose their factors H.
    """

    usual_scale = 0.5

    def learner(self, shop: Workshop) -> Stepwise:
        H = shop.H if self.as_published else 1
        L = self.level(shop.L)
        start = self.first_values(shop)
        rule = _EarlySettled(
            L,
            2 * sqrt(H**3 * L),
            H**2 * L,
            sqrt(H),
            shop.by_state("reference", start),
            shop.by_state("lower"),
            shop.table("is_open", (shop.H, shop.S + 1), 1.0),
            shop.by_pair("plain", start),
            shop.by_pair("low"),
            shop.by_pair("reduced", start),
            shop.by_pair("moments", 0.0, 5),
        )
        return Stepwise.of(rule, shop, self.first_values(shop))


@implements(observe, _EarlySettled)
def _early_settled(rule: _EarlySettled, learner: Stepwise, arena: Arena, move: Move) -> None:
    h, state, pair, reward, _, n, rate = move
    target, bonus = reward + later(learner.values, arena, move), rule.hoeffding / sqrt(n)
    rule.plain[h, pair] += rate * (target + bonus - rule.plain[h, pair])
    rule.low[h, pair] += rate * (
        reward + later(rule.lower, arena, move) - bonus - rule.low[h, pair]
    )

    known, m = reward + later(rule.reference, arena, move), rule.moments[h, pair]
    extra = target - known
    m[0], m[1] = m[0] + (known - m[0]) / n, m[1] + (known**2 - m[1]) / n
    m[2], m[3] = m[2] + rate * (extra - m[2]), m[3] + rate * (extra**2 - m[3])
    spread = sqrt(max(m[1] - m[0] ** 2, 0.0)) + rule.weight * sqrt(max(m[3] - m[2] ** 2, 0.0))
    total = sqrt(rule.L / n) * spread
    bonus = total + (1 - rate) * (total - m[4]) / rate + rule.remainder / n**0.75
    m[4] = total
    rule.reduced[h, pair] += rate * (extra + m[0] + bonus - rule.reduced[h, pair])

    learner.q[h, pair] = min(learner.q[h, pair], rule.plain[h, pair], rule.reduced[h, pair])
    learner.values[h, state] = act_greedily(learner, arena, move)
    rule.lower[h, state] = max(rule.lower[h, state], rule.low[h, pair])
    is_wide = learner.values[h, state] - rule.lower[h, state] > 1
    if is_wide or rule.is_open[h, state]:
        rule.reference[h, state], rule.is_open[h, state] = learner.values[h, state], is_wide

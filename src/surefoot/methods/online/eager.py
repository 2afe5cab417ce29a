"""The default online learner: optimism whose size is learned from all pairs together."""

from __future__ import annotations

from dataclasses import dataclass
from math import e, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from surefoot.bellman.dispatch import implements
from surefoot.core.arena import EPISODES, STEPS, Arena, ended_value, line_at, most_left, pairs_at
from surefoot.core.compiled import inline
from surefoot.core.types import Floats
from surefoot.methods.online.base import OnlineMethod, Workshop
from surefoot.methods.online.planner import (
    Model,
    Planner,
    chosen,
    fill_model,
    is_due,
    moments,
    optimistic_q,
    prepare,
    row_of,
)

# These were tuned on the benchmark's first set of tasks.
GROWTH = 1.2  # of a count, or of the episodes, before the next plan
WORK_PER_STEP = 1200  # rows and outcomes that planning may read, about a step's time in Python
LEAST_HOPE, HOPE = 0.02, 0.3  # pseudo-samples of the best outcome, for each unit of level
BUSY_HOPE = 0.35  # more of them where rewards are random: a run of zeros can hide a rare prize
LATE_HOPE, LATE = 0.3, 300.0  # and where moves are random, halfway at this many episodes a sample
WIDTH, BUSY_WIDTH = 0.43, 0.4  # the second is for a state that takes all the steps
BORROWED, FADING = 0.8, 0.3  # how much pooled noise a pair is credited with, and for how long
NAGGING = 0.07  # makes the level outgrow a logarithm, so that bad luck is soon undone
PATIENCE = 3.0  # episodes for each pair, by which an untried one is halfway to full optimism
UNKNOWN_PRIZE = 8.0  # episodes' worth, so that no path to an untried pair is too dear


@dataclass(frozen=True)
class Eager(OnlineMethod):
    """With m and v the mean and variance of r + V(s') over a pair's n samples,

        Q = m + w (top - m) + c sqrt((v + u) L / n),   w = a L / (n + a L).

    `top` is the best reward plus the best value reached at the next step. The level L grows with
    the episodes over n. The weight a and the borrowed variance u follow how random the other pairs
    have been, so a sure world is explored once and a noisy one with care. Both a and c are greater
    in a state that takes many of the steps, where one mistake costs most. And a rises for a long
    neglected pair, since one random move among many sure ones hardly shows in their mean.

    It has no regret bound of its own. Its bonuses grow without limit on any pair that is left out.
    """

    takes_log = True

    def learner(self, shop: Workshop) -> Planner:
        due = shop.table("due", (shop.counted + 2,), 1.0)
        beyond = UNKNOWN_PRIZE * shop.H * (shop.setting.rewards.high == inf)
        rule = _Eager(due, np.zeros((shop.counted, 3)), np.zeros(shop.H + 1), beyond)
        return Planner.of(rule, shop)


class _Eager(NamedTuple):
    due: Floats  # by counted pair, the count that calls for a plan; then a least step, an episode
    weights: Floats  # by counted pair: w, c sqrt(L / n) and u
    top: Floats  # by step: the best value among the states reached
    beyond: float  # what an untried pair might pay over the guessed range


@implements(is_due, _Eager)
def _is_due(rule: _Eager, arena: Arena, pair: int, n: float, step: int, length: int) -> bool:
    is_stale = n >= rule.due[pair] or arena.clock[EPISODES] >= rule.due[-1]
    return bool(is_stale and arena.clock[STEPS] >= rule.due[-2])


@implements(prepare, _Eager)
def _prepare(rule: _Eager, planner: Planner, arena: Arena) -> None:
    model, episodes, total = planner.model, arena.clock[EPISODES], 0.0
    fill_model(model, arena, arena.counts.sums)
    for n in model.n:
        total += n / (1 if arena.pooled else len(arena.policy))
    noise, surprise = _randomness(model, planner.upper)
    hope, rule.due[-1] = LEAST_HOPE + HOPE * max(noise, surprise), episodes * GROWTH
    work = len(arena.policy) * arena.pairs + arena.counts.size[0] * (
        len(arena.policy) if arena.pooled else 1
    )
    rule.due[-2] = arena.clock[STEPS] + min(work / WORK_PER_STEP, arena.clock[STEPS] / 100)
    for step in range(1 if arena.pooled else len(arena.policy)):
        for state in range(arena.policy.shape[1]):
            first, last = pairs_at(arena, step, state)
            pairs = range(first + line_at(arena, step), last + line_at(arena, step))
            visits = played = 0.0  # with a log's rows, and without
            for pair in pairs:
                visits, played = visits + model.n[pair], played + planner.plays[pair]
            share = min(visits / max(total, 1.0), 1.0)
            for pair in pairs:
                n = max(model.n[pair], 1.0)
                neglect = max(episodes, played) / n
                level = log(e + neglect) + NAGGING * sqrt(neglect)
                own_hope = hope + BUSY_HOPE * share * (noise > 0)
                own_hope += LATE_HOPE * neglect / (neglect + LATE) * (surprise > 0)
                rule.weights[pair, 0] = own_hope * level / (n + own_hope * level)
                rule.weights[pair, 1] = (WIDTH + BUSY_WIDTH * sqrt(share)) * sqrt(level / n)
                rule.weights[pair, 2] = noise * BORROWED * level / (n + FADING * level)
                rule.due[pair] = planner.plays[pair] + max(model.n[pair] * (GROWTH - 1), 1)
    for step in range(len(rule.top)):
        rule.top[step] = ended_value(arena, step)


@inline
def _randomness(model: Model, values: Floats) -> tuple[float, float]:
    """Over the pairs tried twice: the rewards' variance, and the chance that successors differ."""
    noise, surprise, pairs = 0.0, 0.0, 0
    for pair in range(len(model.n)):
        if model.n[pair] > 1:
            unbiased, differ = model.n[pair] / (model.n[pair] - 1), 1.0
            for i in row_of(model, pair):
                differ -= model.chance[i] ** 2
            noise += unbiased * moments(model, pair, 1.0, 0.0, values, 0)[1]
            surprise, pairs = surprise + unbiased * differ, pairs + 1
    return noise / max(pairs, 1), surprise / max(pairs, 1)


@implements(optimistic_q, _Eager)
def _optimistic_q(rule: _Eager, planner: Planner, arena: Arena, step: int, pair: int) -> float:
    counted, top = np.uint64(line_at(arena, step) + pair), 1 + arena.discount * rule.top[step + 1]
    if planner.model.n[counted] == 0:
        lure = arena.clock[EPISODES] / (arena.clock[EPISODES] + PATIENCE * len(rule.due))
        return float(top + lure * (most_left(arena, step) + rule.beyond - top))
    pair += line_at(arena, step)
    mean, variance = moments(planner.model, pair, 1.0, arena.discount, planner.upper, step + 1)
    hope = rule.weights[counted, 0]
    width = rule.weights[counted, 1]
    borrowed = rule.weights[counted, 2]
    return float(mean + hope * max(top - mean, 0.0) + width * sqrt(variance + borrowed))


@implements(chosen, _Eager)
def _chosen(rule: _Eager, planner: Planner, arena: Arena, step: int, state: int, pair: int) -> None:
    if planner.visits[step, state] > 0:
        value = min(planner.upper[step, state], most_left(arena, step))
        rule.top[step] = max(rule.top[step], value)

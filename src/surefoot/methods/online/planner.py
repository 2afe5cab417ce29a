"""The model-based learners' shared part: when to plan, and one backward pass over the counts.

Each method supplies a rule: a NamedTuple, with implementations of `is_due` and `optimistic_q`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.dispatch import generic, implements
from surefoot.bellman.tables import any_best
from surefoot.core.arena import CHANGES, EPISODES, Arena, ended_value, line_at, pairs_at
from surefoot.core.compiled import inline
from surefoot.core.counts import COUNT, FIRST, SQUARES, TOTAL
from surefoot.core.types import Floats, Indices
from surefoot.methods.online.base import Workshop
from surefoot.sampling.live import update


class Model(NamedTuple):
    """The counts, by rows, on the learners' scale."""

    start: Indices
    successor: Indices
    chance: Floats
    reward: Floats  # by outcome
    n: Floats
    noise: Floats  # by pair: the variance of rewards within outcomes


class Planner(NamedTuple):
    rule: Any
    model: Model
    plays: Floats  # by counted pair, so far
    visits: Floats  # by step, up to the horizon, and node
    upper: Floats  # by step and node
    q: Floats  # by pair, for the step in hand

    @classmethod
    def of(cls, rule: Any, shop: Workshop) -> Planner:
        cells, pairs = len(shop.arena.counts.keys), shop.counted
        model = Model(
            np.zeros(pairs + 2, np.uint32),
            np.zeros(cells, np.uint32),
            *np.zeros((2, cells)),
            *np.zeros((2, pairs)),
        )
        plays = shop.table("plays", (pairs,))
        visits = shop.table("visits", (shop.H + 1, shop.S + 1))
        return cls(rule, model, plays, visits, shop.by_state("upper"), np.zeros(shop.arena.pairs))


@generic
def is_due(rule: Any, arena: Arena, pair: int, n: float, step: int, length: int) -> bool:
    """Whether to plan after this episode, given that a step was a counted pair's n-th sample."""
    raise TypeError


@generic
def prepare(rule: Any, planner: Planner, arena: Arena) -> None:
    """Fill in the model, and whatever else is the same for every step."""
    raise TypeError


@generic
def optimistic_q(rule: Any, planner: Planner, arena: Arena, step: int, pair: int) -> float:
    raise TypeError


@generic
def chosen(rule: Any, planner: Planner, arena: Arena, step: int, state: int, pair: int) -> None:
    """Note the pair that the policy takes."""
    raise TypeError


def always(rule: Any, arena: Arena, pair: int, n: float, step: int, length: int) -> bool:
    return True


def from_all_counts(rule: Any, planner: Planner, arena: Arena) -> None:
    fill_model(planner.model, arena, arena.counts.sums)


def nothing(rule: Any, planner: Planner, arena: Arena, step: int, state: int, pair: int) -> None:
    pass


@implements(update, Planner)
def _update(planner: Planner, arena: Arena, length: int) -> None:
    due = arena.clock[EPISODES] == 0  # only after a log was taken in
    for step in range(length):
        pair = line_at(arena, step) + arena.path[1, step]
        planner.plays[pair] += 1
        planner.visits[step, arena.path[0, step]] += 1
        due |= is_due(planner.rule, arena, pair, planner.plays[pair], step, length)
    planner.visits[length, arena.path[0, length]] += length > 0
    if not due:
        return
    arena.clock[CHANGES] += 1
    prepare(planner.rule, planner, arena)
    for step in range(len(arena.policy) - 1, -1, -1):
        for state in range(arena.policy.shape[1]):
            first, last = pairs_at(arena, step, state)
            planner.upper[step, state] = ended_value(arena, step)
            for pair in range(np.uint64(first), np.uint64(last)):
                planner.q[pair] = optimistic_q(planner.rule, planner, arena, step, np.int64(pair))  # type: ignore[arg-type]
            if last > first:
                best = any_best(planner.q, first, last, arena.stream)
                arena.policy[step, state], planner.upper[step, state] = best, planner.q[best]
                chosen(planner.rule, planner, arena, step, state, best)


@inline
def fill_model(model: Model, arena: Arena, sums: Floats) -> None:
    """`sums` are the counts' own, or some of them, cell for cell."""
    keys, nodes, start = arena.counts.keys, arena.counts.nodes, model.start
    start[:], model.n[:], model.noise[:] = 0, 0.0, 0.0
    for cell in range(arena.counts.size[0]):
        start[keys[cell] // nodes + 2] += sums[cell, COUNT] > 0
        model.n[keys[cell] // nodes] += sums[cell, COUNT]
    for pair in range(2, len(start)):
        start[pair] += start[pair - 1]
    for cell in range(arena.counts.size[0]):
        if sums[cell, COUNT] > 0:
            pair, successor = divmod(keys[cell], nodes)
            i, excess = start[pair + 1], sums[cell, TOTAL] / sums[cell, COUNT]
            start[pair + 1] += 1
            model.successor[i], model.chance[i] = successor, sums[cell, COUNT] / model.n[pair]
            model.reward[i] = (arena.counts.sums[cell, FIRST] + excess - arena.low) * arena.per_unit
            spread = max(sums[cell, SQUARES] / sums[cell, COUNT] - excess**2, 0.0)
            model.noise[pair] += model.chance[i] * spread * arena.per_unit**2


@inline
def row_of(model: Model, pair: int) -> range:
    return range(
        np.uint64(model.start[np.uint64(pair)]), np.uint64(model.start[np.uint64(pair + 1)])
    )


@inline
def moments(
    model: Model, pair: int, paid: float, weight: float, values: Floats, step: int
) -> tuple[float, float]:
    """The mean and variance of `paid` times r, plus `weight` times the step's value of s'."""
    mean, square = 0.0, 0.0
    for i in row_of(model, pair):
        term = paid * model.reward[i] + weight * values[np.uint64(step), model.successor[i]]
        mean, square = mean + model.chance[i] * term, square + model.chance[i] * term * term
    return mean, max(square - mean * mean, 0.0) + paid * paid * model.noise[np.uint64(pair)]

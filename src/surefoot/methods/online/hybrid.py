"""Online methods that start from a log."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surefoot.bellman.dispatch import implements
from surefoot.bellman.sweeps import best_pairs
from surefoot.core.arena import CHANGES, EPISODES, Arena, line_at
from surefoot.core.counts import Empirical
from surefoot.core.rows import NO_PAIR
from surefoot.core.types import Floats, Indices
from surefoot.methods.online.base import Driven, OnlineMethod, Workshop
from surefoot.methods.online.planner import (
    Planner,
    chosen,
    from_all_counts,
    is_due,
    moments,
    nothing,
    optimistic_q,
    prepare,
)

FRANK_WOLFE_STEPS = 12


class _Greedy(NamedTuple):
    every: int  # episodes between fits, or 0 for never


@dataclass(frozen=True)
class HyQ(OnlineMethod):
    """Greedy on the log and the online data together, with no bonus (Song et al. 2022).

    On a table, its regression is plug-in with untried pairs at the least value. The paper keeps one
    step of each episode and returns a mixture of its policies; this keeps all, and the last fit.
    """

    takes_log = True

    def learner(self, shop: Workshop) -> Planner:
        return Planner.of(_Greedy(shop.H), shop)


@implements(is_due, _Greedy)
def _is_due(rule: _Greedy, arena: Arena, pair: int, n: float, step: int, length: int) -> bool:
    return bool(rule.every > 0 and arena.clock[EPISODES] % rule.every == 0)


@implements(optimistic_q, _Greedy)
def _plain_q(rule: _Greedy, planner: Planner, arena: Arena, step: int, pair: int) -> float:
    pair += line_at(arena, step)
    return moments(planner.model, pair, 1.0, arena.discount, planner.upper, step + 1)[0]


implements(prepare, _Greedy)(from_all_counts)
implements(chosen, _Greedy)(nothing)


@dataclass(frozen=True)
class RewardAgnostic(OnlineMethod):
    """Reward-agnostic fine-tuning (Li, Zhan, Lee, Chi and Chen 2023). Collecting reads no reward.

    A third of the episodes learn where policies lead, in H rounds. A third then cover what the log
    covers, and a third cover everything. Each mixture maximises a sum of log occupancies, by
    Frank-Wolfe. It departs from the paper in that the second weighs this sum by the log's shares,
    the log informs the occupancies, and the final policy uses all data with no subsampling.
    """

    takes_log = True

    def learner(self, shop: Workshop) -> Planner:
        return Planner.of(_Greedy(0), shop)

    def blocks(self, engine: Driven, episodes: int) -> Iterator[int]:
        horizon, rng = len(engine.arena.policy), np.random.default_rng(engine.world)
        logged = [counts.by_pair() for counts in engine.counts()]
        alike = [np.ones(len(n)) for n in logged]
        rounds = np.diff(np.linspace(0, episodes // 3, horizon + 1).astype(int)).tolist()
        third = (episodes - sum(rounds)) // 2
        stages = [
            *((size, alike) for size in rounds),
            (third, logged),
            (episodes - sum(rounds) - third, alike),
        ]
        for size, target in stages:
            if size:
                seen = [counts.empirical() for counts in engine.counts()]
                policies, shares = _design(engine, seen, target, 1 / (episodes * horizon), rng)
                counts = np.diff(np.round(np.cumsum(shares) * size), prepend=0).astype(int)
                for policy, count in zip(policies, counts.tolist(), strict=True):
                    engine.arena.policy[:] = policy
                    engine.arena.clock[CHANGES] += 1
                    yield count


def _design(
    engine: Driven,
    seen: list[Empirical],
    target: list[Floats],
    floor: float,
    rng: np.random.Generator,
) -> tuple[list[Indices], Floats]:
    """A mixture of policies whose occupancy d maximises the sum of target log(floor + d)."""
    setting, occupancy = engine.setting, [np.zeros(len(weights)) for weights in target]
    matrices, policies = [line.rows.matrix() for line in seen], []
    transposed = [matrix.T for matrix in matrices]
    for iteration in range(FRANK_WOLFE_STEPS):
        gradient = [weights / (floor + d) for weights, d in zip(target, occupancy, strict=True)]
        policy, values = np.empty_like(engine.arena.policy), np.zeros(setting.nodes)
        for step in reversed(range(setting.steps)):
            line = setting.line(step)
            q = gradient[line] + matrices[line] @ values
            values, policy[step] = best_pairs(
                seen[line].rows, (q + 1e-9) * (1 + 1e-9 * rng.random(len(q)))
            )
        policies.append(policy)
        here = np.append(setting.outline.first_states(), 0)
        for d in occupancy:
            d *= iteration / (iteration + 1)
        for step, pairs in enumerate(policy):
            line, acts = setting.line(step), pairs != NO_PAIR
            played = np.bincount(pairs[acts], here[acts], len(target[line]))
            occupancy[line] += played / (iteration + 1)
            here = transposed[line] @ played
    return policies, np.full(len(policies), 1 / len(policies))

"""Q-FTRL: each player samples only its own actions, against what the others now play."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, log, sqrt
from typing import NamedTuple

import numpy as np

from surefoot.bellman.tables import drawn_from, softmax
from surefoot.core.compiled import kernel
from surefoot.core.contest import Contest
from surefoot.core.equilibrium import Mixture
from surefoot.core.streams import new_stream
from surefoot.core.types import Array, Floats, Indices, Mask
from surefoot.methods.constants import Tunable
from surefoot.sampling.joint import JointSampler

MOST_KEPT = 25_000_000  # probabilities in a mixture
NEGLIGIBLE = 1e-9  # the weight of all the early rounds that a mixture leaves out


class Learned(NamedTuple):
    strategies: Floats  # by step: each player's weighted average
    values: Floats  # by player and state
    mixture: Mixture | None  # unless every sample was zero-sum


@dataclass(frozen=True, kw_only=True)
class QFTRL(Tunable):
    """Li, Chi, Wei and Chen (2022). A round takes S (A1 + ... + Am) samples.

    As published, c_alpha is 24 and c_b is 1. In practice they are 1 and 0, and `scale` multiplies
    the learning rate. A mixture too large to keep is thinned by systematic sampling.
    """

    usual_scale = 4.0

    def rounds_for(self, contest: Contest, epsilon: float) -> int:
        return ceil(contest.horizon**3 * (float(contest.widths.max()) / epsilon) ** 2)

    def learn(
        self,
        contest: Contest,
        sample: JointSampler,
        rounds: int,
        rng: np.random.Generator,
        watch: Callable[[int], None],
    ) -> Learned:
        H, K, (players, S, widest) = contest.horizon, rounds, contest.available.shape[1:]
        log_k = log(max(K, 3))
        c_alpha = (24 if self.as_published else 1) * log_k
        rate = c_alpha / (np.arange(K) + c_alpha)
        weights = rate * np.append(np.cumprod(1 - rate[:0:-1])[::-1], 1)
        heat = self.level(1.0) * np.sqrt(log_k / (rate * H))
        level = log(K * contest.available[0].sum() / (1 - contest.confidence))
        bonus = self.as_published * sqrt(level**3 / (K * H)) * contest.widths[:, None]

        kept = _thinned(weights, MOST_KEPT // (H * players * S * widest)) * (
            not contest.is_zero_sum
        )
        mixture = Mixture(
            kept[kept > 0], np.empty((H, np.count_nonzero(kept), players, S, widest), np.float32)
        )
        averages, later = np.zeros((H, players, S, widest)), np.zeros((players, S + 1))
        stream, place, total = new_stream(rng), np.cumsum(kept > 0) - 1, 0.0
        for step in reversed(range(H)):
            available = contest.available_at(step)
            queries = np.argwhere(available)
            states = queries[:, 1].copy()
            policy = available / np.maximum(available.sum(2, keepdims=True), 1)
            tables = np.zeros(policy.shape), policy, averages[step], np.zeros((2, players, S))
            for k in range(K if len(queries) else 0):
                if kept[k]:
                    mixture.strategies[step, place[k]] = policy
                successors, rewards = sample(states, _actions(policy, queries, stream), step)
                steps = rate[k], weights[k], heat[k], contest.criterion.discount
                total += _update(
                    tables, available, queries, successors, rewards, later, steps, contest.widths
                )
                watch(len(queries))
            mean, variance = tables[3]
            mean += bonus * (variance + H) * available.any(axis=2)
            later[:, :S] = np.minimum(mean, contest.most_left(step)[:, None])
        is_zero_sum = contest.is_zero_sum or (players == 2 and total == 0)
        return Learned(averages, later[:, :S], None if is_zero_sum else mixture)


def _thinned(weights: Floats, most: int) -> Floats:
    ends = weights.cumsum()
    kept = weights * (ends > NEGLIGIBLE)
    if np.count_nonzero(kept) > max(most, 1):
        kept = np.diff(np.round(ends * max(most, 1)), prepend=0)
    return kept / float(kept.sum())


@kernel
def _actions(policy: Floats, queries: Indices, stream: Array) -> Indices:
    """For each player, state and own action, draw the others' actions."""
    actions = np.empty((len(queries), len(policy)), np.int64)
    for query in range(len(queries)):
        asker, state, own = queries[query]
        for player in range(len(policy)):
            actions[query, player] = (
                own if player == asker else drawn_from(policy[player, state], stream)
            )
    return actions


@kernel
def _update(
    tables: tuple[Floats, Floats, Floats, Floats],
    available: Mask,
    queries: Indices,
    successors: Indices,
    rewards: Floats,
    later: Floats,
    steps: tuple[float, float, float, float],
    widths: Floats,
) -> float:
    """Returns the size of the rewards' sums, which is 0 in a zero-sum game."""
    (q, policy, average, moments), (rate, weight, heat, discount) = tables, steps
    mean, square, total = 0.0, 0.0, 0.0
    for query in range(len(queries)):
        player, state, action = queries[query]
        target = rewards[query, player] + discount * later[player, successors[query]]
        q[player, state, action] += rate * (target - q[player, state, action])
        chance, total = policy[player, state, action], total + abs(rewards[query].sum())
        average[player, state, action] += weight * chance
        mean, square = mean + chance * target, square + chance * target**2
        if (
            query + 1 == len(queries)
            or queries[query + 1, 1] != state
            or queries[query + 1, 0] != player
        ):
            moments[0, player, state] += weight * mean
            moments[1, player, state] += weight * (square - mean**2) / widths[player] ** 2
            softmax(
                q[player, state],
                available[player, state],
                heat / widths[player],
                policy[player, state],
            )
            mean, square = 0.0, 0.0
    return total

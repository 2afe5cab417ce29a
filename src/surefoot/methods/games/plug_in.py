"""Solve the zero-sum game that the counts add up to, and bound both best responses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from surefoot.bellman.operators import Expectation
from surefoot.bellman.sweeps import best_pairs, q_values
from surefoot.certify.sampled import Side
from surefoot.core.counts import Empirical
from surefoot.core.played import Played
from surefoot.core.proposal import Proposal
from surefoot.core.rows import Rows
from surefoot.core.setting import Setting
from surefoot.core.stage import Stage
from surefoot.core.types import Floats, Indices
from surefoot.planning.accuracy import Accuracy
from surefoot.planning.effort import Effort
from surefoot.planning.empirical import TOLERANCE
from surefoot.planning.games.shapley import GuardedNewton
from surefoot.planning.games.solvers import GameSolver
from surefoot.planning.games.step import GameStep


class _Answered(NamedTuple):
    """One player's strategy, met by the other's best reply."""

    pair: Indices  # the joint pairs that can come up
    weight: Floats
    reply: Indices
    replies: Rows
    sign: int  # of what the other player wants

    def mean(self, per_entry: Floats, nodes: int) -> Floats:
        means = np.bincount(self.reply, self.weight * per_entry, self.replies.pair_count)
        return self.sign * best_pairs(self.replies, self.sign * means.astype(np.float64))[0]


def game_proposal(setting: Setting, seen: list[Empirical], rounds: int) -> Proposal:
    """Zhang, Kakade, Basar and Yang (2020)."""
    players = setting.players

    def at(step: int) -> GameStep:
        rows, outline = seen[setting.line(step)].rows, setting.lines[setting.line(step)]
        joint = Stage(rows, outline.action, None, rows.successor)
        return GameStep.of(joint, *(player.stage(step) for player in players))

    effort = Effort()
    solver = GameSolver(at, setting.criterion, setting.outline.naming, GuardedNewton(), effort)
    values = (
        Accuracy(None, TOLERANCE, None, setting.reach).reach(solver, seen[0].rows, effort)[0].values
    )

    def answered(player: int, step: int) -> _Answered:
        own, other = at(step).own_pairs()[:: 1 - 2 * player]
        weight = solver.plays[step][player][own]
        pair = np.flatnonzero(weight).astype(np.int32)
        replies = players[1 - player].stage(step).rows
        return _Answered(pair, weight[pair], other[pair], replies, 2 * player - 1)

    steps = range(setting.steps)
    lower, upper = (
        Side(setting, seen, 2 * player - 1).values([answered(player, h) for h in steps], values)
        for player in range(2)
    )
    first, second = (
        [Played.mixing(players[player].stage(h), solver.plays[h][player]) for h in steps]
        for player in range(2)
    )
    q = q_values(Expectation(setting.discount), seen[0].rows, solver.later)
    return Proposal(first, values, q, rounds, (lower, upper), opponent=second)

"""`solve` and `evaluate` for zero-sum games."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from surefoot.bellman.operators import Expectation
from surefoot.bellman.sweeps import q_values
from surefoot.core.certificate import Certificate
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.findings import Findings, PairValues
from surefoot.core.following import Following
from surefoot.core.game import Game
from surefoot.core.mdp import MDP
from surefoot.core.memory import require_memory
from surefoot.core.played import Played, policy_of
from surefoot.core.policy import Policy
from surefoot.core.stage import Stage
from surefoot.core.types import Floats
from surefoot.formats.policies import as_policy
from surefoot.methods.table import game_method
from surefoot.planning.games.solvers import GameSolver, longest_play
from surefoot.planning.games.step import GameStep
from surefoot.result import Result
from surefoot.verbs.planning import ASSUMPTIONS, Request, delivered, planned
from surefoot.verbs.problem import Problem


def solve_game(game: Game, criterion: Criterion, request: Request) -> Result:
    joint, (method, name) = game.joint, game_method(request.method)
    accuracy, effort = request.accuracy(criterion, joint.start), request.effort()
    spread = max(float(np.ptp(np.append(stage.rows.reward, 0))) for stage in joint.stages)
    accuracy = accuracy._replace(epsilon=accuracy.epsilon or method.usual_epsilon(spread))
    own_pairs = sum(player.stages[0].rows.pair_count for player in game.players)
    require_memory(20 * own_pairs * (criterion.horizon or 1), "The strategies of every step")
    solver = GameSolver(partial(_step, game), criterion, joint.naming, method, effort)
    solution, wanted = accuracy.reach(solver, joint.stages[0].rows, effort)

    def policy(player: int) -> Policy:
        outline = game.players[player]
        played = [
            Played.mixing(outline.stage(h), play[player]) for h, play in enumerate(solver.plays)
        ]
        return policy_of(outline, played, criterion.horizon is None)

    def shown(values: Floats) -> Floats:
        return joint.naming.sign * values[: len(joint.states)] + 0.0

    lower, upper = (shown(side) for side in solution[1:][:: int(joint.naming.sign)])
    result = Result(
        policy=policy(0),
        opponent_policy=policy(1),
        values=shown(solution.values),
        values_kind="solved",
        certificate=Certificate(lower, upper, joint.start, True, ASSUMPTIONS),
        start=joint.start,
        assumptions=ASSUMPTIONS,
        criterion=criterion,
        minimize=joint.minimize,
        method=name,
        iterations=effort.iterations,
        trace=effort.trace,
        notes=joint.notes,
        pair_values=partial(_joint_q, game, criterion.discount, solver.later),
    )
    limit = None if method.is_exact else "its temperature allows no less"
    return delivered(result, solution.gap, wanted, effort, limit)


def evaluate_game(
    game: Game, policy: Any, opponent: Any, criterion: Criterion, request: Request
) -> Result:
    """One policy meets its best response. A pair has its value, between the two of those."""
    if isinstance(policy, Findings) and opponent is None:
        opponent = policy.opponent_policy
    elif (
        isinstance(policy, tuple)
        and len(policy) == 2
        and opponent is None
        and not np.isscalar(policy[0])
    ):
        policy, opponent = policy
    if isinstance(opponent, Findings):
        opponent = opponent.opponent_policy or opponent.policy
    if policy is None and opponent is None:
        raise InputError("Give a policy, an opponent_policy, or both.")
    if criterion.total:
        longest_play(game.joint.stages[0].rows, game.joint.naming)
    horizon, policies, models, responses = criterion.horizon, {}, {}, {}
    for player, (given, outline) in enumerate(zip((policy, opponent), game.players, strict=True)):
        if given is not None:
            following = Following(outline, as_policy(given, outline, horizon), horizon)
            models[player] = _replies(game, player, following, criterion)
            responses[player] = found = planned(request, Problem(models[player], criterion, None))
            policies[player] = following.in_model_terms(horizon)
            policies.setdefault(1 - player, found.policy)
    first, second = policies[0], policies[1]
    ends = [response.certificate for response in responses.values() if response.certificate]
    lower, upper = np.min([e.lower for e in ends], axis=0), np.max([e.upper for e in ends], axis=0)
    certificate = Certificate(lower, upper, game.start, len(ends) == 2, ASSUMPTIONS)
    if len(ends) == 2:
        following = Following(models[0], second, horizon)
        found = planned(request, Problem(models[0], criterion, None, following))
    return replace(
        found,
        policy=first,
        opponent_policy=second,
        certificate=certificate,
        minimize=game.joint.minimize,
        notes=tuple(dict.fromkeys(game.joint.notes + first.notes + second.notes + found.notes)),
        pair_values=partial(_joint_q_of, game, criterion, found.values),
    )


def _step(game: Game, step: int) -> GameStep:
    return GameStep.of(*(model.stage(step) for model in (game.joint, *game.players)))


def _replies(game: Game, player: int, following: Following, criterion: Criterion) -> MDP:
    """The model that the other player faces. Its rewards keep the user's sign."""
    other, turn = game.players[1 - player], -1.0 if player == 0 else 1.0
    stages: list[Stage] = []
    last = None
    for step in range(1 if following.stationary else criterion.horizon or 1):
        if (plays := following.plays(step)) is not last:
            strategy = np.bincount(plays.pair, plays.probability, plays.stage.rows.pair_count)
            rows = _step(game, step).replies(player, strategy.astype(np.float64))
            stage = Stage(
                rows.paying(turn * rows.reward), other.stage(step).action, None, rows.successor
            )
        stages.append(stage)
        last = plays
    naming = other.naming._replace(minimize=other.minimize == (player == 1))
    return MDP.from_stages(stages, naming, other.start, following.stationary)


def _joint_q(game: Game, discount: float, later: Floats) -> PairValues:
    step = _step(game, 0)
    q = game.joint.naming.sign * q_values(Expectation(discount), step.rows, later) + 0.0
    return joint_pair_values(game.players, step, q)


def _joint_q_of(game: Game, criterion: Criterion, values: Floats) -> PairValues:
    """Over a horizon the next step's values are not at hand, so the Q-values are NaN."""
    later = np.zeros(game.joint.stages[0].rows.state_count)
    later[: len(values)] = np.nan if criterion.horizon else game.joint.naming.sign * values
    return _joint_q(game, criterion.discount, later)


def joint_pair_values(players: tuple[MDP, ...], step: GameStep, q: Floats) -> PairValues:
    first, second = (
        p.stages[0].action[own] for p, own in zip(players, step.own_pairs(), strict=True)
    )
    return PairValues(
        step.rows.owners(), first.astype(np.int64) * len(players[1].actions) + second, q
    )

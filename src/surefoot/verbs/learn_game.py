"""The learning verbs for players who never build a table of joint actions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from surefoot.certify import deviations
from surefoot.core.arguments import confidence_level, random_generator
from surefoot.core.contest import Contest
from surefoot.core.criterion import Criterion
from surefoot.core.equilibrium import Equilibrium, Exact, Mixture
from surefoot.core.errors import InputError
from surefoot.core.findings import PairValues
from surefoot.core.game import Game, MarkovGame
from surefoot.core.mdp import MDP
from surefoot.core.ranges import Range
from surefoot.core.simulator import Simulator, full_outline
from surefoot.core.stage import Naming
from surefoot.core.types import Array, Floats, Seed
from surefoot.formats.parallel_envs import ParallelGame
from surefoot.methods.games.q_ftrl import QFTRL
from surefoot.methods.games.v_learning import Learners, VLearning, choose, learn_from, play_in
from surefoot.result import Result
from surefoot.sampling.joint import Field, model_sampler, users_sampler
from surefoot.verbs.learned import OWN_TABLE, UNPROVED
from surefoot.verbs.monitor import Monitor

MOST_ROUNDS = 10**8
MOST_EVALUATION = 3 * 10**9  # outcomes read
STEPS_AT_ONCE = 200_000


def contest_of(
    source: Any, discount: float | None, horizon: int | None, reward_range: Any, confidence: float
) -> Contest:
    """`source` is a known game, a simulator with players, or a `ParallelGame`."""
    players: tuple[MDP, ...]
    if isinstance(source, ParallelGame):
        players = tuple(
            full_outline(Naming(source.states, own.labels, False)) for own in source.actions
        )
        own = Range()
    else:
        players = source.players
        own = source.rewards if isinstance(source, Simulator) else _paid(source)
    if horizon is None and players[0].stationary:
        raise InputError("This method for games needs a horizon.")
    stated = (
        own
        if reward_range is None
        else Range.of("reward_range", reward_range, players[0].naming.sign)
    )
    if inf in (-stated.low, stated.high):
        raise InputError(
            "Give reward_range, the lowest and highest reward that any player can get."
        )
    if isinstance(source, MarkovGame) and own.within(stated) != own:
        raise InputError("The game has rewards outside reward_range.")
    rewards = [stated.with_zero()] * len(players)
    if isinstance(source, Game):
        rewards[1] = Range(-rewards[0].high, -rewards[0].low)
    elif isinstance(source, Simulator) and len(players) == 2:  # it may give just the first's reward
        rewards[1] = Range(
            min(rewards[0].low, -rewards[0].high), max(rewards[0].high, -rewards[0].low)
        )
    criterion = Criterion.of(players[0], discount, horizon, False)
    return Contest(
        players,
        criterion,
        tuple(rewards),
        stated,
        confidence_level(confidence),
        isinstance(source, Game),
    )


def _paid(game: MarkovGame) -> Range:
    if game.payoffs is None:
        return Simulator.from_model(game.joint).rewards
    return Range(float(game.payoffs.min()), float(game.payoffs.max()))


def learn_by_rounds(
    source: MarkovGame | Simulator,
    contest: Contest,
    method: QFTRL,
    goal: tuple[float | None, int | None],
    stationary: bool,
    monitor: Monitor,
    rng: Seed,
) -> Result:
    (epsilon, samples), generator = goal, random_generator(rng)
    each = sum(int(contest.available_at(step).sum()) for step in range(contest.horizon))
    rounds = method.rounds_for(contest, epsilon or inf) if samples is None else samples // each
    if not 0 < rounds <= MOST_ROUNDS:
        raise InputError(f"A round takes {each:,} samples, and there may be 1 to {MOST_ROUNDS:,}.")
    if isinstance(source, Simulator):
        sample = users_sampler(source, contest, stationary, generator)
    else:
        sample = model_sampler(field := Field.of(source, contest), generator)
    drawn = 0

    def watch(more: int) -> None:
        nonlocal drawn
        monitor.sampled(drawn := drawn + more, True)

    monitor.expect(rounds * each)
    strategies, values, mixture = method.learn(contest, sample, rounds, generator, watch)
    played, evaluate = mixture or Mixture(np.ones(1), strategies[:, None]), None
    if isinstance(source, MarkovGame) and _is_small(source, contest, len(played.weights)):
        evaluate = partial(deviations.of_mixture, field, contest, played)
    result = _result(contest, strategies, values, mixture, evaluate, "q-ftrl", rounds, drawn, None)
    return replace(result, notes=result.notes + (UNPROVED,) * (epsilon is not None))


def learn_by_playing(
    source: MarkovGame | ParallelGame,
    contest: Contest,
    method: VLearning,
    episodes: int,
    monitor: Monitor,
    rng: Seed,
) -> Result:
    generator, evaluate = random_generator(rng), None
    learners = method.learners(contest, episodes, generator)
    returns = np.zeros((episodes, len(contest.players)))
    monitor.expect(episodes)
    if isinstance(source, ParallelGame):
        for episode in range(episodes):
            seed = None if episode else int(generator.integers(2**31))
            returns[episode] = _live_episode(source, contest, learners, episode, seed)
            monitor.sampled(episode + 1, True)
    else:
        field, stride = Field.of(source, contest), max(STEPS_AT_ONCE // contest.horizon, 1)
        for since in range(0, episodes, stride):
            play_in(learners, field, returns, since, min(since + stride, episodes))
            monitor.sampled(min(since + stride, episodes), True)
        # A state that was never visited is backed up again for every episode.
        share = min(1.0, (learners.visits == 0).mean() + 2 / contest.states)
        if _is_small(source, contest, share * episodes):
            evaluate = partial(deviations.of_certified, source, field, contest, learners.log)
    values, steps = learners.values[0, :, :-1], int(learners.visits.sum())
    returns = contest.players[0].naming.sign * returns[:, 0] + 0.0
    return _result(
        contest,
        learners.average,
        values,
        learners.log,
        evaluate,
        "v-learning",
        episodes,
        steps,
        returns,
    )


def _live_episode(
    game: ParallelGame, contest: Contest, learners: Learners, episode: int, seed: int | None
) -> Floats:
    state, (low, high) = game.reset(seed), contest.stated
    actions, total = np.empty(len(contest.players), np.int64), np.zeros(len(contest.players))
    for step in range(contest.horizon):
        choose(learners, episode, step, state, actions)
        successor, paid, is_over = game.step(actions.tolist())
        rewards = np.array(paid, np.float64)
        slack = 1e-7 * np.abs(rewards)
        if not ((low - slack <= rewards) & (rewards <= high + slack)).all():
            raise InputError(f"The rewards {paid} are outside reward_range.")
        successor = contest.states if successor is None else successor
        learn_from(learners, step, state, actions, rewards, successor)
        state, total = successor, total + contest.criterion.discount**step * rewards
        if is_over:
            break
    return total


def _is_small(game: MarkovGame, contest: Contest, passes: float) -> bool:
    outcomes = len(game.joint.stages[0].rows.successor) * contest.horizon
    return passes * outcomes * len(contest.players) ** 2 <= MOST_EVALUATION


def _in_users_sign(evaluate: Callable[[], Exact], sign: float) -> Exact:
    exact = evaluate()
    return exact._replace(values=sign * exact.values + 0.0)


def _result(
    contest: Contest,
    strategies: Array,
    values: Floats,
    joint: Any,
    evaluate: Callable[[], Exact] | None,
    method: str,
    iterations: int,
    samples: int,
    returns: Floats | None,
) -> Result:
    first, policies = contest.players[0], contest.policies(strategies)
    sign, nothing = first.naming.sign, np.empty(0, np.int64)

    note = "There is no certificate, since this method keeps no counts."
    if evaluate is None:
        note += " Only a known game of modest size gets an exact gap."
    return Result(
        policy=policies[0],
        opponent_policy=policies[1] if len(policies) == 2 else None,
        equilibrium=Equilibrium(
            policies,
            sign * values,
            joint,
            contest.available,
            evaluate and partial(_in_users_sign, evaluate, sign),
        ),
        values=sign * values[0] + 0.0,
        values_kind=OWN_TABLE,
        certificate=None,
        start=first.start,
        assumptions=(),
        criterion=contest.criterion,
        minimize=first.minimize,
        method=method,
        iterations=iterations,
        trace=(),
        notes=(note,),
        pair_values=partial(PairValues, nothing, nothing, np.empty(0)),
        samples=samples,
        returns=returns,
    )

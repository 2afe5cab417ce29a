"""Draw the outcomes of joint actions, with no table over them unless the game has one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.compiled import inline, kernel
from surefoot.core.contest import Contest
from surefoot.core.errors import SimulatorError
from surefoot.core.game import MarkovGame
from surefoot.core.simulator import Simulator
from surefoot.core.streams import new_stream
from surefoot.core.types import Array, Floats, Indices
from surefoot.sampling.answers import ROUNDING, answer_column, failure, flag_column, three_parts
from surefoot.sampling.live import Course
from surefoot.sampling.worlds import outcome_of

# From states, actions by player, and the step, to successors and rewards by player.
JointSampler = Callable[[Indices, Indices, int], tuple[Indices, Floats]]


class Field(NamedTuple):
    """A known game, laid out for compiled sampling."""

    course: Course
    pair_start: Indices  # by stage and state
    rank: Indices  # by stage, player, state and action: its place among those available
    counts: Indices  # by stage, player and state
    payoffs: Floats  # empty if the game is zero-sum

    @classmethod
    def of(cls, game: MarkovGame, contest: Contest) -> Field:
        stages, available = game.joint.stages[: contest.horizon], contest.available
        return cls(
            Course.of(game.joint, contest.horizon),
            np.array([stage.rows.pair_start for stage in stages]),
            available.cumsum(axis=3) - 1,
            available.sum(axis=3),
            np.empty((0, 2)) if game.payoffs is None else game.payoffs,
        )


@inline
def joint_pair(field: Field, step: int, state: int, actions: Indices) -> int:
    stage, within = min(step, len(field.pair_start) - 1), 0
    for i in range(len(actions)):
        within = within * field.counts[stage, i, state] + field.rank[stage, i, state, actions[i]]
    return field.course.offset[stage] + field.pair_start[stage, state] + within  # type: ignore[no-any-return]


@inline
def payoff_to(field: Field, player: int, pair: int, reward: float) -> float:
    """`reward` is the first player's."""
    return float(field.payoffs[pair, player] if len(field.payoffs) else reward * (1 - 2 * player))


def model_sampler(field: Field, rng: np.random.Generator) -> JointSampler:
    stream = new_stream(rng)

    def sample(states: Indices, actions: Indices, step: int) -> tuple[Indices, Floats]:
        successors, rewards = np.empty(len(states), np.int64), np.empty(actions.shape)
        _draw(field, states, actions, step, stream, successors, rewards)
        return successors, rewards

    return sample


@kernel
def _draw(
    field: Field,
    states: Indices,
    actions: Indices,
    step: int,
    stream: Array,
    successors: Indices,
    rewards: Floats,
) -> None:
    for query in range(len(states)):
        pair = joint_pair(field, step, states[query], actions[query])
        successors[query], reward = outcome_of(field.course.world, pair, stream)
        for player in range(actions.shape[1]):
            rewards[query, player] = payoff_to(field, player, pair, reward)


def users_sampler(
    simulator: Simulator, contest: Contest, stationary: bool, rng: np.random.Generator
) -> JointSampler:
    count, sign = contest.states, simulator.outline.naming.sign
    (low, high), labels = contest.stated, simulator.outline.states

    def sample(states: Indices, actions: Indices, step: int) -> tuple[Indices, Floats]:
        try:
            answer = simulator.step(states.copy(), actions.copy(), *(rng, step)[: 2 - stationary])
        except Exception as error:
            raise failure(error, f"a batch of {len(states):,}") from error
        next_states, rewards, ended = split_answer(answer, actions.shape)
        next_states = answer_column("next_states", next_states, len(states), None)
        rewards = sign * rewards
        ended = flag_column(ended, len(states))
        slack = ROUNDING * (high - low)
        fits = (rewards >= low - slack) & (rewards <= high + slack)
        is_paid: Any = fits.all(axis=1)
        if rewards.shape[1] == 2:  # in a zero-sum game, the range may be just the first player's
            is_paid |= fits[:, 0] & (rewards[:, 0] == -rewards[:, 1])
        is_state = (next_states >= 0) & (next_states < count) & (next_states % 1 == 0)
        if (wrong := ~(is_paid & (ended | is_state))).any():
            i = int(wrong.argmax())
            what = f"next state {next_states[i]}" if is_paid[i] else f"rewards {sign * rewards[i]}"
            raise SimulatorError(
                f"For state {labels[states[i]]!r}, actions {tuple(actions[i].tolist())}, the "
                f"simulator returned the {what}, which its states and reward_range rule out."
            )
        if rewards.shape[1] == 1:
            rewards = rewards * [1, -1]
        return np.where(ended, count, next_states).astype(np.int64), rewards

    return sample


def split_answer(answer: Any, shape: tuple[int, ...]) -> tuple[Any, Floats, Any]:
    """Rewards have a column for each player, or just the first's in a zero-sum game of two."""
    next_states, paid, ended = three_parts(answer)
    try:
        rewards = np.asarray(paid, np.float64)
    except (TypeError, ValueError):
        rewards = np.empty(0)
    if rewards.shape != shape and not (shape[1] == 2 and rewards.shape == shape[:1]):
        raise SimulatorError(
            f"rewards must have a column for each player: shape {shape}, not {rewards.shape}."
        )
    return next_states, rewards.reshape(shape[0], -1), ended


def zero_sum_step(step: Callable[..., Any], replies: int) -> Callable[..., Any]:
    """Two players' simulator as one's, over the joint actions."""
    total: list[float] = []

    def joint(states: Indices, actions: Indices, *rest: Any) -> Any:
        own = np.column_stack(np.divmod(actions, replies))
        next_states, rewards, ended = split_answer(step(states, own, *rest), own.shape)
        if rewards.shape[1] == 2:
            sums = rewards.sum(axis=1)
            total[:] = total or [sums[0]]
            # A constant sum is as good as 0, unless ending the game would cut it short.
            expected = 0.0 if np.any(ended) else total[0]
            if (np.abs(np.append(sums, total) - expected) > ROUNDING * np.abs(rewards).max()).any():
                raise SimulatorError(
                    "The game is not zero-sum. Use method='q-ftrl', with a horizon."
                )
        return next_states, rewards[:, 0], ended

    joint.__name__ = getattr(step, "__name__", "step")
    return joint

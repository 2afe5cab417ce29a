"""`rollout`: simulate a policy into a log table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.core.arguments import random_generator, whole_number
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.following import Following
from surefoot.core.mdp import MDP
from surefoot.core.memory import require_memory
from surefoot.core.rows import segment_numbers
from surefoot.core.types import Array, Seed
from surefoot.formats.policies import as_policy
from surefoot.sampling.episodes import BATCH, Moves, play
from surefoot.verbs.planning import plain_host_model

if TYPE_CHECKING:
    import polars as pl

BYTES_A_ROW = 95


def rollout(
    mdp: MDP, policy: Any, *, horizon: int, episodes: int = 1, start: Any = None, rng: Seed = None
) -> pl.DataFrame:
    """Play a policy, and return the log.

    The columns are `episode, step, state, action, reward` (or `cost`), `next_state, terminated,
    truncated, propensity`.

    Args:
        mdp: The model.
        policy: In any form that `evaluate` takes.
        horizon: An episode is cut off after this many steps, if it has not ended.
        episodes: How many to play.
        start: By default the model's, or else uniform over the states that act.
        rng: A seed or a Generator.
    """
    import polars as pl

    horizon, mdp = whole_number("horizon", horizon), plain_host_model(mdp)
    if not mdp.stationary:
        Criterion.of(mdp, None, horizon, False)
    following = Following(mdp, as_policy(policy, mdp, horizon), horizon)
    generator, episodes = random_generator(rng), whole_number("episodes", episodes)
    is_endless = all(stage.rows.acting.all() for stage in mdp.stages)
    require_memory(BYTES_A_ROW * episodes * (horizon if is_endless else 1), "So long a log")
    first = generator.choice(len(mdp.states), episodes, p=mdp.first_states(start))
    batches, rows = [], 0
    for moves in play(following, first, horizon, generator):
        batches.append(_columns(following, moves))
        rows += len(moves.step)
        forecast = rows * episodes / (moves.episode[-1] + 1) if following.stationary else rows
        require_memory(BYTES_A_ROW * forecast * (rows > BATCH), "So long a log")
    if not batches:
        raise InputError("Every episode starts in a terminal state, so there is nothing to log.")
    log = {name: np.concatenate([part.pop(name) for part in batches]) for name in [*batches[0]]}
    if not following.stationary:
        order = np.argsort(log["episode"], kind="stable")
        log = {name: column[order] for name, column in log.items()}
    return pl.DataFrame(
        [
            *(pl.Series(name, log[name]) for name in ("episode", "step")),
            *mdp.states.to_series("state", log["state"]),
            *mdp.actions.to_series("action", log["action"]),
            pl.Series(mdp.naming.payoff, log["payoff"]),
            *mdp.states.to_series("next_state", log["next_state"]),
            pl.Series("terminated", log["terminated"]),
            pl.Series("truncated", (log["step"] == horizon - 1) & ~log["terminated"]),
            pl.Series("propensity", log["propensity"]),
        ]
    )


def _columns(following: Following, moves: Moves) -> dict[str, Array]:
    mdp, step = following.mdp, int(moves.step[0])
    plays = following.plays(step)
    stage, pair = plays.stage, plays.pair[moves.play]
    reward = stage.outcome_reward
    reward = stage.rows.reward[pair] if reward is None else reward[moves.outcome]
    if mdp.stationary or step + 1 < len(mdp.stages):
        goes_on = mdp.stage(step + 1).rows.acting
    else:  # running out of steps is no ending
        goes_on = np.arange(len(mdp.states) + 1) < len(mdp.states)
    return {
        "episode": moves.episode,
        "step": moves.step,
        "state": segment_numbers(plays.start)[moves.play],
        "action": stage.action[pair],
        "payoff": mdp.naming.sign * reward + 0.0,
        "next_state": stage.next_state[moves.outcome].view(np.int32),
        "terminated": ~goes_on[stage.rows.successor[moves.outcome]],
        "propensity": plays.probability[moves.play],
    }

"""Play a policy in a model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from surefoot.core.compiled import kernel
from surefoot.core.following import Following
from surefoot.core.types import Floats, Indices
from surefoot.sampling.lotteries import Lotteries, draw

BATCH = 1_000_000  # moves per compiled call


class Moves(NamedTuple):
    """Moves made under one stage and rule, as positions in its plays and its outcomes."""

    episode: Indices
    step: Indices
    play: Indices
    outcome: Indices


def play(
    following: Following, state: Indices, horizon: int, rng: np.random.Generator
) -> Iterator[Moves]:
    """Run one episode from each of the given states, in batches."""
    state, step = state.astype(np.uint32), np.zeros(len(state), np.int64)
    stride, stage = horizon if following.stationary else 1, None
    dice = np.empty(0)
    for since in range(0, horizon, stride):
        plays = following.plays(since)
        if plays.stage is not stage:
            stage = plays.stage
            outcomes = Lotteries.of(stage.rows.row_start, stage.rows.probability)
        tables = Lotteries.of(plays.start, plays.probability), plays.pair, outcomes
        episode = 0
        while episode < len(state):
            log = np.empty((4, min(BATCH, len(state) * stride)), np.int64)
            dice = np.append(dice, rng.random(2 * log.shape[1] - len(dice)))  # two for a move
            episode, made = _advance(
                *tables,
                stage.rows.successor,
                state,
                step,
                since,
                since + stride,
                episode,
                dice,
                log,
            )
            dice = dice[2 * made :]
            if made:
                yield Moves(*log[:, :made])


@kernel
def _advance(
    plays: Lotteries,
    pair: Indices,
    outcomes: Lotteries,
    successor: Indices,
    state: Indices,
    step: Indices,
    since: int,
    until: int,
    episode: int,
    dice: Floats,
    log: Indices,
) -> tuple[int, int]:
    made = 0
    while episode < len(state) and made < log.shape[1]:
        here = state[episode]
        if since <= step[episode] < until and plays.start[here + 1] > plays.start[here]:
            played = draw(plays, here, dice[2 * made])
            outcome = draw(outcomes, pair[played], dice[2 * made + 1])
            log[0, made], log[1, made] = episode, step[episode]
            log[2, made], log[3, made] = played, outcome
            state[episode] = successor[outcome]
            step[episode] += 1
            made += 1
        else:
            episode += 1
    return episode, made

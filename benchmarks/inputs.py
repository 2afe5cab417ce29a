"""Inputs of any size for `everything.py`. No constant was tuned on them."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import surefoot as sf

CREWS = 4


def _arrays(successors, chances, rewards):
    """From arrays by state, action and outcome."""
    states, actions, outcomes = successors.shape
    chances = np.broadcast_to(chances, successors.shape)
    pair = np.repeat(np.arange(states * actions), outcomes)
    shape = states * actions, states
    return csr_array((chances.ravel(), (pair, successors.ravel())), shape=shape), rewards


def depot_arrays(states):
    """A backlog drifts up, more crews bring it down, and now and then it jumps anywhere."""
    rng, level, crew = np.random.default_rng(1), np.arange(states)[:, None], np.arange(CREWS)
    moves = [level + 2 - crew, level - crew, level + 1 + 0 * crew]
    moves.append(rng.integers(states, size=(states, CREWS)))
    rewards = 1 - 0.5 * level / states - 0.1 * crew - 0.2 * rng.random((states, CREWS))
    return _arrays(np.stack(moves, 2).clip(0, states - 1), [0.45, 0.3, 0.2, 0.05], rewards)


def depot(states):
    return sf.MDP(*depot_arrays(states), start=0)


def closing_depot(states):
    """One outcome in a hundred ends the episode."""
    table = depot(states).to_frame()
    ending = table.with_columns(pl.col("probability") * 0.01, terminated=True)
    going = table.with_columns(pl.col("probability") * 0.99, terminated=False)
    return sf.read_model(pl.concat([going, ending]))


def named_depot(states):
    names = [f"bay {number:07d}" for number in range(states)]
    crews = [f"{crew} crews" for crew in range(CREWS)]
    return sf.MDP(*depot_arrays(states), start=names[0], states=names, actions=crews)


def links(states):
    """Named pages, each with two links."""
    rng, names = np.random.default_rng(0), [f"page {number:07d}" for number in range(states)]
    arrays = _arrays(rng.integers(states, size=(states, 2, 1)), 1.0, rng.random((states, 2)))
    return sf.MDP(*arrays, states=names, actions=["first", "second"])


def depot_function(states):
    def outcomes(level, crew):
        for chance, step in ((0.5, 2 - crew), (0.3, -crew), (0.2, 1)):
            yield chance, np.clip(level + step, 0, states - 1), -level / states - 0.1 * crew

    return outcomes


def depot_simulator(states, batched=True):
    def step(level, crew, rng):
        onward = (level + rng.integers(3, size=np.shape(level) or None) - crew) % states
        return onward, 1 - 0.5 * level / states - 0.1 * crew, False

    return sf.Simulator(step, states, CREWS, (0, 1), start=0, batched=batched)


def depot_rows(rows, states=200, length=50, build=depot):
    """A log of crews chosen at random."""
    mdp, alike = build(states), np.full(states, 1 / states)
    policy = np.full((states, len(mdp.actions)), 1 / len(mdp.actions))
    return sf.rollout(mdp, policy, horizon=length, episodes=rows // length, start=alike, rng=0)


def lake(cells):
    from gymnasium import make
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    return make("FrozenLake-v1", desc=generate_random_map(round(cells**0.5), 0.95, seed=0))


def many_actions(actions):
    """One state."""
    return sf.MDP(np.ones((1, actions, 1)), np.random.default_rng(0).random((1, actions)))


def long_row(states):
    """State 0 leads to every state, and each other one back to it."""
    rng = np.random.default_rng(0)
    chances = np.append(rng.dirichlet(np.ones(states)), np.ones(states - 1))
    successors = np.append(np.arange(states), np.zeros(states - 1, int))
    start = np.append(0, np.arange(states, 2 * states))
    return sf.MDP(
        csr_array((chances, successors, start), shape=(states, states)), rng.random(states)
    )


def chain(states, slip=0.0):
    """Each step costs 1 until the far end, which is terminal. The states are numbered at random."""
    name = np.random.default_rng(0).permutation(states)
    here = np.arange(states - 1)
    parts = [
        pl.DataFrame({"state": name[here], "next_state": name[(here + step).clip(0)]}).with_columns(
            action=pl.lit(action), probability=chance, reward=-1.0
        )
        for action, way in (("back", -1), ("on", 1))
        for step, chance in ((way, 1 - slip), (-way, slip))
        if chance
    ]
    return sf.read_model(pl.concat(parts))


def slippery_chain(states):
    return chain(states, 0.3)


def ladder(rungs):
    """Each rung is a loop of two states, and climbing may also fall: many nested components."""
    state = np.arange(2 * rungs)
    across, up, down = state ^ 1, (state + 2).clip(max=2 * rungs - 1), (state - 2).clip(0)
    successors = np.stack([np.stack([across, across], 1), np.stack([up, down], 1)], 1)
    successors[-2:, 1] = across[-2:, None]
    return sf.MDP(*_arrays(successors, 0.5, np.random.default_rng(0).random((2 * rungs, 2))))


def matrix_game(entries):
    side = round(entries**0.5)
    payoff = np.random.default_rng(0).random((1, side, side))
    return sf.Game(np.ones((1, side, side, 1)), payoff)

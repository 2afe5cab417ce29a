"""A linear MDP, of any size in no memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from surefoot.core.arguments import random_generator, whole_number
from surefoot.core.errors import InputError
from surefoot.core.features import Features, check_dimension
from surefoot.core.mdp import MDP
from surefoot.core.rows import check_size
from surefoot.core.simulator import Simulator
from surefoot.core.types import Floats, Indices, Seed

SHARPNESS = 4.0


class LinearMDP(Features):
    """Its features are the chances of landing in each of `dimension` equal blocks of states.

    They vary smoothly with the state's place on a circle, so that more states only refine the same
    problem. The next state is uniform in its block, and each block has a chance of paying 1.
    """

    def __init__(self, states: int, actions: int, dimension: int, rng: Seed) -> None:
        self.states, self.actions = whole_number("states", states), whole_number("actions", actions)
        if check_dimension(whole_number("dimension", dimension)) > states:
            raise InputError("A linear MDP needs at least as many states as features.")
        generator = random_generator(rng)
        self._phase = generator.random((actions, dimension))
        self._waves = generator.integers(1, 4, (actions, dimension))
        self.block_rewards = generator.random(dimension)
        self.edges = np.arange(dimension + 1) * states // dimension
        self.simulator = Simulator(
            self._step, None, actions, (0, 1), start=self._starts, ends=False
        )

    def table(self, states: Sequence[Any], actions: int) -> Floats:
        return self._chances(np.asarray(states)[:, None], np.arange(actions))

    def model(self) -> MDP:
        """The same problem as a dense model."""
        check_size(self.states**2 * self.actions, 20)
        table, sizes = self.table(range(self.states), self.actions), np.diff(self.edges)
        uniform = np.full(self.states, 1 / self.states)
        return MDP(np.repeat(table / sizes, sizes, axis=2), table @ self.block_rewards, uniform)

    def _chances(self, states: Indices, actions: Indices) -> Floats:
        angle = self._waves[actions] * (states[..., None] / self.states) + self._phase[actions]
        weights: Floats = np.exp(SHARPNESS * np.cos(2 * np.pi * angle))
        weights /= weights.sum(axis=-1, keepdims=True)
        return weights

    def _starts(self, count: int, rng: np.random.Generator) -> Indices:
        return rng.integers(self.states, size=count)

    def _step(self, states: Indices, actions: Indices, rng: np.random.Generator) -> tuple[Any, ...]:
        draws, ends = rng.random((3, len(states))), self._chances(states, actions).cumsum(axis=1)
        block = (draws[0][:, None] > ends[:, :-1]).sum(axis=1)
        first, last = self.edges[block], self.edges[block + 1]
        return (
            first + (draws[1] * (last - first)).astype(np.int64),
            1.0 * (draws[2] < self.block_rewards[block]),
            False,
        )


def linear_mdp(
    states: int = 1000, actions: int = 4, dimension: int = 6, *, rng: Seed = 0
) -> LinearMDP:
    """A problem that is exactly linear in `dimension` features, of any size in no memory.

    Pass its `.simulator` to a learner, and the object itself as `features=`.
    """
    return LinearMDP(states, actions, dimension, rng)

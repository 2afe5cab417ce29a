"""What several players learn together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.arguments import random_generator
from surefoot.core.policy import Policy
from surefoot.core.types import Array, Floats, Indices, Seed

Strategies = Callable[[int, int], Array]  # from a state and a step; by player and action


class Mixture(NamedTuple):
    """At each step one shared draw picks a round, and each player plays its strategy from it."""

    weights: Floats
    strategies: Array  # by step, round, player, state and action

    def episode(self, rng: np.random.Generator) -> Strategies:
        ends = self.weights.cumsum()
        return lambda state, step: self.strategies[step, _drawn(ends, rng), :, state]


class CertifiedPolicy(NamedTuple):
    """V-learning's output (Jin, Liu, Wang and Yu 2021), which depends on the history.

    It starts at a random episode. At each step it moves to an earlier one that was in the same
    state then, and plays what was played there.
    """

    states: Indices  # by episode and step; -1 once the episode was over
    strategies: Array  # by episode, step, player and action

    def episode(self, rng: np.random.Generator) -> Strategies:
        (now, horizon), width = self.states.shape, self.strategies.shape[2:]
        now = int(rng.integers(now))

        def strategies(state: int, step: int) -> Array:
            nonlocal now
            earlier = np.flatnonzero(self.states[:now, step] == state)
            if not len(earlier):
                return np.ones(width)
            kept = np.arange(1, len(earlier)) / (horizon + np.arange(2, len(earlier) + 1))
            now = earlier[_drawn(np.append(kept[::-1].cumprod()[::-1], 1), rng)]
            found: Array = self.strategies[now, step]
            return found

        return strategies


class Exact(NamedTuple):
    """By player and state, in a known game."""

    values: Floats
    gains: Floats  # no player who deviates alone can gain more


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """What several players learned together: `result.equilibrium`."""

    policies: tuple[Policy, ...]  #: each player's own Markov policy; together they may do worse
    estimates: Floats  #: by player and state: the learners' own tables
    joint: Mixture | CertifiedPolicy | None  #: None if the players act independently
    available: Array  #: by step, player, state and action
    evaluate: Callable[[], Exact] | None  #: if the game is known, and small enough

    @cached_property
    def exact(self) -> Exact | None:
        """Each player's values and gains from deviating, if the game is known and small enough."""
        return None if self.evaluate is None else self.evaluate()

    @property
    def gap(self) -> float | None:
        """The most that any player can gain by deviating, from any state that was evaluated."""
        return None if self.exact is None else float(np.nanmax(self.exact.gains))

    def episode(
        self, rng: Seed = None, shared: bool = True
    ) -> Callable[[Any, int], tuple[Any, ...]]:
        """A function from each state and step of one episode to all the players' actions.

        Without `shared`, each player makes its own draws. In a zero-sum game that is a Nash pair.
        """
        generator, policies, joint = random_generator(rng), self.policies, self.joint
        if joint is None:
            return lambda state, step: tuple(own(state, step, rng=generator) for own in policies)
        sources = [joint.episode(generator) for _ in range(1 if shared else len(policies))]

        def actions(state: Any, step: int) -> tuple[Any, ...]:
            position, _ = policies[0].states.index(state), policies[0].rule(step)  # both checked
            allowed = self.available[min(step, len(self.available) - 1), :, position]
            found = [source(position, step) * allowed for source in sources]
            return tuple(
                own.actions[_drawn(found[0 if shared else i][i].cumsum(), generator)]
                if allowed[i].any()
                else None
                for i, own in enumerate(policies)
            )

        return actions


def _drawn(cumulative: Array, rng: np.random.Generator) -> int:
    return int(
        np.searchsorted(cumulative.astype(float), rng.random() * float(cumulative[-1]), "right")
    )

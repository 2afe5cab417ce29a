"""Simulators and environments whose states are handled as they come, with no list of them."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from surefoot.core.errors import InputError, SimulatorError
from surefoot.core.labels import Labels
from surefoot.core.linear_policy import LinearPolicy
from surefoot.core.ranges import Range
from surefoot.core.simulator import Simulator
from surefoot.core.streams import new_stream
from surefoot.core.types import Array, Floats, Indices, Mask
from surefoot.sampling.answers import ROUNDING, answer_column, failure, flag_column, three_parts
from surefoot.sampling.worlds import World

Move = tuple[Any, int, float, Any, bool]  # state, action, reward, next state, ended
Choose = Callable[[Any, int], int]  # from a state and a step


class Playground(Protocol):
    """Rewards are to be maximised, and actions are positions."""

    def episode(self, choose: Choose, horizon: int) -> Iterator[Move]: ...

    def returns(self, policy: LinearPolicy, discount: float, length: int, count: int) -> Floats: ...


class OpenSimulator:
    """A simulator or a model, asked in batches of states as the user knows them."""

    def __init__(
        self,
        simulator: Simulator,
        rewards: Range,
        rng: np.random.Generator,
        any_actions: bool = False,
    ) -> None:
        """With `any_actions`, an action is given by its place among those available."""
        self._simulator, self._rewards, self._rng = simulator, rewards, rng
        self.states: Labels | None = simulator.outline.states if simulator.is_listed else None
        self.samples, outline = 0, simulator.outline
        if simulator.players or not outline.stationary:
            raise InputError(
                "Features need one player, and a model that is the same at every step."
            )
        stage = outline.stages[0]
        if not (
            any_actions or np.isin(np.diff(stage.rows.pair_start), (0, len(outline.actions))).all()
        ):
            raise InputError("Features need every action to be available in every state that acts.")
        self._world = simulator.model and World.of(simulator.model.stages[0])
        self._starts = outline.first_states().cumsum()
        self._acting, self._stream = stage.rows.acting, new_stream(rng)

    def starts(self, count: int) -> Array:
        simulator = self._simulator
        if self.states is not None:
            return self._rng.choice(len(self.states), count, p=simulator.outline.first_states())
        if callable(simulator.start):
            return np.asarray(simulator.start(count, self._rng))
        return np.repeat(np.asarray(simulator.start)[None], count, axis=0)

    def acting_states(self) -> Indices:
        return np.flatnonzero(self._acting)

    def known(self, states: Array) -> Sequence[Any]:
        """Listed states are held as positions. These are their labels."""
        is_plain = self.states is None or self.states.numbered
        return states if is_plain else [self.states[i] for i in states]  # type: ignore[return-value,index]

    def draw(self, states: Array, actions: Indices) -> tuple[Array, Floats, Mask]:
        self.samples += len(states)
        if self._world:
            first = self._simulator.outline.stages[0].rows.pair_start[states]
            _, reached, paid, _ = self._world.draws(
                (first + actions).astype(np.int32), self._stream
            )
            return np.where(self._acting[reached], reached, states), paid, ~self._acting[reached]
        next_states, rewards, ended = self._answer(states, actions)
        sign, (low, high) = self._simulator.outline.naming.sign, self._rewards
        rewards = sign * answer_column("rewards", rewards, len(states), float)
        ended = flag_column(ended, len(states))
        if np.shape(next_states) != states.shape:
            raise SimulatorError(f"next_states must have the states' shape, {states.shape}.")
        next_states = np.where(ended.reshape(-1, *[1] * (states.ndim - 1)), states, next_states)
        wrong = ~(
            (rewards >= low - ROUNDING * (high - low)) & (rewards <= high + ROUNDING * (high - low))
        )
        if self.states is not None:
            wrong |= (next_states < 0) | (next_states >= len(self.states)) | (next_states % 1 != 0)
        if wrong.any():
            i = int(wrong.argmax())
            raise SimulatorError(
                f"For state {states[i]}, action {actions[i]}, the simulator returned the next "
                f"state {next_states[i]} and {sign * rewards[i]}, which its states and "
                "reward_range rule out."
            )
        if self.states is None:
            return next_states, rewards, ended
        reached = next_states.astype(np.int64)
        return reached, rewards, ended | ~self._acting[reached]

    def _answer(self, states: Array, actions: Indices) -> Sequence[Any]:
        simulator = self._simulator
        try:
            if simulator.batched:
                answer = simulator.step(states.copy(), actions.copy(), self._rng)
            else:
                queries = zip(self.known(states), actions, strict=True)
                each = [
                    simulator.step(s, simulator.outline.actions[a], self._rng) for s, a in queries
                ]
                answer = list(zip(*each, strict=True))
                if self.states is not None:
                    answer[0] = tuple(map(self.states.find, answer[0]))
        except Exception as error:
            raise failure(error, f"a batch of {len(states):,}") from error
        return three_parts(answer)

    def episode(self, choose: Choose, horizon: int) -> Iterator[Move]:
        if self._world:
            yield from self._model_episode(self._world, choose, horizon)
            return
        states = self.starts(1)
        state = self.known(states)[0]
        ended = self.states is not None and not self._acting[states[0]]
        for step in range(0 if ended else horizon):
            action = choose(state, step)
            states, rewards, (ended,) = self.draw(states, np.array([action]))
            before, state = state, self.known(states)[0]
            yield before, action, float(rewards[0]), state, bool(ended)
            if ended:
                return

    def _model_episode(self, world: World, choose: Choose, horizon: int) -> Iterator[Move]:
        """One query at a time, which memory views serve faster than NumPy."""
        assert self.states is not None
        view: Any = memoryview
        start, cumulative, successor, reward = map(view, (*world.lotteries, *world[1:]))
        first, *draws = self._rng.random(horizon + 1).tolist()
        pair_start = view(self._simulator.outline.stages[0].rows.pair_start)
        label = self.states.__getitem__
        state = bisect(self._starts, first * self._starts[-1])
        here = label(state)
        for step, uniform in enumerate(draws if self._acting[state] else ()):
            pair = pair_start[state] + (action := choose(here, step))
            outcome = bisect(cumulative, uniform, start[pair], start[pair + 1] - 1)
            state, before = successor[outcome], here
            ended = pair_start[state] == pair_start[state + 1]
            here = None if ended else label(state)
            yield before, action, reward[outcome], here, ended
            if ended:
                return

    def returns(self, policy: LinearPolicy, discount: float, length: int, count: int) -> Floats:
        states, totals = self.starts(count), np.zeros(count)
        going = np.arange(count) if self.states is None else np.flatnonzero(self._acting[states])
        states = states[going]
        for step in range(length):
            if not len(going):
                break
            states, rewards, ended = self.draw(states, policy.choices(self.known(states), step))
            totals[going] += discount**step * rewards
            states, going = states[~ended], going[~ended]
        return totals


class OpenEnvironment:
    def __init__(self, env: Any, members: Sequence[Any], rng: np.random.Generator) -> None:
        self._env, self._members = env, members
        self._seed: int | None = int(rng.integers(2**31))

    def episode(self, choose: Choose, horizon: int) -> Iterator[Move]:
        (state, _), self._seed = self._env.reset(seed=self._seed), None
        for step in range(horizon):
            action = choose(state, step)
            reached, reward, terminated, truncated, _ = self._env.step(self._members[action])
            reached = reached.copy() if isinstance(reached, np.ndarray) else reached
            yield state, action, float(reward), reached, bool(terminated)
            if terminated or truncated:
                return
            state = reached

    def returns(self, policy: LinearPolicy, discount: float, length: int, count: int) -> Floats:
        def total() -> float:
            moves = self.episode(lambda state, step: int(policy.choices([state], step)[0]), length)
            return sum(discount**step * move[2] for step, move in enumerate(moves))

        return np.array([total() for _ in range(count)])

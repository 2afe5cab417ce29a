"""`Agent`: an online learner, for people who own the loop."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import asdict, replace
from math import inf, isfinite
from typing import Any

import numpy as np

from surefoot.core.arguments import confidence_level, random_generator, whole_number
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.mdp import MDP
from surefoot.core.memory import require_memory
from surefoot.core.ranges import Range
from surefoot.core.rows import NO_PAIR
from surefoot.core.setting import Setting
from surefoot.core.simulator import MOST_PAIRS, Simulator, full_outline, labels_of
from surefoot.core.stage import LARGEST_REWARD, Naming
from surefoot.core.types import Array, FilePath, Label, Seed
from surefoot.formats import agents
from surefoot.methods.online.advice import advice
from surefoot.methods.online.base import OnlineMethod
from surefoot.methods.online.engine import Engine
from surefoot.methods.online.hybrid import RewardAgnostic
from surefoot.methods.table import online_method
from surefoot.result import Result
from surefoot.sampling.live import pair_to_play
from surefoot.verbs.hybrid import logged_moves
from surefoot.verbs.learned import OWN_TABLE, checked_ranges, result_of
from surefoot.verbs.surroundings import Surroundings

NO_RANGE = "A side of the certificate is infinite. To bound it, give reward_range (--reward-range)."


class Agent:
    """Call `act`, then `observe`, for each step. An episode closes by itself at the horizon.

    Args:
        env: A Gymnasium environment, its id, or an `MDP`. Only its states and actions are read,
            and a model's range of rewards. Or else give `states` and `actions`.
        horizon: The most steps in an episode. By default, the environment's time limit.
        episodes: How many are planned. It matters only to `constants="paper"`.

    The other options are those of `learn_online`.
    """

    def __init__(
        self,
        env: Any = None,
        *,
        states: int | Iterable[Label] | None = None,
        actions: int | Iterable[Label] | None = None,
        horizon: int | None = None,
        discount: float | None = None,
        episodes: int = 10_000,
        method: OnlineMethod | str | None = None,
        confidence: float = 0.95,
        reward_range: tuple[float, float] | None = None,
        return_range: tuple[float, float] | None = None,
        stationary: bool = True,
        certify: bool = False,
        log: Any = None,
        rng: Seed = None,
    ) -> None:
        if (states is None, actions is None) != (env is not None,) * 2:
            raise InputError("Give an Agent an environment, or else both states and actions.")
        if env is None:
            naming = Naming(labels_of("state", states), labels_of("action", actions), False)
            env = Surroundings(full_outline(naming), Range())
        place = env if isinstance(env, Surroundings) else Surroundings.of(env)
        outline, horizon = place.outline, place.time_limit if horizon is None else horizon
        if horizon is None and outline.stationary:
            raise InputError("Give a horizon: the most steps that an episode may take.")
        setting = Setting(
            outline,
            Criterion.of(outline, discount, horizon, False),
            checked_ranges(outline, place.rewards, place.model, reward_range, return_range),
            confidence_level(confidence),
            bool(stationary and outline.stationary),
        )
        if setting.steps * max(stage.rows.pair_count for stage in outline.stages) > MOST_PAIRS:
            raise InputError(f"The horizon times the pairs may be {MOST_PAIRS:,} at most.")
        require_memory(80 * setting.steps * setting.nodes, "So many states and steps")
        learner, name = online_method(method)
        if log is not None and not learner.takes_log:
            raise InputError(f"{name} cannot start from a log. Use eager, hy-q or reward-agnostic.")
        counting, generator = certify or not learner.model_free, random_generator(rng)
        engine = Engine.new(
            setting, learner, whole_number("episodes", episodes), counting, generator
        )
        if log is not None and len((moves := logged_moves(log, setting, engine.arena.pairs))[1]):
            engine.setting = replace(setting, has_log=True)
            engine.take_in(*moves)
        self._start(engine, name, {}, np.empty(0), np.zeros(setting.nodes - 1))

    def _start(
        self, engine: Engine, name: str, facts: dict[str, Any], returns: Array, starts: Array
    ) -> None:
        self.engine, self._name, self.starts = engine, name, starts
        self.returns = array("d", returns)  # each episode's, to be maximised
        self.step: int = facts.get("step", 0)  # within the episode
        self._is_waiting: bool = facts.get("is_waiting", False)
        self.env_state: dict[str, Any] | None = facts.get("env_state")  # of its random numbers

    @property
    def settings(self) -> tuple[Any, ...]:
        """Equal for agents that were made with the same options."""
        engine, setting = self.engine, self.engine.setting
        asked = setting.criterion, setting.ranges, setting.confidence, setting.stationary
        return engine.method, engine.counting, *asked

    def act(self, state: Any) -> Any:
        """The action to take, or None in a terminal state.

        A state other than the last one observed starts a new episode.
        """
        outline = self.engine.setting.outline
        if isinstance(self.engine.method, RewardAgnostic):
            raise InputError("reward-agnostic plans whole runs. Use it with learn_online.")
        position = outline.states.index(state)
        if self.step and position != self.engine.arena.path[0, self.step]:
            self.close_episode(self.step)
        arena = self.engine.arena
        pair = int(pair_to_play(arena, self.step, position))
        arena.path[:, self.step], self._is_waiting = (position, pair), pair != NO_PAIR
        return outline.actions[outline.stage(self.step).action[pair]] if self._is_waiting else None

    def observe(
        self,
        next_state: Any,
        reward: float | None = None,
        terminated: bool = False,
        truncated: bool = False,
        *,
        cost: float | None = None,
    ) -> None:
        """What the last action led to, in the order of Gymnasium's `step`.

        More `reward` is always better, even for a model in costs. Give a cost as `cost=`.
        """
        if not self._is_waiting:
            raise InputError("Call act before each observe.")
        setting, step = self.engine.setting, self.step
        successor = setting.nodes - 1 if terminated else setting.outline.states.index(next_state)
        self.engine.arena.rewards[step] = self.admitted(
            *((reward, 1.0) if cost is None else (cost, -1.0)), step
        )
        if terminated:
            self.engine.admit_ending()
        self.engine.arena.path[0, step + 1] = successor
        self.step = step + 1
        self._is_waiting = False
        is_over = (
            self.step == setting.steps or self.engine.arena.policy[self.step, successor] == NO_PAIR
        )
        if is_over or truncated:
            self.close_episode(self.step)

    def admitted(self, given: Any, sign: float, step: int) -> float:
        """A reward to be maximised. A guessed range widens to hold it."""
        engine, naming = self.engine, self.engine.setting.outline.naming
        try:
            reward = sign * float(given)
        except (TypeError, ValueError):
            reward = inf
        low, high = engine.setting.rewards
        is_rough = isinstance(given, np.float32) or not isfinite(high - low)
        slack = 1e-7 * (abs(reward) if is_rough else high - low)
        if not (low - slack <= reward <= high + slack and abs(reward) <= LARGEST_REWARD):
            state, pair = engine.arena.path[:, step]
            move = naming.pair(state, engine.setting.outline.stage(step).action[pair])
            fault = "outside the stated range" if isfinite(reward) else "not a finite number"
            raise InputError(f"The {naming.payoff} for {move} was {given!s:.40}, which is {fault}.")
        reward = min(max(reward, low), high)
        if not engine.paid.low <= reward <= engine.paid.high:
            engine.widen(reward)
        return reward

    def meet(self, model: MDP) -> None:
        """Before a compiled run, which cannot stop to widen a range."""
        engine, sign = self.engine, model.naming.sign
        outline = engine.setting.outline.with_start(model.first_states())
        engine.setting = replace(engine.setting, outline=outline)
        for reward in Simulator.from_model(model).rewards:
            self.admitted(sign * reward, sign, 0)
        if model.stages[0].rows.state_count > len(model.states):
            engine.admit_ending()

    def close_episode(self, length: int, total: float | None = None) -> None:
        arena = self.engine.arena
        if total is None:
            total = float(arena.rewards[:length] @ arena.discount ** np.arange(length))
        self.engine.make_room()
        self.returns.append(total)
        self.starts[arena.path[0, 0]] += 1
        self.step, self._is_waiting = 0, False
        self.engine.close_episode(length)

    def result(self, **fields: Any) -> Result:
        """The policy to keep, with its certificate, from the episodes closed so far."""
        engine, setting = self.engine, self.engine.setting
        if not engine.steps:
            raise InputError("The agent has not finished an episode with a step in it.")
        proposal, outline = advice(engine), setting.outline
        if proposal.bounds is not None and not np.isfinite(proposal.bounds).all():
            proposal = proposal._replace(notes=(NO_RANGE,))
        if outline.start is None and self.starts.any():
            outline = outline.with_start(self.starts / self.starts.sum())
            setting = replace(setting, outline=outline, start_is_observed=True)
        return result_of(
            setting,
            proposal,
            (),
            values_kind=OWN_TABLE if engine.method.model_free else "in-sample",
            method=self._name,
            samples=engine.steps,
            returns=outline.naming.sign * np.array(self.returns) + 0.0,
            **fields,
        )

    def save(self, path: FilePath) -> None:
        """Write an `.npz` file, for `Agent.load`."""
        engine = self.engine
        facts = {
            "method": [self._name, asdict(engine.method)],  # type: ignore[call-overload]
            "engine": [engine.planned, engine.counting],
            "step": self.step,
            "is_waiting": self._is_waiting,
            "env_state": self.env_state,
        }
        history = {"returns": np.array(self.returns), "starts": self.starts}
        agents.write(path, engine.setting, facts, engine.arrays() | history)

    @classmethod
    def load(cls, path: FilePath) -> Agent:
        """It goes on exactly as the saved one would have."""

        def build(setting: Setting, facts: dict[str, Any], state: dict[str, Array]) -> Agent:
            agent, (name, settings) = cls.__new__(cls), facts["method"]
            method = type(online_method(name)[0])(**settings)
            history = (state.pop("returns"), state.pop("starts"))
            planned, counting = facts["engine"]
            agent._start(Engine(setting, method, planned, counting, state), name, facts, *history)
            return agent

        loaded: Agent = agents.read(path, build)
        return loaded

    def __repr__(self) -> str:
        return f"Agent({self._name}, {self.engine.episodes:,} episodes)"

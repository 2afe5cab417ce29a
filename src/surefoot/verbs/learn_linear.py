"""The three learning verbs under `features=`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import ceil, inf, log
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.arguments import confidence_level, random_generator, whole_number
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.features import Features, Featurizer
from surefoot.core.findings import PairValues
from surefoot.core.linear_policy import Estimate, LinearPolicy
from surefoot.core.log import Log
from surefoot.core.mdp import MDP
from surefoot.core.policy import Policy, Rule
from surefoot.core.ranges import Range
from surefoot.core.simulator import Simulator
from surefoot.core.types import Floats, Seed
from surefoot.formats.environments import made, time_limit
from surefoot.formats.spaces import numbered
from surefoot.methods.linear.regression import working_range
from surefoot.methods.table import linear_method
from surefoot.result import LinearResult, Result
from surefoot.sampling.unlisted import OpenEnvironment, OpenSimulator, Playground
from surefoot.verbs.learned import OWN_TABLE, checked_ranges
from surefoot.verbs.monitor import Monitor, Status

MOST_TABULATED = 200_000  # states times steps
NO_CERTIFICATE = (
    "There is no certificate: it would rest on the problem being linear in the features."
)


class Asked(NamedTuple):
    """The keywords that the three share."""

    features: Any
    discount: float | None
    horizon: int | None
    method: Any
    confidence: float
    reward_range: Any
    stationary: bool
    rollouts: int = 0
    progress: Callable[[Status], None] | None = None
    rng: Seed = None

    def criterion(self, horizon: int | None = None) -> Criterion:
        criterion = Criterion.checked(self.discount, self.horizon or horizon, False, 1)
        if criterion.total or not (self.stationary or criterion.horizon):
            raise InputError(
                "Features need a discount below 1 or a horizon; stationary=False, a horizon."
            )
        whole_number("rollouts", self.rollouts, least=0)
        return criterion


def from_log(log: Log, asked: Asked) -> LinearResult:
    (method, name), criterion = linear_method(asked.method, "learn"), asked.criterion()
    by_position = not callable(asked.features) and getattr(asked.features, "by_position", True)
    features = Featurizer(asked.features, log.states if by_position else None, log.actions)
    if log.states.bins:
        raise InputError("Features take the states as they are. Read the log without bins.")
    paid = working_range(Range.of("reward_range", asked.reward_range, log.naming.sign), log.reward)
    fit = method.fit(
        log, features, criterion, asked.stationary, paid, confidence_level(asked.confidence)
    )
    policy = LinearPolicy(features, fit, criterion.horizon is None, log.state_columns)
    notes = (
        *log.notes,
        NO_CERTIFICATE,
        "There is no verdict either. Try the policy before you trust it.",
    )
    return LinearResult(policy, criterion, log.naming.minimize, name, 1, len(log), notes)


def from_simulator(
    simulator: Simulator, samples: int | None, asked: Asked
) -> Result | LinearResult:
    (method, name), criterion = linear_method(asked.method, "simulate"), asked.criterion()
    source, rewards = _opened(simulator, asked, generator := random_generator(asked.rng))
    if criterion.horizon or samples is None or inf in (-rewards.low, rewards.high):
        raise InputError("With features, a simulator needs a discount, samples and a reward_range.")
    features = Featurizer(asked.features, source.states, simulator.outline.actions)
    monitor = _monitor(asked, samples, "samples")
    watch = partial(monitor.sampled, one_by_one=True)
    fit, rounds = method.learn(
        source, features, criterion.discount, rewards.with_zero(), samples, generator, watch
    )
    found = LinearResult(
        LinearPolicy(features, fit, True),
        criterion,
        simulator.outline.minimize,
        name,
        rounds,
        source.samples,
        (NO_CERTIFICATE,),
    )
    return _finished(
        found, source, asked.rollouts, simulator.outline if simulator.is_listed else None
    )


def from_environment(env: Any, episodes: int, asked: Asked) -> Result | LinearResult:
    (method, name), generator = linear_method(asked.method, "explore"), random_generator(asked.rng)
    ground: Playground
    if isinstance(env, MDP | Simulator):
        simulator = env if isinstance(env, Simulator) else Simulator.from_model(env)
        ground, rewards = _opened(simulator, asked, generator)
        outline, limit = simulator.outline if simulator.is_listed else None, None
        features = Featurizer(asked.features, ground.states, simulator.outline.actions)
        minimize = simulator.outline.minimize
    else:
        env = made(env, {}) if isinstance(env, str) else env
        if not hasattr(env, "action_space") or hasattr(env, "num_envs"):
            raise InputError(f"Expected one Gymnasium environment, not {type(env).__name__}.")
        actions, outline, minimize = numbered(env.action_space, "action"), None, False
        ground = OpenEnvironment(env, list(map(actions.member, actions.labels)), generator)
        rewards = Range.of("reward_range", asked.reward_range, 1)
        limit = time_limit(env)
        is_code = callable(asked.features) or (
            isinstance(asked.features, Features) and not asked.features.by_position
        )
        states = None if is_code else numbered(env.observation_space, "observation").labels
        features = Featurizer(asked.features, states, actions.labels)
    if not (asked.horizon or limit):
        raise InputError("Give a horizon: the most steps that an episode may take.")
    criterion, monitor = asked.criterion(limit), _monitor(asked, episodes, "episodes")
    settings = criterion, episodes, asked.stationary, rewards, confidence_level(asked.confidence)
    fit, returns, steps = method.learn(
        ground, features, *settings, generator, partial(monitor.sampled, one_by_one=True)
    )
    returns = -returns if minimize else returns
    found = LinearResult(
        LinearPolicy(features, fit, False),
        criterion,
        minimize,
        name,
        episodes,
        steps,
        (NO_CERTIFICATE,),
        returns=returns,
    )
    return _finished(found, ground, asked.rollouts, outline)


def _opened(
    simulator: Simulator, asked: Asked, rng: np.random.Generator
) -> tuple[OpenSimulator, Range]:
    rewards = checked_ranges(
        simulator.outline, simulator.rewards, simulator.model, asked.reward_range, None
    ).rewards
    return OpenSimulator(simulator, rewards, rng), rewards


def _monitor(asked: Asked, expected: int, unit: str) -> Monitor:
    monitor = Monitor(asked.progress, lambda: None, 0, unit)
    monitor.expect(expected)
    return monitor


def _finished(
    found: LinearResult, ground: Playground, rollouts: int, outline: MDP | None
) -> Result | LinearResult:
    """With its rollouts; and as an ordinary table, if the states are listed and few."""
    policy, (discount, horizon, _) = found.policy, found.criterion
    if rollouts:
        length = horizon or ceil(log(1e-3) / log(discount or 1e-3))
        totals = ground.returns(policy, discount, length, rollouts) * (-1 if found.minimize else 1)
        error = totals.std(ddof=1) / np.sqrt(rollouts) if rollouts > 1 else inf
        found.rollouts = Estimate(float(totals.mean()), float(error), rollouts)
    if outline is None or len(outline.states) * (horizon or 1) > MOST_TABULATED:
        return found
    states, stage = list(outline.states), outline.stages[0]
    acting, owners = stage.rows.acting[:-1], stage.rows.owners()
    rules = [
        Rule(np.where(acting, policy.choices(states, step), -1)) for step in range(horizon or 1)
    ]
    q: Floats = policy.q(states)
    return Result(
        policy=Policy(outline.states, outline.actions, rules, horizon is None),
        values=outline.naming.sign * q.max(axis=1) * acting + 0.0,
        values_kind=OWN_TABLE,
        certificate=None,
        start=outline.start,
        assumptions=(),
        trace=(),
        pair_values=partial(
            PairValues, owners, stage.action, outline.naming.sign * q[owners, stage.action]
        ),
        **{
            name: getattr(found, name)
            for name in (
                "criterion",
                "minimize",
                "method",
                "iterations",
                "samples",
                "notes",
                "rollouts",
                "returns",
            )
        },
    )

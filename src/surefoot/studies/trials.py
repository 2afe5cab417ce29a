"""One job of a grid: run a method on a problem, and score it in the true model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from inspect import signature
from typing import Any

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.findings import Findings
from surefoot.core.game import Game
from surefoot.core.labels import MISSING
from surefoot.core.mdp import MDP
from surefoot.core.played import Played, policy_of
from surefoot.core.policy import Policy
from surefoot.core.simulator import Simulator
from surefoot.formats.logs import read_log
from surefoot.sampling.unlisted import OpenSimulator
from surefoot.studies.journal import Row
from surefoot.verbs.agent import Agent
from surefoot.verbs.evaluate import evaluate
from surefoot.verbs.learn_from_simulator import learn_from_simulator
from surefoot.verbs.learn_offline import learn_offline
from surefoot.verbs.learn_online import learn_online
from surefoot.verbs.rollout import rollout
from surefoot.verbs.solve import solve
from surefoot.verbs.to_gymnasium import to_gymnasium

BUDGETS = {"solve": None, "simulate": "samples", "explore": "episodes", "learn": "episodes"}
_CRITERION = "discount", "horizon", "average", "uncertainty"
USUAL_LENGTH = 100  # of a logged episode
_VERBS: dict[str, Any] = {
    "solve": solve,
    "simulate": learn_from_simulator,
    "explore": learn_online,
    "learn": learn_offline,
}


def keywords_of(verb: str) -> list[str]:
    """The settings that a study may give to the verb's own methods."""
    names = [name for name in signature(_VERBS[verb]).parameters if name not in ("method", "rng")]
    return names[1:] + ["episodes", "length"] * (verb == "learn")


class Draws:
    """What a user's method gets for `simulate`: the sizes, the range of rewards, and `draw`."""

    def __init__(self, mdp: MDP, rng: np.random.Generator) -> None:
        simulator = Simulator.from_model(mdp)
        self._source = OpenSimulator(simulator, simulator.rewards, rng, any_actions=True)
        self.states = len(mdp.states)
        self.actions = len(mdp.actions)
        self.reward_range = simulator.rewards
        self.available = np.zeros((self.states, self.actions), bool)
        self.available[mdp.stages[0].rows.owners(), mdp.stages[0].action] = True

    def draw(self, states: Any, actions: Any) -> tuple[Any, Any, Any]:
        """From positions to next states, rewards to be maximised, and whether episodes ended."""
        states, actions = np.broadcast_arrays(np.atleast_1d(states), np.atleast_1d(actions))
        if not self.available[states, actions].all() or min(states.min(), actions.min()) < 0:
            raise InputError("An action was drawn where it is not available.")
        return self._source.draw(states, self.available.cumsum(axis=1)[states, actions] - 1)

    @property
    def samples(self) -> int:
        return self._source.samples


def trial(
    verb: str,
    build: Callable[[], MDP | Game],
    method: Any,
    settings: dict[str, Any],
    seed: int,
    checkpoints: list[int] | None,
) -> list[Row]:
    problem, budget = build(), BUDGETS[verb]
    criterion = {name: settings[name] for name in _CRITERION if name in settings}
    best = solve(problem, **criterion)
    goes_on = verb == "explore" and isinstance(problem, MDP) and not callable(method)
    if checkpoints is None or budget is None:
        runs: Any = [_run(verb, problem, method, settings, seed)]
    elif goes_on:
        runs = _continued(problem, method, settings, seed, checkpoints)
    else:  # a schedule may depend on its budget, so each is a run of its own
        runs = (_run(verb, problem, method, settings | {budget: at}, seed) for at in checkpoints)
    stops: Any = checkpoints or [None]
    return [
        ({str(budget): at} if at else {})
        | _scores(problem, best, found, measured, criterion, bool(at))
        for at, (found, measured) in zip(stops, runs, strict=True)
    ]


def _run(
    verb: str, problem: Any, method: Any, settings: dict[str, Any], seed: int
) -> tuple[Any, Row]:
    """A result or a policy, and what else was measured."""
    rng, settings, source = np.random.default_rng(seed), dict(settings), problem
    if verb == "learn":
        length = settings.pop("length", settings.get("horizon", USUAL_LENGTH))
        logged = rollout(
            problem, _alike(problem), horizon=length, episodes=settings.pop("episodes", 1), rng=rng
        )
        source = read_log(logged)
    if callable(method):
        if verb == "simulate":
            source = Draws(problem, rng)
        elif verb == "explore":
            source = to_gymnasium(problem, settings.get("horizon"))
            source.reset(seed=seed)
        found = method(source, rng=rng, **settings)
        return found, {"used": source.samples} if verb == "simulate" else {}
    if verb == "solve":
        return solve(problem, method=method, **settings), {}
    result = _VERBS[verb](source, method=method, rng=rng, **settings)
    return result, {} if result.regret is None else {"regret": float(result.regret[-1])}


def _continued(
    mdp: Any, method: Any, settings: dict[str, Any], seed: int, checkpoints: list[int]
) -> Iterator[tuple[Any, Row]]:
    agent = Agent(mdp, method=method, rng=seed, episodes=checkpoints[-1], **settings)
    regret = 0.0
    for at in checkpoints:
        result = learn_online(mdp, episodes=at - agent.engine.episodes, agent=agent)
        yield result, {"regret": (regret := regret + float(result.regret[-1]))}


def _scores(
    problem: Any, best: Findings, found: Any, measured: Row, criterion: Row, with_tables: bool
) -> Row:
    is_result = isinstance(found, Findings)
    policy = _everywhere(found.policy, problem) if is_result and found.improvement else found
    own = evaluate(problem, policy, **criterion)
    assert own.certificate is not None
    assert best.certificate is not None
    loss = np.abs(best.values - own.values)
    # The solvers' own error would give an optimal policy's loss a meaningless slope.
    loss[loss <= best.certificate.gap + own.certificate.gap] = 0
    if own.opponent_policy is not None:
        loss = own.certificate.upper - own.certificate.lower
    start = (problem.joint if isinstance(problem, Game) else problem).first_states()
    row: Row = {"loss": float(loss.max()), "start_loss": float(start @ loss), **measured}
    if is_result:
        errors = np.abs(found.values - best.values[best.states.find_all(found.states)])
        row["error"] = float(np.max(errors[np.isfinite(errors)], initial=0))
        row |= {"used": found.samples, "iterations": found.iterations}
        row |= {"gap": found.certificate.gap} if found.certificate else {}
    if with_tables:
        row["policy"] = own.policy.rule().likeliest().tolist()
        if is_result:
            row |= {"values": found.values.tolist(), "q_values": found.q_values.ravel().tolist()}
    return row


def _alike(mdp: MDP) -> Policy:
    stages = mdp.stages
    return policy_of(
        mdp, [Played.mixing(s, np.ones(s.rows.pair_count)) for s in stages], mdp.stationary
    )


def _everywhere(policy: Policy, mdp: MDP) -> Callable[..., Any]:
    """A log's policy, with random play in the states that the log lacks."""
    alike = _alike(mdp)

    def shares(state: Any, step: int) -> dict[Any, float]:
        is_known = policy.states.find(state) != MISSING
        return (is_known and policy.probabilities(state, step)) or alike.probabilities(state, step)

    return (lambda state: shares(state, 0)) if policy.stationary else shares

"""The theory of games, features, hybrid and federated learning, put to the test."""

from typing import Any

import numpy as np

from surefoot import methods, problems
from surefoot.core.game import GeneralGame
from surefoot.formats.logs import read_log
from surefoot.studies.experiment import Experiment, each
from surefoot.studies.outcome import Claim
from surefoot.verbs.evaluate import evaluate
from surefoot.verbs.learn_federated import learn_federated
from surefoot.verbs.learn_from_simulator import learn_from_simulator
from surefoot.verbs.learn_offline import learn_offline
from surefoot.verbs.learn_online import learn_online
from surefoot.verbs.rollout import rollout
from surefoot.verbs.solve import solve


def _round_size(method: str, actions: int, seed: int) -> float:
    game = problems.random_game(2, actions, rng=seed)
    found = learn_from_simulator(game, horizon=1, samples=8 * actions**2, method=method, rng=seed)
    return float(found.samples / found.iterations)


def _crowd_size(of: str, players: int, seed: int) -> float:
    shape = 1, *[3] * players
    game = GeneralGame(np.ones((*shape, 1)), np.random.default_rng(seed).random((*shape, players)))
    if of != "q-ftrl":
        return game.joint.stages[0].rows.pair_count
    found = learn_from_simulator(game, horizon=1, samples=30 * players, rng=seed)
    return float(found.samples / found.iterations)


def _nash_gap(rounds: int, seed: int) -> float:
    game = problems.random_game(3, 4, rng=seed)
    found = learn_from_simulator(game, horizon=3, samples=72 * rounds, method="q-ftrl", rng=seed)
    return float(evaluate(game, found, horizon=3).certificate.gap)  # type: ignore[union-attr]


def _linear_error(states: int, seed: int) -> float:
    problem = problems.linear_mdp(states)
    found = learn_from_simulator(
        problem.simulator, 0.8, samples=20_000, features=problem, rollouts=0, rng=seed
    )
    table = problem.table(range(states), problem.actions)
    means = np.zeros(len(problem.block_rewards))
    for _ in range(60):
        values = (table @ (problem.block_rewards + 0.8 * means)).max(axis=1)
        means = np.add.reduceat(values, problem.edges[:-1]) / np.diff(problem.edges)
    return float(np.abs(found.policy.q(np.arange(states)).max(axis=1) - values).max())


def _chain_regret(use: str, episodes: int, seed: int) -> float:
    river, alike = problems.river_swim(15), np.full((15, 2), 0.5)
    rows = rollout(river, alike, horizon=1, episodes=6000, start=np.full(15, 1 / 15), rng=seed)
    rows = rows.filter(~rows["state"].is_in([7, 8])).drop("episode", "step", "truncated")
    log: Any = None if use == "online alone" else read_log(rows, ends="truncated")
    if use != "the log alone":
        return float(
            learn_online(river, horizon=60, episodes=episodes, log=log, rng=seed).regret[-1]
        )
    advice = learn_offline(log, horizon=60, method="plug-in", certify=False).policy
    own = evaluate(
        river, lambda state, step: advice(state, step, fallback=None) or "right", horizon=60
    )
    return episodes * float(solve(river, horizon=60).values[0] - own.values[0])


def _federated_error(sites: int, seed: int) -> float:
    mdp, method = problems.hard_w(1, discount=0.8), methods.FedSynQ(rate=0.02)
    found = learn_federated(
        [mdp] * sites, 0.8, samples=6000 * sites, rounds=30, method=method, rng=seed
    )
    return float(found.values[1] - 3.75)


# fmt: off
EXPERIMENTS = (
    Experiment(
        "actions",
        Claim("A round of Q-FTRL takes A + B samples a state, and of plug-in A B", {"q-ftrl": 1, "plug-in": 2}),
        "actions each", (4, 8, 16, 32), "samples a round", each(_round_size, ("q-ftrl", "plug-in")), 1,
    ),
    Experiment(
        "players",
        Claim("A round of Q-FTRL grows in step with the players, while joint actions multiply", {"q-ftrl": 1}, ("q-ftrl", "joint actions")),
        "players", (2, 4, 6, 8), "samples a round", each(_crowd_size, ("q-ftrl", "joint actions")), 1,
    ),
    Experiment(
        "nash-gap",
        Claim("Q-FTRL's Nash gap falls as the root of the rounds", {"q-ftrl": -0.5}),
        "rounds", (64, 256, 1024, 4096), "Nash gap", {"q-ftrl": _nash_gap}, 20,
    ),
    Experiment(
        "features",
        Claim("With features, the error does not depend on the number of states", {"phased": 0}),
        "states", (100, 1000, 10_000, 100_000), "error", {"phased": _linear_error}, 20,
    ),
    Experiment(
        "hybrid",
        Claim("A log with a gap, and some exploring, beat either alone", {"the log alone": 1}, ("hybrid", "online alone", "the log alone")),
        "episodes", (10, 40, 160, 640, 2560), "regret", each(_chain_regret, ("hybrid", "online alone", "the log alone")), 15,
    ),
    Experiment(
        "federated",
        Claim("Federated error falls as the root of the sites", {"fed-syn-q": -0.5}, rms=True),
        "sites", (1, 2, 4, 8, 16), "error", {"fed-syn-q": _federated_error}, 100,
    ),
)
# fmt: on

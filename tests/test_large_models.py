"""Models big enough for threads, skipped rows, incomplete factors and steering."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy import sparse
from scipy.sparse.linalg import spsolve

import surefoot as sf
from surefoot.planning.components import end_components


def arrays(kind, states=3000, actions=4, outcomes=3):
    rng = np.random.default_rng(1)
    here, shape = np.arange(states)[:, None, None], (states, actions, outcomes)
    side, R = int(states**0.5), rng.normal(size=(states, actions))
    successors = {
        "scattered": lambda: rng.integers(states, size=shape),
        "ring": lambda: (here + rng.integers(-3, 4, shape)) % states,
        "band": lambda: (
            np.minimum(here, states - outcomes) + np.arange(outcomes) + np.zeros(shape, int)
        ),
        "maze": lambda: np.clip(here + rng.choice([-1, 1, -side, side], shape), 0, states - 1),
    }[kind]()
    if kind == "maze":
        successors[-1], R[:], R[-1] = states - 1, -1, 0
    entries = rng.dirichlet(np.ones(outcomes), (states, actions)).ravel(), successors.ravel()
    row_start = np.arange(0, successors.size + 1, outcomes)
    return sparse.csr_array((*entries, row_start), shape=(states * actions, states)), R


def check_by_naive_backup(P, R, discount, result):
    states, actions = R.shape
    q = R + discount * (P @ result.values).reshape(R.shape)
    policy = result.to_frame()["action"].to_numpy()
    slack = 2 * result.certificate.gap
    assert np.abs(q.max(axis=1) - result.values).max() <= slack
    assert (q.max(axis=1) - q[np.arange(states), policy]).max() <= slack
    assert result.certificate.gap <= 1e-8 * np.median(np.abs(result.values))
    return np.arange(states) * actions + policy


@pytest.mark.parametrize("kind", ["ring", "maze", "band"])
@pytest.mark.parametrize("discount", [0.9, 0.9999])
@pytest.mark.parametrize("method", ["adaptive", "policy-iteration"])
def test_slow_chains_against_a_direct_solve(kind, discount, method):
    P, R = arrays(kind, outcomes=20 if kind == "band" else 3)
    result = sf.solve(sf.MDP(P, R), discount=discount, method=method)
    pairs = check_by_naive_backup(P, R, discount, result)
    true = spsolve((sparse.eye_array(len(R)) - discount * P[pairs]).tocsc(), R.ravel()[pairs])
    assert (result.certificate.lower <= true).all()
    assert (true <= result.certificate.upper).all()


@pytest.mark.parametrize("method", ["adaptive", "policy-iteration", "value-iteration"])
@pytest.mark.parametrize("shape", [(40_000, 6, 4), (300, 700, 3), (1, 100_000, 1)])
def test_fast_chains_on_several_threads(shape, method):
    P, R = arrays("scattered", *shape)
    check_by_naive_backup(P, R, 0.99, sf.solve(sf.MDP(P, R), discount=0.99, method=method))


def test_a_long_horizon_against_a_naive_backward_pass():
    P, R = arrays("scattered", 20_000, 10, 3)
    result, values = sf.solve(sf.MDP(P, R), horizon=60), np.zeros(len(R))
    for step in reversed(range(60)):
        q = R + (P @ values).reshape(R.shape)
        values = q.max(axis=1)
        assert (result.policy.rule(step).action == q.argmax(axis=1)).all()
    assert result.values == pytest.approx(values, rel=1e-12)


def test_a_long_queue_has_the_gain_of_its_stationary_law():
    mdp, load = sf.problems.queue(20_000), 0.35 / 0.6
    always_fast = sf.evaluate(mdp, lambda length: "fast", average=True)
    assert always_fast.values == pytest.approx(6 + 0.3 * load / (1 - load), rel=1e-8)
    assert sf.solve(mdp, average=True).certificate.gap <= 1e-7


def test_a_long_fair_game_has_the_gamblers_odds():
    goal = 20_000
    mdp = sf.from_vectorized(
        lambda cash, action: (
            [(0.5, cash + 1, cash + 1 == goal), (0.5, cash - 1, 0)]
            if action == "bet"
            else [(1, cash, 0)]
        ),
        1,
        ["wait", "bet"],
        available=lambda cash, action: (cash > 0) & (cash < goal),
        states=np.arange(goal),
    )
    certificate, odds = sf.solve(mdp, discount=1, epsilon=1e-5).certificate, np.arange(goal) / goal
    assert (certificate.lower[:-1] <= odds).all()
    assert (odds <= certificate.upper[:-1]).all()
    assert certificate.gap <= 1e-5


@pytest.mark.parametrize("criterion", [{"discount": 0.999}, {"average": True}])
def test_a_warm_start_saves_iterations(criterion):
    P, R = arrays("scattered", outcomes=2)
    mdp, options = sf.MDP(P, R), {**criterion, "method": "value-iteration"}
    changed = mdp.with_rewards(R + 1e-4 * np.sin(R))
    cold = sf.solve(changed, **options)
    warm = sf.solve(changed, **options, warm_start=sf.solve(mdp, **options))
    assert warm.values == pytest.approx(cold.values, rel=2e-8)
    assert warm.iterations < 0.7 * cold.iterations


@pytest.mark.parametrize("criterion", [{"discount": 0.99999}, {"average": True}])
@pytest.mark.parametrize("seed", range(3))
def test_inexact_evaluations_do_not_make_the_policy_wander(criterion, seed):
    P, R = arrays("ring", actions=3, outcomes=2)
    mdp = sf.MDP(P, np.random.default_rng(seed).normal(size=R.shape))
    expected = sf.solve(mdp, **criterion, method="policy-iteration").values
    assert sf.solve(mdp, **criterion, max_iterations=2000).values == pytest.approx(expected)


def test_news_crosses_a_long_corridor_in_few_iterations():
    size = 8000

    def outcomes(place, move):
        if move == 0:
            return [(1, place, -2.0 * size * (place > 0), True)]
        return [(1, np.clip(place + move, 0, size), -1)]

    result = sf.solve(sf.from_vectorized(outcomes, 0, [0, 1, -1], states=np.arange(size)), 1)
    assert result.values == pytest.approx(-np.arange(size + 1), abs=1e-4)
    assert result.iterations < 500


@pytest.mark.parametrize("size", [35, 40])
def test_a_lake_where_a_policy_can_dawdle_almost_for_ever(size):
    mdp = sf.from_gymnasium("FrozenLake-v1", desc=generate_random_map(size, 0.9, seed=0))
    result = sf.solve(mdp, discount=1)
    assert result.certificate.gap <= 1e-8
    assert (sf.solve(mdp, horizon=3000).certificate.lower <= result.certificate.upper).all()


def solved_values(_=None):
    return sf.solve(sf.problems.garnet(30_000), discount=0.9).values


def test_concurrent_calls_agree_exactly():
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(solved_values, range(3))
    assert all((values == first).all() for values in others)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_can_solve():
    expected = solved_values()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert (pool.apply_async(solved_values).get(timeout=60) == expected).all()


def naive_end_components(P):
    """The pairs that never leave their strong component, by dropping the others until none do."""
    inside = np.ones(P.shape[:2], bool)
    while True:
        graph = (P * inside[..., None]).any(axis=1)
        label = sparse.csgraph.connected_components(graph, connection="strong")[1]
        stays = inside & ~((P > 0) & (label[:, None, None] != label)).any(axis=2)
        if (stays == inside).all():
            return inside
        inside = stays


@pytest.mark.parametrize("seed", range(20))
def test_end_components_of_ladders(seed):
    rng, rung = np.random.default_rng(seed), 2 + seed % 4
    state = np.arange(states := 30 * rung)
    P = np.zeros((states, 3, states))
    P[state, 0, state // rung * rung + (state + 1) % rung] = 1
    for action in (1, 2):
        for way in (1, -1):
            reached = (state + way * rung * action + rng.integers(rung, size=states)).clip(0)
            P[state, action, np.where(reached < states, reached, state)] += 0.5
    P[-rung:] = P[-rung:, :1]
    for source in rng.integers(states - rung, size=seed // 4):
        P[source, 2] = np.arange(states) == rng.integers(states)
    rows = sf.MDP(P, np.zeros(states)).stages[0].rows
    found = end_components(rows, np.ones(3 * states, bool))
    assert found.inside.tolist() == naive_end_components(P).ravel().tolist()


@pytest.mark.parametrize("discount", [0.999, 1])
def test_a_model_that_mixes_fast_and_ends_slowly(discount):
    P, R = arrays("scattered")
    going_on = 1 - np.random.default_rng(0).random((P.shape[0], 1)) / 200
    table = sf.MDP(P, R).to_frame()
    kept = going_on.ravel()[table["state"] * R.shape[1] + table["action"]]
    parts = [
        table.with_columns(probability=table["probability"] * share, terminated=ends)
        for share, ends in ((kept, False), (1 - kept, True))
    ]
    result = sf.solve(sf.read_model(parts[0].vstack(parts[1])), discount)
    played = np.arange(len(R)) * R.shape[1] + result.policy.rule().action
    chain = sparse.csr_array(P.multiply(going_on))[played]
    exact = spsolve((sparse.eye_array(len(R)) - discount * chain).tocsc(), R.ravel()[played])
    assert result.values == pytest.approx(exact, rel=1e-7)
    assert result.iterations < 100


def test_long_run_shares_of_a_chain_that_drifts_and_jumps():
    states = 3000
    state, rng = np.arange(states), np.random.default_rng(0)
    onward = [state + 1, state - 2, rng.integers(states, size=states)]
    places = np.tile(state, 3), np.concatenate(onward).clip(0, states - 1)
    P = sparse.csr_array((np.repeat([0.65, 0.3, 0.05], states), places))
    found = sf.occupancy(sf.MDP(P, np.zeros(states)), 0 * state, average=True)["occupancy"]
    assert found.sum() == pytest.approx(1)
    assert found.to_numpy() @ P == pytest.approx(found.to_numpy(), abs=1e-13)

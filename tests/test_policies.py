"""Using a policy: looking it up, evaluating, comparing, counting its visits and playing it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exact import INFINITE, Model
from hypothesis import given
from hypothesis import strategies as st

import surefoot as sf

MACHINE = sf.problems.machine_replacement(4)
RULE = ["keep", "keep", "replace", "replace"]
TABLE = pl.DataFrame({"State": range(4), "action": RULE})
COIN = np.full((4, 2), 0.5)


@pytest.mark.parametrize(
    "policy",
    [
        RULE,
        np.array(RULE),
        np.array([0, 0, 1, 1]),
        np.eye(2)[[0, 0, 1, 1]],
        dict(enumerate(RULE)),
        {str(wear): {action: 1.0} for wear, action in enumerate(RULE)},
        lambda wear: "replace" if wear >= 2 else "keep",
        TABLE,
        TABLE.reverse(),
        pd.DataFrame(TABLE.to_dict(as_series=False)),
    ],
)
def test_every_form_of_a_policy(policy):
    new = [0.4, 0.45, 0.15, 0]
    chain = np.array([new, np.roll(new, 1), new, new])
    expected = np.linalg.solve(np.eye(4) - 0.9 * chain, [0, 10 / 3, 30, 30])
    result = sf.evaluate(MACHINE, policy, discount=0.9)
    assert result.values == pytest.approx(expected)
    assert not result.certificate.bounds_optimum


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({0: "keep"}, "no action for state 1, nor for 2 more"),
        ({9: "keep"}, "no state 9"),
        (lambda wear: "mend", "'mend' in state 0"),
        (lambda wear: None, "no action for state 0"),
        (lambda wear, step: "keep", "needs a horizon"),
        (TABLE.with_columns(action=pl.lit("mend")), "'mend' in state 0"),
        (pl.concat([TABLE, TABLE]), "state 0 sum to 2"),
        (COIN * 0.9, "state 0 sum to 0.9"),
        (COIN * [3, -1], "-0.5 in state 0"),
        ([0, 1], "Give 4 actions"),
        ([0, 1, 2, 0], "2 in state 2"),
    ],
)
def test_bad_policies_are_named(policy, message):
    with pytest.raises(sf.InputError, match=message):
        sf.evaluate(MACHINE, policy, discount=0.9)


def test_an_unavailable_action_is_named():
    with pytest.raises(sf.InputError, match="plays 3 in state 3, where the actions are 0, 1, 2"):
        sf.evaluate(sf.problems.inventory(5), lambda stock: 3, discount=0.9)


def test_a_rule_may_use_component_names_and_the_step():
    def rule(cell, step):
        return "east" if cell.x < 2 and step < 2 else "north"

    assert sf.evaluate(
        sf.problems.grid_world(3, slip=0), rule, horizon=9
    ).start_value == pytest.approx(-4)


def test_looking_up_states():
    policy = sf.solve(sf.problems.grid_world(3), horizon=9).policy
    assert policy((0, 2)) == policy({"x": 0, "y": 2}) == policy(np.array([0, 2])) == "east"
    assert policy((2, 2)) is None
    assert policy((5, 5), fallback="wait") == "wait"
    with pytest.raises(KeyError, match=r"no state \(5, 5\)"):
        policy((5, 5))
    with pytest.raises(sf.InputError, match="steps 0 to 8"):
        policy((0, 0), 9)

    rows = pl.DataFrame({"x": [0, 2, 2, 7], "Y": [2, 0, 2, 7], "step": [0, 1, 0, 1]})
    assert policy.apply(rows, fallback="west")["action"].to_list() == [
        "east",
        "north",
        None,
        "west",
    ]
    with pytest.raises(KeyError, match=r"Row 3 .*\(7, 7\)"):
        policy.apply(rows)
    with pytest.raises(sf.InputError, match="column="):
        policy.apply(rows.with_columns(action=1))


def test_a_random_policy_draws_at_its_probabilities():
    policy = sf.evaluate(MACHINE, COIN * [0.4, 1.6], discount=0.5).policy
    drawn = policy.apply(pl.DataFrame({"state": [2] * 4000}), rng=0)["action"]
    assert (drawn == "keep").mean() == pytest.approx(0.2, abs=0.03)
    assert {policy(2, rng=seed) for seed in range(30)} == {"keep", "replace"}


def test_comparing():
    best = sf.solve(MACHINE, discount=0.9)
    comparison = sf.compare(MACHINE, best, lambda wear: "replace", discount=0.9)
    assert comparison.verdict == "first"
    assert comparison.difference == pytest.approx(best.values - 300)
    assert (comparison.certificate.upper < 0).all()
    assert comparison.to_frame()["state"][0] == 0
    assert sf.compare(MACHINE, COIN, best, discount=0.9).verdict == "second"
    assert "Neither" in repr(sf.compare(MACHINE, best, best, average=True))
    apart = sf.MDP(np.eye(2)[:, None].repeat(2, axis=1), np.eye(2))
    assert sf.compare(apart, [0, 0], [1, 1], discount=0.5).verdict == "mixed"


@given(
    st.integers(0, 199),
    st.sampled_from(
        [{"discount": 0.99}, {"discount": 0.9, "horizon": 3}, {"discount": 1}, {"average": True}]
    ),
)
def test_occupancy_times_reward_is_the_value(seed, criterion):
    model, rng = (
        Model.random(seed, penalty=False, losing=criterion.get("discount") == 1),
        np.random.default_rng(seed),
    )
    mixtures = {
        s: dict(enumerate(rng.dirichlet([1] * len(row)))) for s, row in enumerate(model.rows)
    }
    policy = sf.evaluate(model.mdp(), mixtures, discount=0).policy
    value = model.values(policy, **criterion)[0]
    visits = sf.occupancy(model.mdp(), policy, **criterion, start=0)
    paid = [
        (model.rows[s][a][0], n) for s, a, n in visits.select("state", "action", "occupancy").rows()
    ]
    total = sum(reward * count for reward, count in paid if reward)
    assert total == (
        -np.inf if value < -INFINITE else pytest.approx(float(value), rel=1e-9, abs=1e-9)
    )


def test_long_run_occupancy_of_a_long_queue():
    shares = sf.occupancy(sf.problems.queue(5000), lambda length: "fast", average=True)["occupancy"]
    load = 0.35 / 0.6
    assert shares.to_numpy() == pytest.approx((1 - load) * load ** np.arange(5001), abs=1e-12)


def test_occupancy_of_a_large_grid_counts_the_steps():
    mdp = sf.problems.grid_world(60)
    best = sf.solve(mdp, discount=1)
    assert sf.occupancy(mdp, best, discount=1)["occupancy"].sum() == pytest.approx(
        -best.start_value
    )


@pytest.mark.parametrize("by_step", [False, True])
def test_rollouts_earn_the_value(by_step):
    mdp = sf.from_gymnasium("FrozenLake-v1")
    policy = sf.solve(mdp, horizon=30) if by_step else np.tile([0.1, 0.4, 0.4, 0.1], (16, 1))
    log = sf.rollout(mdp, policy, episodes=20_000, horizon=30, rng=0)
    value = sf.evaluate(mdp, policy, horizon=30).start_value
    assert log["reward"].sum() / 20_000 == pytest.approx(value, abs=4 * (value / 20_000) ** 0.5)
    assert log.equals(sf.rollout(mdp, policy, episodes=20_000, horizon=30, rng=0))

    last = log["episode"] != log["episode"].shift(-1, fill_value=-1)
    assert ((log["terminated"] ^ log["truncated"]) == last).all()
    assert ((log["next_state"] == log["state"].shift(-1)) | last).all()
    assert set(log["propensity"]) == ({1} if by_step else {0.1, 0.4})


def test_running_out_of_steps_is_not_an_ending():
    mdp = sf.from_function(lambda s, a, step: [(1, s + 1, 1)], 0, ["on"], steps=3)
    log = sf.rollout(mdp, lambda state: "on", horizon=3)
    assert log.select("terminated", "truncated").row(-1) == (False, True)


def test_one_long_rollout_pays_the_average_cost():
    log = sf.rollout(MACHINE, RULE, horizon=1_500_000, rng=0)
    assert log["step"].to_list()[-1] == len(log) - 1 == 1_499_999
    assert log["cost"].mean() == pytest.approx(
        sf.evaluate(MACHINE, RULE, average=True).values[0], rel=0.01
    )


@pytest.mark.parametrize("seed", range(8))
def test_occupancy_of_a_chain_that_seldom_ends(seed):
    rng, states = np.random.default_rng(seed), 200
    P = np.zeros((states + 1, 1, states + 1))
    P[:, 0, -1] = np.append(0.001 * (rng.random(states) < 0.1), 1)
    for state in range(states):
        onward = rng.choice(states, 2, replace=False)
        P[state, 0, onward] = rng.dirichlet([1, 1]) * (1 - P[state, 0, -1])
    table = sf.MDP(P, np.ones(states + 1)).to_frame().filter(pl.col("state") < states)
    mdp = sf.read_model(table.with_columns(terminated=pl.col("next_state") == states), start=0)
    steps = np.linalg.solve(np.eye(states) - P[:-1, 0, :-1], np.ones(states))[0]
    assert sf.occupancy(mdp, lambda _: 0, discount=1)["occupancy"].sum() == pytest.approx(steps)

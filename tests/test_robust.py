"""Robust solves against general solvers, closed forms and a naive iteration."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog, minimize_scalar
from scipy.special import logsumexp, rel_entr

import surefoot as sf
from surefoot.cli import main

SETS = {
    "tv": sf.TV,
    "tv-nominal": lambda radius, **options: sf.TV(radius, support="nominal", **options),
    "chi-square": sf.ChiSquare,
    "kl": sf.KL,
    "intervals": sf.Intervals,
    "leaky": lambda radius, **options: sf.Intervals(radius, elsewhere=0.05, **options),
}
seeds, kinds = st.integers(0, 499), st.sampled_from(list(SETS))
cases = st.sampled_from(["worst", "best"])


def least_mean(kind, p, z, radius):
    """By HiGHS for the polytopes, and by a search on the convex dual for the others."""
    size, listed = len(p), p > 0
    if kind.startswith("tv"):  # q = p + gain - loss
        limits = [(0, None if kind == "tv" or on else 0) for on in listed] + [(0, x) for x in p]
        ones, zeros = np.ones(size), np.zeros(size)
        moves = linprog(
            [*z, *-z], [[*ones, *zeros]], [min(radius, 1)], [[*ones, *-ones]], [0], limits
        )
        return p @ z + moves.fun
    if kind in ("intervals", "leaky"):
        limits = [(max(x - radius, 0), min(x + radius, 1)) if x else (0, 1) for x in p]
        return linprog(z, [~listed], [0.05 * (kind == "leaky")], [np.ones(size)], [1], limits).fun
    p, low, z = p[listed], z[listed].min(), z[listed] - z[listed].min()
    if radius == 0:
        return low + p @ z

    def loss(exponent):
        x = np.exp(exponent)
        if kind == "kl":
            return x * (logsumexp(-z / x, b=p) + radius)
        return np.sqrt((1 + radius) * p @ np.maximum(x - z, 0) ** 2) - x

    return low + max(0, -minimize_scalar(loss, bounds=(-12, 10), options={"xatol": 1e-10}).fun)


def distance(kind, q, p):
    if kind.startswith("tv"):
        return np.abs(q - p).sum() / 2
    if kind == "kl":
        return rel_entr(q, p).sum()
    return (
        ((q - p)[p > 0] ** 2 / p[p > 0]).sum()
        if kind == "chi-square"
        else np.abs(q - p)[p > 0].max()
    )


def random_arrays(seed, states=5, actions=2):
    """With zero probabilities, and in half the seeds with ties and rewards by outcome."""
    rng, shape = np.random.default_rng(seed), (states, actions, states)
    P = rng.random(shape) ** 3 * (rng.random(shape) < 0.6) + 0.01 * np.eye(states)[:, None]
    R = rng.integers(-1, 2, shape) * 1.0 if seed % 2 else rng.normal(size=shape)
    return P / P.sum(axis=2, keepdims=True), R if seed % 4 < 2 else R[..., :1] * np.ones(states)


def naive_q(kind, P, R, radius, case, next_values):
    sign, mean = (1 if case == "worst" else -1), (P * R).sum(axis=2, keepdims=True)
    stakes = sign * (np.where(P > 0, R, mean) + next_values)
    q = [least_mean(kind, P[pair], stakes[pair], radius) for pair in np.ndindex(P.shape[:2])]
    return sign * np.reshape(q, P.shape[:2])


@settings(max_examples=150)
@given(seeds, kinds, st.sampled_from([0, 1e-4, 0.02, 0.3, 1, 7, 1e9]), cases)
def test_each_inner_problem(seed, kind, radius, case):
    (P, R), final = random_arrays(seed), np.random.default_rng(seed).integers(-2, 3, 5)
    uncertainty = SETS[kind](radius, case=case)
    result = sf.solve(sf.MDP(P, R), horizon=1, final_values=final, uncertainty=uncertainty)
    assert result.q_values == pytest.approx(naive_q(kind, P, R, radius, case, final), abs=2e-6)

    # The reported model attains those values, from within the set.
    chosen, Q = result.worst_case_model(), np.zeros(P.shape)
    assert sf.solve(chosen, final_values=final).q_values == pytest.approx(result.q_values, abs=1e-9)
    for *cell, chance in (
        chosen.to_frame().select("state", "action", "next_state", "probability").rows()
    ):
        Q[tuple(cell)] += chance
    assert all(distance(kind, Q[pair], P[pair]) <= radius + 1e-9 for pair in np.ndindex(5, 2))


@given(seeds, kinds, cases, st.sampled_from([0.5, 0.95, 0.999]))
def test_the_discounted_solution_is_a_fixed_point_and_a_saddle(seed, kind, case, discount):
    (P, R), options = random_arrays(seed), {"uncertainty": SETS[kind](0.15, case=case)}
    result = sf.solve(sf.MDP(P, R), discount, **options)
    backup = naive_q(kind, P, R, 0.15, case, discount * (result.values - result.values.mean()))
    assert backup.max(axis=1) + discount * result.values.mean() == pytest.approx(
        result.values, abs=1e-5
    )
    for other in (
        sf.evaluate(sf.MDP(P, R), result, discount, **options),
        sf.solve(sf.MDP(P, R), discount, **options, method="drvi", epsilon=1e-3),
        sf.solve(result.worst_case_model(), discount, epsilon=1e-4),
    ):
        assert (other.certificate.lower <= result.certificate.upper + 1e-9).all()
        assert (result.certificate.lower <= other.certificate.upper + 1e-9).all()


@settings(max_examples=20)
@given(seeds, kinds, cases)
def test_a_random_policy_in_costs_over_a_horizon(seed, kind, case):
    (P, R), values = random_arrays(seed), np.zeros(5)
    policy = np.random.default_rng(seed).dirichlet([1, 1], 5)
    for _ in range(3):
        values = (policy * naive_q(kind, P, R, 0.1, case, 0.9 * values)).sum(axis=1)
    mdp, options = sf.MDP(P, -R, minimize=True), {"discount": 0.9, "horizon": 3}
    result = sf.evaluate(mdp, policy, **options, uncertainty=SETS[kind](0.1, case=case))
    assert result.values == pytest.approx(-values, abs=1e-5)
    assert sf.evaluate(result.worst_case_model(), policy, **options).values == pytest.approx(
        result.values
    )


@pytest.mark.parametrize(
    ("uncertainty", "rare", "expected"),
    [
        (sf.ChiSquare(1e30), 5e-21, 0),
        (sf.ChiSquare(1e18), 1e-20, 0.9),
        (sf.KL(0.1 * np.log(0.1 / 4e-6) + 0.9 * np.log(0.9 / (1 - 4e-6))), 4e-6, 0.9),
        (sf.KL(0.5 * np.log(0.25e200)), 1e-200, 0.5),
    ],
)
def test_a_very_rare_bad_outcome(uncertainty, rare, expected):
    mdp = sf.MDP([[[rare, 1 - rare]]] * 2, [0, 0])
    bounds = sf.solve(mdp, horizon=1, final_values=[0, 1], uncertainty=uncertainty).certificate
    assert bounds.lower[0] <= expected <= bounds.upper[0]


def climb(chance):
    """State 1 pays 1 and nominally absorbs; state 0 reaches it with the given chance."""
    return sf.MDP([[[1 - chance, chance]], [[0, 1]]], [0, 1])


def test_closed_forms():
    g, z, radius = 0.99, 0.3, 0.05
    for uncertainty, w, fall in (
        (sf.TV(radius), z - radius, radius),
        (sf.TV(radius, support="nominal"), z - radius, 0),
        (sf.ChiSquare(radius), z - np.sqrt(radius * z * (1 - z)), 0),
    ):
        bounds = sf.solve(climb(z), g, uncertainty=uncertainty).certificate
        assert bounds.lower[0] <= g * w / (1 - g) / (1 - g + g * fall + g * w) <= bounds.upper[0]


@pytest.mark.parametrize("radius", [np.array([[0.1], [0]]), {(0, 0): 0.1}])
def test_a_radius_for_each_pair(radius):
    expected = sf.solve(climb(0.2), 0.9).values
    assert sf.solve(climb(0.3), 0.9, uncertainty=sf.TV(radius)).values == pytest.approx(expected)


@pytest.mark.parametrize("form", [np.array, lambda a: sparse.csr_array(np.reshape(a, (2, 2)))])
def test_bounds_from_arrays_may_add_outcomes(form):
    bounds = sf.Intervals(lower=form([[[0, 0.25]], [[0, 0]]]), upper=form([[[1, 1]], [[0.05, 1]]]))
    expected = sf.solve(climb(0.3), 0.9, uncertainty=sf.TV(0.05)).values
    assert sf.solve(climb(0.3), 0.9, uncertainty=bounds).values == pytest.approx(expected)


def test_an_interval_table(tmp_path):
    mdp = sf.read_model(Path(__file__).parent / "cases" / "robust_horizon_1.csv")
    sf.write_model(mdp, tmp_path / "copy.csv")
    for model in (mdp, sf.read_model(tmp_path / "copy.csv")):
        result = sf.solve(model, horizon=1)
        assert (result.value("s"), result.policy("s")) == (pytest.approx(0.35), "safe")
    assert sf.solve(mdp, 1).value("s") == pytest.approx(0.3 / 0.7)
    assert sf.solve(mdp, 1, uncertainty=sf.Intervals(case="best")).value("s") == pytest.approx(1)
    with pytest.raises(sf.InputError, match="worst_case_model"):
        sf.rollout(mdp, result, horizon=1)


@pytest.mark.parametrize("kind", ["tv", "chi-square", "kl", "intervals"])
def test_the_total_where_every_model_ends(kind):
    mdp = sf.from_function(lambda s, a: [(0.99, s, -1), (0.01, s, -1, True)], 0, ["wait"])
    ending = least_mean(kind, np.array([0.99, 0.01]), np.array([0.0, 1.0]), 0.002)
    result = sf.solve(mdp, 1, uncertainty=SETS[kind](0.002))
    assert result.start_value == pytest.approx(-1 / ending, rel=1e-6)
    assert result.certificate.gap <= 1e-8 / ending
    with pytest.raises(sf.InfiniteValueError, match="state 0 an episode can go on for ever"):
        sf.solve(mdp, 1, uncertainty=SETS[kind](0.02))


def test_a_policy_that_ends_has_a_total_although_others_do_not():
    mdp, uncertainty = sf.problems.grid_world(4), sf.TV(0.05, support="nominal")
    with pytest.raises(sf.InfiniteValueError):
        sf.solve(mdp, 1, uncertainty=uncertainty)
    policy = sf.solve(mdp, 1).policy
    expected = sf.evaluate(mdp, policy, horizon=200, uncertainty=uncertainty).values
    assert sf.evaluate(mdp, policy, 1, uncertainty=uncertainty).values == pytest.approx(expected)


@pytest.mark.parametrize("kind", SETS)
@pytest.mark.parametrize(
    "build",
    [
        lambda: sf.problems.garnet(3000, 6, 15),
        lambda: sf.problems.queue(500),
        lambda: sf.problems.grid_world(25),
    ],
)
def test_the_methods_agree_on_larger_models(build, kind):
    mdp, options = build(), {"discount": 0.98, "uncertainty": SETS[kind](0.05), "epsilon": 1e-5}
    plain = sf.solve(mdp, **options, method="drvi")
    assert sf.solve(mdp, **options).values == pytest.approx(plain.values, abs=1e-5)


def test_fragility(tmp_path):
    result = sf.solve(sf.problems.river_swim(), 0.95, uncertainty=sf.TV(0.3))
    table = result.fragility([0, 0.3, 0.6])
    assert table["nominal_policy"][0] == pytest.approx(
        sf.solve(sf.problems.river_swim(), 0.95).start_value
    )
    assert table["this_policy"][1] == pytest.approx(result.start_value)
    assert table["nominal_policy"][1] < result.start_value
    assert table["robust_policy"].is_sorted(descending=True)

    result.report(tmp_path / "report.html")
    assert "How fragile" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(pickle.loads(pickle.dumps(result)).plot_fragility().axes[0].lines) == 3
    result.save(tmp_path / "result.npz")
    assert "any state" in repr(sf.load(tmp_path / "result.npz"))


def test_fragility_is_null_where_a_value_does_not_exist():
    mdp = sf.from_function(lambda s, go: [(1, s, 1 if go else -1, go)], 0, [True, False])
    table = sf.evaluate(mdp, {0: True}, 1, uncertainty=sf.TV(0.1)).fragility([0, 0.1, 1])
    assert table["nominal_policy"].to_list() == pytest.approx([1, 1, None])
    assert table["robust_policy"].null_count() == 3


def test_a_result_keeps_its_own_radii():
    radii = np.full((2, 1), 0.1)
    result = sf.solve(climb(0.3), 0.9, uncertainty=sf.Intervals(radii, elsewhere=0.01))
    radii *= 3
    assert result.fragility([1])["this_policy"][0] == pytest.approx(result.values.mean())
    assert "0.01 may move" in result.uncertainty


def test_the_order_of_outcomes_does_not_matter():
    def value(*outcomes):
        mdp = sf.from_function(lambda s, a: outcomes, 0, ["go"])
        return sf.solve(mdp, horizon=1, uncertainty=sf.Intervals(0.1)).start_value

    win, lose = (0.2, 0, 1), (0.6, 0, 0)
    assert value(win, lose, win) == value(win, win, lose) == pytest.approx(0.3)


def test_a_long_chain_ends_in_every_model():
    size = 60_000
    mdp = sf.from_vectorized(
        lambda s, a: [(1, s + 1, 1, s == size - 1)], 0, ["on"], states=np.arange(size)
    )
    result = sf.solve(mdp, 1, uncertainty=sf.TV(0.1, support="nominal"))
    assert result.start_value == pytest.approx(size)


def test_the_command_line(capsys):
    arguments = ["solve", "river-swim", "--discount", "0.9", "--json", "--uncertainty"]
    assert main([*arguments, "tv-nominal:0.1", "--best-case"]) == 0
    answer = json.loads(capsys.readouterr().out)
    expected = sf.solve(
        sf.problems.river_swim(), 0.9, uncertainty=SETS["tv-nominal"](0.1, case="best")
    )
    assert answer["start_value"] == expected.start_value
    assert "nominal support" in answer["uncertainty"]
    assert main([*arguments, "tv"]) == 1


def interval_table(lower, upper):
    rows = {"state": "s", "action": "go", "next_state": ["a", "b"], "reward": 1}
    return sf.read_model(pl.DataFrame({**rows, "lower": lower, "upper": upper}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.solve(climb(0.3), 0.9, uncertainty=sf.KL(-1)), "state 0, action 0 is -1"),
        (
            lambda: sf.solve(climb(0.3), 0.9, uncertainty=sf.TV([[0], [np.nan]])),
            "state 1, action 0",
        ),
        (lambda: sf.solve(climb(0.3), 0.9, uncertainty=sf.TV([1, 2, 3])), "shape"),
        (lambda: sf.solve(climb(0.3), 0.9, uncertainty=sf.Intervals()), "no intervals"),
        (lambda: sf.solve(climb(0.3), 0.9, uncertainty=0.1), "must be TV"),
        (lambda: sf.solve(climb(0.3), average=True, uncertainty=sf.TV(0.1)), "average"),
        (lambda: sf.solve(climb(0.3), 0.9, uncertainty=sf.TV(0.1), method="lp"), "drvi"),
        (lambda: sf.solve(climb(0.3), 0.9).fragility(), "uncertainty="),
        (lambda: interval_table([0.6, 0.6], [1.0, 1.0]), "'s', action 'go' admit no.*1.2"),
        (lambda: interval_table([0.1, 0.1], [0.4, 0.4]), "'s', action 'go' admit no.*0.8"),
        (lambda: interval_table([0.5, 0.1], [0.4, 0.9]), "'go' runs from 0.5 to 0.4"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises(sf.InputError, match=message):
        call()

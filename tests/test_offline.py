"""Learning from logs, judged by the model that wrote them."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import stats

import surefoot as sf
from surefoot.certify.confidence import mean_bound
from surefoot.cli import main
from surefoot.core.criterion import Criterion
from surefoot.core.ranges import Ranges
from surefoot.core.sample import Sample
from surefoot.methods.offline.base import Task
from surefoot.methods.offline.vi_lcb import two_fold_subsample

UNIFORM = np.full((6, 3), 1 / 3)
ENTRIES = {
    entry.name: entry for entry in sf.methods.TABLE if entry.verb in ("learn", "robust learn")
}
PENALISED = [name for name, entry in ENTRIES.items() if hasattr(entry.settings, "constants")]
CRITERIA = [{"discount": 0.7}, {"horizon": 4}, {"horizon": 4, "stationary": False}]


def model(seed=0, shift=0.0, scale=1.0, ending=0.0, minimize=False):
    """Rewards lie within shift + scale * [0, 1], and depend on the outcome."""
    rng = np.random.default_rng(seed)
    P = rng.dirichlet(np.full(6, 0.5), (6, 3))
    R = shift + scale * (0.7 * rng.random((6, 3, 1)) + 0.3 * rng.random(P.shape))
    table = sf.MDP(P, R, minimize=minimize).to_frame()
    parts = [
        table.with_columns(pl.col("probability") * chance, terminated=ends)
        for chance, ends in ((1 - ending, False), (ending, True))
        if chance
    ]
    return sf.read_model(pl.concat(parts), start=np.full(6, 1 / 6))


def logged(mdp, episodes, length=4, seed=0):
    return sf.rollout(mdp, UNIFORM, horizon=length, episodes=episodes, rng=seed)


@cache
def large_log(**options):
    return sf.read_log(logged(model(**options), 6000))


def plain(criterion):
    return {name: value for name, value in criterion.items() if name != "stationary"}


def learned(log, name, criterion, **options):
    entry = ENTRIES[name]
    if name == "pevi-advantage" and "horizon" not in criterion:
        pytest.skip("needs a horizon")
    uncertainty = sf.KL(0.01) if "robust" in entry.verb else None
    method = entry.settings(**options.pop("settings", {}))
    return sf.learn_offline(log, **criterion, method=method, uncertainty=uncertainty, **options)


def coins(rng, chances, counts, payoffs=(0, 1)):
    action = np.repeat(np.arange(len(counts)), counts)
    reward = np.array(payoffs)[(rng.random(len(action)) < np.array(chances)[action]).astype(int)]
    return sf.read_log(
        pl.DataFrame({"action": action, "reward": reward}), state=[], rows="separate"
    )


@pytest.mark.parametrize("criterion", CRITERIA, ids=str)
@pytest.mark.parametrize("name", [name for name in ENTRIES if name != "behaviour-cloning"])
def test_every_method_learns_most_of_what_can_be_gained(name, criterion):
    options = {"shift": -30.0, "scale": 10.0, "minimize": True}
    mdp, result = model(**options), learned(large_log(**options), name, criterion)
    ours, usual = (sf.evaluate(mdp, p, **plain(criterion)).start_value for p in (result, UNIFORM))
    assert usual - ours > 0.8 * (usual - sf.solve(mdp, **plain(criterion)).start_value)
    assert result.improvement.verdict == "better"
    assert result.improvement.estimate == pytest.approx(usual - ours, rel=0.2)


@pytest.mark.parametrize("criterion", CRITERIA[::2], ids=str)
@pytest.mark.parametrize("name", PENALISED)
def test_published_constants_are_pessimistic(name, criterion):
    options = {"shift": -0.5, "ending": 0.1}
    settings = {"constants": "paper"}
    result = learned(large_log(**options), name, criterion, settings=settings, reward_range=(-1, 1))
    assert (result.values <= sf.evaluate(model(**options), result, **plain(criterion)).values).all()


@pytest.mark.parametrize("name", ["lcb-q", "lcb-q-advantage", "vi-lcb", "vi-lcb-hoeffding"])
def test_a_vanishing_penalty_nears_the_best_values(name):
    log = sf.read_log(logged(model(), 3000, length=40))
    result = learned(log, name, {"discount": 0.5}, settings={"scale": 1e-12})
    np.testing.assert_allclose(
        result.values, sf.solve(model(), 0.5).values, atol=0.2 if "q" in name else 0.02
    )


def test_lcb_q_against_a_naive_twin():
    log, q, values = sf.read_log(logged(model(), 200)), np.zeros((6, 3)), np.zeros(6)
    n = np.zeros((6, 3))
    for s, a, r, t in zip(log.state, log.action, log.reward, log.successor, strict=True):
        n[s, a] += 1
        target = r + 0.5 * values[t] - 0.01 * 2 * np.sqrt(2 / n[s, a])
        q[s, a] += 3 / (2 + n[s, a]) * (target - q[s, a])
        values[s] = max(values[s], q[s].max())
    result = sf.learn_offline(log, 0.5, method=sf.methods.LCBQ(scale=1e-4), reward_range=(0, 1))
    np.testing.assert_allclose(result.values, values)
    assert result.certificate is None


def test_subsampling_keeps_what_the_other_half_vouches_for():
    log = sf.read_log(logged(model(), 40_000, length=2))
    sample = Sample.whole(log, Criterion(1.0, 2), False, Ranges())
    kept = two_fold_subsample(sample, Task(0.95, None, np.random.default_rng(0)))
    for step in range(2):
        half = sample.tally(step).visits[:6] / 2
        expected = np.maximum(half - 10 * np.sqrt(half * np.log(2 * 6 / 0.05)), 0)
        np.testing.assert_allclose(kept.tally(step).visits[:6], expected, atol=150)


@pytest.mark.parametrize("ball", [sf.TV(0.2), sf.KL(0.1), sf.ChiSquare(0.2)], ids=str)
def test_drvi_nears_the_robust_values(ball):
    options = {"uncertainty": ball, "reward_range": (5, 6)}
    plain_, penalised = (
        sf.learn_offline(large_log(shift=5.0), 0.7, method=m, **options) for m in ("drvi", None)
    )
    truth = sf.solve(model(shift=5.0), 0.7, uncertainty=ball).values
    np.testing.assert_allclose(plain_.values, truth, atol=0.1)
    assert (penalised.q_values <= plain_.q_values).all()
    assert (
        plain_.certificate.lower
        <= sf.evaluate(model(shift=5.0), plain_, 0.7, uncertainty=ball).values
    ).all()


def test_spibb_keeps_rare_actions_at_their_share():
    log = coins(np.random.default_rng(0), [0.2, 0.8, 1], [45, 50, 5])
    result = sf.learn_offline(log, method="spibb")
    assert result.policy.probabilities("all") == pytest.approx({1: 0.95, 2: 0.05})


@pytest.mark.parametrize(
    ("options", "criterion", "ranges"),
    [
        ({"shift": 2.0}, {"discount": 0.6}, {"reward_range": (2, 3)}),
        ({"shift": -0.5, "minimize": True}, {"horizon": 3}, {"reward_range": (-0.5, 0.5)}),
        ({"ending": 0.3}, {"horizon": 3, "stationary": False}, {"return_range": (0, 3)}),
        ({"ending": 0.5}, {"discount": 1}, {"reward_range": (0, 1)}),
    ],
    ids=str,
)
def test_certificates_hold_and_tighten(options, criterion, ranges):
    lowest, unproven = [], sf.methods.Cautious(proven_only=False)
    for seed, episodes in enumerate([3, 30, 300, 30_000]):
        mdp = model(**options)
        frame = logged(mdp, episodes, seed=seed)
        log = sf.read_log(frame if seed % 2 else frame.drop("next_state"))
        result = sf.learn_offline(log, **criterion, **ranges, method=unproven, actions=range(3))
        table = {s: result.policy if s in log.states else None for s in range(6)}

        def act(state, step, table=table):
            return (table[state] and table[state].probabilities(state, step)) or 0

        policy = act if "horizon" in criterion else lambda state: act(state, 0)
        bounds, listed = result.certificate, list(log.states)
        for truth in (
            sf.evaluate(mdp, policy, **plain(criterion)),
            sf.solve(mdp, **plain(criterion)),
        ):
            live = bounds.lower < bounds.upper
            assert (bounds.lower <= truth.values[listed])[live].all()
            assert (truth.values[listed] <= bounds.upper)[live].all()
        lowest.append(np.abs(bounds.lower - truth.values[listed]).max())
    assert lowest[-1] < 0.4 * lowest[0]


def test_a_confidence_set_holds_at_all_times_at_once():
    totals = (np.random.default_rng(0).random((300, 200)) < 0.2).cumsum(axis=1).astype(float)
    n = np.broadcast_to(np.arange(1.0, 201), totals.shape)
    low, high = (mean_bound(totals.ravel(), n.ravel(), np.log(10), side) for side in (-1, 1))
    missed = ((low > 0.2) | (high < 0.2)).reshape(totals.shape).any(axis=1)
    assert 0 < missed.mean() <= 0.1


def test_no_range_no_bound_and_a_broken_range_is_refused():
    result = sf.learn_offline(large_log(), 0.7)
    assert result.certificate.gap == np.inf
    assert result.to_dict()["certificate"]["gap"] is None
    assert "reward_range" in str(result)
    with pytest.raises(sf.InputError, match="reward_range rules out"):
        sf.learn_offline(large_log(), 0.7, reward_range=(0, 0.5))


def test_equal_actions_are_seldom_called_better():
    rng = np.random.default_rng(0)
    verdicts = [sf.learn_offline(coins(rng, [0.5] * 3, [100] * 3)).improvement for _ in range(60)]
    wrong = sum(improvement.verdict == "better" for improvement in verdicts)
    assert stats.binomtest(wrong, 60, 0.05, "greater").pvalue > 0.05


def test_the_default_ignores_a_lucky_rare_action():
    log = coins(np.random.default_rng(0), [0.7, 0.3, 1], [500, 500, 2])
    assert sf.learn_offline(log).policy("all") == 0
    assert sf.learn_offline(log, method="plug-in").policy("all") == 2


@pytest.mark.parametrize("method", [None, "plug-in", "lcb-q"])
def test_erratic_rare_actions_fool_no_verdict(method):
    rng, count = np.random.default_rng(0), 12_000
    share, mean, spread = (
        np.array([*usual, *[rare] * 40])
        for usual, rare in (([0.4, 0.4], 0.005), ([0, 0.4], -0.5), ([0.5, 0.5], 3))
    )
    state, action = rng.integers(300, size=count), rng.choice(42, count, p=share)
    frame = pl.DataFrame(
        {
            "state": state,
            "action": action,
            "reward": rng.normal(mean, spread, (count, 42))[np.arange(count), action],
        }
    )
    result = sf.learn_offline(sf.read_log(frame, rows="separate"), 0.5, method=method)
    advice = result.policy.to_frame().filter(~pl.col("deferred"))
    assert result.improvement.lower <= (mean[advice["action"]] - share @ mean).sum() / 300


def test_a_thinly_logged_bad_action_is_not_flattered():
    rng = np.random.default_rng(0)
    state, action = rng.integers(300, size=9000), rng.random(9000) < 0.12
    frame = pl.DataFrame(
        {
            "state": state,
            "action": action.astype(int),
            "reward": rng.random(9000) < 0.7 - 0.5 * action,
        }
    )
    log = sf.read_log(frame.with_columns(propensity=np.where(action, 0.12, 0.88)), rows="separate")
    result = sf.evaluate(log, [1] * 300, reward_range=(0, 1))
    assert result.improvement.lower < -0.44 < result.improvement.upper
    assert result.estimates.doubly_robust == pytest.approx(0.2, abs=0.04)


def test_propensities_undo_confounding_that_they_record():
    rng = np.random.default_rng(0)
    healthy = rng.random(8000) < 0.5
    chance = np.where(healthy, 0.8, 0.2)
    treated = rng.random(8000) < chance
    frame = pl.DataFrame(
        {"state": 0, "action": treated.astype(int), "reward": healthy - 0.1 * treated}
    )
    recorded = frame.with_columns(propensity=np.where(treated, chance, 1 - chance))
    fooled, warned = (sf.read_log(each, rows="separate") for each in (frame, recorded))
    assert sf.learn_offline(fooled).improvement.verdict == "better"
    assert sf.learn_offline(warned).policy.defers(0)
    assert sf.evaluate(warned, [1]).improvement.estimate == pytest.approx(-0.05, abs=0.02)


def test_ranges_of_costs_and_of_returns():
    costs = sf.read_log(
        pl.DataFrame({"state": 0, "action": [0, 1] * 500, "cost": 1.5}), rows="separate"
    )
    bounds = sf.learn_offline(costs, reward_range=(0, 2)).certificate
    assert 1 < bounds.lower[0] < 1.5 < bounds.upper[0] < 2
    frame = pl.DataFrame({"state": [0, 1], "action": 0, "reward": [1, -1], "terminated": [0, 1]})
    with pytest.raises(sf.InputError, match="return of -1"):
        sf.learn_offline(sf.read_log(frame), 1, return_range=(0, 1))
    with pytest.raises(sf.InputError, match="stops after 4 steps"):
        sf.learn_offline(large_log(), horizon=6, stationary=False)


def test_the_default_keeps_practice_without_proof_and_says_why():
    log = coins(np.random.default_rng(3), [0.01, 0.03], [100, 100], payoffs=(1, 0))
    result = sf.learn_offline(log)
    assert result.policy.to_frame().rows() == [("all", 0, 0.5, True), ("all", 1, 0.5, True)]
    assert result.improvement[:4] == (0, 0, 0, "not enough data")
    assert "keep logged practice" in str(result)
    judged = sf.evaluate(log, {"all": 0}).improvement
    assert (judged.lower, "rare outcomes" in judged.reason) == (-np.inf, True)


def test_only_logged_actions_are_advised_unless_pooled():
    frame = logged(model(), 3000).filter((pl.col("state") > 2) | (pl.col("action") > 0))
    frame = frame.with_columns(reward=pl.col("reward") + 5 * (pl.col("action") == 0))
    log = sf.read_log(frame.drop("episode", "step"))
    assert 0 not in sf.learn_offline(log, 0.5).policy.probabilities(1)
    pooled = sf.learn_offline(log, 0.5, pool=0)
    assert pooled.policy(1) == 0
    assert any("differs by state" in note for note in pooled.notes)
    assert any("same in every state" in line for line in pooled.certificate.assumptions)


@pytest.mark.parametrize(("episodes", "length"), [(300, 5), (1, 1500)])
def test_cut_off_histories(episodes, length):
    frame = logged(model(), episodes, length).drop("next_state")
    log, shifted = (sf.read_log(frame.with_columns(pl.col("reward") + c)) for c in (0, -1000))
    for practice in (log.practice, log.practice.to_frame().drop("deferred")):
        assert sf.evaluate(log, practice, 0.9).improvement.estimate == 0
    ours, theirs = (sf.learn_offline(each, 0.9).improvement for each in (log, shifted))
    assert ours.verdict == theirs.verdict == "better"
    assert ours[:3] == pytest.approx(theirs[:3], rel=1e-5)


def test_the_standard_error_is_the_spread_of_the_estimate():
    mdp, policy = model(ending=0.1), [0, 1, 2, 0, 1, 2]
    truth = sf.compare(mdp, policy, UNIFORM, 0.8).difference.mean()
    logs = (sf.read_log(logged(mdp, 500, seed=seed).drop("next_state")) for seed in range(60))
    estimate, lower = np.array([sf.evaluate(log, policy, 0.8).improvement[:2] for log in logs]).T
    assert estimate.mean() == pytest.approx(truth, abs=0.02)
    assert (estimate - lower).mean() / 1.645 == pytest.approx(estimate.std(), rel=0.3)


def test_importance_sampling_against_a_naive_twin():
    mdp, policy = model(ending=0.4), np.tile([0.6, 0.3, 0.1], (6, 1))
    frame = logged(mdp, 2000, length=100)
    ratio = pl.col("action").replace_strict({0: 0.6, 1: 0.3, 2: 0.1}) / pl.col("propensity")
    weight, paid = ratio.cum_prod(), 0.9 ** pl.col("step") * pl.col("reward")
    sums = frame.group_by("episode").agg(each=(weight * paid).sum(), w=weight.last(), g=paid.sum())
    estimates = sf.evaluate(sf.read_log(frame), policy, 0.9).estimates
    w = sums["w"].to_numpy()
    assert estimates.importance_sampling == pytest.approx(sums["each"].mean())
    assert estimates.weighted_importance_sampling == pytest.approx(np.average(sums["g"], weights=w))
    assert estimates.effective_sample_size == pytest.approx(w.sum() ** 2 / (w @ w))
    truth = sf.evaluate(mdp, policy, 0.9).start_value
    assert [estimates.model_based, estimates.doubly_robust] == pytest.approx([truth] * 2, abs=0.08)
    assert np.isnan(sf.evaluate(large_log(), policy, 0.9).estimates.importance_sampling)


def test_a_policy_gets_no_verdict_from_its_own_log_or_for_untried_actions():
    result = sf.learn_offline(large_log(), 0.7)
    assert "this very log" in sf.evaluate(large_log(), result, 0.7).improvement.reason
    fresh = logged(model(), 2000, seed=1)
    assert sf.evaluate(sf.read_log(fresh), result, 0.7).improvement.verdict == "better"
    first, second = (coins(np.random.default_rng(s), [0.2, 0.8], [200, 200]) for s in (0, 1))
    assert sf.evaluate(second, sf.learn_offline(first)).improvement.verdict == "better"
    lacking = sf.read_log(fresh.filter((pl.col("state") > 2) | (pl.col("action") > 0)))
    assert "never logged" in sf.evaluate(lacking, [0] * 6, 0.7).improvement.reason


def test_concentrability():
    mdp = sf.MDP(np.ones((1, 2, 1)), [[0, 1]], start=0)
    frame = pl.DataFrame({"state": 0, "action": [0, 0, 0, 1], "reward": 0})
    assert sf.concentrability(sf.read_log(frame, rows="history"), mdp, 0.9) == pytest.approx(
        (4, 4, 0, 1)
    )
    assert sf.concentrability(sf.read_log(frame, rows="separate"), mdp, horizon=1).coefficient == 4
    assert (
        sf.concentrability(sf.read_log(frame[:3], rows="history"), mdp, 0.9).coefficient == np.inf
    )


@pytest.mark.parametrize("method", [None, "lcb-q"])
def test_a_result_is_saved_whole(method, tmp_path):
    result = sf.learn_offline(large_log(), horizon=3, method=method, reward_range=(0, 1))
    result.save(tmp_path / "result.npz")
    loaded = sf.load(tmp_path / "result.npz")
    assert (loaded.to_dict(), str(loaded)) == (result.to_dict(), str(result))
    assert loaded.policy.to_frame().equals(result.policy.to_frame())


def test_the_command_line_and_the_report(tmp_path, capsys):
    names = {0: "<b>zero</b>", 1: "one", 2: "two"}
    frame = logged(model(), 2000).filter((pl.col("state") > 0) | (pl.col("action") > 0))
    frame.with_columns(pl.col("action").replace_strict(names)).write_csv(
        log := tmp_path / "log.csv"
    )
    outputs = ["--out", str(tmp_path / "policy.csv"), "--report", str(tmp_path / "report.html")]
    options = ["--discount", "0.7", "--reward-range", "-1", "1", "--json"]
    assert main(["learn", str(log), *options, *outputs]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["improvement"]["verdict"], printed["improvement"]["approximate"]) == (
        "better",
        True,
    )
    assert printed["certificate"]["confidence"] == 0.95
    page = (tmp_path / "report.html").read_text()
    for phrase in (
        "Better than logged practice",
        "never tried here",
        "confounding",
        "&lt;b&gt;zero",
    ):
        assert phrase in page
    assert main(["evaluate", str(log), str(tmp_path / "policy.csv"), *options]) == 0
    assert json.loads(capsys.readouterr().out)["estimates"]["doubly_robust"] > 0
    assert main(["learn", str(tmp_path / "*.csv"), *options, "--out", str(log)]) == 1
    assert "overwrite an input" in capsys.readouterr().err


def test_a_table_serves_as_a_log():
    rows = logged(model(), 200)
    direct, read = (sf.learn_offline(given, 0.7) for given in (rows, sf.read_log(rows)))
    assert direct.to_frame().equals(read.to_frame())


def test_a_plot_puts_bins_between_their_edges():
    rng = np.random.default_rng(0)
    columns = {"age": rng.uniform(20, 60, 400), "action": rng.integers(2, size=400)}
    rows = pl.DataFrame(columns).with_columns(episode=pl.int_range(400) // 4, reward=1.0)
    log = sf.read_log(rows, state="age", bins={"age": 10}, ends="terminated")
    assert sf.learn_offline(log, 0.7).plot().axes[0].get_xlim() == (20, 60)


def test_the_summary_tells_a_new_action_from_a_firmer_habit():
    plays = {"a": ["good"] * 300 + ["bad"] * 100, "b": ["good"] * 100 + ["bad"] * 300}
    rows = pl.DataFrame(
        [(s, a) for s in plays for a in plays[s]], ["state", "action"], orient="row"
    )
    rows = rows.with_columns(
        episode=pl.int_range(800), reward=pl.col("action") == "good", terminated=True
    )
    said = repr(sf.learn_offline(rows.cast({"reward": float}), 0.7))
    assert "2 of 2 states; in 1 of them, the commonest action stays the same" in said

"""Studies, their executor, and budgets."""

import json
import os
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import surefoot as sf
from surefoot.cli import main
from surefoot.studies.built_in import EXPERIMENTS

GRID = ["hard-w", "garnet:4"], ["plug-in", "q-learning"], {"discount": 0.8, "samples": [200, 2e3]}


def stable(found):
    return found.table.drop("seconds")


def test_a_row_is_its_jobs_own_result():
    table, mdp = sf.study(*GRID, seeds=3).table, sf.problems.hard_w(discount=0.8)
    assert len(table) == 24
    row = table.filter(problem="hard-w", method="q-learning", samples=2000, seed=2).row(
        0, named=True
    )
    alone = sf.learn_from_simulator(mdp, 0.8, samples=2000, method="q-learning", rng=2)
    assert row["error"] == pytest.approx(abs(alone.values[1] - 3.75))
    assert (row["used"], row["gap"]) == (1998, None)


def test_the_fit_recovers_a_known_slope(tmp_path):
    noise = np.random.default_rng(0).lognormal(0, 0.2, 120)
    rows = [
        {
            "problem": "<b>",
            "method": "m",
            "n": 2**k,
            "seed": seed,
            "error": 2 ** (-k / 2) * noise[4 * seed + k],
        }
        for seed in range(30)
        for k in range(4)
    ]
    found = sf.Study.of(rows, ["n"], None)
    _, _, slope, low, high, _ = found.fits().row(0)
    assert low < -0.5 < high < low + 0.15
    assert slope == pytest.approx(-0.5, abs=0.05)
    found.report(tmp_path / "r.html")
    assert "&lt;b&gt;" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("verb", "settings", "methods"),
    [
        ("solve", {"discount": 0.9, "uncertainty": ["tv:0.1", "kl:0.1"]}, None),
        ("explore", {"horizon": 4, "episodes": 3000}, ["eager", "ucb-q:scale=0.5"]),
        (
            "learn",
            {"discount": 0.5, "episodes": 60, "reward_range": [0, 1]},
            ["cautious", "plug-in"],
        ),
    ],
)
def test_every_verb(verb, settings, methods):
    found = sf.study("garnet:4,successors=2", methods, settings, verb=verb, seeds=2)
    assert not found.failures
    assert len(found.table) == 4
    assert found.table["start_loss"].max() < 0.1
    assert found.plot().axes


def test_checkpoints_record_tables_along_one_run():
    river, settings = sf.problems.river_swim(), {"horizon": 9}
    table = sf.study(river, "ucb-q", settings, verb="explore", seeds=1, checkpoints=[300, 10]).table
    whole = sf.learn_online(river, horizon=9, episodes=300, method="ucb-q", rng=0)
    assert table["episodes"].to_list() == [10, 300]
    assert table["q_values"][1].to_list() == pytest.approx(whole.q_values.ravel())
    assert table["regret"][1] == pytest.approx(whole.regret[-1])


def test_results_do_not_depend_on_the_workers(cluster):
    def first_action(simulator, **_):
        return simulator.available.argmax(axis=1)

    grid = GRID[0], [*GRID[1], first_action], GRID[2]
    alone = stable(sf.study(*grid, seeds=2))
    assert alone.equals(stable(sf.study(*grid, seeds=2, workers=2)))
    assert alone.equals(stable(sf.study(*grid, seeds=2, cluster=cluster)))


@pytest.mark.parametrize("place", ["workers", "cluster"])
def test_a_failed_job_or_a_lost_worker_spares_the_rest(place, cluster, tmp_path):
    mark = str(tmp_path / "died")

    def fragile(mdp, *, discount, rng):
        if discount == 0.2 and not os.path.exists(mark):  # noqa: PTH110
            Path(mark).touch()
            os._exit(1)
        return [0] * len(mdp.states) * (discount != 0.3)

    options = {"workers": 2} if place == "workers" else {"cluster": cluster}
    found = sf.study(
        "river-swim", fragile, {"discount": [0.1, 0.2, 0.3, 0.4]}, verb="solve", seeds=1, **options
    )
    assert found.table["loss"].is_null().to_list() == [False, False, True, False]
    assert "1 job(s) failed" in repr(found)


def test_a_killed_study_goes_on_with_nothing_lost_or_repeated(tmp_path):
    out, counts = tmp_path / "table.parquet", []

    def stop(done, total):
        counts.append(done)
        if len(counts) == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sf.study(*GRID, seeds=2, out=out, progress=stop)
    with out.with_suffix(".journal").open("ab") as journal:
        journal.write(b'["torn')
    resumed = sf.study(*GRID, seeds=3, out=out, progress=stop)
    assert counts == list(range(1, 25))
    assert stable(resumed).equals(stable(sf.study(*GRID, seeds=3)))
    assert pl.read_parquet(out).equals(resumed.table)
    out.with_suffix(".journal").unlink()
    with pytest.raises(sf.InputError, match="exists"):
        sf.study(*GRID, out=out)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("problems = [", "not valid TOML"),
        ('problems = ["garnet"]\ndiscount = 0.9', r"\[settings\]"),
        ('problems = ["garnet"]\nmethods = ["magic"]', "no method 'magic'"),
        ('problems = ["nowhere.csv"]', "nowhere"),
        ('problems = ["garnet"]\nseeds = 1e9', "whole number"),
        ('problems = ["garnet:3"]\nseeds = 1', "Every job failed"),
    ],
)
def test_bad_study_files(text, message, table_file, capsys):

    assert main(["study", str(table_file(text, "study.toml"))]) == 1
    assert re.search(message, capsys.readouterr().err)


def test_a_spread_simulator_and_a_spread_log(cluster, tmp_path):
    def step(state, action, rng):
        return "ab"[rng.integers(2)], rng.random() * action, False

    slow = sf.Simulator(step, ["a", "b"], 2, (0, 1), batched=False)
    first, *others = (
        sf.learn_from_simulator(sf.spread(slow, **place), 0.5, samples=400, method="plug-in", rng=0)
        for place in ({}, {"workers": 2}, {"cluster": cluster})
    )
    assert all(np.array_equal(first.values, other.values) for other in others)
    assert first.values == pytest.approx(1, abs=0.2)
    for day in range(3):
        sf.rollout(sf.problems.river_swim(), [1] * 6, horizon=50, rng=day).write_csv(
            tmp_path / f"{day}.csv"
        )
    plain, shared = (sf.read_log(tmp_path / "*.csv", episode="file", workers=n) for n in (1, 2))
    assert plain.fingerprint == shared.fingerprint


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_built_in_study_measures_something(name):
    experiment = EXPERIMENTS[name]
    found = experiment._replace(points=experiment.points[:1], seeds=1).run()
    assert not found.failures
    assert np.isfinite(found.table[experiment.y].to_numpy()).all()
    assert {*experiment.claim.slopes, *experiment.claim.order} <= set(experiment.series)


def test_a_built_in_study_prints_its_slope_beside_the_theorys(capsys):
    assert main(["study", "actions", "--quick"]) == 0
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[1:]] == [
        "theory",
        "1",
        "2",
    ]
    fits = EXPERIMENTS["horizon"]._replace(seeds=40).run().fits()
    assert fits["slope"].to_list() == pytest.approx([1.5, 1.5, 2], abs=0.3)


def test_a_budget(capsys):
    table = sf.budget(100, 5, 0.1, discount=0.9, horizon=10)
    rows = {row[1]: row[3:] for row in table.filter(pl.col("verb") != "learn").rows()}
    assert rows["plug-in"] == pytest.approx((5e7, 5e4, 5e4, True))
    assert rows["q-learning"] == pytest.approx((5e8, 5e6, 500, False))
    assert rows["mvp"][::3] == pytest.approx((5e7, True))
    assert rows["euler"][1::2] == pytest.approx((5e7 * (10 + 10**0.5), False))
    assert (
        main(["budget", "--states=9", "--actions=2", "--epsilon=1", "--horizon=3", "--json"]) == 0
    )
    assert "not promises" in json.loads(capsys.readouterr().out)["caveat"]


def test_a_misspelt_setting_is_named():
    with pytest.raises(sf.InputError, match="no setting 'discont'"):
        sf.study("garnet:4", "plug-in", {"discont": 0.9, "samples": 100})


@pytest.mark.parametrize("samples", [100, [100, 200]])
def test_labels_stay_text_in_a_plot(samples, tmp_path):
    names = ["plain", "$\\bad{$", "_under"]
    settings = {"discount": 0.5, "samples": samples}
    figure = sf.study("river-swim", dict.fromkeys(names, "plug-in"), settings, seeds=1).plot()
    figure.savefig(tmp_path / "plot.png")
    legend = figure.axes[0].get_legend()
    shown = legend.texts if legend else figure.axes[0].get_xticklabels()
    assert [text.get_text().partition(":")[0] for text in shown] == names


def test_a_slope_along_the_discount_is_a_power_of_its_reach():
    rows = [
        {"problem": "p", "method": "m", "discount": 1 - 1 / reach, "seed": seed, "error": reach**2}
        for reach in (2, 10, 50)
        for seed in range(3)
    ]
    (curve,) = sf.Study.of(rows, ["discount"], None).curves("error")
    assert curve.slope == pytest.approx(2)

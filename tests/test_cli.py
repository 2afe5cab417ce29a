import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import surefoot as sf
from surefoot.cli import main

CASES = Path(__file__).parent / "cases"
MODEL = str(CASES / "unavailable_action.csv")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def answer(capsys):
    def run(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_json(answer):
    result = answer("solve", MODEL, "--discount", "0.9")
    assert result["values"] == pytest.approx({"worn": -50, "broken": -65})
    assert result["policy"] == {"worn": {"service": 1}, "broken": {"replace": 1}}
    assert 0 <= result["certificate"]["gap"] <= 50e-8


@pytest.mark.parametrize("name", ["policy.csv", "policy.xlsx", "policy.parquet", "result.npz"])
@pytest.mark.parametrize("criterion", [["--discount", "1"], ["--horizon", "5"], ["--average"]])
def test_evaluate_reads_what_solve_writes(name, criterion, answer):
    solved = answer("solve", "grid-world:3,slip=.1", *criterion, "--out", name)
    evaluated = answer("evaluate", "grid-world:3,slip=.1", name, *criterion, "--out", "values.csv")
    assert evaluated["values"] == pytest.approx(solved["values"])
    assert pl.read_csv("values.csv")["value"].to_list() == pytest.approx(
        [*solved["values"].values()]
    )


def test_sources_take_settings(answer):
    lake = answer("solve", "FrozenLake-v1:is_slippery=no,map_name=8x8", "--discount", "0.5")
    assert lake["start_value"] == pytest.approx(0.5**13)
    grid = answer("solve", "grid_world:4,slip=0", "--discount", "1", "--start", "3, 1")
    assert grid["start_value"] == pytest.approx(-2)
    seeded = answer("solve", "garnet:9,actions=2", "--horizon", "2", "--seed", "5")
    assert seeded["start_value"] == sf.solve(sf.problems.garnet(9, 2, rng=5), horizon=2).start_value


def test_own_column_names(answer):
    Path("own.csv").write_text("from,do,to,prob,reward,done\na,x,a,1,2,1\na,y,a,1,3,1\n")
    names = ["state=from", "action=do", "next_state=to", "terminated=done"]
    options = [part for name in names for part in ("--column", name)]
    result = answer("solve", "own.csv", "--discount", "1", "--minimize", *options)
    assert result["values"] == pytest.approx({"a": 2})


def test_own_policy_column_names(answer):
    Path("rule.csv").write_text("state,do,time\nworn,service,9:00\nbroken,replace,9:30\n")
    options = ["--policy-column", "action=do", "--policy-column", "step="]
    result = answer("evaluate", MODEL, "rule.csv", "--discount", "0.9", *options)
    assert result["values"] == pytest.approx({"worn": -50, "broken": -65})


def test_methods(answer, capsys):
    names = [entry["name"] for entry in answer("methods")["methods"]]
    assert main(["methods"]) == 0
    assert set(names) <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ([MODEL], "discount"),
        ([MODEL, "--discount", "high"], "high"),
        ([MODEL, "--horizon", "2.5"], "whole"),
        (["garnet", "--average", "--seed=-1"], "seed"),
        ([MODEL, "--discont", "0.9"], "--discont"),
        (["absent.csv", "--average"], "no file absent.csv"),
        ([".", "--average"], "Cannot read"),
        (["garnet:size=3", "--average"], "states=100"),
        (["Taxi-v4:fickle_passenger=true", "--average"], "fickle"),
        (["Taxi-v4", "--average", "--minimize"], "only to tables"),
        ([str(CASES / "unbounded_total.csv"), "--discount", "1"], "mill"),
        ([MODEL, "--average", "--out", "policy.doc"], ".csv"),
        ([MODEL, "--average", "--out", "absent/policy.csv"], "folder"),
        ([MODEL, "--average", "--out", MODEL], "overwrite"),
        (["queue", "--discount", "0.99", "--max-iterations", "2"], "max_iterations"),
    ],
)
def test_bad_input_gets_one_line(arguments, word, capsys):
    assert main(["solve", *arguments, "--json"]) != 0
    printed = capsys.readouterr()
    assert not printed.out
    assert word in printed.err
    assert printed.err.count("\n") == 1


def test_as_a_program():
    command = [sys.executable, "-m", "surefoot", "solve", MODEL, "--average", "--report", "r.html"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "best possible" in run.stdout
    assert not run.stderr
    assert "service" in Path("r.html").read_text(encoding="utf-8")


def test_heavy_imports_wait_until_needed():
    code = "import sys, surefoot; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "matplotlib", "gymnasium", "scipy.sparse", "jinja2"} & set(loaded)

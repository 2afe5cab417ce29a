"""Damaged files, odd options and interrupted writes get a message, and harm nothing."""

import io
import json
import subprocess
import sys
import zipfile
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import Enum, IntEnum
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surefoot as sf
from surefoot.cli import commands, main

SAVED = Path(__file__).parent / "saved"
RIVER = sf.problems.river_swim()
OPENERS = {
    "version_1": sf.load,
    "version_2": sf.load,
    "agent_1": sf.Agent.load,
    "linear_1": lambda path: sf.load(path, features=sf.problems.linear_mdp(10**9)),
    "checkpoint_1": lambda path: sf.learn_from_simulator(RIVER, 0.5, samples=12, checkpoint=path),
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("version_1", ["rule_0_action", "rule_of_step", "q_state", "q_action"]),
        ("version_2", ["rule_0_action", "evidence_state", "evidence_action"]),
        ("agent_1", ["first", "action", "state_policy", "state_path", "state_keys"]),
        ("checkpoint_1", ["keys_0", "played"]),
    ],
)
def test_positions_in_a_saved_file_are_checked(name, arrays):
    whole = dict(np.load(SAVED / f"{name}.npz"))
    for key in arrays:
        sound = whole[key].astype(np.int64)
        for wrong in (sound + 10**6, sound - 10**6, sound.astype(float), sound[None], sound[:0]):
            np.savez("file.npz", **{**whole, key: wrong})
            with pytest.raises(sf.InputError, match="damaged"):
                OPENERS[name]("file.npz")


@pytest.mark.parametrize("name", ["version_1", "version_2", "agent_1", "linear_1"])
def test_a_changed_byte_is_harmless_or_refused(name):
    whole, rng = (SAVED / f"{name}.npz").read_bytes(), np.random.default_rng(0)
    expected = repr(OPENERS[name](SAVED / f"{name}.npz"))
    for position in rng.integers(len(whole), size=30):
        Path("file.npz").write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        with suppress(sf.InputError):
            assert repr(OPENERS[name]("file.npz")) == expected


def test_an_edited_result_is_refused():
    sf.solve(RIVER, discount=0.5).save("result.npz")
    whole = dict(np.load("result.npz"))
    np.savez_compressed("zipped.npz", **whole)
    assert sf.load("zipped.npz").criterion.discount == 0.5
    header = np.frombuffer(whole["header"].tobytes().replace(b": 0.5", b": 0.9"), np.uint8)
    without_start = {name: array for name, array in whole.items() if name != "start"}
    for edited in (whole | {"header": header}, whole | {"upper": whole["lower"]}, without_start):
        np.savez("result.npz", **edited)
        with pytest.raises(sf.InputError, match="damaged"):
            sf.load("result.npz")


def test_an_array_is_not_allocated_on_its_own_word():
    header = io.BytesIO()
    facts = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(header, facts)
    with zipfile.ZipFile("file.npz", "w") as archive:
        archive.writestr("values.npy", header.getvalue())
    with pytest.raises(sf.InputError, match="damaged"):
        sf.load("file.npz")


class Gear(Enum):
    LOW, HIGH = "l", "h"


class Level(IntEnum):
    ONE = 1


def test_labels_keep_their_types_in_a_saved_result():
    states, actions = [date(2025, 3, 31), Decimal("1.10"), "end"], [Gear.LOW, Gear.HIGH, Level.ONE]
    mdp = sf.MDP(np.full((3, 3, 3), 1 / 3), np.eye(3), states=states, actions=actions)
    sf.solve(mdp, discount=0.5).save("result.npz")
    loaded = sf.load("result.npz")
    assert list(map(repr, loaded.states)) == list(map(repr, states))
    assert list(map(repr, map(loaded.policy, states))) == list(map(repr, actions))


WORDS = ["", "-1", "nan", "1e400", "0.1", "tv", "q", ":", ",", "=", "(", "'", "\x1b[31m", "\udcff"]
WORDS += ["~x/", "hours", "repairs", "--", "a" * 300]


@pytest.mark.parametrize("option", ["bins", "cost", "where", "uncertainty", "column", "out"])
def test_any_option_text_gets_a_result_or_one_line(option, capsys):
    Path("log.csv").write_text("state,action,repairs\n1,x,2\n2,y,3\n")
    usual = {"cost": "repairs", "rows": "separate", "horizon": 1, "method": "plug-in"}

    @given(st.lists(st.sampled_from(WORDS), max_size=3).map("".join))
    def check(text):
        options = [f"--{name}={value}" for name, value in (usual | {option: text}).items()]
        status, printed = main(["learn", "log.csv", *options]), capsys.readouterr()
        assert printed.err.count("\n") == bool(status)
        assert "\x1b" not in printed.out + printed.err

    check()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "folder.csv"], "folder"),
        (["--out", "protected.csv"], "read-only"),
        (["--out", "link.csv"], "overwrite an input"),
        (["--out", "dangling.csv"], "missing"),
        (["--report", "model.csv/report.html"], "missing"),
        (["--opponent-out", "other.csv"], "game"),
    ],
)
def test_outputs_are_checked_before_the_solve(options, message, capsys, monkeypatch):
    sf.write_model(RIVER, "model.csv")
    Path("folder.csv").mkdir()
    Path("protected.csv").touch(0o444)
    Path("link.csv").symlink_to("model.csv")
    Path("dangling.csv").symlink_to("absent/policy.csv")
    monkeypatch.delattr(commands.surefoot, "solve")
    assert main(["solve", "model.csv", "--average", *options]) == 1
    assert message in capsys.readouterr().err


def test_a_process_that_dies_in_a_write_leaves_the_old_file():
    Path("old.csv").write_text("precious")
    code = (
        "import os; from surefoot.formats.writing import replacing\n"
        "with replacing('old.csv') as file: file.write(b'half'); file.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert Path("old.csv").read_text() == "precious"


@pytest.mark.parametrize(
    "text", ["my own notes", '["k", 5]\n', '["k", []]\n', json.dumps(["k", [{"loss": "x"}]]) + "\n"]
)
def test_a_foreign_or_damaged_journal_is_left_alone(text):
    Path("table.journal").write_text(text)
    with pytest.raises(sf.InputError, match="not a study's journal"):
        sf.study("river-swim", settings={"discount": 0.5}, verb="solve", out="table.parquet")
    assert Path("table.journal").read_text() == text

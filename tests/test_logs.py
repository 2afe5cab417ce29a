"""Logs as people have them."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surefoot as sf
from surefoot.core import spill
from surefoot.formats import chunks

CLEAN = """episode,step,state,action,reward,terminated
a,0,x,go,1,0
a,1,y,stay,2,0
a,2,y,go,3,1
b,0,y,go,4,0
b,1,x,go,5,0
"""
MOVES = [
    ("x", "go", 1, "y"),
    ("y", "stay", 2, "y"),
    ("y", "go", 3, "ended"),
    ("y", "go", 4, "x"),
    ("x", "go", 5, "unknown"),
]


def moves(log):
    nodes = [*log.states, "ended", "unknown"]
    return [
        (nodes[s], log.actions[a], log.naming.sign * r, nodes[t])
        for s, a, r, t in zip(log.state, log.action, log.reward, log.successor, strict=True)
    ]


@pytest.fixture
def read(table_file):
    return lambda text, **options: sf.read_log(table_file(text, "log.csv"), **options)


@pytest.fixture
def clean(table_file):
    return pl.read_csv(table_file(CLEAN))


def test_every_source_gives_the_same_log(clean, tmp_path):
    for name in ("log.csv", "log.tsv", "log.parquet", "log.xlsx"):
        sf.write_table(clean, tmp_path / name)
        assert moves(sf.read_log(tmp_path / name)) == MOVES
    for frame in (clean, clean.lazy(), pd.DataFrame(clean.to_dict(as_series=False))):
        assert moves(sf.read_log(frame)) == MOVES


def test_own_names_interleaved_rows_and_dates(read):
    log = read(
        "Visits in 2025\n\nPatient;Seen on;Stage;Drug;Fee;Dead\n"
        "a;01/02/2025;y;stay;2,0;no\nb;05/03/2025;x;go;5,0;no\na;31/01/2025;x;go;1,0;no\n"
        "b;04/03/2025;y;go;4,0;no\na;02/02/2025;y;go;3,0;yes\n",
        episode="patient",
        step="seen_on",
        state="Stage",
        action="Drug",
        cost="Fee",
        terminated="Dead",
    )
    assert moves(log) == MOVES
    assert log.naming.minimize


@pytest.mark.parametrize(
    "times",
    [
        ["2025-01-09", "2025-1-10", "2025-11-02"],
        ["2025-01-01 23:00:00+02:00", "2025-01-01 22:00:00+00:00", "2025-01-01T22:00:00.5Z"],
        ["1/13/2025 12:30 AM", "1/13/2025 11:00 AM", "1/13/2025 1:00 PM"],
        ["2024-12", "2025-01", "2025-02"],
        ["2", "10", "100"],
        [datetime.date(2025, 1, day) for day in (1, 2, 3)],
    ],
)
def test_rows_are_ordered_by_time(times):
    frame = pl.DataFrame({"step": times, "state": [0, 1, 2], "action": 0, "reward": 0})
    assert sf.read_log(frame[[2, 0, 1]], rows="history", ends="truncated").state.tolist() == [
        0,
        1,
        2,
    ]


def test_many_files(clean, tmp_path):
    clean[:2].write_csv(tmp_path / "1.csv")
    clean[2:].select(clean.columns[::-1]).write_csv(tmp_path / "2.csv")
    assert moves(sf.read_log(tmp_path / "?.csv")) == MOVES
    clean.write_parquet(tmp_path / "a.parquet")
    clean.write_parquet(tmp_path / "b.parquet")
    with pytest.raises(sf.InputError, match="add 'file'"):
        sf.read_log(tmp_path / "*.parquet")
    assert moves(sf.read_log(tmp_path / "*.parquet", episode=["file", "episode"])) == 2 * MOVES
    with pytest.raises(sf.InputError, match="columns differ"):
        sf.read_log([clean, clean.drop("terminated")])


@given(st.lists(st.integers(1, 6), min_size=1, max_size=12), st.integers(0, 99))
def test_shuffled_rows_link_as_a_naive_reader_would(lengths, seed):
    rng, rows, expected = np.random.default_rng(seed), [], []
    for episode, length in enumerate(lengths):
        states, ends = rng.integers(4, size=length).tolist(), bool(rng.random() < 0.5)
        for step, state in enumerate(states):
            reward, is_last = float(len(rows)), step == length - 1
            rows.append((episode, step, state, 0, reward, is_last and ends))
            last = "ended" if ends else "unknown"
            expected.append((state, 0, reward, last if is_last else states[step + 1]))
    names = ["episode", "step", "state", "action", "reward", "terminated"]
    log = sf.read_log(pl.DataFrame(rows, names, orient="row")[rng.permutation(len(rows))])
    assert sorted(moves(log), key=lambda move: move[2]) == expected
    assert sorted(np.diff(log.episode_start)) == sorted(lengths)


def test_a_log_read_in_pieces_and_kept_on_disk_is_the_same(tmp_path, monkeypatch):
    mdp = sf.problems.garnet(30, 3, 3)
    frame = sf.rollout(mdp, np.full((30, 3), 1 / 3), horizon=9, episodes=150, rng=0)
    frame = frame.drop("next_state").sort("step").with_columns(note=pl.lit("two\nlines"))
    frame.write_csv(path := tmp_path / "log.csv")
    whole = sf.read_log(path)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(spill, "MOST_IN_MEMORY", 100)
    pieces = sf.read_log(path)
    assert moves(pieces) == moves(whole)
    assert isinstance(pieces.step.base.base, np.memmap)
    assert sf.learn_offline(pieces, 0.9).improvement == sf.learn_offline(whole, 0.9).improvement
    frame[1200, "reward"] = None
    frame.write_csv(path)
    with pytest.raises(sf.InputError, match=r"row 1202 .*coalesce"):
        sf.read_log(path)


@pytest.mark.parametrize(
    ("bins", "labels", "raw", "found"),
    [
        (10, [-10, 0, 10, 30], 19.9, 10),
        (0.1, [-1, 0.3, 10, 35], 0.39, 0.3),
        ([0, 20], [-np.inf, 0, 20], 1000, 20),
        (sf.Quantiles(2), [-1, 10], -50, -1),
    ],
)
def test_bins(bins, labels, raw, found, tmp_path):
    frame = pl.DataFrame({"age": [-1.0, 0.3, 10, 35], "action": list("abcd"), "reward": 1})
    log = sf.read_log(frame, state="age", bins={"age": bins}, rows="separate")
    assert list(log.states) == labels
    sf.learn_offline(log, method="plug-in").save(tmp_path / "result.npz")
    policy = sf.load(tmp_path / "result.npz").policy
    assert policy(raw) == policy(found) == policy.apply(pl.DataFrame({"age": [raw]}))[0, "action"]


def test_several_state_columns_find_their_twins(read):
    log = read(
        "age,site,action,reward,next_site,next_age\n41,n,a,1,s,52\n55,s,a,1,n,44\n",
        state=["age", "site"],
        bins={"age": 10},
    )
    assert moves(log) == [((40, "n"), "a", 1, (50, "s")), ((50, "s"), "a", 1, (40, "n"))]


@pytest.mark.parametrize(
    ("expression", "rewards"),
    [
        ("price / 2 - 10 * (action = 'b')", [0.5, -8.5]),
        ("-price", [-1, -3]),
        ('case when "Unit Cost" > 2 then 1 else 0 end', [0, 1]),
        (pl.col("price") ** 2, [1, 9]),
    ],
)
def test_expressions(read, expression, rewards):
    text = "state,action,price,Unit Cost\ns,a,1,$2\ns,b,3,$4\n"
    assert read(text, reward=expression, rows="separate").reward.tolist() == rewards


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("day >= '2025-01-01'", [3]),
        ("extract(year from day) = 2024", [1, 2]),
        ("zip = '01234'", [1]),
        ("won", [1, 3]),
        ("won = 'TRUE'", [1, 3]),
        ("lower(note) like 'v%'", [3]),
        ("action <> 'none'", [1, 2]),
    ],
)
def test_a_filter_reads_columns_as_it_uses_them(read, where, kept, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 50)
    text = (
        "state,action,reward,day,zip,won,note\ns,10,1,15/01/2024,01234,TRUE,\n"
        "s,20,2,25/12/2024,1234,FALSE,\ns,none,3,15/01/2025,7,TRUE,VIP\n"
    )
    assert read(text, where=where, rows="separate").reward.tolist() == kept


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "episode,state,action,r\n1,a,x,0\n1,b,,90\n",
            {"reward": "r + 4 * (action = 'x')"},
            [(94, "ended")],
        ),
        ("episode,state,action,reward\n1,a,x,0\n1,b,,0\n1,c,,100\n", {}, [(100, "ended")]),
        ("episode,step,state,action,reward\n1,0,a,x,1\n1,0,b,,2\n", {}, [(3, "ended")]),
        ("state,action,reward\na,x,1\nb,,50\n", {"rows": "separate"}, [(1, "ended")]),
        (
            "state,action,reward,terminated\na,x,1,0\nb,x,2,1\nc,x,3,1\n",
            {"where": "reward <> 2"},
            [(1, "unknown"), (3, "ended")],
        ),
        (
            "episode,step,state,action,reward\n1,202412,a,x,1\n1,202501,b,x,2\n1,202502,b,x,3\n1,202503,a,x,4\n",
            {},
            [(1, "b"), (2, "b"), (3, "a"), (4, "ended")],
        ),
    ],
)
def test_no_reward_is_lost_or_moved(read, text, options, expected):
    assert [move[2:] for move in moves(read(text, ends="terminated", **options))] == expected


def test_a_fresh_log_must_have_the_policys_bins():
    def fresh(seed, bins):
        rng = np.random.default_rng(seed)
        age, action = rng.uniform(0, 40, 2000), rng.integers(2, size=2000)
        frame = pl.DataFrame({"age": age, "action": action, "reward": action == age // 10 % 2})
        return sf.read_log(frame, state="age", bins=bins, rows="separate")

    policy = sf.learn_offline(fresh(0, {"age": sf.Quantiles(4)})).policy
    with pytest.raises(sf.InputError, match=r"bins=policy\.bins"):
        sf.evaluate(fresh(1, {"age": sf.Quantiles(4)}), policy)
    assert sf.evaluate(fresh(1, policy.bins), policy).start_value > 0.9


def test_dropped_rows_are_counted_and_never_linked_across(read):
    log = read(
        "episode,state,action,reward,site\n"
        "1,a,go,1,n\n1,b,go,junk,s\n1,c,go,1,n\n1,,go,1,n\n1,d,go,1,n\n1,e,,5,n\n",
        where="site = 'n'",
        ends="truncated",
    )
    assert moves(log) == [("a", "go", 1, "unknown"), ("c", "go", 1, "unknown"), ("d", "go", 6, "e")]
    assert sorted(log.dropped.values()) == [1, 1, 1]
    assert any("Rows dropped" in note for note in sf.learn_offline(log, 0.5).notes)


def test_a_jump_in_the_steps_is_a_gap(read):
    text = "episode,step,state,action,reward\n" + "".join(f"1,{t},{t},a,0\n" for t in (0, 1, 2, 5))
    assert [move[3] for move in moves(read(text, ends="terminated"))] == [1, 2, "unknown", "ended"]


@pytest.mark.parametrize(
    ("text", "options", "successors"),
    [
        ("state,action,reward\na,x,1\nb,x,1\n", {"rows": "separate"}, ["ended", "ended"]),
        ("state,action,reward\na,x,1\nb,x,1\n", {"rows": "history"}, ["b", "unknown"]),
        ("state,action,reward,next_state\na,x,1,b\nb,x,1,a\n", {}, ["b", "a"]),
        (
            "state,action,reward,next_state\na,x,1,z\na,x,1,a\n",
            {"ends": "terminated"},
            ["ended", "a"],
        ),
        (
            "step,state,action,reward\n0,a,x,1\n1,b,x,1\n0,a,x,1\n",
            {"ends": "terminated"},
            ["b", "ended", "ended"],
        ),
        (
            "episode,state,action,reward\n1,a,x,1\n2,a,x,-1\n",
            {"ends": "reward < 0"},
            ["unknown", "ended"],
        ),
        ("state,action,reward\na,x,-1\nb,x,1\n", {"ends": "reward < 0"}, ["ended", "unknown"]),
        ("episode,state,action,reward,truncated\n1,a,x,1,1\n2,a,x,1,0\n", {}, ["unknown", "ended"]),
    ],
)
def test_episodes_and_endings(read, text, options, successors):
    assert [move[3] for move in moves(read(text, **options))] == successors


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("state,action,reward\na,x,1\n", {}, "rows='history' or rows='separate'"),
        ("episode,state,action,reward\n1,a,x,1\n", {}, "ends='terminated' or ends='truncated'"),
        ("state,action,reward,next_state\na,x,1,z\n", {}, "row 2 .*ends="),
        ("state,action,reward,done\na,x,1,1\n", {}, "'done' .* looks like 'terminated'"),
        ("state,action,gain\na,x,1\n", {}, "reward= or cost="),
        ("state,action,gain\na,x,1\n", {"reward": "gian * 2"}, "names 'gian'"),
        ("state,action,reward\na,x,n/a\n", {"rows": "separate"}, "row 2 .*must be a number"),
        ("state,action,reward\na,Go,1\na,go,1\n", {"rows": "separate"}, "letter case"),
        ("state,action,reward,propensity\na,x,1,0\n", {"rows": "separate"}, "above 0"),
        ("state,action,reward\n1,x,1\n", {"rows": "separate", "bins": {"age": 2}}, "not part of"),
        ("state,action,reward\na,x,1\n", {"rows": "separate", "where": "reward > 5"}, "No row"),
        ("state,action,reward\na,x,1\n", {"rows": "separate", "pool": "y"}, "no action 'y'"),
        ("episode,step,state,action,reward\n1,0,a,x,1\n1,0,b,x,1\n", {}, "row 3 .*same step"),
        ("episode,step,state,action,reward\n1,03/04/2025,a,x,1\n", {}, "day-first"),
        ("state,action,r\na,x,1\n", {"reward": "r - avg(r)"}, "other rows"),
        ("state,action,r\na,x,1\n", {"reward": "-r margin"}, "stray word"),
        ("state,action,reward\na,NA,1\n", {}, "leave the cell blank"),
        ("state,action,reward\na,x,1\n", {"step": ["state", "action"]}, "one header"),
        ("state,action,reward\n", {}, "no rows"),
    ],
)
def test_what_is_unclear_is_asked(read, text, options, message):
    with pytest.raises(sf.InputError, match=message):
        read(text, **options)


def test_minari(tmp_path, monkeypatch):
    import gymnasium
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    episodes = [
        EpisodeBuffer(
            observations=[0, 1, 2],
            actions=[1, 0],
            rewards=[0.0, 1.0],
            terminations=[False, ends],
            truncations=[False, not ends],
        )
        for ends in (True, False)
    ]
    with warnings.catch_warnings(action="ignore"):  # about metadata that it would like
        dataset = minari.create_dataset_from_buffers(
            "steps-v0",
            episodes,
            observation_space=gymnasium.spaces.Discrete(3),
            action_space=gymnasium.spaces.Discrete(2),
        )
    expected = [(0, 1, 0, 1), (1, 0, 1, "ended"), (0, 1, 0, 1), (1, 0, 1, 2)]
    assert moves(sf.read_log(dataset)) == moves(sf.read_log("minari:steps-v0")) == expected
    with pytest.raises(sf.InputError, match="Cannot load"):
        sf.read_log("minari:absent-v0")


@pytest.mark.parametrize("last", ["Total,,4", ",,4", ",Sum:,9"])
def test_a_total_is_not_a_closing_reward(last, table_file):
    with pytest.raises(sf.InputError, match=r"Row 4 .*total"):
        sf.read_log(table_file(f"state,action,reward\na,x,1\nb,x,3\n{last}\n"), rows="history")


def test_the_columns_settle_the_decimal_mark_together(table_file):
    path = table_file("state\taction\tprice\tfee\n1.200\tx\t2.000\t1,5\n")
    log = sf.read_log(path, rows="separate", reward="price - fee", bins={"state": 100})
    assert (list(log.states), log.reward.tolist()) == ([1200], [1998.5])


@pytest.mark.parametrize(
    ("late", "early"),
    [
        ("1 Jan 2024", "3 Feb 2023"),
        ("01-Jan-01", "03-Feb-99"),
        ("Jan 1, 2024 9:00 AM", "February 3, 2023 1:00 PM"),
        ("1.2024", "12.2023"),
        ("01022024", "03012024"),
        ("1/2/24", "20/1/24"),
    ],
)
def test_other_spellings_of_dates_put_rows_in_order(late, early, table_file):
    path = table_file(f'episode,step,state,action,reward\n1,"{late}",b,x,2\n1,"{early}",a,x,1\n')
    assert sf.read_log(path, ends="terminated", dates="day-first").reward.tolist() == [1, 2]


def test_arrays_in_a_pandas_frame_stay_apart():
    states = [np.array([0.1, 1]), np.array([0.1 + 1e-12, 1])]
    frame = pd.DataFrame({"state": states, "action": 0, "reward": 1})
    assert len(sf.read_log(frame, rows="separate").states) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": "+".join(["reward"] * 3000)}, "operators"),
        ({"reward": "reward--1"}, "skip"),
        ({"bins": {"state": 5}}, "No row"),
    ],
)
def test_options_that_would_hang_or_mislead(options, message, table_file):
    with pytest.raises(sf.InputError, match=message):
        sf.read_log(table_file("state,action,reward\n,x,1\n"), rows="separate", **options)


def test_a_closing_reward_that_happens_to_be_the_sum_is_kept():
    frame = pl.DataFrame({"state": [1, 2, 3], "action": [0, 0, None], "reward": [1, 2, 3]})
    assert sf.read_log(frame, rows="history").reward.tolist() == [1, 5]

"""Compiling, the cache of compiled code, Ctrl-C, and requests that cannot fit."""

import inspect
import multiprocessing
import pkgutil
import signal
import sys
import threading
from importlib import import_module
from pathlib import Path

import numba
import numpy as np
import polars as pl
import pytest
from numba.core.registry import CPUDispatcher

import surefoot as sf
from surefoot.core import compiled, memory
from surefoot.core.policy import Rule
from surefoot.core.threads import interruptibly

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes a kernel as a new process would, from a file in a folder of its own."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    path = tmp_path / "installed.py"
    path.write_text("def scaled(x):\n    return FACTOR * x\n")

    def make(factor=2, decorator=compiled.kernel):
        names = {"__name__": __name__, "FACTOR": factor}
        exec(compile(path.read_text(), path, "exec"), names)
        return decorator(names["scaled"])

    return make


def loaded(kernel):
    return sum(kernel.stats.cache_hits.values())


def test_a_second_run_loads_each_signature(fresh):
    assert (fresh()(2), fresh()(0.25)) == (4, 0.5)
    again = fresh()
    assert (again(0.25), again(2), loaded(again)) == (0.5, 4, 2)


def test_an_upgrade_of_inlined_code_compiles_again(fresh):
    assert fresh(2)(1) == 2
    assert fresh(3, compiled.kernel_with("result.py"))(1) == 3


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_damaged_cache_mends_itself(fresh, tmp_path, kept):
    fresh()(1)
    (file,) = tmp_path.rglob("*.nbc")
    content = file.read_bytes()
    file.write_bytes(content[: int(kept * len(content))].ljust(len(content), b"\0"))
    first, second = fresh(), fresh()
    assert (first(1), loaded(first), second(1), loaded(second)) == (2, 0, 2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache folder")
@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install(fresh, tmp_path, has_home):
    for name in ["__pycache__"] + ["home"] * (not has_home):
        (tmp_path / name).touch()  # unlike permissions, a file in the way stops root too
    first, second = fresh(), fresh()
    assert (first(1), second(1), loaded(second)) == (2, 2, has_home)


def test_a_full_disk_stops_nothing(fresh, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert fresh()(1) == 2


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_hears_once_of_compiling(fresh, capsys, monkeypatch, is_terminal):
    fresh()(1)
    monkeypatch.setattr(compiled._NOTICE, "is_given", False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    fresh()(1)
    assert not capsys.readouterr().err
    fresh()(1.0), fresh()(1j)
    assert capsys.readouterr().err.count("compiling") == is_terminal


def test_no_kernel_crashes_on_an_interrupt():
    found = pkgutil.walk_packages(sf.__path__, "surefoot.")
    modules = [import_module(m.name) for m in found if not ("card" in m.name or "__" in m.name)]
    kernels = {k for m in modules for k in vars(m).values() if isinstance(k, CPUDispatcher)}
    assert len(kernels) > 50
    for kernel in kernels:
        taken, _, returned = str(inspect.signature(kernel.py_func)).rpartition("->")
        assert "Generator" not in taken, kernel
        holds_arrays = returned.strip(" '").startswith("tuple[") and any(
            word in returned for word in ("ndarray", "Floats", "Indices")
        )
        assert not holds_arrays or kernel.__name__ == "game_at", kernel  # only kernels call that


def test_an_interrupt_does_not_wait_for_a_long_call():
    release, finished = threading.Event(), []

    def long():
        signal.raise_signal(signal.SIGINT)
        finished.append(release.wait(30))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interruptibly(long)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not finished
    release.set()


def tables(folder):
    mdp, rng = sf.read_model(EXAMPLES / "machine.csv"), np.random.default_rng(0)
    sf.write_model(mdp, folder / "model.xlsx")
    sf.write_table(
        sf.solve(sf.read_model(mdp.to_frame()), horizon=5).policy.to_frame(), folder / "p.csv"
    )
    policy = sf.read_policy(folder / "p.csv")
    frames = [sf.rollout(mdp, policy, horizon=5, episodes=40, rng=rng) for _ in range(2)]
    log = sf.read_log(frames[0])
    frames += [
        log.practice.apply(frames[1], column="advice", rng=rng),
        policy.apply(frames[1], column="advice"),
        sf.occupancy(mdp, policy, horizon=5),
        sf.compare(mdp, policy, log.practice, horizon=5).to_frame(),
        sf.solve(mdp, 0.9, uncertainty=sf.TV(0.1)).fragility(),
    ]
    with pytest.raises(sf.InputError, match=r"absent\.csv"):
        sf.read_log("absent.csv")
    study = sf.study(mdp, settings={"discount": 0.9, "samples": [1000, 2000]}, seeds=2)
    return (
        [frame.rows() for frame in frames],
        sf.concentrability(log, mdp, 0.9),
        len(repr(study)) > 0,
    )


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_handles_tables(tmp_path):
    expected = tables(tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(tables, [tmp_path]).get(60) == expected


def river(size):
    return sf.problems.river_swim(size)


def wide(states):
    return sf.Simulator(lambda s, a, rng: (s, 0 * s, False), states, 2, (0, 1))


@pytest.mark.parametrize(
    "request_",
    [
        lambda: sf.problems.garnet(10**7),
        lambda: sf.problems.grid_world(2000),
        lambda: sf.problems.deep_sea(30_000),
        lambda: sf.problems.hard_z(10**7),
        lambda: sf.problems.linear_mdp(20_000).model(),
        lambda: sf.rollout(river(5), ["left"] * 5, horizon=10**6, episodes=10**6),
        lambda: sf.rollout(
            sf.problems.grid_world(3), lambda _: "west", horizon=100, episodes=10**6
        ),
        lambda: sf.occupancy(river(1000), ["left"] * 1000, horizon=10**6),
        lambda: sf.Policy(*river(1000).naming[:2], [Rule(np.zeros(1000, int))] * 10**6).to_frame(),
        lambda: sf.solve(sf.problems.random_game(100), horizon=10**6),
        lambda: sf.learn_from_simulator(wide(10**6), 0.9, epsilon=0.1),
        lambda: sf.learn_online(river(1000), horizon=20_000, episodes=1),
        lambda: sf.learn_online(river(1000), horizon=50, episodes=1, method="ucb-m-q"),
    ],
)
def test_what_cannot_fit_is_refused(request_, monkeypatch):
    monkeypatch.setattr(memory, "total_memory", lambda: 10**9)
    with pytest.raises(sf.InputError, match=r"GB of memory, but there is only 1\.0 GB"):
        request_()


@pytest.mark.parametrize("name", ["policy.csv", "policy.parquet"])
def test_a_small_file_of_too_many_rows_is_refused(name, tmp_path, monkeypatch):
    zeros = np.zeros(10**6, np.int8)
    sf.write_table(pl.DataFrame({"state": zeros, "action": zeros}), tmp_path / name)
    monkeypatch.setattr(memory, "total_memory", lambda: 10**8)
    with pytest.raises(sf.InputError, match=rf"rows of {name} would need about 0\.2 GB"):
        sf.read_policy(tmp_path / name)

"""Size, memory, cores and start-up, each measured in a fresh process (Linux only).

python benchmarks/scale.py
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from timing import peak_megabytes, timed

import surefoot as sf

EXAMPLE = str(Path(__file__).parents[1] / "examples" / "machine.csv")


def large(problem, size, *settings):
    build = getattr(sf.problems, problem)
    sf.solve(build(100, *settings), discount=0.99)  # load the compiled code
    started = time.perf_counter()
    mdp = build(size, *settings)
    built = time.perf_counter()
    stage = mdp.stages[0]
    model = (
        sum(part.nbytes for part in (*stage.rows, stage.action) if isinstance(part, np.ndarray))
        / 1e6
    )
    (_, seconds), added = peak_megabytes(lambda: timed(lambda: sf.solve(mdp, discount=0.99)))
    return (
        f"| {problem}, {len(mdp.actions)} actions | {len(mdp.states):,} | {mdp.transition_count:,} "
        f"| {built - started:.1f} | {seconds:.1f} | {model:,.0f} | {1 + added / model:.2f} |"
    )


def median_solve():
    mdp, times = sf.problems.garnet(100_000, 10, 10), []
    for _ in range(21):
        started = time.perf_counter()
        sf.solve(mdp, discount=0.99, epsilon=1e-4)
        times.append(time.perf_counter() - started)
    return 1e3 * np.median(times)


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cores():
    print("\n| Other work | One thread, ms | Two threads, ms |\n|---|--:|--:|")
    for name, code in (("none", "pass"), ("one core busy", "while True: pass")):
        other, times = subprocess.Popen([sys.executable, "-c", code]), []
        try:
            for threads in "12":
                os.environ["NUMBA_NUM_THREADS"] = threads
                times.append(fresh(median_solve))
        finally:
            other.kill()
            del os.environ["NUMBA_NUM_THREADS"]
        print(f"| {name} | {times[0]:.0f} | {times[1]:.0f} |")


def start_up():
    print("\n| `surefoot solve` | First run, s | Later runs, s |\n|---|--:|--:|")
    for arguments in (
        [EXAMPLE, "--discount", "0.95"],
        ["Taxi-v4", "--discount", "0.99"],
        ["icu-sepsis", "--discount", "1"],
        ["grid-world:100", "--discount", "0.999"],
    ):
        with tempfile.TemporaryDirectory() as cache:
            command, times = [sys.executable, "-m", "surefoot", "solve", *arguments], []
            for _ in range(6):
                started = time.perf_counter()
                environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
                subprocess.run(command, env=environment, check=True, capture_output=True)
                times.append(time.perf_counter() - started)
        shown = " ".join([Path(arguments[0]).name, *arguments[1:]])
        print(f"| `{shown}` | {times[0]:.1f} | {np.median(times[1:]):.2f} |")


if __name__ == "__main__":
    print("| Model | States | Transitions | Build, s | Solve, s | Model, MB | Peak / model |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for case in (
        ("garnet", 10**7, 2, 5),
        ("garnet", 10**6, 10, 10),
        ("grid_world", 1500),
        ("queue", 10**7),
    ):
        print(fresh(large, *case), flush=True)
    cores()
    start_up()

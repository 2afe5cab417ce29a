"""Size, memory, cores and start-up, each measured in a fresh process (Linux only).

python benchmarks/scale.py
"""

import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from timing import peak_megabytes, timed

import surefoot as sf

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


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
    print("\n| Command | First run, s | Later runs, s |\n|---|--:|--:|")
    commands = {"The README's example": ["-c", README.split("```python")[1].split("```")[0]]}
    for words in (
        "solve machine.csv --discount 0.95",
        "solve Taxi-v4 --discount 0.99",
        "solve icu-sepsis --discount 1",
        "solve grid-world:100 --discount 0.999",
        "simulate garnet:100 --discount 0.9 --epsilon 0.1",
        "explore FrozenLake-v1 --episodes 300",
    ):
        commands[f"`surefoot {words}`"] = ["-m", "surefoot", *words.split()]
    for name, arguments in commands.items():
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(ROOT / "examples" / "machine.csv", folder)
            place = {"cwd": folder, "env": {**os.environ, "NUMBA_CACHE_DIR": folder}}
            run = partial(subprocess.check_output, [sys.executable, *arguments], **place)
            times = [timed(run)[1] for _ in range(6)]
        print(f"| {name} | {times[0]:.1f} | {np.median(times[1:]):.2f} |")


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

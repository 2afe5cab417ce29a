"""Time Surefoot's default against the best setting of each peer, side by side.

    python benchmarks/planning.py [headline | development | held-out] [NAME_PART ...]

Every solver gets the same arrays and the same error, a millionth of the largest |V*|. A peer's
settings are first screened, and only those whose answer is within the error count. Then each
solver's best setting is timed in turn, several times over, and the fastest run is reported.
"""

import multiprocessing
import platform
import sys
import time
import warnings
from importlib.metadata import version
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from held_out_workloads import HELD_OUT
from more_workloads import DEVELOPMENT
from peers import MdpSolver, QuantEcon
from workloads import HEADLINE, garnet

import surefoot as sf

SUITES = {"headline": HEADLINE, "development": DEVELOPMENT, "held-out": HELD_OUT}
ERROR = 1e-6
LONGEST = 60  # seconds that the first setting may take
SECONDS_PER_SOLVER = 1.0  # of timed runs, between 3 and 100 of them
REST = 0.15  # lets the last solver's idle threads stop spinning


class Surefoot:
    name = "Surefoot"

    def __init__(self, workload):
        self.workload = workload

    def build(self):
        return sf.MDP(self.workload.P, self.workload.R)

    def solve(self, model, epsilon):
        _, _, discount, horizon = self.workload
        return sf.solve(model, discount, horizon=horizon, epsilon=epsilon).values


class Timing(NamedTuple):
    build: float
    solve: float


def timed(solver, epsilon, setting, model=None):
    """Returns the times, the values, and the model if it can be solved afresh."""
    started = time.perf_counter()
    model = solver.build() if model is None else model
    built = time.perf_counter()
    values = solver.solve(model, epsilon, **setting)
    timing = Timing(built - started, time.perf_counter() - built)
    return timing, values, None if isinstance(solver, MdpSolver) else model


def trial(pipe, solver, epsilon, setting):
    model = solver.build()
    pipe.send("built")
    timing, values, model = timed(solver, epsilon, setting, model)
    pipe.send((timing.solve, values))
    repeats = min(5, int(0.2 / timing.solve))
    pipe.send(
        min(
            [
                timing.solve,
                *(timed(solver, epsilon, setting, model)[0].solve for _ in range(repeats)),
            ]
        )
    )


def screened(solver, epsilon, truth, limit):
    """The fastest accurate setting, or None. Each runs in a child, since some never return."""
    best, context = None, multiprocessing.get_context("fork")
    for setting in solver.settings():
        ours, theirs = context.Pipe()
        child = context.Process(target=trial, args=(theirs, solver, epsilon, setting))
        child.start()
        theirs.close()
        try:
            ours.recv()
            if ours.poll(1.5 * limit + 0.2) and np.abs(ours.recv()[1] - truth).max() <= epsilon:
                seconds = ours.recv()
                if best is None or seconds < best[0]:
                    best, limit = (seconds, setting), min(limit, seconds)
        except EOFError:
            pass
        child.kill()
        child.join()
    return best


def screen(name, pipe):
    """Runs in a process that has started no threads, so that it can fork safely."""
    workload, (epsilon, truth) = {**HEADLINE, **DEVELOPMENT, **HELD_OUT}[name](), pipe.recv()
    tiny = QuantEcon(garnet(5, 2, 2, 0.9))
    for dense in (False, True):  # compile before forking
        model = tiny.build().to_product_form() if dense else tiny.build()
        for method in ("vi", "pi", "mpi"):
            model.solve(method)
    first = screened(QuantEcon(workload), epsilon, truth, LONGEST)
    second = screened(MdpSolver(workload), epsilon, truth, first[0] if first else LONGEST)
    pipe.send((first, second))


def compare(name, workload):
    ours = Surefoot(workload)
    size = np.abs(ours.solve(ours.build(), None)).max()
    epsilon, truth = ERROR * size, ours.solve(ours.build(), 1e-3 * ERROR * size)

    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe()
    child = context.Process(target=screen, args=(name, there))
    child.start()
    here.send((epsilon, truth))
    bests = here.recv()
    child.join()

    entrants = [(ours, {})]
    entrants += [
        (peer(workload), best[1])
        for peer, best in zip((QuantEcon, MdpSolver), bests, strict=True)
        if best
    ]
    runs = {solver.name: [] for solver, _ in entrants}
    for _ in range(3):
        for solver, setting in entrants:
            time.sleep(REST)
            timing, values, model = timed(solver, epsilon, setting)
            assert np.abs(values - truth).max() <= epsilon
            runs[solver.name].append(timing)
            cost = timing.solve if model else sum(timing)
            for _ in range(min(30, int(SECONDS_PER_SOLVER / 3 / cost))):
                runs[solver.name].append(
                    Timing(timing.build, timed(solver, epsilon, setting, model)[0].solve)
                )
    fastest = {solver: Timing(*np.min(times, axis=0)) for solver, times in runs.items()}
    return fastest, {solver.name: setting for solver, setting in entrants}


def main(suite="headline", *parts):
    packages = ", ".join(f"{p} {version(p)}" for p in ("numba", "scipy", "quantecon", "mdpsolver"))
    print(f"{platform.machine()}, {multiprocessing.cpu_count()} cores; {packages}\n")
    lines = [
        "| Workload | Surefoot, ms | QuantEcon, ms | mdpsolver, ms | Solve ratio | With build |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    ratios = []
    for name, make in SUITES[suite].items():
        if parts and not any(part in name for part in parts):
            continue
        fastest, settings = compare(name, make())
        ours = fastest.pop("Surefoot")
        cells = [
            f"{1e3 * fastest[peer].solve:.4g} ({' '.join(map(str, settings[peer].values()))})"
            if peer in fastest
            else "-"
            for peer in ("QuantEcon", "mdpsolver")
        ]
        solve = min(peer.solve for peer in fastest.values()) / ours.solve
        whole = min(map(sum, fastest.values())) / sum(ours)
        ratios.append((solve, whole))
        row = name, f"{1e3 * ours.solve:.3g}", *cells, f"{solve:.1f}", f"{whole:.1f}"
        lines.append("| " + " | ".join(row).replace(" ()", "") + " |")
        print(f"{name}: {solve:.1f}x", flush=True)
    solve, whole = map(geometric_mean, zip(*ratios, strict=True))
    # The table comes last, because mdpsolver prints warnings of its own as it runs.
    print("", *lines, sep="\n")
    print(f"| **Geometric mean** | | | | **{solve:.1f}** | **{whole:.1f}** |")


warnings.filterwarnings("ignore", "infinite horizon solution methods")

if __name__ == "__main__":
    main(*sys.argv[1:])

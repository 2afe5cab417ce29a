"""Every verb, method, input and output, at three sizes (Linux only).

python benchmarks/everything.py [WORDS ...]

With words, only the cases whose names hold one of them run. Each case has a process of its own,
and a first run that is not timed, so compiling does not count.
"""

import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
from contextlib import suppress

from cases import CASES
from timing import peak_megabytes, timed

PATIENCE = 120  # seconds for a case
SLOW = 0.3  # seconds; quicker runs are repeated


def longest_deafness(run):
    """The longest that Python went without hearing a signal, which is how long Ctrl-C can wait."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        run()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return max(b - a for a, b in zip(heard, [*heard[1:], time.perf_counter()], strict=True))


def measure(number, report):
    """Sends the seconds at each size, and then the memory and the deafness at the largest."""
    case = CASES[number]
    os.setpgrp()  # so that a command that runs too long is stopped too
    try:
        for size in case.sizes[:-1]:
            run = case.prepare(size)
            run()
            seconds = timed(run)[1]
            report.send(min(seconds, timed(run, 3)[1]) if seconds < SLOW else seconds)
        run = case.prepare(case.sizes[-1])
        (deafness, seconds), megabytes = peak_megabytes(
            lambda: timed(lambda: longest_deafness(run))
        )
        if case.name.startswith("surefoot"):  # the work was a child's
            megabytes, deafness = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3, None
        for figure in (seconds, megabytes, deafness):
            report.send(figure)
    except Exception as error:
        report.send(f"{type(error).__name__}: {error!s:.150}")


def row(case):
    figures, (reader, writer) = [], multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("spawn").Process(
        target=measure, args=(CASES.index(case), writer)
    )
    child.start()
    writer.close()
    child.join(PATIENCE)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    with suppress(EOFError):
        while True:
            figures.append(reader.recv())
    name = f"| {case.name} | {case.sizes[1]:,} {case.unit}"
    if len(figures) < 5:
        return f"{name} | FAILED after {figures} |"
    small, usual, large, megabytes, deafness = figures
    times = " | ".join(f"{1e3 * seconds:,.1f}" for seconds in (small, usual, large))
    wait = "" if deafness is None else f"{deafness:.2f}"
    return f"{name} | {times} | {large / usual:.0f} | {megabytes:,.0f} | {wait} |"


if __name__ == "__main__":
    print("| Case | Usual size | Small, ms | Usual, ms | Ten times, ms | Growth | MB | Ctrl-C, s |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for case in CASES:
            if any(word in case.name for word in sys.argv[1:] or [""]):
                print(row(case), flush=True)

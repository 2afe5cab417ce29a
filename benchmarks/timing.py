"""The stopwatch and the memory gauge that the benchmarks share."""

import ctypes
import time
from pathlib import Path


def timed(run, repeats=1):
    """The last outcome, and the least seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        outcome = run()
        times.append(time.perf_counter() - started)
    return outcome, min(times)


def peak_megabytes(run):
    """The outcome, and the most memory that it added (Linux only)."""
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    return run(), _megabytes("VmHWM") - before


def _megabytes(field):
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6

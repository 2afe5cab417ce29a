"""Share one pass over the states among the cores.

Threads take slices from a common queue, and the caller takes its turn too. A thread whose core
is busy therefore takes few slices or none, where a fixed split would wait for it.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba

T = TypeVar("T")

LEAST_SLICE_WORK = 100_000  # transitions; handing over fewer costs more than it saves
MOST_SLICE_WORK = 20_000_000  # keeps Ctrl-C prompt
SLICES_PER_THREAD = 4


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="surefoot")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_slices(task: Callable[..., T], count: int, work: int, *arguments: Any) -> list[T]:
    """Call `task(*arguments, first, last)` on slices that cover `range(count)`."""
    threads: int = numba.config.NUMBA_NUM_THREADS
    wanted = min(work // LEAST_SLICE_WORK, threads * SLICES_PER_THREAD)
    slices = min(count, max(wanted, work // MOST_SLICE_WORK))
    if slices < 2:
        return [task(*arguments, 0, count)]

    results: list[Any] = [None] * slices
    queue = iter(range(slices))

    def drain() -> None:
        for i in queue:
            results[i] = task(*arguments, count * i // slices, count * (i + 1) // slices)

    helpers = [_pool().submit(drain) for _ in range(min(threads, slices) - 1)]
    try:
        drain()
    finally:
        for _ in queue:  # after an interrupt, leave the helpers nothing more to start
            pass
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results

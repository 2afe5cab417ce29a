"""Share one pass over the states among the cores.

Threads take slices from a common queue, and the caller takes its turn too. A thread whose core
is busy therefore takes few slices or none, where a fixed split would wait for it. It can still
be paused in mid-slice, so after a pass that the threads slowed down, the caller works alone for
a while.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np

from surefoot.core.types import Array

T = TypeVar("T")

LEAST_SLICE_WORK = 100_000  # transitions; handing over fewer costs more than it saves
MOST_SLICE_WORK = 20_000_000  # keeps Ctrl-C prompt
SLICES_PER_THREAD = 4
ALONE_PER_SECOND_LOST = 30

_alone_until = 0.0


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="surefoot")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_slices(task: Callable[..., T], count: int, work: int, *arguments: Any) -> list[T]:
    """Call `task(*arguments, first, last)` on slices that cover `range(count)`."""
    global _alone_until
    if work < 2 * LEAST_SLICE_WORK:
        return [task(*arguments, 0, count)]
    started, used = time.perf_counter(), time.process_time()
    threads: int = 1 if started < _alone_until else numba.config.NUMBA_NUM_THREADS
    wanted = min(work // LEAST_SLICE_WORK, threads * SLICES_PER_THREAD)
    slices = min(count, max(wanted if threads > 1 else 1, work // MOST_SLICE_WORK))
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
    lost = (time.perf_counter() - started) - (time.process_time() - used)
    if helpers and lost > 0:
        _alone_until = time.perf_counter() + min(ALONE_PER_SECOND_LOST * lost, 1.0)
    return results


def interruptibly(task: Callable[..., T], *arguments: Any) -> T:
    """Call something that cannot be sliced, and stay open to Ctrl-C.

    After an interrupt the task runs on to its end in the background, so it may write only to
    arrays that the caller then drops.
    """
    if threading.current_thread() is not threading.main_thread():
        return task(*arguments)
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(task(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="surefoot", daemon=True).start()
    while not wait([outcome], 0.1).done:  # on Windows, a wait without end hears no signal
        pass
    return outcome.result()


def dot(left: Array, right: Array) -> float:
    """Of two long vectors. `@` would wake BLAS's own threads, which stall when a core is busy."""
    return float(np.einsum("i,i", left, right))

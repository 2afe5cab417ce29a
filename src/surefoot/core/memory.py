"""Refuse work that cannot fit, before the system has to kill the process for it."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from surefoot.core.errors import InputError

ALWAYS_FITS = 2e8  # bytes
# Where Linux gives a container's limit, in each version of its control groups.
_LIMIT_FILES = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def require_memory(size: float, what: str) -> None:
    """`size` is in bytes, at the peak. Callers' figures for each item are measured ones."""
    if size > ALWAYS_FITS and size > total_memory():
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, but there is only "
            f"{total_memory() / 1e9:,.1f} GB. Ask for less."
        )


@cache
def total_memory() -> int:
    import psutil

    limits = [psutil.virtual_memory().total]
    for name in _LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_text()))
    return int(min(limits))

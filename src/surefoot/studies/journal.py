"""Run jobs once each. A journal gets each row as it arrives, so that a stopped study goes on."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from surefoot.core.errors import InputError
from surefoot.core.jobs import Executor, Failure
from surefoot.core.types import FilePath
from surefoot.formats.paths import path_of, writable

Row = dict[str, Any]
TABLES = "policy", "values", "q_values"


class Job(NamedTuple):
    key: str  # changes with anything that could change the result
    labels: Row
    run: Callable[[], list[Row]]


def rows_of(
    jobs: Sequence[Job],
    out: FilePath | None,
    executor: Executor,
    progress: Callable[[int, int], None] | None,
) -> list[Row]:
    """In the jobs' order. A job that failed has its `failure`, and is tried again next time."""
    with _journal(out) as (done, note):
        waiting = [job for job in jobs if job.key not in done]
        outcomes = executor.as_done(_timed, [job.run for job in waiting]) if waiting else ()
        for count, (number, found) in enumerate(outcomes, len(jobs) - len(waiting) + 1):
            key = waiting[number].key
            done[key] = [{"failure": found.message}] if isinstance(found, Failure) else found
            if not isinstance(found, Failure):
                note(key, found)
            if progress is not None:
                progress(count, len(jobs))
    return [job.labels | row for job in jobs for row in done[job.key]]


def _timed(run: Callable[[], list[Row]]) -> list[Row]:
    started = time.perf_counter()
    rows = run()
    return [row | {"seconds": time.perf_counter() - started} for row in rows]


@contextmanager
def _journal(out: FilePath | None) -> Iterator[tuple[dict[str, list[Row]], Callable[..., Any]]]:
    if out is None:
        yield {}, lambda key, rows: None
        return
    table = path_of(out)
    if table.suffix.lower() != ".parquet":
        raise InputError(f"A study's table must be named *.parquet, not {table.name}.")
    path = table.with_suffix(".journal")
    writable(table)
    if table.exists() and not path.exists():
        raise InputError(f"{table} exists, and has no {path.name} beside it. Choose another name.")
    with _reported(path):
        file = writable(path).open("a+b", buffering=0)

    def note(key: str, rows: list[Row]) -> None:
        line = json.dumps([key, rows]).encode() + b"\n"
        with _reported(path):
            while line:  # a full disk takes part of a line before it fails
                line = line[file.write(line) :]

    with file:
        file.seek(0)
        *lines, torn = file.read().split(b"\n")
        done = dict(_entry(line, number, path) for number, line in enumerate(lines, 1))
        if not (lines or b'["'.startswith(torn[:2])):
            raise InputError(f"{path} is not a study's journal. Choose another name.")
        file.truncate(file.tell() - len(torn))  # a line that a kill cut short
        yield done, note


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _entry(line: bytes, number: int, path: Path) -> tuple[str, list[Row]]:
    with suppress(TypeError, ValueError, RecursionError):
        key, rows = json.loads(line)
        if isinstance(key, str) and isinstance(rows, list) and rows and all(map(_is_row, rows)):
            return key, rows
    raise InputError(
        f"{path} is not a study's journal, or its line {number} is damaged. Remove that line to "
        "run its job again, or choose another name."
    )


def _is_row(row: Any) -> bool:
    """A job measures numbers, and at a checkpoint lists of them."""
    return isinstance(row, dict) and all(
        _is_number(cell)
        if name not in TABLES
        else isinstance(cell, list) and all(map(_is_number, cell))
        for name, cell in row.items()
    )


def _is_number(cell: Any) -> bool:
    return type(cell) is float or (type(cell) is int and abs(cell) < 2**63)

"""A progress bar on a terminal. Pipes and files get nothing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isfinite

from surefoot.core.certificate import TracePoint
from surefoot.report.text import about
from surefoot.verbs.monitor import Status


@contextmanager
def progress_bar(horizon: int | None) -> Iterator[Callable[[TracePoint | Status], None] | None]:
    """The bar fills over a horizon, or over a learner's samples. It shows the gap, if known."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.TimeElapsedColumn(), "{task.description}"
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, transient=True) as bar:
        task = bar.add_task("reading", total=horizon)

        def show(point: TracePoint | Status) -> None:
            size = f", gap {point.gap:.2g}" if isfinite(point.gap) else ""
            if isinstance(point, TracePoint):
                text = f"iteration {point.iteration:,}{size or f', residual {point.residual:.2g}'}"
                bar.update(task, completed=point.iteration, description=text)
            elif isfinite(point.expected):
                text = f"{point.samples:,} of about {about(point.expected)}{size}"
                bar.update(task, completed=point.samples, total=point.expected, description=text)

        yield show

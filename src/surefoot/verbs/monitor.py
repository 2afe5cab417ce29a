"""Keep the user informed while a learner runs, and its samples safe."""

import logging
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from math import nan
from statistics import median
from time import monotonic
from typing import NamedTuple

from surefoot.core.arguments import checked_progress
from surefoot.core.certificate import TracePoint

LONG_RUN = 60.0  # seconds
FIRST_ESTIMATE = 3.0  # seconds
RECENT = 5  # reports; the median of their pace ignores a pause to compile
BETWEEN_REPORTS, BETWEEN_SAVES = 0.1, 30.0


class Status(NamedTuple):
    """What `progress` is told. Only `gap` is a bound, and it is NaN until one is proved."""

    samples: int
    expected: float  # a forecast of the samples in all
    gap: float


class Monitor:
    def __init__(
        self,
        progress: Callable[[Status], None] | None,
        save: Callable[[], None],
        samples: int,
        unit: str = "samples",
    ) -> None:
        self._progress: Callable[[Status], None] | None = checked_progress(progress)
        self._save, self._unit = save, unit
        self._status, self.trace = Status(samples, nan, nan), list[TracePoint]()
        self._reported = self._saved = monotonic()
        self._started = self._saved
        self._counted = samples
        self._paces = deque[float](maxlen=RECENT)
        self._announced = LONG_RUN / 4

    def expect(self, samples: float) -> None:
        self._status = self._status._replace(expected=float(samples))

    def proved(self, gap: float) -> None:
        self._status = self._status._replace(gap=gap)
        self.trace.append(TracePoint(self._status.samples, nan, gap))
        if self._progress is not None:
            self._progress(self._status)

    def sampled(self, samples: int, one_by_one: bool) -> None:
        """Time tells what is left only if samples are drawn `one_by_one`, not as whole counts."""
        self._status, now = Status(samples, *self._status[1:]), monotonic()
        if now < self._reported + BETWEEN_REPORTS or samples == self._counted:
            return
        self._paces.append(one_by_one * (now - self._reported) / (samples - self._counted))
        self._reported, self._counted = now, samples
        if self._progress is not None:
            self._progress(self._status)
        if now > self._saved + BETWEEN_SAVES:
            self._save()
            self._saved = monotonic()
        if len(self._paces) == RECENT and now > self._started + FIRST_ESTIMATE:
            self._announce(median(self._paces))

    def _announce(self, seconds_each: float) -> None:
        """Once, and again whenever the estimate grows fourfold."""
        left = (self._status.expected - self._status.samples) * seconds_each
        if left > 4 * self._announced:
            self._announced = left
            logging.getLogger("surefoot").warning(
                "This run should take about %s %s, and %s more. Ctrl-C stops it.",
                f"{float(f'{self._status.expected:.2g}'):,.0f}",
                self._unit,
                timedelta(seconds=round(min(left, 1e13))),
            )

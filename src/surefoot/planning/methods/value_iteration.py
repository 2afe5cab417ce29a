"""Value iteration (Bellman 1957)."""

from collections.abc import Iterator
from dataclasses import dataclass

from surefoot.bellman.sweeps import repeated_sweeps
from surefoot.core.types import Floats
from surefoot.planning.effort import Effort
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import CALL_COST, PlanningMethod


@dataclass(frozen=True)
class ValueIteration(PlanningMethod):
    """V <- TV. A long run on a small model checks its bounds only now and then."""

    runs_on_card = True

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        batch = 100 * CALL_COST // (len(iterate.rows.successor) + 1)
        batch *= iterate.rows.device == "cpu"
        while True:
            unchecked = min(effort.iterations // 50, batch, effort.left - 1)
            yield run_ahead(iterate, effort, unchecked) if unchecked > 1 else iterate.improved


def run_ahead(iterate: Iterate, effort: Effort, most: int) -> Floats:
    """Up to `most` further backups in one compiled call."""
    values = iterate.improved.copy(), iterate.improved.copy()
    made = repeated_sweeps(iterate.operator, iterate.rows, *values, most, iterate.wanted_span)
    effort.iterations += made
    return values[made % 2]

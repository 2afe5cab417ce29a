"""Gauss-Seidel value iteration (Hastings 1968; Puterman 1994, section 6.3.3)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from surefoot.bellman.sweeps import in_place_sweep, outcomes_of, pairs_of
from surefoot.core.compiled import kernel
from surefoot.core.rows import Rows
from surefoot.core.threads import in_slices
from surefoot.core.types import Floats
from surefoot.planning.effort import Effort
from surefoot.planning.evaluation import rising_order
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import CALL_COST, PlanningMethod


@dataclass(frozen=True)
class GaussSeidel(PlanningMethod):
    """Update the values in place, solving out self-loops.

    Where the textbook keeps one order, this goes down the states by value and back up again.
    """

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        repeats = expected_repeats(iterate.rows, iterate.operator.discount)
        batch = 10 * CALL_COST // (len(iterate.rows.successor) + 1)
        for step in count():
            values, order = iterate.improved.copy(), rising_order(iterate.improved)
            passes = np.tile(np.concatenate((order[::-1], order)), 1 + min(step // 4, batch))
            in_place_sweep(iterate.operator, iterate.rows, values, repeats, passes)
            yield values


def expected_repeats(rows: Rows, discount: float) -> Floats:
    """For each pair, the discounted number of times it is played before its state is left."""
    repeats = np.empty(rows.pair_count)
    in_slices(_count_repeats, rows.state_count, len(rows.successor), rows, discount, repeats)
    return repeats


@kernel
def _count_repeats(rows: Rows, discount: float, repeats: Floats, first: int, last: int) -> None:
    for state in range(first, last):
        for pair in pairs_of(rows, state):
            staying = 0.0
            for i in outcomes_of(rows, pair):
                staying += rows.probability[i] if rows.successor[i] == state else 0.0
            repeats[pair] = 1 / (1 - discount * min(staying, 1.0))

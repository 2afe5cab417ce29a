"""Evaluate policies by solving (I - gP) V = r, for chains on which sweeps converge slowly."""

from functools import partial

import numpy as np

from surefoot.core.rows import Rows
from surefoot.core.types import Floats, Indices
from surefoot.planning.chain import Chain
from surefoot.planning.elimination import Factors, eliminate, substitute
from surefoot.planning.gmres import gmres, norm
from surefoot.planning.graph import Shape, shape_of

EXACT_STATES = 100  # up to this many, nothing is dropped from the factors
FIRST_THRESHOLD = 0.02
FIRST_FILL = 16  # entries per state in the factors, beyond twice the chain's own
MOST_STEPS = 24  # between restarts
MOST_CYCLES = 4
FIRST_SWEEPS, MOST_SWEEPS = 16, 128  # in the place of factors
NEARLY_SINGULAR = 1e6  # an inverse pivot
SPARE_ENTRIES = 20_000_000  # workspace that even a small model may use


class LinearSolver:
    """GMRES with incomplete factors, which are made fuller whenever they prove too weak.

    A chain that branches widely has costly factors and seldom needs them. There, runs of plain
    sweeps stand in for them first, and whichever of the two fails hands over to the other. The
    first run has `sweeps` sweeps.
    """

    def __init__(self, rows: Rows, discount: float, sweeps: int = 0) -> None:
        states = rows.state_count
        self._discount = discount
        self._threshold = 0.0 if states <= EXACT_STATES else FIRST_THRESHOLD
        self._fill = EXACT_STATES if states <= EXACT_STATES else FIRST_FILL
        self._room = max(len(rows.successor) // 2, SPARE_ENTRIES)
        self._most_steps = min(max(self._room // states, 5), MOST_STEPS)
        self._branches = states > EXACT_STATES and shape_of(rows) is Shape.TREE
        self._factoring, self._sweeps = not self._branches, sweeps

    def multiply(self, chain: Chain, vector: Floats) -> Floats:
        return chain.multiply(self._discount, vector)

    def substitute(self, factors: Factors, vector: Floats) -> Floats:
        return substitute(factors, vector)

    def solve(self, chain: Chain, right_side: Floats, order: Indices, reduction: float) -> Floats:
        """An x that leaves `reduction` of the residual of (I - gP) x = right_side, if it can."""
        solution, left = self._cycle(chain, right_side, order, reduction)
        for _ in range(MOST_CYCLES - 1):
            if left <= reduction:
                break
            residual = right_side - self.multiply(chain, solution)
            reduction /= left
            step, left = self._cycle(chain, residual, order, reduction)
            solution += step
        return solution

    def _cycle(
        self, chain: Chain, right_side: Floats, order: Indices, reduction: float
    ) -> tuple[Floats, float]:
        multiply = partial(self.multiply, chain)
        if not self._factoring:
            precondition = partial(self._swept, chain)
            solution, left = gmres(multiply, precondition, right_side, reduction, self._most_steps)
            if left > max(reduction, 0.03):
                self._factoring = True
                self._sweeps = min(max(2 * self._sweeps, FIRST_SWEEPS), MOST_SWEEPS)
            return solution, left
        capacity = min(self._fill * len(order) + 2 * chain.size, self._room)
        factors = eliminate(chain, self._discount, order, self._threshold, capacity)
        precondition = partial(self.substitute, factors)
        solution, left = gmres(multiply, precondition, right_side, reduction, self._most_steps)
        # Without a discount, dropped moves can close a loop. GMRES then misjudges what is left.
        if factors.inverse_pivot.max() > NEARLY_SINGULAR and solution.any():
            left = norm(right_side - multiply(solution)) / norm(right_side)
        if left > max(reduction, 0.01):
            self._threshold /= 4
            self._fill = min(2 * self._fill, len(order))
            self._factoring = not self._branches
        return solution, left

    def _swept(self, chain: Chain, vector: Floats) -> Floats:
        """x + gPx + ..., which leaves GMRES only the few modes that mix slowly."""
        total = vector
        for _ in range(self._sweeps):
            total = total + (vector - self.multiply(chain, total))
        return total


def rising_order(values: Floats, previous: Indices | None = None) -> Indices:
    """States by rising value. An order that is nearly right makes it much quicker.

    Chains tend to move between near values and towards higher ones, so this order keeps the
    factors sparse however the states were numbered.
    """
    if previous is None:
        return np.argsort(values, kind="stable").astype(np.uint32)
    return previous[np.argsort(values[previous], kind="stable")]

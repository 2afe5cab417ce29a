"""Evaluate policies by solving (I - gP) V = r, for chains on which sweeps converge slowly."""

from functools import partial

import numpy as np

from surefoot.core.rows import Rows
from surefoot.core.types import Floats, Indices
from surefoot.planning.chain import Chain
from surefoot.planning.elimination import Factors, eliminate, substitute
from surefoot.planning.gmres import gmres

EXACT_STATES = 100  # up to this many, nothing is dropped from the factors
FIRST_THRESHOLD = 0.01
FIRST_FILL = 16  # entries per state in the factors, beyond twice the chain's own
MOST_STEPS = 24  # between restarts
MOST_CYCLES = 4
SPARE_ENTRIES = 20_000_000  # workspace that even a small model may use
SCATTERED = 0.05  # the share of scattered rows that marks a chain as fast-mixing


class LinearSolver:
    """GMRES with incomplete factors, which are made fuller whenever they prove too weak.

    A fast-mixing chain has costly factors and needs none, so they are dropped for as long as
    GMRES does well without.
    """

    def __init__(self, rows: Rows, discount: float) -> None:
        states = rows.state_count
        self._discount = discount
        self._threshold = 0.0 if states <= EXACT_STATES else FIRST_THRESHOLD
        self._fill = EXACT_STATES if states <= EXACT_STATES else FIRST_FILL
        self._room = max(len(rows.successor) // 2, SPARE_ENTRIES)
        self._most_steps = min(max(self._room // states, 5), MOST_STEPS)
        self._factoring, self._needs_factors = True, False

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
            solution, left = gmres(multiply, np.asarray, right_side, reduction, self._most_steps)
            self._factoring = self._needs_factors = left > max(reduction, 0.03)
            return solution, left

        capacity = min(self._fill * len(order) + 2 * chain.size, self._room)
        factors, scattered = eliminate(chain, self._discount, order, self._threshold, capacity)
        precondition = partial(self.substitute, factors)
        solution, left = gmres(multiply, precondition, right_side, reduction, self._most_steps)
        if scattered > SCATTERED and not self._needs_factors:
            self._factoring = False
        elif left > max(reduction, 0.01):
            self._threshold /= 4
            self._fill = min(2 * self._fill, len(order))
        return solution, left


def rising_order(values: Floats) -> Indices:
    """States by rising value, and near-ties by number.

    Chains tend to move between near values and towards higher ones, so this order keeps the
    factors sparse however the states were numbered. Packing the number into each value's last
    bits lets a plain integer sort do it, which is several times faster than a stable argsort.
    """
    last_bits = (1 << len(values).bit_length()) - 1
    keys = values.view(np.int64)
    keys = np.where(keys < 0, keys ^ np.int64(2**63 - 1), keys)
    keys &= ~last_bits
    keys |= np.arange(len(values))
    keys.sort()
    return (keys & last_bits).astype(np.uint32)

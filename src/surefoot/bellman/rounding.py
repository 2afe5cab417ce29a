"""How far a computed backup can lie from the exact one.

The exact model is the one whose rows sum to exactly 1. For a row of n outcomes, the sum of
products loses at most n roundings, and the stored probabilities may be 2n from summing to 1.
Sixteen more cover the reward, the discount, the subtraction and forming the bounds.
"""

import numpy as np

from surefoot.bellman.operators import Expectation, Operator
from surefoot.bellman.sweeps import q_values
from surefoot.core.rows import Rows
from surefoot.core.types import UNIT_ROUNDOFF, Floats


def relative_rounding(rows: Rows) -> float:
    return (3 * rows.longest + 16) * UNIT_ROUNDOFF


def q_rounding(operator: Operator, rows: Rows, values: Floats) -> Floats:
    """Each pair's own rounding allowance, which huge values elsewhere do not touch."""
    rounding = q_values(
        Expectation(operator.discount), rows.paying(np.abs(rows.reward)), np.abs(values)
    )
    rounding *= relative_rounding(rows)
    return rounding


def advantages(operator: Operator, rows: Rows, values: Floats) -> tuple[Floats, Floats]:
    """Q(s, a) - V(s) for every pair, and how far rounding may have moved each.

    A model that pays the advantages has the original's policies, with every value less V.
    """
    own = np.repeat(values, np.diff(rows.pair_start))
    advantage, rounding = q_values(operator, rows, values), q_rounding(operator, rows, values)
    advantage -= own
    rounding += 4 * UNIT_ROUNDOFF * np.abs(own)
    return advantage, rounding

"""A model with fewer states, whose best total is no lower than the original's.

On a plateau of near-equal values a policy can dawdle at no cost for 1e30 steps, and no margin per
step is then small enough to prove an upper bound. Making each plateau one state removes those
steps. Moving about in it becomes free, which can only help.
"""

import numpy as np

from surefoot.core.rows import NO_PAIR, Rows, segment_numbers
from surefoot.core.types import Floats, Indices
from surefoot.planning.components import OUTSIDE, Collapsed, Components, end_components


def without_plateaus(rows: Rows, values: Floats, flatness: float) -> tuple[Rows, Floats, Indices]:
    """The smaller model, its values, and each state's place in it."""
    first = Collapsed(rows, _plateaus(rows, values, flatness))
    rows, values = _with_values(first, values)
    # Merging can close free loops, which would let a policy dawdle for ever.
    second = Collapsed(rows, end_components(rows, rows.reward == 0))
    return *_with_values(second, values), second.node[first.node]


def _with_values(collapsed: Collapsed, values: Floats) -> tuple[Rows, Floats]:
    """Staying for good is a new option, so it may pay anything; it pays the state's value."""
    rows, values = collapsed.rows, collapsed.lowered(values)
    return rows.paying(
        np.where(collapsed.origin == NO_PAIR, values[rows.owners()], rows.reward)
    ), values


def _plateaus(rows: Rows, values: Floats, flatness: float) -> Components:
    from scipy.sparse import coo_array, csgraph

    pair = segment_numbers(rows.row_start)
    here, there = rows.owners()[pair], rows.successor
    free = (rows.reward == 0)[pair] & rows.acting[there]
    level = free & (np.abs(values[here] - values[there]) <= flatness)
    links = coo_array((np.ones(level.sum()), (here[level], there[level])), (len(values),) * 2)
    _, label = csgraph.connected_components(links, directed=False)
    shared = np.bincount(label) > 1
    within = free & (label[here] == label[there]) & shared[label[here]]
    label = np.where(shared[label], shared.cumsum()[label] - 1, OUTSIDE)
    return Components(
        int(shared.sum()), label, np.logical_and.reduceat(within, rows.row_start[:-1])
    )

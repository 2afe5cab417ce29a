"""An approximate inverse of I - gP, by eliminating states one at a time.

This is an incomplete LU factorisation with a drop threshold (Saad 1994). On a Markov chain it
has a plain meaning: a state's moves into eliminated states are replaced by where those lead.
A move too unlikely to keep is counted as staying put, so no probability is lost. Each pivot is
then a sum of positive terms, as in Grassmann, Taksar and Heyman (1985), and stays accurate
however close g is to 1.
"""

from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.prefetch import prefetch_row
from surefoot.bellman.sweeps import LOOK_AHEAD, outcomes_of
from surefoot.core.compiled import inline, kernel
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.types import UNIT_ROUNDOFF, Floats, Indices
from surefoot.planning.chain import Chain

# Where more of a row's moves than this share are dropped, the chain mixes fast there, and
# counting them as lost is nearer the truth than counting them as staying.
MOST_STAYING = 0.25
NEGLIGIBLE = 0.25  # of the threshold: a move this small to a new destination is dropped at once


class Factors(NamedTuple):
    """Row i has its moves to earlier states at `start[2i]`, to later ones at `start[2i + 1]`."""

    order: Indices
    start: Indices
    column: Indices  # positions in `order`
    weight: Floats
    inverse_pivot: Floats


def eliminate(
    chain: Chain, discount: float, order: Indices, threshold: float, capacity: int
) -> Factors:
    """Factor I - gP in the given order, keeping about `capacity` entries at most."""
    states = len(order)
    capacity = min(capacity, states * states, 2**31) + states
    factors = Factors(
        order,
        np.zeros(2 * states + 1, np.uint32),
        np.empty(capacity, np.uint32),
        np.empty(capacity),
        np.empty(states),
    )
    _eliminate(chain.rows, chain.choice, discount, threshold, factors)
    return factors


@kernel
def _eliminate(
    rows: Rows, choice: Indices, discount: float, threshold: float, factors: Factors
) -> None:
    order, start, column, weight, inverse_pivot = factors
    states = len(order)
    rank = np.empty(states, np.uint32)
    for i in range(states):
        rank[order[i]] = i
    leak = np.empty(states)  # the chance of stopping before reaching a later state
    mass = np.zeros(states)  # the current row's moves, by destination
    earlier, later = np.empty(states, np.uint32), np.empty(states, np.uint32)
    per_row = (len(weight) - states) / states
    used, work = 0, 0.0

    for row in range(states):
        prefetch_row(rows, max(choice[order[min(row + LOOK_AHEAD, states - 1)]], 0))
        pending, ahead, moving, dropped, leaking = 0, 0, 0.0, 0.0, 1.0
        if choice[order[row]] != NO_PAIR:
            leaking = max(1 - discount, UNIT_ROUNDOFF)
            for i in outcomes_of(rows, choice[order[row]]):
                amount, to = discount * rows.probability[i], rank[rows.successor[i]]
                pending, ahead = _add(mass, earlier, later, pending, ahead, row, to, amount)
                moving += amount * (to != row)

        # As the entries or the work so far near their allowance, rows keep less, then nothing.
        allowance = per_row * min(row + 1 + states // 16, states)
        strain = max(used / allowance, work / (allowance * max(8.0, per_row / 2)))
        cut = moving * max(threshold, max(0.0, 4 * strain - 3) ** 4) if threshold else 0.0

        while pending:
            to = _pop_least(earlier, pending)
            pending -= 1
            amount, mass[to] = mass[to], 0.0
            if not _stored(factors, used, to, amount, cut):
                dropped += amount
                continue
            used += 1
            leaking += amount * leak[to]
            for i in range(np.uint64(start[2 * to + 1]), np.uint64(start[2 * to + 2])):
                onward, end = amount * weight[i], column[i]
                if onward < NEGLIGIBLE * cut and mass[end] == 0 and end != row:
                    dropped += onward
                else:
                    pending, ahead = _add(mass, earlier, later, pending, ahead, row, end, onward)
                work += 1

        start[2 * row + 1], kept = used, 0.0
        for to in later[:ahead]:
            amount, mass[to] = mass[to], 0.0
            if not _stored(factors, used, to, amount, cut):
                dropped += amount
                continue
            used += 1
            kept += amount
        start[2 * row + 2] = used

        if dropped > MOST_STAYING * moving:
            leaking += dropped
        inverse_pivot[row] = 1 / (leaking + kept)
        leak[row] = leaking * inverse_pivot[row]
        for i in range(np.uint64(start[2 * row + 1]), np.uint64(used)):
            weight[i] *= inverse_pivot[row]


@inline
def _stored(factors: Factors, used: int, to: Any, amount: float, cut: float) -> bool:
    """Keep a move, if it is likely enough and there is room."""
    if amount < cut or used == len(factors.weight):
        return False
    factors.column[used], factors.weight[used] = to, amount
    return True


@inline
def _add(
    mass: Floats,
    earlier: Indices,
    later: Indices,
    pending: int,
    ahead: int,
    row: int,
    to: int,
    amount: float,
) -> tuple[int, int]:
    """Add a move to the current row, listing its destination if that is new."""
    if to != row and amount > 0:
        if mass[to] == 0:
            if to > row:
                later[np.uint32(ahead)] = to
                ahead += 1
            else:
                _push(earlier, pending, to)
                pending += 1
        mass[to] += amount
    return pending, ahead


@inline
def _push(heap: Indices, size: int, item: int) -> None:
    hole = size
    while hole > 0 and heap[(hole - 1) >> 1] > item:
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole] = item


@inline
def _pop_least(heap: Indices, size: int) -> np.uint32:
    least, item, hole = heap[0], heap[size - 1], 0
    while 2 * hole + 2 < size:
        child = 2 * hole + 1 + (heap[2 * hole + 2] < heap[2 * hole + 1])
        if heap[child] >= item:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = item
    return np.uint32(least)


@kernel
def substitute(factors: Factors, right_side: Floats) -> Floats:
    """Solve the factored system, forwards through the order and then back."""
    order, start, column, weight, inverse_pivot = factors
    ranked, solution = np.empty(len(order)), np.empty(len(order))
    for row in range(len(order)):
        total = right_side[order[row]]
        for i in range(np.uint64(start[2 * row]), np.uint64(start[2 * row + 1])):
            total += weight[i] * ranked[column[i]]
        ranked[row] = total * inverse_pivot[row]
    for row in range(len(order) - 1, -1, -1):
        total = ranked[row]
        for i in range(np.uint64(start[2 * row + 1]), np.uint64(start[2 * row + 2])):
            total += weight[i] * ranked[column[i]]
        solution[order[row]] = ranked[row] = total
    return solution


@kernel
def substitute_transposed(factors: Factors, right_side: Floats) -> Floats:
    """Solve the transposed system, which carries visits forwards rather than values back."""
    order, start, column, weight, inverse_pivot = factors
    ranked, solution = np.empty(len(order)), np.empty(len(order))
    for row in range(len(order)):
        ranked[row] = right_side[order[row]]
    for row in range(len(order)):
        for i in range(start[2 * row + 1], start[2 * row + 2]):
            ranked[column[i]] += weight[i] * ranked[row]
    for row in range(len(order) - 1, -1, -1):
        solution[order[row]] = visits = ranked[row] * inverse_pivot[row]
        for i in range(start[2 * row], start[2 * row + 1]):
            ranked[column[i]] += weight[i] * visits
    return solution

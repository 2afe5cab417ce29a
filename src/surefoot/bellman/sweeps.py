"""Passes over the states: apply an operator to rows, then reduce over each state's actions.

Kernels that end in `first, last` cover that range of states, and can run in slices.
"""

from typing import NamedTuple

import numpy as np

from surefoot.bellman.dispatch import with_card_twin
from surefoot.bellman.operators import Operator, q_if_above, q_value
from surefoot.bellman.prefetch import prefetch_row
from surefoot.core.compiled import inline, kernel
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.threads import in_slices
from surefoot.core.types import Floats, Indices

LOOK_AHEAD = 12  # rows between asking for memory and reading it
BLOCK = 128  # states whose contenders are listed together
MOST_SCATTERED = 0.5  # past this share of a block's rows, reading them all in order is faster


class Ceilings(NamedTuple):
    """Upper bounds on the Q-values: pair i is worth at most `stored[i] + drift`.

    When no value rises by more than c, no Q-value rises by more than `discount * c`. One
    number, `drift`, adds up those rises, so the bounds of unread rows need no update.
    """

    stored: Floats
    rival: Floats  # per state, no less than `stored` of any pair but the chosen one
    drift: float
    rounding: float  # of the arithmetic on `stored` and `drift`


@kernel
def policy_sweep(
    operator: Operator,
    rows: Rows,
    choice: Indices,
    values: Floats,
    result: Floats,
    first: int,
    last: int,
) -> tuple[float, float]:
    """Back up each state's chosen pair. Returns the least and greatest change."""
    low, high = np.inf, -np.inf
    for state in range(np.uint64(first), np.uint64(last)):
        pair = choice[state]
        q = 0.0 if pair == NO_PAIR else q_value(operator, rows, np.uint32(pair), values)
        result[state] = q
        low, high = min(low, q - values[state]), max(high, q - values[state])
    return low, high


@with_card_twin
def improve(
    operator: Operator,
    rows: Rows,
    values: Floats,
    ceilings: Ceilings,
    expected: int,
    best: Floats,
    choice: Indices,
) -> int:
    """Raise `best` from the chosen pairs' Q-values to the maximum over actions, exactly.

    Only rows whose ceiling is above `best` are read; `expected` is a guess at how many. Updates
    `choice` and the ceilings, and returns the number of such rows.
    """
    reads = expected * len(rows.successor) // max(rows.pair_count, 1)
    work = rows.pair_count + reads * operator.cost
    arguments = operator.at(values), rows, values, ceilings, best, choice
    return sum(in_slices(_greedy_sweep, len(values), work, *arguments))


@kernel
def _greedy_sweep(
    operator: Operator,
    rows: Rows,
    values: Floats,
    ceilings: Ceilings,
    best: Floats,
    choice: Indices,
    first: int,
    last: int,
) -> int:
    stored, rival, drift, rounding = ceilings
    contenders, owners = np.empty(0, np.uint32), np.empty(0, np.uint32)
    total = 0
    for block in range(first, last, BLOCK):
        end = min(block + BLOCK, last)
        pairs = rows.pair_start[end] - rows.pair_start[block]
        if pairs + LOOK_AHEAD > len(contenders):
            contenders = np.zeros(pairs + LOOK_AHEAD, np.uint32)
            owners = np.zeros(pairs + LOOK_AHEAD, np.uint32)

        # Listing first and reading after keeps both loops free of unpredictable branches.
        count = np.uint64(0)
        for state in range(np.uint64(block), np.uint64(end)):
            bar = best[state] - drift - rounding
            if rival[state] > bar and choice[state] != NO_PAIR:
                held, before, top = np.uint32(choice[state]), count, -np.inf
                stored[held] = -np.inf
                for pair in pairs_of(rows, state):
                    contenders[count], owners[count] = pair, state
                    count += np.uint64(stored[pair] > bar)
                    top = max(top, stored[pair])
                stored[held] = best[state] - drift
                rival[state] = np.inf if count > before else top
        total += int(np.int64(count))

        if count > pairs * MOST_SCATTERED:
            for state in range(np.uint64(block), np.uint64(end)):
                top, winner = best[state], choice[state]
                for pair in pairs_of(rows, state):
                    q = q_if_above(operator, rows, pair, values, top)
                    stored[pair] = q - drift
                    winner = np.int32(pair) if q > top else winner
                    top = max(top, q)
                best[state], choice[state], rival[state] = top, winner, np.inf
            continue
        for i in range(min(count, np.uint64(LOOK_AHEAD))):
            prefetch_row(rows, contenders[i])
        for i in range(count):
            prefetch_row(rows, contenders[i + np.uint64(LOOK_AHEAD)])
            pair, owner = contenders[i], owners[i]
            top, winner = best[owner], choice[owner]
            q = q_if_above(operator, rows, pair, values, top)
            stored[pair] = q - drift
            best[owner], choice[owner] = max(top, q), np.int32(pair) if q > top else winner
    return total


@kernel
def repeated_sweeps(
    operator: Operator, rows: Rows, values: Floats, spare: Floats, most: int, span: float
) -> int:
    """Back up until the changes lie within `span`, and return the sweeps made.

    After an odd number, the result is in `spare`. This is for small models, where a call from
    Python would cost more than the sweep.
    """
    old, new = spare, values
    for made in range(1, most + 1):
        old, new, low, high = new, old, np.inf, -np.inf
        for state in range(len(old)):
            best = -np.inf
            for pair in pairs_of(rows, state):
                best = max(best, q_value(operator, rows, pair, old))
            new[state] = best = best if best > -np.inf else 0.0
            low, high = min(low, best - old[state]), max(high, best - old[state])
        if high - low <= span:
            return made
    return most


@kernel
def in_place_sweep(
    operator: Operator, rows: Rows, values: Floats, repeats: Floats, order: Indices
) -> None:
    """One Gauss-Seidel pass over the states in `order`.

    Each state's own value is solved for: with it set to 0, a pair's Q-value times its
    `repeats`, 1 / (1 - discount * chance of staying), is the value of sticking to that action.
    """
    for i in range(len(order)):
        prefetch_row(rows, rows.pair_start[order[min(i + LOOK_AHEAD, len(order) - 1)]])
        state, best = order[i], -np.inf
        values[state] = 0.0
        for pair in pairs_of(rows, state):
            best = max(best, repeats[pair] * q_value(operator, rows, pair, values))
        if best > -np.inf:
            values[state] = best


@with_card_twin
def q_values(operator: Operator, rows: Rows, values: Floats) -> Floats:
    """Every pair's Q-value."""
    q = np.empty(rows.pair_count)
    in_slices(_q_sweep, rows.state_count, len(rows.successor), operator.at(values), rows, values, q)
    return q


@kernel
def _q_sweep(
    operator: Operator, rows: Rows, values: Floats, q: Floats, first: int, last: int
) -> None:
    for pair in range(np.uint64(rows.pair_start[first]), np.uint64(rows.pair_start[last])):
        q[pair] = q_value(operator, rows, pair, values)


@with_card_twin
def best_pairs(rows: Rows, q: Floats) -> tuple[Floats, Indices]:
    """Each state's largest entry of `q` (0 if it is terminal), and the first pair that has it."""
    best, choice = np.empty(rows.state_count), np.empty(rows.state_count, np.int32)
    in_slices(_pick_best, rows.state_count, rows.pair_count, rows, q, best, choice)
    return best, choice


@kernel
def _pick_best(rows: Rows, q: Floats, best: Floats, choice: Indices, first: int, last: int) -> None:
    for state in range(np.uint64(first), np.uint64(last)):
        top, winner = -np.inf, np.int32(NO_PAIR)
        for pair in pairs_of(rows, state):
            winner = np.int32(pair) if q[pair] > top else winner
            top = max(top, q[pair])
        best[state], choice[state] = (0.0 if winner == NO_PAIR else top), winner


@with_card_twin
@kernel
def change_between(old: Floats, new: Floats) -> tuple[float, float, float]:
    """The least and greatest of `new - old`, and the largest size of either."""
    low, high, size = np.inf, -np.inf, 0.0
    for state in range(len(old)):
        low, high = min(low, new[state] - old[state]), max(high, new[state] - old[state])
        size = max(size, max(abs(new[state]), abs(old[state])))
    return low, high, size


@inline
def pairs_of(rows: Rows, state: int) -> range:
    after = np.uint32(state) + np.uint32(1)
    return range(np.uint64(rows.pair_start[state]), np.uint64(rows.pair_start[after]))


@inline
def outcomes_of(rows: Rows, pair: int) -> range:
    after = np.uint32(pair) + np.uint32(1)
    return range(np.uint64(rows.row_start[pair]), np.uint64(rows.row_start[after]))

"""End components: sets of states in which some policy can stay for ever (de Alfaro 1997)."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from surefoot.bellman.sweeps import outcomes_of, pairs_of
from surefoot.core.compiled import inline, kernel
from surefoot.core.rows import NO_PAIR, Rows, rows_from_matrix
from surefoot.core.types import Floats, Indices, Mask
from surefoot.planning.graph import distances, sources, steer
from surefoot.planning.solution import Solution

OUTSIDE = -1
PLAIN_ROUNDS = 3  # enough for most models
SEARCH_BUDGET = 20  # reads of each transition in a round


class Components(NamedTuple):
    total: int
    label: Indices  # each state's component, or OUTSIDE
    inside: Mask  # the pairs that cannot leave their component

    def in_model(self, choice: Indices) -> Indices:
        """Renumber a choice among the inside pairs as the model's pairs."""
        return np.append(np.flatnonzero(self.inside), NO_PAIR).astype(np.int32)[choice]


def end_components(rows: Rows, allowed: Mask) -> Components:
    """The maximal end components that use only the allowed pairs."""
    inside, owners = allowed.copy(), rows.owners()
    label: Indices = np.zeros(rows.state_count, np.int32)
    if inside.any():
        arrivals = sources(rows, np.arange(rows.pair_count, dtype=np.int32))
        _drop_leaving_pairs(rows, owners, *arrivals, label, inside)
        rounds = 0
        while inside.any():
            label, before = _strong_components(rows.only(inside)), inside.copy()
            if not _drop_leaving_pairs(rows, owners, *arrivals, label, inside):
                break
            if (rounds := rounds + 1) >= PLAIN_ROUNDS:
                reach = min(8 << min(rounds, 20), 64 + isqrt(len(rows.successor)))
                suspects = np.unique(owners[before & ~inside])
                _peel_closed_sets(rows, owners, *arrivals, suspects, reach, inside)
    member, used = np.zeros((2, rows.state_count), bool)
    member[owners[inside]] = True
    used[label[member]] = True
    return Components(int(used.sum()), np.where(member, used.cumsum()[label] - 1, OUTSIDE), inside)


def _strong_components(rows: Rows) -> Indices:
    from scipy.sparse import csgraph, csr_array

    arrays = rows.probability, rows.successor.view(np.int32), rows.row_start[rows.pair_start]
    graph: Any = csr_array(arrays, shape=(rows.state_count,) * 2, copy=True)
    graph.sum_duplicates()
    return csgraph.connected_components(graph, connection="strong")[1]


@kernel
def _drop_leaving_pairs(
    rows: Rows, owners: Indices, start: Indices, source: Indices, label: Indices, inside: Mask
) -> int:
    """Drop pairs that can change label, or reach a state that has no way on. Returns how many."""
    ways_on, stuck = np.zeros(len(label), np.int32), np.empty(len(label), np.int32)
    dropped, queued = 0, 0
    for state in range(len(label)):
        for pair in pairs_of(rows, state):
            if inside[pair]:
                leaves, moves = _leaves_and_moves(rows, label, state, pair)
                inside[pair] = not leaves
                dropped += leaves
                ways_on[state] += moves and not leaves
        stuck[queued] = state
        queued += ways_on[state] == 0

    while queued:
        queued -= 1
        state = stuck[queued]
        for pair in source[start[state] : start[state + 1]]:
            if inside[pair] and owners[pair] != state:
                inside[pair] = False
                dropped += 1
                ways_on[owners[pair]] -= 1
                stuck[queued] = owners[pair]
                queued += ways_on[owners[pair]] == 0
    return dropped


@kernel
def _peel_closed_sets(
    rows: Rows,
    owners: Indices,
    start: Indices,
    source: Indices,
    suspects: Indices,
    reach: int,
    inside: Mask,
) -> None:
    """Drop the pairs that enter a small set with no way out (Chatterjee and Henzinger 2014).

    Such a set holds a state that has just lost a pair, so only those need a search. Otherwise a
    ladder of them would lose one rung in each round.
    """
    states = len(rows.pair_start) - 1
    stack, is_stacked = np.empty(states, np.int64), np.zeros(states, np.bool_)
    found, found_by = np.empty(states, np.int64), np.zeros(states, np.int64)
    for i in range(len(suspects)):
        stack[i], is_stacked[suspects[i]] = suspects[i], True
    stacked, work = len(suspects), 1
    while stacked and work < SEARCH_BUDGET * len(rows.successor):
        stacked, search = stacked - 1, work
        found[0], size, done = stack[stacked], 1, 0
        is_stacked[found[0]], found_by[found[0]] = False, search
        while done < size and work < search + reach:
            work += 1
            for pair in pairs_of(rows, found[done]):
                work += 1
                for i in outcomes_of(rows, pair):
                    work += inside[pair]
                    if inside[pair] and found_by[rows.successor[i]] != search:
                        found[size], found_by[rows.successor[i]] = rows.successor[i], search
                        size += 1
            done += 1
        for state in found[: size if done == size else 0]:
            for pair in source[start[state] : start[state + 1]]:
                work, owner = work + 1, owners[pair]
                if inside[pair] and found_by[owner] != search:
                    inside[pair] = False
                    if not is_stacked[owner]:
                        stack[stacked], is_stacked[owner] = owner, True
                        stacked += 1


@inline
def _leaves_and_moves(rows: Rows, label: Indices, state: int, pair: int) -> tuple[bool, bool]:
    leaves, moves = False, False
    for i in outcomes_of(rows, pair):
        leaves |= label[rows.successor[i]] != label[state]
        moves |= rows.successor[i] != state
    return leaves, moves


class Collapsed:
    """The model in which each component is one state, where moving about is free.

    That state keeps the pairs that can leave, and gains one that stands for staying for good: it
    ends the episode and pays nothing.
    """

    def __init__(self, model: Rows, components: Components) -> None:
        self._model, self._components = model, components
        outside = components.label == OUTSIDE
        self.node = np.where(outside, components.total + outside.cumsum() - 1, components.label)
        self.rows, self.origin = model, np.arange(model.pair_count)  # NO_PAIR where it stays
        if components.total:
            self._merge(nodes=components.total + int(outside.sum()) + 1)

    def _merge(self, nodes: int) -> None:
        from scipy.sparse import csr_array

        stays, leaving = self._components.total, self._model.only(~self._components.inside)
        successor = np.append(self.node[leaving.successor], np.full(stays, nodes - 1))
        row_start = np.append(leaving.row_start, len(leaving.successor) + np.arange(1, stays + 1))
        matrix = csr_array(
            (np.append(leaving.probability, np.ones(stays)), successor, row_start),
            shape=(leaving.pair_count + stays, nodes),
        )
        owners = np.append(self.node[leaving.owners()], np.arange(stays))
        order = np.argsort(owners, kind="stable")
        reward = np.append(leaving.reward, np.zeros(stays))[order]
        self.rows = rows_from_matrix(matrix[order], owners[order], reward, self._model.longest)
        origin = np.append(np.flatnonzero(~self._components.inside), np.full(stays, NO_PAIR))
        self.origin = origin[order]

    def state_in(self, node: int) -> int:
        return int((self.node == node).argmax())

    def lowered(self, values: Floats) -> Floats:
        """The model's values as the collapsed model's."""
        collapsed = np.zeros(self.rows.state_count)
        collapsed[self.node] = values
        return collapsed

    def lifted(self, solution: Solution, staying: Indices) -> Solution:
        """A solution of the collapsed model as one of the model.

        Where it stays in a component, the policy is `staying`. Where it leaves, the component's
        other states make their way to the one that it leaves from.
        """
        model, components = self._model, self._components
        if not components.total:
            return solution
        chosen = np.append(self.origin, NO_PAIR)[solution.choice]
        leaving = chosen[chosen != NO_PAIR]
        exits = np.zeros(model.state_count, bool)
        exits[model.owners()[leaving]] = True
        within = model.only(components.inside)
        heading = components.in_model(steer(within, distances(within, exits)))
        choice = np.where(heading == NO_PAIR, staying, heading)
        choice[model.owners()[leaving]] = leaving
        return Solution(choice, solution.lower[self.node], solution.upper[self.node])

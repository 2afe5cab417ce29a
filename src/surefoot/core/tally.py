"""The model that some rows of a log add up to."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.cells import Cells, ratio
from surefoot.core.rows import Rows, rows_from_matrix
from surefoot.core.threads import dot
from surefoot.core.types import Floats, Indices, Mask


class Counts(NamedTuple):
    """By cell: its rows, the mean and variance of their rewards, and the mean part below 0."""

    rows: Floats
    reward: Floats
    variance: Floats
    loss: Floats


class Tally:
    """Frequencies, with nothing left undefined.

    Where a row went on to somewhere unknown, it is taken to have gone where its pair's other
    continuing rows did. Failing that, and in place of any state that has no rows, there is the
    node `unknown`: an average state, whose one pair does what all the rows did together.

    `onward` marks the nodes that have rows at the next step, if that has other counts.
    """

    def __init__(self, cells: Cells, counts: Counts, onward: Mask | None = None) -> None:
        self.cells, self.counts, count = cells, counts, counts.rows
        self.cell_source = source = cells.source[cells.pair]
        self.plays = self._by_pair(cells.pair, count)
        self.visits = cells.by_state(self.plays)
        self.acting: Mask = self.visits > 0
        self.practice = cells.shares(self.plays)
        self.practice[-1] = 1.0
        self.source_n = self._by_source(count)
        self.n = self.source_n * self.acting[cells.state]  # the rows that tell what a pair does
        self.n[-1] = max(count.sum(), 1)
        self.seen: Mask = self.n > 0

        lost, ends = cells.successor == cells.unknown, cells.successor == cells.ended
        followed, unfollowed = (self._by_source(count * m)[source] for m in (~lost & ~ends, lost))
        self.scale = np.where(lost, followed == 0, 1 + ~ends * ratio(unfollowed, followed))
        self.chance = ratio(count * self.scale, self.source_n[source])
        has_rows = (self.acting if onward is None else onward)[cells.successor]
        self.successor = np.where(has_rows | ends, cells.successor, cells.unknown)
        self.reward = ratio(self._by_source(count * counts.reward), self.source_n)
        self.reward[-1] = dot(count, counts.reward) / self.n[-1]

    def _by_pair(self, pair: Indices, per_cell: Floats) -> Floats:
        return np.bincount(pair, per_cell, len(self.cells.state)).astype(np.float64, copy=False)

    def _by_source(self, per_cell: Floats) -> Floats:
        return self._by_pair(self.cell_source, per_cell)[self.cells.source]

    @cached_property
    def matrix(self) -> Any:
        """Sparse, (pairs, nodes)."""
        cells, weight = self.cells, self.chance * self.source_n[self.cell_source]
        average = np.bincount(self.successor, weight, cells.nodes).astype(np.float64)
        average[cells.ended] += not average.any()
        return self.by_outcome(self.chance, average / average.sum())

    @cached_property
    def transposed(self) -> Any:
        return self.matrix.T

    def by_outcome(self, per_cell: Floats, last_row: Floats | None = None) -> Any:
        """Sums in a sparse (pairs, nodes) matrix, in which pooled pairs share a row."""
        from scipy.sparse import csr_array

        cells, last = self.cells, len(self.cells.state) - 1
        places = (
            np.append(self.cell_source, np.full(cells.nodes, last)).astype(np.int32),
            np.append(self.successor, np.arange(cells.nodes)).astype(np.int32),
        )
        entries = np.append(per_cell, np.zeros(cells.nodes) if last_row is None else last_row)
        matrix = csr_array((entries, places), shape=(last + 1, cells.nodes))
        matrix.eliminate_zeros()
        return matrix if (cells.source == np.arange(last + 1)).all() else matrix[cells.source]

    @cached_property
    def rows(self) -> Rows:
        """The pairs that were seen, as a model."""
        seen = np.flatnonzero(self.seen)
        return rows_from_matrix(self.matrix[seen], self.cells.state[seen], self.reward[seen], 0)

    def q(self, values: Floats, discount: float) -> Floats:
        """It means nothing for a pair that was not seen."""
        q: Floats = self.reward + discount * (self.matrix @ values)
        return q

    def variance(self, values: Floats, discount: float, paid: bool = True) -> Floats:
        """Of each pair's reward (if `paid`) plus its discounted next value."""
        later = discount * (values - values[self.visits.argmax()])  # a constant would cost digits
        variance = self.matrix @ later**2 - (self.matrix @ later) ** 2
        if paid:
            own, excess = self._reward_spread
            variance += own + 2 * (excess @ later)
        variance[-1] = 0
        kept: Floats = np.maximum(variance, 0)
        return kept

    @cached_property
    def _reward_spread(self) -> tuple[Floats, Any]:
        """By pair, the variance of its reward; by outcome, chance times excess over the mean."""
        reward = self.counts.reward
        excess = reward - self._by_source(self.chance * reward)[self.cell_source]
        variance = self._by_source(self.chance * (excess**2 + self.counts.variance))
        return variance, self.by_outcome(self.chance * excess)

    def advantage(self, q: Floats) -> Floats:
        """Over what logged practice gets in the pair's state."""
        advantage: Floats = q - self.cells.by_state(self.practice * q)[self.cells.state]
        return advantage

    def state_variance(self, q: Floats, variance: Floats) -> Floats:
        """By pair: as `variance`, but over all the actions that practice plays in its state."""
        total = self.cells.by_state(self.practice * (variance + self.advantage(q) ** 2))
        return total[self.cells.state]

    def onward(self, values: Floats) -> Floats:
        """By pair, the mean next value given that the episode goes on."""
        return ratio(self.matrix @ values, self._goes_on)

    @cached_property
    def _goes_on(self) -> Floats:
        return self._by_source(self.chance * (self.successor != self.cells.ended))

    def chain(self, shares: Floats) -> Rows:
        """Of the policy that gives these shares to pairs that were seen."""
        from scipy.sparse import csr_array

        cells, played = self.cells, np.flatnonzero(shares).astype(np.int32)
        owners, row = np.unique(cells.state[played], return_inverse=True)
        places = row.astype(np.int32), played
        mixture = csr_array((shares[played], places), shape=(len(owners), len(shares)))
        reward = np.bincount(row, shares[played] * self.reward[played]).astype(np.float64)
        return rows_from_matrix(mixture @ self.matrix, owners, reward, 0)

    def filled(self, values: Floats) -> Floats:
        """With the average state's value in each state that has no rows."""
        known = self.acting.copy()
        known[self.cells.ended] = True
        return np.where(known, values, values[self.cells.unknown])

    def ending(self) -> Tally:
        """Without the states from which no logged path leads out, as discount 1 requires."""
        from scipy.sparse import csgraph, csr_array

        cells, used = self.cells, np.flatnonzero(self.chance)
        heads, tails = self.successor[used], cells.state[cells.pair[used]]
        if (cells.successor[used] == cells.ended).any():
            heads, tails = np.append(heads, cells.ended), np.append(tails, cells.unknown)
        back = csr_array((np.ones(len(heads)), (heads, tails)), shape=(cells.nodes,) * 2)
        leaves = np.zeros(cells.nodes, bool)
        leaves[csgraph.breadth_first_order(back, cells.ended, return_predecessors=False)] = True
        if leaves[self.acting].all():
            return self
        kept = self.counts.rows * leaves[cells.state[cells.pair]]
        return Tally(cells, self.counts._replace(rows=kept))

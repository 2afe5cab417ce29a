"""How often each outcome of each pair was sampled, in memory that follows the outcomes seen."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from surefoot.core.compiled import inline, kernel
from surefoot.core.memory import require_memory
from surefoot.core.ranges import Range
from surefoot.core.rows import Rows, offsets, segment_sums
from surefoot.core.stage import Stage
from surefoot.core.types import Floats, Indices

# Rewards are measured from a cell's first, so that a large constant loses no digits.
COUNT, TOTAL, SQUARES, FIRST, LEAST, MOST = range(6)
EMPTY = -1


class Draws(NamedTuple):
    """Samples. Each stands for `weight` equal ones, or for one if `weight` is empty."""

    pair: Indices
    successor: Indices  # the sink, where the episode ended
    reward: Floats
    weight: Floats = np.empty(0)


class Empirical(NamedTuple):
    """The model that counts add up to. A pair with no samples ends the episode, and pays 0."""

    rows: Rows
    n: Floats  # by pair
    noise: Floats  # by pair: the variance of rewards within outcomes
    reward: Floats  # by outcome: the mean, the least and the most
    least: Floats
    most: Floats

    def successors(self) -> Floats:
        """By pair, how many were seen."""
        is_new = np.diff(self.rows.successor, prepend=np.uint32(0)) != 0
        is_new[self.rows.row_start[:-1]] = True
        return segment_sums(is_new.astype(np.float64), self.rows.row_start)


class Table(NamedTuple):
    """A hash table of cells: each is a pair, a successor and one of `bins` ranges of reward."""

    slots: Indices
    keys: Indices
    sums: Floats
    size: Indices  # in an array, so that an interrupt cannot part it from the cells
    nodes: int
    bins: int = 1
    low: float = 0.0
    density: float = 0.0  # bins to a unit of reward

    @classmethod
    def empty(cls, nodes: int) -> Table:
        cells = np.empty(0, np.int32), np.empty(0, np.int64), np.empty((0, 6))
        return cls(*cells, np.zeros(1, np.int64), nodes)

    def cells(self) -> tuple[Indices, Floats]:
        return self.keys[: self.size[0]], self.sums[: self.size[0]]

    def holding(self, keys: Indices, sums: Floats, spare: int = 0) -> Table:
        """With just these cells, and room for as many again, or for `spare` more."""
        room = 1 << max(len(keys) + max(len(keys), spare) - 1, 63).bit_length()
        require_memory(72 * room, f"Counting {len(keys):,} distinct outcomes")
        more_keys, more_sums = np.zeros(room, np.int64), np.zeros((room, 6))
        more_keys[: len(keys)], more_sums[: len(keys)] = keys, sums
        slots, size = _slots(keys, 4 * room), np.array([len(keys)], np.int64)
        return self._replace(slots=slots, keys=more_keys, sums=more_sums, size=size)


class OutcomeCounts:
    """`outline` lists the pairs, and has the sink as its last state."""

    def __init__(self, outline: Stage, rewards: Range | None = None, bins: int = 1) -> None:
        self.outline, self.bins, self._nodes = outline, bins, outline.rows.state_count
        self._table = Table.empty(self._nodes)
        if rewards and bins > 1:
            density = bins / (rewards.high - rewards.low or 1)
            self._table = self._table._replace(bins=bins, low=rewards.low, density=density)

    @property
    def keys(self) -> Indices:
        return self._table.cells()[0]

    @property
    def sums(self) -> Floats:
        return self._table.cells()[1]

    def restore(self, keys: Indices, sums: Floats, spare: int = 0) -> None:
        self._table = self._table.holding(keys, sums, spare)

    def add(self, draws: Draws) -> None:
        """All or none, since a part that depended on the outcomes would bias the counts."""
        possible = self.outline.rows.pair_count * self._nodes * self.bins - len(self.keys)
        if (spare := min(len(draws.pair), possible)) > len(self._table.keys) - len(self.keys):
            self.restore(self.keys, self.sums, spare)
        _add(self._table, draws)

    def rebinned(self, rewards: Range, bins: int) -> OutcomeCounts:
        """With more bins, if no cell mixes rewards. The cells keep their order."""
        counts = OutcomeCounts(self.outline, rewards, bins)
        pair, successor = np.divmod(self.keys // self.bins, self._nodes)
        paid, times = self.sums[:, FIRST].copy(), self.sums[:, COUNT].copy()
        counts.add(Draws(pair.astype(np.int32), successor.astype(np.uint32), paid, times))
        return counts

    def by_pair(self, counts: Floats | None = None) -> Floats:
        """How many samples there are, or were when the first cells had these `counts`."""
        counts = self.sums[:, COUNT] if counts is None else counts
        pair = self.keys[: len(counts)] // (self._nodes * self.bins)
        return _sums_by(pair, counts, self.outline.rows.pair_count)

    def snapshot(self) -> Floats:
        return self.sums[:, :FIRST].copy()

    def empirical(self, since: Floats | None = None) -> Empirical:
        """Of all samples, or of those after a snapshot."""
        keys, sums, pairs = self.keys, self.sums.copy(), self.outline.rows.pair_count
        if since is not None:
            sums[: len(since), :FIRST] -= since
        n = self.by_pair(sums[:, COUNT])
        unseen, seen = np.flatnonzero(n == 0), sums[:, COUNT] > 0
        keys = np.append(keys[seen], (unseen + 1) * self._nodes * self.bins - 1)
        order = np.argsort(keys)
        sums = np.append(sums[seen], np.tile(np.eye(1, 6), (len(unseen), 1)), axis=0)[order]
        pair, successor = np.divmod(keys[order] // self.bins, self._nodes)

        count, total, squares, first, least, most = np.ascontiguousarray(sums.T)
        chance, excess = count / np.maximum(n, 1)[pair], total / count
        reward, lengths = (first + excess).clip(least, most), np.bincount(pair, minlength=pairs)
        rows = Rows(
            self.outline.rows.pair_start,
            offsets(lengths),
            successor.astype(np.uint32),
            chance,
            _sums_by(pair, chance * reward, pairs),
            int(lengths.max(initial=0)),
            self.bins == 1,
        )
        noise = _sums_by(pair, chance * np.maximum(squares / count - excess**2, 0), pairs)
        return Empirical(rows, n, noise, reward, least, most)


def _sums_by(pair: Indices, terms: Floats, pairs: int) -> Floats:
    return np.bincount(pair, terms, pairs).astype(np.float64, copy=False)


@inline
def _slot(slots: Indices, keys: Indices, key: int) -> int:
    mask = np.uint64(len(slots) - 1)
    slot = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(30)) & mask
    while slots[slot] != EMPTY and keys[np.uint32(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot  # type: ignore[return-value]


@kernel
def _slots(keys: Indices, size: int) -> Indices:
    slots = np.full(size, EMPTY, np.int32)
    for cell in range(len(keys)):
        slots[_slot(slots, keys, keys[cell])] = cell
    return slots


@kernel
def _add(table: Table, draws: Draws) -> None:
    pair, successor, reward, weight = draws
    for i in range(len(pair)):
        count_one(table, pair[i], successor[i], reward[i], weight[i] if len(weight) else 1.0)


@inline
def count_one(table: Table, pair: int, successor: int, reward: float, times: float) -> None:
    """The table must have room."""
    key, sums = np.int64(pair) * table.nodes + np.int64(successor), table.sums
    if table.bins > 1:
        key = key * table.bins + min(int((reward - table.low) * table.density), table.bins - 1)
    slot = _slot(table.slots, table.keys, key)  # type: ignore[arg-type]
    if table.slots[slot] == EMPTY:
        new = table.size[0]
        table.slots[slot], table.keys[new], table.size[0] = new, key, new + 1
        sums[new, FIRST] = sums[new, LEAST] = sums[new, MOST] = reward
    cell = np.uint32(table.slots[slot])
    sums[cell, COUNT] += times
    excess = reward - sums[cell, FIRST]
    if excess != 0:
        sums[cell, TOTAL] += times * excess
        sums[cell, SQUARES] += times * excess * excess
        sums[cell, LEAST] = min(sums[cell, LEAST], reward)
        sums[cell, MOST] = max(sums[cell, MOST], reward)

"""Number integer vectors in order of first appearance, in compiled code."""

import numpy as np

from surefoot.core.compiled import inline, kernel
from surefoot.core.types import Array, Indices

EMPTY = -1
_GOLDEN = 0x9E3779B97F4A7C15


class Numbering:
    """An open-addressed hash table, at most half full, of positions in `vectors`."""

    def __init__(self, width: int = 1) -> None:
        self.vectors, self.count = np.empty((1024, width), np.int64), 0
        self._slots = np.full(2048, EMPTY, np.int32)

    def number(self, vectors: Array) -> Indices:
        """With a width of 1, plain 64-bit keys will do."""
        vectors = np.require(vectors, requirements=["C", "W"]).view(np.int64)
        vectors = vectors.reshape(len(vectors), self.vectors.shape[1])
        numbers, done = np.empty(len(vectors), np.int32), 0
        while True:
            state = self._slots, self.vectors, self.count
            done, self.count = _look_up(*state, vectors, done, numbers)
            if done == len(vectors):
                return numbers
            known, room = self.vectors, 4 * len(self.vectors)
            self.vectors, self.count = np.empty((room, known.shape[1]), np.int64), 0
            self._slots = np.full(2 * room, EMPTY, np.int32)
            self.number(known)

    def with_firsts(self, vectors: Array) -> tuple[Indices, Indices]:
        """The numbers, and the places of those that had not been met before."""
        known, numbers = self.count, self.number(vectors)
        if self.count == known:
            return numbers, numbers[:0]
        highest = np.maximum.accumulate(np.append(known - 1, numbers))
        return numbers, np.flatnonzero(np.diff(highest))


@kernel
def _look_up(
    slots: Indices, known: Array, count: int, vectors: Array, first: int, numbers: Indices
) -> tuple[int, int]:
    """It stops when `known` is full. Returns how far it got, and the count."""
    mask = np.uint64(len(slots) - 1)
    for row in range(first, len(vectors)):
        code = np.uint64(0)
        for i in range(vectors.shape[1]):
            code = (code ^ np.uint64(vectors[row, i])) * np.uint64(_GOLDEN)
            code ^= code >> np.uint64(32)
        slot = code & mask
        while slots[slot] != EMPTY and not _same(known, slots[slot], vectors, row):
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] == EMPTY:
            if count == len(known):
                return row, count
            for i in range(vectors.shape[1]):
                known[count, i] = vectors[row, i]
            slots[slot] = count
            count += 1
        numbers[row] = slots[slot]
    return len(vectors), count


@inline
def _same(known: Array, number: int, vectors: Array, row: int) -> bool:
    same = True
    for i in range(vectors.shape[1]):
        same &= known[number, i] == vectors[row, i]
    return same

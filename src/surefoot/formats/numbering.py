"""Number integer vectors in order of first appearance, in compiled code."""

import numpy as np

from surefoot.core.compiled import inline, kernel
from surefoot.core.types import Array, Indices

EMPTY = -1
_GOLDEN = 0x9E3779B97F4A7C15


class Numbering:
    """An open-addressed hash table, at most half full, of positions in `vectors`."""

    def __init__(self, width: int) -> None:
        self.vectors, self.count = np.empty((1024, width), np.int64), 0
        self._slots = np.full(2048, EMPTY, np.int32)

    def number(self, vectors: Array) -> Indices:
        if self.count + len(vectors) > len(self.vectors):
            known, room = self.vectors[: self.count], 1 << (self.count + len(vectors)).bit_length()
            self.vectors, self.count = np.empty((room, known.shape[1]), np.int64), 0
            self._slots = np.full(2 * room, EMPTY, np.int32)
            self.number(known)
        numbers = np.empty(len(vectors), np.int32)
        self.count = _look_up(self._slots, self.vectors, self.count, vectors, numbers)
        return numbers


@kernel
def _look_up(slots: Indices, known: Array, count: int, vectors: Array, numbers: Indices) -> int:
    mask = np.uint64(len(slots) - 1)
    for row in range(len(vectors)):
        code = np.uint64(0)
        for i in range(vectors.shape[1]):
            code = (code ^ np.uint64(vectors[row, i])) * np.uint64(_GOLDEN)
            code ^= code >> np.uint64(32)
        slot = code & mask
        while slots[slot] != EMPTY and not _same(known, slots[slot], vectors, row):
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] == EMPTY:
            for i in range(vectors.shape[1]):
                known[count, i] = vectors[row, i]
            slots[slot] = count
            count += 1
        numbers[row] = slots[slot]
    return count


@inline
def _same(known: Array, number: int, vectors: Array, row: int) -> bool:
    same = True
    for i in range(vectors.shape[1]):
        same &= known[number, i] == vectors[row, i]
    return same

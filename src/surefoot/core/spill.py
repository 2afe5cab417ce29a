"""Arrays with an entry for each row of a log. Long ones live in temporary files.

The system pages those in and out, so a log may be larger than memory.
"""

import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from surefoot.core.errors import SurefootError
from surefoot.core.numbering import Numbering
from surefoot.core.types import Array, Indices

MOST_IN_MEMORY = 2**24  # rows
BLOCK = 2**20  # rows that array code handles at a time


class Column:
    """Grows at its end."""

    def __init__(self, dtype: Any) -> None:
        self._dtype, self._length = np.dtype(dtype), 0
        self._parts: list[Array] = [np.empty(0, dtype)]
        self._file: IO[bytes] | None = None

    def append(self, part: Array) -> None:
        self._parts.append(np.ascontiguousarray(part, self._dtype))
        self._length += len(part)
        if self._length > MOST_IN_MEMORY:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.writelines(held.data for held in self._parts)
                self._file.flush()
            except OSError as error:
                raise SurefootError(
                    f"A log this long needs room in {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to another folder."
                ) from None
            self._parts.clear()

    def finished(self) -> Array:
        if self._file is None:
            parts, self._parts = self._parts, []
            return np.concatenate(parts)
        with self._file as file:
            return np.asarray(np.memmap(file, self._dtype, "r+", shape=self._length))

    def __del__(self) -> None:
        if self._file is not None:
            self._file.close()


def blocks(length: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(first, min(first + size, length)) for first in range(0, length, size))


def zeros(length: int, dtype: Any) -> Array:
    if length <= MOST_IN_MEMORY:
        return np.zeros(length, dtype)
    column = Column(dtype)
    for block in blocks(length):  # written out, so that a full disk is an error and not a crash
        column.append(np.zeros(block.stop - block.start, dtype))
    return column.finished()


def computed(length: int, dtype: Any, part: Callable[[slice], Array]) -> Array:
    """The array whose entries in each block are `part(block)`."""
    array = zeros(length, dtype)
    for block in blocks(length):
        array[block] = part(block)
    return array


def ranked(length: int, keys: Callable[[slice], Array]) -> tuple[Array, Indices]:
    """As `np.unique(..., return_inverse=True)`, but a block at a time."""
    numbering = Numbering()
    numbers = computed(length, np.int32, lambda block: numbering.number(keys(block)))
    distinct, rank = np.unique(numbering.vectors[: numbering.count, 0], return_inverse=True)
    for block in blocks(length):
        numbers[block] = rank[numbers[block]]
    return distinct, numbers

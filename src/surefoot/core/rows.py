"""The arrays that solvers read: one sparse row of outcomes per state-action pair."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from surefoot.core.devices import Device, device_of, greatest, moved, on_card, sparse_library
from surefoot.core.errors import InputError
from surefoot.core.memory import require_memory
from surefoot.core.types import UNIT_ROUNDOFF, Array, Floats, Indices, Mask

MOST_TRANSITIONS = 2**31 - 1
NO_PAIR = -1


class Rows(NamedTuple):
    """An unlabelled model whose rewards are to be maximised.

    A state without pairs is terminal and worth 0. Every probability is positive, and each row
    is in order of successor. Indices are unsigned so that compiled loops skip the test for
    negative ones.
    """

    pair_start: Indices  # state s owns pairs pair_start[s] to pair_start[s + 1]
    row_start: Indices  # pair i owns outcomes row_start[i] to row_start[i + 1]
    successor: Indices
    probability: Floats
    reward: Floats  # each pair's mean
    longest: int  # the most terms in any row's sum, which sets the rounding allowance
    distinct: bool  # whether no row names a successor twice

    @property
    def state_count(self) -> int:
        return len(self.pair_start) - 1

    @property
    def pair_count(self) -> int:
        return len(self.reward)

    @property
    def acting(self) -> Mask:
        """Which states have an action."""
        return self.pair_start[1:] > self.pair_start[:-1]

    @property
    def device(self) -> Device:
        return device_of(self.reward)

    def to(self, device: Device) -> Rows:
        if device == self.device:
            return self
        return Rows._make([*(moved(array, device) for array in self[:5]), *self[5:]])

    def owners(self) -> Indices:
        """Each pair's state."""
        return segment_numbers(self.pair_start)

    def paying(self, reward: Floats) -> Rows:
        return self._replace(reward=reward)

    def matrix(self) -> Any:
        """The sparse (pairs, states) matrix. It shares memory, so do not change it."""
        return sparse_rows(self.probability, self.successor, self.row_start, self.state_count)

    def only(self, keep: Mask) -> Rows:
        """The model with just the pairs marked."""
        if keep.all():
            return self
        lengths = np.diff(self.row_start)
        outcomes = np.repeat(keep, lengths)
        return self._replace(
            pair_start=offsets(keep)[self.pair_start],
            row_start=offsets(lengths[keep]),
            successor=self.successor[outcomes],
            probability=self.probability[outcomes],
            reward=self.reward[keep],
        )


def sparse_rows(entries: Floats, columns: Indices, start: Indices, width: int) -> Any:
    arrays = entries, columns.view(np.int32), start.view(np.int32)
    matrix = sparse_library(device_of(entries)).csr_array(arrays, shape=(len(start) - 1, width))
    if on_card(entries):
        matrix.has_canonical_format = True  # or CuPy would check, and tidy it in place
    return matrix


def rows_from_matrix(matrix: Any, owners: Indices, reward: Floats, merged_terms: int) -> Rows:
    """Rows of a sparse matrix with its pairs in state order. An entry adds up `merged_terms`."""
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return Rows(
        pair_start=unsigned(np.searchsorted(owners, np.arange(matrix.shape[1] + 1, like=owners))),
        row_start=unsigned(matrix.indptr),
        successor=unsigned(matrix.indices),
        probability=matrix.data,
        reward=reward,
        longest=greatest(np.diff(matrix.indptr), 0) + merged_terms,
        distinct=True,
    )


def weighted_means(weight: Floats, value: Floats, start: Indices) -> Floats:
    """The mean of each segment.

    Gains and losses that cancel to within rounding give exactly 0: at discount 1, a loop that
    paid the rounding error would be worth infinity.
    """
    terms = weight * value
    mean = segment_sums(terms, start)
    size = segment_sums(np.abs(terms, out=terms), start)
    mean[np.abs(mean) <= 4 * UNIT_ROUNDOFF * size] = 0
    return mean


def segment_sums(terms: Floats, start: Indices) -> Floats:
    sums: Floats = np.zeros(len(start) - 1, like=terms)
    if on_card(terms) and len(terms):  # CuPy's reduceat subtracts running totals, and loses digits
        place = np.arange(len(terms), dtype=np.int32, like=terms)
        sums = sparse_rows(terms, place, start, len(terms)) @ np.ones_like(terms)
    elif len(terms):
        filled = start[1:] > start[:-1]
        sums[filled] = np.add.reduceat(terms, start[:-1][filled])
    return sums


def offsets(lengths: Array) -> Indices:
    """Where each of consecutive segments starts, followed by their total length."""
    check_size(int(lengths.sum()))
    start = np.zeros(len(lengths) + 1, np.uint32, like=lengths)
    np.cumsum(lengths, dtype=np.uint32, out=start[1:])
    return start


def segment_numbers(start: Indices) -> Indices:
    """The segment of each item, given the segments' offsets."""
    return np.repeat(np.arange(len(start) - 1, dtype=np.int32, like=start), np.diff(start))


def segment_of(start: Indices, item: Any) -> int:
    return int(np.searchsorted(start, int(item), side="right")) - 1


def unsigned(indices: Indices) -> Indices:
    return indices.astype(np.int32, copy=False).view(np.uint32)


def check_size(transitions: int, bytes_each: int = 0) -> None:
    """`bytes_each` is what building the model will take."""
    if transitions > MOST_TRANSITIONS:
        raise InputError(
            f"The model has {transitions:,} transitions; the limit is {MOST_TRANSITIONS:,}."
        )
    if bytes_each:
        require_memory(transitions * bytes_each, f"A model of {transitions:,} transitions")

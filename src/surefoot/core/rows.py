"""The arrays that solvers read: one sparse row of outcomes per state-action pair."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from surefoot.core.errors import InputError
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

    def owners(self) -> Indices:
        """Each pair's state."""
        return segment_numbers(self.pair_start)

    def paying(self, reward: Floats) -> Rows:
        return self._replace(reward=reward)

    def matrix(self) -> Any:
        """The (pairs, states) SciPy matrix. It shares memory, so do not change it."""
        from scipy.sparse import csr_array

        arrays = (self.probability, self.successor.view(np.int32), self.row_start.view(np.int32))
        return csr_array(arrays, shape=(self.pair_count, self.state_count))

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


def rows_from_matrix(matrix: Any, owners: Indices, reward: Floats, merged_terms: int) -> Rows:
    """Rows of a sparse (pairs, states) matrix, each of whose entries adds up `merged_terms`."""
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return Rows(
        pair_start=offsets(np.bincount(owners, minlength=matrix.shape[1])),
        row_start=unsigned(matrix.indptr),
        successor=unsigned(matrix.indices),
        probability=matrix.data,
        reward=reward,
        longest=int(np.diff(matrix.indptr).max(initial=0)) + merged_terms,
        distinct=True,
    )


def weighted_means(weight: Floats, value: Floats, start: Indices) -> Floats:
    """The mean of each non-empty segment.

    Gains and losses that cancel to within rounding give exactly 0: at discount 1, a loop that
    paid the rounding error would be worth infinity.
    """
    terms = weight * value
    mean: Floats = np.add.reduceat(terms, start[:-1])
    size = np.add.reduceat(np.abs(terms, out=terms), start[:-1])
    mean[np.abs(mean) <= 4 * UNIT_ROUNDOFF * size] = 0
    return mean


def offsets(lengths: Array) -> Indices:
    """Where each of consecutive segments starts, followed by their total length."""
    check_size(int(lengths.sum()))
    start = np.zeros(len(lengths) + 1, np.uint32)
    np.cumsum(lengths, dtype=np.uint32, out=start[1:])
    return start


def segment_numbers(start: Indices) -> Indices:
    """The segment of each item, given the segments' offsets."""
    return np.repeat(np.arange(len(start) - 1, dtype=np.int32), np.diff(start))


def segment_of(start: Indices, item: Any) -> int:
    return int(np.searchsorted(start, item, side="right")) - 1


def unsigned(indices: Indices) -> Indices:
    return indices.astype(np.int32, copy=False).view(np.uint32)


def check_size(transitions: int) -> None:
    if transitions > MOST_TRANSITIONS:
        raise InputError(
            f"The model has {transitions:,} transitions; the limit is {MOST_TRANSITIONS:,}."
        )

"""Random models."""

import numpy as np

from surefoot.core.arguments import random_generator, whole_number
from surefoot.core.compiled import kernel
from surefoot.core.errors import InputError
from surefoot.core.mdp import MDP
from surefoot.core.rows import check_size
from surefoot.core.types import Indices, Mask, Seed


def garnet(states: int = 100, actions: int = 5, successors: int = 5, *, rng: Seed = 0) -> MDP:
    """A Garnet (Archibald, McKinnon and Thomas 1995).

    Each pair leads to `successors` distinct random states, with probabilities uniform on the
    simplex, and pays a reward drawn once from [0, 1).
    """
    from scipy.sparse import csr_array

    pairs = whole_number("states", states) * whole_number("actions", actions)
    if whole_number("successors", successors) > states:
        raise InputError(f"A Garnet with {states} states cannot have {successors} successors.")
    check_size(pairs * successors, 18)
    generator = random_generator(rng)

    successor = np.empty((pairs, successors), np.int32)
    for i, top in enumerate(range(states - successors, states)):
        successor[:, i] = generator.integers(top + 1, size=pairs, dtype=np.int32)
    _make_distinct(successor, np.zeros(states, bool))
    successor.sort(axis=1)

    probability = generator.standard_exponential((pairs, successors))
    probability /= probability.sum(axis=1, keepdims=True)
    row_start = np.arange(0, pairs * successors + 1, successors, dtype=np.int32)
    P = csr_array((probability.ravel(), successor.ravel(), row_start), shape=(pairs, states))
    return MDP(P, generator.random((states, actions)), start=0, copy=False)


@kernel
def _make_distinct(picks: Indices, taken: Mask) -> None:
    """Floyd's sampling without replacement: a repeat becomes the highest that it could be."""
    count = picks.shape[1]
    for row in range(len(picks)):
        for i in range(count):
            if taken[picks[row, i]]:
                picks[row, i] = len(taken) - count + i
            taken[picks[row, i]] = True
        for i in range(count):
            taken[picks[row, i]] = False

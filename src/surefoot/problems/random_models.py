"""Random models."""

import numpy as np

from surefoot.core.arguments import random_generator, whole_number
from surefoot.core.errors import InputError
from surefoot.core.mdp import MDP
from surefoot.core.rows import check_size
from surefoot.core.types import Seed


def garnet(states: int = 100, actions: int = 5, successors: int = 5, *, rng: Seed = 0) -> MDP:
    """A Garnet (Archibald, McKinnon and Thomas 1995).

    Each pair leads to `successors` distinct random states, with probabilities uniform on the
    simplex, and pays a reward drawn once from [0, 1).
    """
    from scipy.sparse import csr_array

    pairs = whole_number("states", states) * whole_number("actions", actions)
    if whole_number("successors", successors) > states:
        raise InputError(f"A Garnet with {states} states cannot have {successors} successors.")
    check_size(pairs * successors)
    generator = random_generator(rng)

    # Floyd's sampling without replacement, for all pairs at once.
    drawn = np.empty((successors, pairs), np.int32)
    for i, top in enumerate(range(states - successors, states)):
        pick = generator.integers(top + 1, size=pairs, dtype=np.int32)
        drawn[i] = np.where((drawn[:i] == pick).any(axis=0), top, pick)
    successor = np.ascontiguousarray(drawn.T)
    del drawn
    successor.sort(axis=1)

    probability = generator.standard_exponential((pairs, successors))
    probability /= probability.sum(axis=1, keepdims=True)
    row_start = np.arange(0, pairs * successors + 1, successors, dtype=np.int32)
    P = csr_array((probability.ravel(), successor.ravel(), row_start), shape=(pairs, states))
    return MDP(P, generator.random((states, actions)), start=0, copy=False)

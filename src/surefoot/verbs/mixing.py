"""What a trajectory's worth to a learner depends on: its rarest pair, and how fast it forgets."""

from math import inf
from typing import Any

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.following import Following, Plays
from surefoot.core.mdp import MDP
from surefoot.core.rows import rows_from_matrix, segment_numbers
from surefoot.core.types import Floats
from surefoot.formats.policies import as_policy
from surefoot.planning.occupancy import long_run_shares
from surefoot.verbs.planning import plain_host_model

MOST_STATES = 2000  # for the mixing time, which takes dense powers
MOST_DOUBLINGS = 40


def min_occupancy(mdp: MDP, policy: Any = None) -> float:
    """The long-run share of the rarest pair. It is 0 if the trajectory leaves any out.

    The trajectory follows `policy`, by default all actions alike, and starts anew when it ends.
    """
    plays, _, shares = _trajectory(mdp, policy)
    if len(plays.pair) < plays.stage.rows.pair_count:
        return 0.0
    return float((shares[segment_numbers(plays.start)] * plays.probability).min())


def mixing_time(mdp: MDP, policy: Any = None) -> float:
    """The steps until, from any pair, the chain is within 1/4 of its long run in total variation.

    It is infinite if the chain is periodic or has several closed classes. The trajectory is as for
    `min_occupancy`.
    """
    if len(plain_host_model(mdp).states) > MOST_STATES:
        raise InputError(f"The mixing time is computed for {MOST_STATES:,} states at most.")
    plays, start, shares = _trajectory(mdp, policy)
    rows = plays.stage.rows

    def restarting(matrix: Any) -> Floats:
        dense = matrix.toarray()
        moves: Floats = dense[:, rows.acting] + np.outer(dense @ ~rows.acting, start[rows.acting])
        return moves

    def mixed(laws: Floats) -> bool:
        return bool(np.abs(laws - shares[rows.acting]).sum(axis=1).max() <= 0.5)

    if (shares[segment_numbers(plays.start)] * plays.probability).min() >= 0.75:
        return 0
    laws, powers = restarting(rows.matrix()[plays.pair]), [restarting(plays.chain().matrix())]
    if mixed(laws):
        return 1
    while not mixed(laws @ powers[-1]):
        if len(powers) > MOST_DOUBLINGS:
            return inf
        powers.append(powers[-1] @ powers[-1])
    steps = 1  # the most at which it has not mixed
    for doublings in reversed(range(len(powers))):
        if not mixed(later := laws @ powers[doublings]):
            laws, steps = later, steps + 2**doublings
    return steps + 1


def _trajectory(mdp: MDP, policy: Any) -> tuple[Plays, Floats, Floats]:
    """Also returns the start and the long-run shares, by state."""
    from scipy.sparse import csr_array, vstack

    mdp = plain_host_model(mdp)
    if not mdp.stationary:
        raise InputError("A model that differs by step has no long run.")
    stage, rows = mdp.stages[0], mdp.stages[0].rows
    if policy is None:
        alike = 1 / np.diff(rows.pair_start)[rows.owners()]
        plays = Plays(stage, rows.pair_start, np.arange(rows.pair_count, dtype=np.int32), alike)
    else:
        plays = Following(mdp, as_policy(policy, mdp, None), None).plays(0)
    count, chain = rows.state_count, plays.chain()
    start = np.append(mdp.first_states(), np.zeros(count - len(mdp.states))) * rows.acting
    if not start.any():
        raise InputError("The trajectory would start in a terminal state.")
    start /= start.sum()

    # Every ending leads to one more state, and that to the start.
    successor = np.where(rows.acting[chain.successor], chain.successor, count).astype(np.int32)
    arrays = chain.probability.copy(), successor, chain.row_start.astype(np.int32)
    moves = csr_array(arrays, shape=(chain.pair_count, count + 1))
    matrix = vstack([moves, csr_array(np.append(start, 0)[None])], format="csr")
    owners = np.append(np.flatnonzero(rows.acting), count)
    endless = rows_from_matrix(matrix, owners, np.zeros(len(owners)), 0)
    shares = long_run_shares(endless, np.append(start, 0))[:-1]
    return plays, start, shares / shares.sum()

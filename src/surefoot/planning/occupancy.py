"""A chain's values, and how often it visits each state.

Every `chain` here has at most one pair per state.
"""

from collections.abc import Iterator

import numpy as np

from surefoot.core.errors import NotConvergedError
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.types import Floats, Indices, Mask
from surefoot.planning.chain import Chain
from surefoot.planning.components import OUTSIDE, end_components
from surefoot.planning.elimination import Factors, substitute_transposed
from surefoot.planning.evaluation import LinearSolver
from surefoot.planning.graph import reachable

ROUNDS = 30
RESIDUAL = 1e-14  # of the size of the solution
SWEEPS = 3  # a solve to full precision has many steps, and each costs more than the last


class _VisitSolver(LinearSolver):
    """Solves (I - gP)' x = b."""

    def __init__(self, rows: Rows, discount: float) -> None:
        super().__init__(rows, discount, SWEEPS)
        self._acting, self._transposed = rows.acting, rows.matrix().T

    def multiply(self, chain: Chain, vector: Floats) -> Floats:
        onward: Floats = self._transposed @ vector[self._acting]
        return vector - self._discount * onward

    def substitute(self, factors: Factors, vector: Floats) -> Floats:
        return substitute_transposed(factors, vector)


def discounted_visits(chain: Rows, discount: float, start: Floats) -> Floats:
    """At discount 1 the chain must end for certain."""
    return np.maximum(_solved(_VisitSolver(chain, discount), chain, start), 0)


def chain_values(chain: Rows, discount: float) -> Floats:
    """With no bounds, for estimates. At discount 1 the chain must end for certain."""
    reward = np.zeros(chain.state_count)
    reward[chain.acting] = chain.reward
    return _solved(LinearSolver(chain, discount, SWEEPS), chain, reward)


def _solved(solver: LinearSolver, chain: Rows, right_side: Floats) -> Floats:
    choice = np.where(chain.acting, chain.pair_start[:-1].astype(np.int32), NO_PAIR)
    system, order = Chain(chain, choice), np.arange(len(choice), dtype=np.uint32)
    solution = np.zeros(len(choice))
    for _ in range(ROUNDS):
        residual = right_side - solver.multiply(system, solution)
        left = np.abs(residual).sum()
        allowed = RESIDUAL * np.sqrt(chain.longest + 1) * np.abs(solution).sum()
        if left <= allowed:
            return solution
        solution += solver.solve(system, residual, order, max(1e-8, 0.05 * allowed / left))
    raise NotConvergedError("The chain mixes too slowly to be solved in float64.")


def total_visits(chain: Rows, start: Floats) -> Floats:
    """Infinite in the states of a loop that can be reached and is never left."""
    looping = _classes(chain) != OUTSIDE
    visits = discounted_visits(_stopped_at(chain, looping), 1.0, start)
    visits[looping] = np.where(reachable(chain, start > 0)[looping], np.inf, 0)
    return visits


def long_run_shares(chain: Rows, start: Floats) -> Floats:
    """The chance of settling in each recurrent class, spread by its stationary distribution."""
    label = _classes(chain)
    looping = label != OUTSIDE
    if not looping.any():
        return np.zeros(len(start))
    arrivals = discounted_visits(_stopped_at(chain, looping), 1.0, start)

    # Visits between returns to one state are in stationary proportion; a busy one keeps them small.
    busy = discounted_visits(chain, 1 - 1e-7, looping / looping.sum())
    order = np.lexsort((busy, label))
    anchor = np.zeros(len(start), bool)
    anchor[order[np.diff(label[order], append=len(start)) > 0]] = True
    anchor &= looping
    after_anchor = chain.matrix().T @ anchor[chain.acting].astype(np.float64)
    cycle = discounted_visits(_stopped_at(chain, anchor), 1.0, after_anchor)[looping]

    member, shares = label[looping], np.zeros(len(start))
    weight = np.bincount(member, arrivals[looping]) / np.bincount(member, cycle)
    shares[looping] = cycle * weight[member]
    return shares


def step_distributions(chains: Iterator[Rows], start: Floats) -> Iterator[Floats]:
    """The distribution of the state at each step."""
    last = None
    for chain in chains:
        yield start
        if chain is not last:
            last, transposed, acting = chain, chain.matrix().T, chain.acting
        start = transposed @ start[acting]


def _classes(chain: Rows) -> Indices:
    return end_components(chain, np.ones(chain.pair_count, bool)).label


def _stopped_at(chain: Rows, states: Mask) -> Rows:
    return chain.only(~states[chain.acting])

"""The benchmark's models, as plain arrays that every solver is given alike."""

from typing import NamedTuple

import gymnasium
import numpy as np
from scipy import sparse


class Workload(NamedTuple):
    P: object  # (S, A, S) array, or sparse (S * A, S)
    R: np.ndarray  # (S, A); -inf marks an unavailable action
    discount: float
    horizon: int | None = None


def transitions(successors, probabilities):
    """The sparse matrix of (S, A, outcomes) successors and their probabilities."""
    successors, probabilities = np.broadcast_arrays(successors, probabilities)
    states, actions, outcomes = successors.shape
    row_start = np.arange(0, successors.size + 1, outcomes)
    entries = probabilities.astype(float).ravel(), successors.astype(np.int32).ravel(), row_start
    P = sparse.csr_matrix(entries, shape=(states * actions, states))
    P.sum_duplicates()
    P.eliminate_zeros()
    return P


def random_rewards(rng, states, actions, by_state):
    return rng.random((states, 1 if by_state else actions)) * np.ones(actions)


def garnet(states, actions, outcomes, discount, horizon=None, by_state=False):
    rng = np.random.default_rng(1)
    successors = rng.integers(states, size=(states, actions, outcomes))
    P = transitions(successors, rng.dirichlet(np.ones(outcomes), (states, actions)))
    return Workload(P, random_rewards(rng, states, actions, by_state), discount, horizon)


def dense(states, actions, discount, by_state=False):
    rng = np.random.default_rng(2)
    P = rng.random((states, actions, states))
    P /= P.sum(axis=2, keepdims=True)
    return Workload(P, random_rewards(rng, states, actions, by_state), discount)


def slippery_grid(side, discount, walls=0.0, shuffled=False):
    """Each step costs 1 until the far corner. A move slips to either side one time in ten."""
    rng = np.random.default_rng(3)
    cell = np.arange(side * side)
    y, x = np.divmod(cell, side)
    blocked = rng.random(side * side) < walls
    blocked[(x > side - 4) & (y > side - 4)] = False
    moved = []
    for dy, dx in [(-1, 0), (0, 1), (1, 0), (0, -1)]:
        target = np.clip(y + dy, 0, side - 1) * side + np.clip(x + dx, 0, side - 1)
        moved.append(np.where(blocked[target], cell, target))
    successors = np.stack(moved, axis=1)[:, (np.arange(4)[:, None] + [0, 1, 3]) % 4]
    R = np.full((side * side, 4), -1.0)
    successors[-1], R[-1] = cell[-1], 0
    kept = rng.permutation(cell[~blocked]) if shuffled else cell[~blocked]
    number = np.zeros(side * side, int)
    number[kept] = np.arange(len(kept))
    return Workload(transitions(number[successors[kept]], [0.8, 0.1, 0.1]), R[kept], discount)


def tandem_queue(capacity, discount):
    """Two queues in series, each served slowly or, at a price, fast."""
    size = capacity + 1
    first, second = np.divmod(np.arange(size * size), size)
    here = first * size + second
    arrived = np.where(first < capacity, here + size, here)
    passed = np.where((first > 0) & (second < capacity), here - size + 1, here)
    left = np.where(second > 0, here - 1, here)
    rates = np.array([(a, b) for a in (0.2, 0.35) for b in (0.2, 0.35)])
    probabilities = np.column_stack([np.full(4, 0.28), rates, 0.72 - rates.sum(axis=1)])
    successors = np.stack([arrived, passed, left, here], axis=1)[:, None]
    R = -(first + 1.5 * second)[:, None] - 40.0 * (rates > 0.3).sum(axis=1)
    return Workload(transitions(successors, probabilities[None]), R, discount)


def single_queue(states, discount):
    """One queue, with four service rates whose cost grows as the cube."""
    length = np.arange(states)
    service = np.array([0.2, 0.35, 0.5, 0.6])
    successors = np.clip(length[:, None] + [1, -1, 0], 0, states - 1)[:, None]
    probabilities = np.column_stack([np.full(4, 0.35), service, 0.65 - service])
    R = -length[:, None] - 600 * service**3
    return Workload(transitions(successors, probabilities[None]), R, discount)


def inventory(states, discount, lots=10, lot=20, demands=20):
    """Stock is ordered in lots at a fixed charge, and unmet demand is lost."""
    stock, order, demand = np.arange(states)[:, None], lot * np.arange(lots), np.arange(demands)
    chance = np.exp(-0.5 * ((demand - demands / 2) / (demands / 5)) ** 2)
    chance /= chance.sum()
    held = np.minimum(stock + order, states - 1)
    sold = np.minimum(held[..., None], demand)
    R = 5 * sold @ chance - 2 * order - 30 * (order > 0) - 0.02 * held
    return Workload(transitions(held[..., None] - sold, chance), R, discount)


def toy_text(name, discount, **options):
    """A Gymnasium table, with one absorbing state added for the endings."""
    table = gymnasium.make(name, **options).unwrapped.P
    states, actions = len(table), len(table[0])
    R = np.zeros((states + 1, actions))
    entries = [(1.0, states * actions + action, states) for action in range(actions)]
    for state, action in np.ndindex(states, actions):
        for probability, successor, reward, ended in table[state][action]:
            entries.append((probability, state * actions + action, states if ended else successor))
            R[state, action] += probability * reward
    data, row, column = zip(*entries, strict=True)
    return Workload(sparse.csr_matrix((data, (row, column))), R, discount)


HEADLINE = {
    "garnet": lambda: garnet(100_000, 10, 10, 0.99),
    "garnet, state rewards": lambda: garnet(100_000, 10, 10, 0.99, by_state=True),
    "dense": lambda: dense(1000, 50, 0.99),
    "dense, state rewards": lambda: dense(1000, 50, 0.99, by_state=True),
    "grid": lambda: slippery_grid(300, 0.999),
    "grid, walls, shuffled": lambda: slippery_grid(300, 0.999, walls=0.15, shuffled=True),
    "tandem queue": lambda: tandem_queue(140, 0.999),
    "single queue": lambda: single_queue(20_000, 0.999),
    "inventory": lambda: inventory(20_000, 0.999),
    "taxi": lambda: toy_text("Taxi-v4", 0.99),
    "garnet, horizon 100": lambda: garnet(10_000, 10, 10, 1.0, horizon=100),
}

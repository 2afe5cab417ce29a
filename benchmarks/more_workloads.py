"""Models of other shapes, which keep the default method from being tuned to the headline set."""

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from workloads import Workload, garnet, slippery_grid, toy_text, transitions


def growth(states, discount):
    """Deterministic optimal growth: the action is next period's capital."""
    capital = np.linspace(0.01, 2, states)
    consumption = capital[:, None] ** 0.65 - capital
    R = np.where(consumption > 0, np.log(np.maximum(consumption, 1e-300)), -np.inf)
    successors = np.broadcast_to(np.arange(states)[None, :, None], (states, states, 1))
    return Workload(transitions(successors, 1.0), R, discount)


def savings(levels, incomes, discount):
    """A household picks next period's assets while its income drifts."""
    assets, income = np.linspace(0, 20, levels), np.linspace(0.2, 1.5, incomes)
    drift = np.exp(-1.5 * np.abs(np.arange(incomes)[:, None] - np.arange(incomes)))
    drift /= drift.sum(axis=1, keepdims=True)
    consumption = (1.03 * assets[:, None] + income).reshape(-1, 1) - assets
    R = np.where(consumption > 0, np.log(np.maximum(consumption, 1e-300)), -np.inf)
    successors = np.arange(levels * incomes).reshape(1, levels, incomes)
    return Workload(transitions(successors, np.tile(drift, (levels, 1))[:, None]), R, discount)


def forest(states, discount):
    """Let a forest grow at the risk of fire, or cut it."""
    age = np.arange(states)
    successors = np.zeros((states, 2, 2), int)
    successors[:, 0, 1] = np.minimum(age + 1, states - 1)
    R = np.column_stack([4.0 * (age == states - 1), 1.0 * (age > 0) + (age == states - 1)])
    return Workload(transitions(successors, [0.1, 0.9]), R, discount)


def replacement(states, discount):
    """A machine wears by a few levels each step, until it is replaced."""
    wear, steps = np.arange(states), np.arange(4)
    kept = np.minimum(wear[:, None] + steps, states - 1)
    successors = np.stack([kept, np.broadcast_to(steps, kept.shape)], axis=1)
    R = np.column_stack([-20 * wear / states, np.full(states, -300.0)])
    return Workload(transitions(successors, [0.3, 0.4, 0.2, 0.1]), R, discount)


def ring(states, discount):
    """A random walk on a ring that actions bias, with random rewards."""
    rng = np.random.default_rng(4)
    successors = (np.arange(states)[:, None, None] + np.arange(-3, 4)) % states
    probabilities = rng.dirichlet(np.ones(7), (states, 5))
    return Workload(transitions(successors, probabilities), rng.random((states, 5)), discount)


def river(states, discount):
    """A large reward lies upstream, against the current; a small one lies at the bank."""
    successors = np.clip(np.arange(states)[:, None, None] + [-1, 0, 1], 0, states - 1)
    R = np.zeros((states, 2))
    R[0, 0], R[-1, 1] = 0.005, 1
    return Workload(transitions(successors, [[[1, 0, 0], [0.05, 0.6, 0.35]]]), R, discount)


def leaky(states, discount):
    """A fast-mixing model that now and then falls into an absorbing state."""
    rng = np.random.default_rng(5)
    successors = rng.integers(1, states, size=(states, 5, 6))
    probabilities = rng.dirichlet([1, 1, 1, 1, 1, 0.02], (states, 5))
    R = rng.random((states, 5))
    successors[..., -1], successors[0], R[0] = 0, 0, 0
    return Workload(transitions(successors, probabilities), R, discount)


DEVELOPMENT = {
    "growth, 1,000 actions": lambda: growth(1000, 0.95),
    "savings, 400 actions": lambda: savings(400, 5, 0.96),
    "garnet, 500 actions": lambda: garnet(2000, 500, 5, 0.95),
    "garnet, 2 successors": lambda: garnet(50_000, 4, 2, 0.99),
    "garnet, deterministic": lambda: garnet(50_000, 4, 1, 0.99),
    "garnet, small": lambda: garnet(200, 5, 5, 0.95),
    "leaky garnet": lambda: leaky(50_000, 0.999),
    "forest": lambda: forest(100_000, 0.96),
    "replacement": lambda: replacement(10_000, 0.999),
    "ring": lambda: ring(20_000, 0.995),
    "river": lambda: river(1000, 0.999),
    "frozen lake 100 x 100": lambda: toy_text(
        "FrozenLake-v1", 0.999, desc=generate_random_map(100, 0.95, seed=1)
    ),
    "frozen lake 8 x 8": lambda: toy_text("FrozenLake8x8-v1", 0.99),
    "grid, discount 0.95": lambda: slippery_grid(200, 0.95),
}

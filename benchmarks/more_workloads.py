"""Models of other shapes, which keep the default method from being tuned to the headline set."""

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy.stats import binom, poisson
from workloads import Workload, dense, garnet, slippery_grid, toy_text, transitions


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


def job_search(wages, discount):
    """Accept the wage on offer, or wait for a correlated one. Jobs end now and then."""
    level, moves = np.arange(wages), np.arange(-25, 26)
    offers = np.clip((0.9 * level + 0.05 * wages).astype(int)[:, None] + moves, 0, wages - 1)
    chance = binom.pmf(moves + 25, 50, 0.5)
    successors = np.zeros((2 * wages, 2, 52), int)
    successors[..., :51] = np.tile(offers, (2, 1))[:, None]
    successors[..., 51] = wages + np.tile(level, 2)[:, None]
    probabilities = np.array([np.append(chance, 0), np.append(0.05 * chance, 0.95)])
    R = np.column_stack([np.full(2 * wages, 0.55), np.tile(level / wages, 2)])
    R[wages:, 0] = -np.inf
    return Workload(transitions(successors, probabilities[None]), R, discount)


def car_rental(cars, discount):
    """Move up to five cars a night between two lots with Poisson rentals and returns."""
    size, count = cars + 1, np.arange(60)

    def lot(rentals, returns):
        left = np.maximum(np.arange(size)[:, None] - count, 0)
        chance = poisson.pmf(count, rentals)[:, None] * poisson.pmf(count, returns)
        after = np.minimum(left[..., None] + count, cars)
        matrix = np.array([np.bincount(row.ravel(), chance.ravel(), size) for row in after])
        return matrix, 10 * (np.arange(size)[:, None] - left) @ poisson.pmf(count, rentals)

    (P1, R1), (P2, R2), moved = lot(3, 3), lot(4, 2), np.arange(-5, 6)
    first, second = (part[:, None] for part in np.divmod(np.arange(size * size), size))
    one, two = np.clip(first - moved, 0, cars), np.clip(second + moved, 0, cars)
    R = np.where((moved <= first) & (-moved <= second), R1[one] + R2[two] - 2 * abs(moved), -np.inf)
    P = (P1[one][..., None] * P2[two][..., None, :]).reshape(size * size, len(moved), -1)
    return Workload(P, R, discount)


def three_queues(capacity, discount):
    """One server picks which of three queues to serve."""
    size = capacity + 1
    here, stride = np.arange(size**3)[:, None], np.array([size * size, size, 1])
    length = here // stride % size
    arrived = np.broadcast_to((here + stride * (length < capacity))[:, None], (size**3, 3, 3))
    served = (here - stride * (length > 0))[..., None]
    successors = np.concatenate([arrived, served, here[..., None] + 0 * served], axis=2)
    probabilities = [[[0.1, 0.12, 0.14, rate, 0.64 - rate] for rate in (0.6, 0.45, 0.35)]]
    R = -(length @ [1.0, 1.5, 2.0])[:, None] * np.ones(3)
    return Workload(transitions(successors, probabilities), R, discount)


def mountain_car(bins, discount):
    """The car's dynamics, interpolated between the corners of a grid."""
    x, v = (a.reshape(-1, 1) for a in np.mgrid[-1.2 : 0.6 : bins * 1j, -0.07 : 0.07 : bins * 1j])
    speed = np.clip(v + 0.001 * np.array([-1, 0, 1]) - 0.0025 * np.cos(3 * x), -0.07, 0.07)
    place = np.clip(x + speed, -1.2, 0.6)
    scale = bins - 1 - 1e-9
    (i, a), (j, b) = (
        np.divmod((place + 1.2) / 1.8 * scale, 1),
        np.divmod((speed + 0.07) / 0.14 * scale, 1),
    )
    successors = (i * bins + j).astype(int)[..., None] + [0, 1, bins, bins + 1]
    probabilities = np.stack([(1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b], axis=2)
    arrived = np.flatnonzero(x >= 0.5)
    successors[arrived] = arrived[:, None, None]
    return Workload(transitions(successors, probabilities), -1.0 * (x < 0.5) * np.ones(3), discount)


def gambler(goal, discount):
    """Stake any part of the capital on a coin that comes up 40% of the time."""
    cash, stake = np.arange(goal + 1)[:, None], np.arange(1, goal // 2 + 1)
    stake = np.where(stake <= np.minimum(cash, goal - cash), stake, 0)
    R = np.where(stake > 0, 0.4 * (cash + stake == goal), -np.inf)
    R[[0, goal], 0] = 0
    successors = np.stack([cash + stake, cash - stake], axis=2)
    return Workload(transitions(successors, [0.4, 0.6]), R, discount)


def reservoir(levels, discount, horizon=None):
    """Release water for a concave revenue, through twelve seasons of random inflow."""
    season, level = (part[:, None] for part in np.divmod(np.arange(12 * levels), levels))
    release, inflow = 2 * np.arange(20), np.arange(12)
    mean = (12 + 10 * np.sin(season * np.pi / 6)).astype(int)
    after = np.clip((level - release + mean)[..., None] + inflow, 0, levels - 1)
    successors = ((season + 1) % 12 * levels)[..., None] + after
    R = np.where(release <= level, np.sqrt(release) * (1 + 0.3 * np.cos(season)), -np.inf)
    return Workload(transitions(successors, binom.pmf(inflow, 11, 0.5)), R, discount, horizon)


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
    "job search": lambda: job_search(2000, 0.98),
    "car rental": lambda: car_rental(20, 0.9),
    "three queues": lambda: three_queues(29, 0.995),
    "mountain car": lambda: mountain_car(200, 0.99),
    "gambler, 500 actions": lambda: gambler(1000, 0.99),
    "reservoir": lambda: reservoir(500, 0.995),
    "reservoir, horizon 120": lambda: reservoir(500, 1.0, 120),
    "rainy taxi": lambda: toy_text("Taxi-v4", 0.95, is_rainy=True),
    "garnet, 50 successors": lambda: garnet(20_000, 4, 50, 0.999),
    "dense, 3 actions": lambda: dense(2000, 3, 0.95),
}

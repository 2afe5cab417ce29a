"""Models that no constant or rule in the solver was chosen on. Keep it so: tune on the others."""

import numpy as np
from scipy.stats import binom, poisson
from workloads import Workload, dense, garnet, toy_text, transitions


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


HELD_OUT = {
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

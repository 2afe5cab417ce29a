"""Models that no constant or rule in the solver was chosen on. Keep it so: tune on the others."""

import numpy as np
from scipy.stats import binom
from workloads import Workload, dense, garnet, toy_text, transitions


def admission(capacity, discount):
    """Accept or refuse two classes of caller, who each hold a line for a random time."""
    size = capacity + 1
    here = np.arange(size * size)
    first, second = np.divmod(here, size)
    accept = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (first + second < capacity)[:, None, None]
    leaving = np.column_stack([0.3 * first, 0.2 * second]) / capacity
    rates = np.column_stack([np.full((size * size, 2), 0.2), leaving, 0.6 - leaving.sum(axis=1)])
    others = np.column_stack([-size * (first > 0), -1 * (second > 0), 0 * here])
    moves = np.concatenate([accept * [size, 1], np.tile(others[:, None], (1, 4, 1))], axis=2)
    P = transitions(here[:, None, None] + moves, rates[:, None])
    return Workload(P, accept @ [1.0, 0.4], discount)


def fishery(levels, discount):
    """Harvest a share of a stock that regrows logistically, with noise."""
    stock, share, noise = np.arange(levels)[:, None], np.linspace(0, 0.6, 25), np.arange(15)
    left = stock * (1 - share)
    grown = (left + 0.5 * left * (1 - left / levels))[..., None] * (0.86 + 0.02 * noise)
    P = transitions(np.minimum(grown.round().astype(int), levels - 1), binom.pmf(noise, 14, 0.5))
    return Workload(P, np.sqrt(stock * share), discount)


def battery(charges, prices, discount):
    """Buy and sell energy at a price that reverts to its mean."""
    charge, price = (part[:, None] for part in np.divmod(np.arange(charges * prices), prices))
    flow, shock = np.arange(-5, 6), np.arange(7)
    moved = np.clip((0.9 * price + 0.05 * prices).round().astype(int) + shock - 3, 0, prices - 1)
    successors = np.clip(charge + flow, 0, charges - 1)[..., None] * prices + moved[:, None]
    allowed = (charge + flow >= 0) & (charge + flow < charges)
    R = np.where(allowed, -flow * (20 + price) - 0.4 * flow**2, -np.inf)
    return Workload(transitions(successors, binom.pmf(shock, 6, 0.5)), R, discount)


def machines(count, discount):
    """Reboot one machine a step, while the others fail one at a time, faster beside a dead one."""
    up, bit = np.arange(2**count)[:, None], 1 << np.arange(count)
    alive = (up & bit) > 0
    hazard = np.where(np.roll(alive, 1, axis=1), 0.02, 0.06) * alive
    chances = np.column_stack([hazard, 1 - hazard.sum(axis=1)])
    successors = np.column_stack([up & ~bit, up])[:, None] | bit[:, None]
    R = alive.sum(axis=1, keepdims=True) - 0.1 * np.arange(count) / count
    return Workload(transitions(successors, chances[:, None]), R, discount)


def pricing(seats, horizon):
    """Price the remaining seats each day, for binomial demand."""
    left, price, demand = np.arange(seats)[:, None, None], np.linspace(50, 300, 30), np.arange(11)
    chance = binom.pmf(demand, 10, np.exp(-price / 120)[:, None])
    sold = np.minimum(left, demand)
    return Workload(
        transitions(left - sold, chance), price * (sold * chance).sum(axis=2), 1.0, horizon
    )


def windy_cube(side, discount):
    """Fly to a corner of a cube, through gusts and random tolls."""
    rng, stride = np.random.default_rng(6), np.array([side * side, side, 1])
    place = np.arange(side**3)[:, None] // stride % side
    moved = np.clip(
        place[:, None] + np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)]), 0, side - 1
    )
    successors = np.tile((moved @ stride)[:, None], (1, 6, 1))
    R = -rng.random((side**3, 1)) * np.ones(6)
    successors[0], R[0] = 0, 0
    return Workload(transitions(successors, 0.05 + 0.7 * np.eye(6)), R, discount)


HELD_OUT = {
    "admission control": lambda: admission(120, 0.999),
    "fishery": lambda: fishery(5000, 0.97),
    "battery": lambda: battery(200, 50, 0.995),
    "14 machines": lambda: machines(14, 0.98),
    "pricing, horizon 200": lambda: pricing(1000, 200),
    "windy cube": lambda: windy_cube(35, 0.999),
    "slippery cliff": lambda: toy_text("CliffWalking-v1", 0.99, is_slippery=True),
    "garnet, 3 successors": lambda: garnet(300_000, 6, 3, 0.98),
    "dense, 300 actions": lambda: dense(300, 300, 0.9),
}

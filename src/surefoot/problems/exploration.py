"""Problems in which the reward must be found before it can be earned."""

from math import sqrt
from typing import Any

import numpy as np

from surefoot.core.arguments import budget, float_array, fraction, random_generator, whole_number
from surefoot.core.errors import InputError
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import BYTES_AN_OUTCOME, Outcomes
from surefoot.core.rows import check_size
from surefoot.core.stage import Naming
from surefoot.core.types import Indices, Seed
from surefoot.formats.vectorized import from_vectorized, integer_range


def bandit(arms: int = 10, *, means: Any = None, rng: Seed = 0) -> MDP:
    """One decision. An arm pays 1 with its mean's probability, by default drawn from [0, 1)."""
    if means is None:
        means = random_generator(rng).random(len(integer_range(whole_number("arms", arms))))
    chances = float_array("means", means)
    if chances.ndim != 1 or not len(chances) or not ((chances >= 0) & (chances <= 1)).all():
        raise InputError("means must be a list of numbers from 0 to 1, one for each arm.")
    check_size(2 * len(chances), BYTES_AN_OUTCOME)
    arm, state = np.tile(np.arange(len(chances)), 2), np.zeros(2 * len(chances), np.int64)
    chance, reward = np.append(chances, 1 - chances), np.repeat([1.0, 0], len(chances))
    outcomes = Outcomes(state, arm, state, chance, reward, state == 0)
    return MDP.from_outcomes(outcomes, Naming(Labels(1), Labels(len(chances)), False), 0)


def deep_sea(size: int = 10, *, rng: Seed = 0) -> MDP:
    """DeepSea (Osband et al. 2019). It takes `size` steps, and each dives one row, left or right.

    Going right costs 0.01 / size, and doing so every time pays 1. Which action goes right is
    drawn for each cell.
    """
    check_size(whole_number("size", size) ** 2, BYTES_AN_OUTCOME)
    rightward = random_generator(rng).integers(2, size=(size, size))

    def outcomes(cell: Any, action: int) -> list[tuple[Any, ...]]:
        right, is_last = rightward[cell.row, cell.column] == action, cell.row == size - 1
        column = np.where(is_last, cell.column, np.maximum(cell.column + 2 * right - 1, 0))
        reward = right * ((cell.column == size - 1) - 0.01 / size)
        return [(1.0, (cell.row + ~is_last, column), reward, is_last)]

    cells = np.tril_indices(size)
    return from_vectorized(outcomes, (0, 0), range(2), states=cells, components=("row", "column"))


def combination_lock(size: int = 10, actions: int = 2, *, slip: float = 0.0, rng: Seed = 0) -> MDP:
    """In each state one secret action leads on, unless it slips, and any other leads back to 0.

    The last state's secret action pays 1, and stays there.
    """
    states, slip = integer_range(whole_number("size", size)), fraction("slip", slip)
    check_size(2 * size * whole_number("actions", actions), BYTES_AN_OUTCOME)
    secret = random_generator(rng).integers(actions, size=size)

    def outcomes(state: Indices, action: int) -> list[tuple[Any, ...]]:
        opens = secret[state] == action
        onward, reward = opens * np.minimum(state + 1, size - 1), 1.0 * opens * (state == size - 1)
        return [(1 - slip, onward, reward), (slip, opens * state, reward)]

    return from_vectorized(outcomes, 0, range(actions), states=states)


def hard_tree(
    depth: int = 2, actions: int = 2, *, horizon: int = 9, episodes: int = 1000, rng: Seed = 0
) -> MDP:
    """Every learner has regret sqrt(H^3 SAK) here (Domingues, Menard, Kaufmann and Valko 2021).

    Action 0 waits, for up to a third of the horizon. Then a tree leads to a leaf, where a coin
    decides between a paying state and a barren one. One step, leaf and action has a better coin, by
    a margin that `episodes` cannot quite detect. The model differs by step.
    """
    leaves = whole_number("actions", actions, least=2) ** (budget("depth", depth, 31) - 1)
    nodes, waits = (leaves * actions - 1) // (actions - 1), whole_number("horizon", horizon) // 3
    check_size(2 * horizon * actions * nodes, 24)
    chances = waits * leaves * actions
    margin = (1 - 1 / max(chances, 1)) * sqrt(chances / (8 * whole_number("episodes", episodes)))
    if waits < depth or margin > 0.5:
        raise InputError(
            f"This tree needs a horizon of {3 * depth} or more, and more episodes than half its "
            "steps times leaves times actions."
        )
    when, leaf, lucky = random_generator(rng).integers([waits, leaves, actions])
    wait, good, bad = range(nodes, nodes + 3)

    def model(step: int) -> MDP:
        def outcomes(state: Indices, action: int) -> list[tuple[Any, ...]]:
            is_leaf = (state >= nodes - leaves) & (state < nodes)
            stays = (state > wait) | ((state == wait) & (action == 0) & (step < waits - 1))
            onward = np.select([stays, state == wait], [state, 0], state * actions + 1 + action)
            is_lucky = (state == nodes - leaves + leaf) & (action == lucky) & (step == depth + when)
            heads, reward = 0.5 + margin * is_lucky, 1.0 * (state == good) * (step >= waits + depth)
            return [
                (heads, np.where(is_leaf, good, onward), reward),
                (1 - heads, np.where(is_leaf, bad, onward), reward),
            ]

        return from_vectorized(outcomes, wait, range(actions), states=integer_range(nodes + 3))

    return MDP.from_steps(map(model, range(horizon)))

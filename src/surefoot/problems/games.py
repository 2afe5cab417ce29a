"""Zero-sum games."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np

from surefoot.core.arguments import fraction, whole_number
from surefoot.core.game import Game, joint_labels
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import BYTES_AN_OUTCOME
from surefoot.core.rows import check_size
from surefoot.core.types import Seed
from surefoot.formats.vectorized import from_vectorized
from surefoot.problems.navigation import MOVES
from surefoot.problems.random_models import garnet

STEPS = {**MOVES, "stand": (0, 0)}
OUTCOMES = 2 * len(STEPS) ** 2  # of a state


def random_game(
    states: int = 20,
    actions: int = 4,
    opponent_actions: int | None = None,
    successors: int = 5,
    *,
    rng: Seed = 0,
) -> Game:
    """A Garnet over the joint actions. By default both players have as many."""
    columns = actions if opponent_actions is None else opponent_actions
    labels = [Labels(whole_number("actions", count)) for count in (actions, columns)]
    return _game(garnet(states, actions * columns, min(successors, states), rng=rng), labels)


def soccer(width: int = 5, height: int = 4) -> Game:
    """Littman's (1994) soccer. The first player has the ball, and scores to the east.

    Both moves are made, in random order. A player who would step onto the other stays, and the
    other gets the ball. Carrying it through a goal, in the middle rows, ends the game.
    """
    cells = whole_number("width", width, least=3) * whole_number("height", height, least=3)
    check_size(2 * cells**2 * OUTCOMES, BYTES_AN_OUTCOME)

    def outcomes(pitch: Any, moves: tuple[str, str]) -> Iterator[tuple[Any, ...]]:
        for order in ((0, 1), (1, 0)):
            x, y, holder = [pitch.x, pitch.opponent_x], [pitch.y, pitch.opponent_y], pitch.holder
            goal = np.zeros(len(holder))
            for me in order:
                east, north = STEPS[moves[me]]
                to_x, to_y = x[me] + east, y[me] + north
                is_through = (to_x == (width, -1)[me]) & (to_y > 0) & (to_y < height - 1)
                goal = np.where((goal == 0) & is_through & (holder == me), (1, -1)[me], goal)
                bumps = (to_x == x[1 - me]) & (to_y == y[1 - me])
                goes = ~bumps & (to_x >= 0) & (to_x < width) & (to_y >= 0) & (to_y < height)
                x[me], y[me] = np.where(goes, to_x, x[me]), np.where(goes, to_y, y[me])
                holder = np.where(bumps, 1 - me, holder)
            yield 0.5, (x[0], y[0], x[1], y[1], holder), goal, goal != 0

    start = 1, (height - 1) // 2, width - 2, height // 2, 0
    return _on_grid(outcomes, start, ("x", "y", "opponent_x", "opponent_y", "holder"))


def pursuit_evasion(size: int = 5, *, stumble: float = 0.2) -> Game:
    """The first player chases the other on a grid, and earns 1 by landing on the same cell.

    They move at once, and the evader fails to move with probability `stumble`.
    """
    last, stumble = whole_number("size", size, least=2) - 1, fraction("stumble", stumble)
    check_size((last + 1) ** 4 * OUTCOMES, BYTES_AN_OUTCOME)

    def outcomes(chase: Any, moves: tuple[str, str]) -> Iterator[tuple[Any, ...]]:
        for chance, flight in ((1 - stumble, moves[1]), (stumble, "stand")):
            shifts = *STEPS[moves[0]], *STEPS[flight]
            after = tuple(np.clip(at + by, 0, last) for at, by in zip(chase, shifts, strict=True))
            caught = (after[0] == after[2]) & (after[1] == after[3])
            stays = tuple(np.where(caught, at, to) for at, to in zip(chase, after, strict=True))
            yield chance, stays, 1.0 * caught, caught

    return _on_grid(outcomes, (0, 0, last, last), ("x", "y", "opponent_x", "opponent_y"))


def _on_grid(outcomes: Callable[..., Any], start: Any, components: tuple[str, ...]) -> Game:
    joint = from_vectorized(outcomes, start, list(product(STEPS, STEPS)), components=components)
    return _game(joint, [Labels.of(STEPS)] * 2)


def _game(joint: MDP, labels: list[Labels]) -> Game:
    joint.actions, parts = joint_labels(labels)
    return Game.from_joint(joint, labels, parts)

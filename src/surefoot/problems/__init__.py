"""Built-in problems. The first argument of each is its size."""

from collections.abc import Callable

from surefoot.core.mdp import MDP
from surefoot.problems.control import inventory, machine_replacement, queue
from surefoot.problems.navigation import grid_world, river_swim
from surefoot.problems.random_models import garnet
from surefoot.problems.sepsis import icu_sepsis, icu_sepsis_clinicians

BY_NAME: dict[str, Callable[..., MDP]] = {
    "garnet": garnet,
    "grid-world": grid_world,
    "inventory": inventory,
    "queue": queue,
    "machine-replacement": machine_replacement,
    "river-swim": river_swim,
    "icu-sepsis": icu_sepsis,
}

__all__ = [
    "BY_NAME",
    "garnet",
    "grid_world",
    "icu_sepsis",
    "icu_sepsis_clinicians",
    "inventory",
    "machine_replacement",
    "queue",
    "river_swim",
]

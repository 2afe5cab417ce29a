"""Classic problems of operations research. All are in costs."""

from collections.abc import Iterator
from math import comb
from typing import Any

import numpy as np

from surefoot.core.arguments import budget, fraction, whole_number
from surefoot.core.errors import InputError
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import BYTES_AN_OUTCOME
from surefoot.core.rows import check_size
from surefoot.core.types import Indices
from surefoot.formats.vectorized import from_vectorized, integer_range

SERVICE = {"slow": (0.2, 0.0), "normal": (0.4, 2.0), "fast": (0.6, 6.0)}  # chance, cost
MOST_DEMAND = 5000
WEAR = (0.4, 0.45, 0.15)  # the chances of wearing by 0, 1 and 2 levels


def inventory(
    capacity: int = 50,
    *,
    max_order: int = 30,
    max_demand: int = 10,
    order_cost: float = 20.0,
    unit_cost: float = 2.0,
    holding_cost: float = 0.5,
    shortage_cost: float = 8.0,
) -> MDP:
    """The state is the stock, and the action an order that arrives at once.

    Demand is binomial(max_demand, 1/2). What cannot be met is lost, at `shortage_cost` a unit.
    An order costs `order_cost` plus `unit_cost` a unit, and what is left `holding_cost` a unit.
    """
    whole_number("capacity", capacity)
    demands = range(budget("max_demand", max_demand, MOST_DEMAND) + 1)
    orders = range(min(whole_number("max_order", max_order), capacity) + 1)
    pairs = len(integer_range(capacity + 1)) * len(orders) - sum(orders)
    check_size(pairs * len(demands), BYTES_AN_OUTCOME)
    chances = [comb(demands[-1], demand) / 2 ** demands[-1] for demand in demands]

    def outcomes(stock: Indices, order: int) -> Iterator[tuple[Any, ...]]:
        buying = order_cost * (order > 0) + unit_cost * order
        for demand, chance in enumerate(chances):
            balance = stock + order - demand
            cost = buying + np.maximum(holding_cost * balance, -shortage_cost * balance)
            yield chance, np.maximum(balance, 0), cost

    return from_vectorized(
        outcomes,
        0,
        orders,
        available=lambda stock, order: stock + order <= capacity,
        states=integer_range(capacity + 1),
        minimize=True,
    )


def queue(capacity: int = 50, *, arrival: float = 0.35, waiting_cost: float = 0.3) -> MDP:
    """The state is the queue's length, and the action a speed of service.

    In each step one customer may arrive (and is turned away by a full queue), or one may leave.
    `arrival` is the chance of the first, and each customer present costs `waiting_cost`.
    """
    whole_number("capacity", capacity)
    if fraction("arrival", arrival) > 1 - SERVICE["fast"][0]:
        raise InputError(f"arrival may be at most {1 - SERVICE['fast'][0]:g}, not {arrival}.")

    def outcomes(length: Indices, speed: str) -> list[tuple[Any, ...]]:
        service, price = SERVICE[speed]
        cost = price + waiting_cost * length
        return [
            (service, np.maximum(length - 1, 0), cost),
            (1 - service - arrival, length, cost),
            (arrival, np.minimum(length + 1, capacity), cost),
        ]

    return from_vectorized(outcomes, 0, SERVICE, states=integer_range(capacity + 1), minimize=True)


def machine_replacement(
    levels: int = 20, *, replacement_cost: float = 30.0, worn_cost: float = 10.0
) -> MDP:
    """The state is the machine's wear, and the action `keep` or `replace`.

    Running it costs from 0 when new to `worn_cost`, and each step wears it by up to two levels.
    """
    last = whole_number("levels", levels, least=2) - 1

    def outcomes(wear: Indices, action: str) -> Iterator[tuple[Any, ...]]:
        wear, cost = (
            (wear, worn_cost * wear / last) if action == "keep" else (0 * wear, replacement_cost)
        )
        for more, chance in enumerate(WEAR):
            yield chance, np.minimum(wear + more, last), cost

    return from_vectorized(
        outcomes, 0, ("keep", "replace"), states=integer_range(levels), minimize=True
    )

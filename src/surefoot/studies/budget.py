"""`budget`: what the theory's rates come to, for a problem of a given size."""

from __future__ import annotations

import re
from math import inf, sqrt
from typing import TYPE_CHECKING, Any

from surefoot.core.arguments import fraction, positive_number, whole_number
from surefoot.core.errors import InputError
from surefoot.methods.table import LOWER_BOUNDS, TABLE

if TYPE_CHECKING:
    import polars as pl

CAVEAT = (
    "These are orders of growth for the worst case, with constants and logarithms left out, and "
    "rewards in [0, 1]. They are not promises. Memory is in numbers, with dense rows."
)
_FORMULA = re.compile(r"(?:sqrt|[SABCGHKNe0-9^/+() ])+")


def budget(
    states: int,
    actions: int,
    epsilon: float,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    concentrability: float = 1.0,
    opponent_actions: int | None = None,
) -> pl.DataFrame:
    """Each method's rate, burn-in and memory, after the lower bound for its kind of data.

    A discount gives the methods for simulators and logs, and a horizon those for online learning,
    where `needed` counts the episodes that bring the mean regret to epsilon. `opponent_actions`
    adds games. A method is `optimal` if it matches the lower bound, and its burn-in is below that.
    `epsilon` is for rewards from 0 to 1, and `concentrability` is that of a log.
    """
    import polars as pl

    sizes: dict[str, float] = {
        "S": whole_number("states", states),
        "A": whole_number("actions", actions),
        "e": positive_number("epsilon", epsilon),
        "C": positive_number("concentrability", concentrability),
        "K": 1,
    }
    if discount is not None and fraction("discount", discount) < 1:
        sizes["G"] = 1 / (1 - discount)
    if horizon is not None:
        sizes["H"] = whole_number("horizon", horizon)
    if opponent_actions is not None:
        sizes["B"] = whole_number("opponent_actions", opponent_actions)
    rows: list[tuple[Any, ...]] = []
    for verb, (_, bound) in LOWER_BOUNDS.items():
        sizes["N"] = float(states) ** 2 * actions * (opponent_actions or 1 if "game" in verb else 1)
        if (least := _needed(bound, sizes)) is None:
            continue
        rows.append((verb, "lower bound", bound, least, None, None, None))
        for entry in TABLE:
            is_comparable = entry.verb == verb and entry.rate.split()[-1] == bound.split()[-1]
            if (
                is_comparable
                and entry.name != "td-learning"
                and (needed := _needed(entry.rate, sizes))
            ):
                burn_in, memory = _value(entry.burn_in, sizes), _value(entry.memory, sizes)
                is_optimal = (
                    entry.rate == bound and burn_in is not None and burn_in <= least * 1.001
                )
                rows.append((verb, entry.name, entry.rate, needed, burn_in, memory, is_optimal))
    if not rows:
        raise InputError("Give a discount below 1, a horizon, or both.")
    names = "verb", "method", "rate", "needed", "burn_in", "memory", "optimal"
    kinds = *[pl.String] * 3, *[pl.Float64] * 3, pl.Boolean
    return pl.DataFrame(rows, dict(zip(names, kinds, strict=True)), orient="row")


def _needed(rate: str, sizes: dict[str, float]) -> float | None:
    formula, _, unit = rate.rpartition(" ")
    return _value(f"({formula}/e)^2" if unit == "regret" else formula, sizes)


def _value(formula: str, sizes: dict[str, float]) -> float | None:
    """Of one of the method table's own formulas, or None if it is words or lacks a size."""
    if not _FORMULA.fullmatch(formula):
        return None
    product = re.sub(r"(?<=[A-Ze0-9)]) *(?=[A-Z(]|sqrt)", "*", formula).replace("^", "**")
    try:
        return float(
            eval(
                product, {"__builtins__": {}, "sqrt": sqrt}, {k: float(v) for k, v in sizes.items()}
            )
        )
    except NameError:
        return None
    except (OverflowError, ZeroDivisionError):
        return inf

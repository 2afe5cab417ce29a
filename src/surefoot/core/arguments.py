"""Checks of scalar and array arguments, with messages that name the argument."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from surefoot.core.devices import Device, moved, on_card
from surefoot.core.errors import InputError
from surefoot.core.types import Floats, Seed


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def budget(name: str, value: Any, most: int) -> int:
    """A whole number that may be written as 1e6."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if whole_number(name, value) > most:
        raise InputError(f"{name} may be {most:,} at most.")
    return int(value)


def fraction(name: str, value: Any) -> float:
    if not (_is_real(value) and 0 <= value <= 1):
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def positive_number(name: str, value: Any) -> float:
    if not (_is_real(value) and 0 < value < math.inf):
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def confidence_level(value: Any) -> float:
    if not 0.5 <= fraction("confidence", value) < 1:
        raise InputError(f"confidence must be from 0.5 to below 1, not {value}.")
    return float(value)


def refuse(source: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"{name}= does not apply to {source}.")


def checked_progress(progress: Any) -> Any:
    if not (progress is None or callable(progress)):
        raise InputError("progress must be a function, such as print.")
    return progress


def random_generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"A seed must be a whole number from 0, or a Generator, not {rng!r}."
        ) from None


def listed(name: str, value: Any) -> list[Any]:
    """The labels in an iterable."""
    try:
        labels = list(value)
        hash(tuple(labels))
    except TypeError:
        raise InputError(
            f"{name} must be a list of hashable labels, such as range(3), not {value!r:.80}."
        ) from None
    return labels


def float_array(name: str, value: Any, device: Device = "cpu") -> Floats:
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries. Say what they mean with .filled().")
    try:
        array = value if on_card(value) else np.asarray(value)
        # Fractions and decimals arrive as objects; complex numbers and text must not pass.
        if array.dtype != object and not np.can_cast(array.dtype, np.float64, "same_kind"):
            raise TypeError(f"it holds {array.dtype.name}.")
        floats: Floats = moved(array.astype(np.float64, copy=False), device)
        return floats
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None


def _is_real(value: Any) -> bool:
    return isinstance(value, float | int | Real) and not isinstance(value, bool)

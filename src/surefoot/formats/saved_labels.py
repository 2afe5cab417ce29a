"""Labels in a saved file: numeric columns as arrays, and others as JSON."""

import sys
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from surefoot.core.bins import Bins
from surefoot.core.labels import Labels
from surefoot.core.types import Array
from surefoot.formats.archives import Header, require, shaped, texts

_FROM_TEXT: dict[str, Any] = {
    "datetime:date": date.fromisoformat,
    "datetime:datetime": datetime.fromisoformat,
    "datetime:time": time.fromisoformat,
    "decimal:Decimal": Decimal,
    "fractions:Fraction": Fraction,
}


def labels_entry(name: str, labels: Labels, arrays: dict[str, Any]) -> Header:
    """A label whose type JSON lacks goes as text, and `types` says how to restore it."""
    columns = () if labels.numbered else labels.columns
    arrays |= {f"{name}_{i}": column for i, column in enumerate(columns) if column.dtype != object}
    listed = [column.tolist() if column.dtype == object else None for column in columns]
    return {
        "count": len(labels),
        "components": labels.components,
        "columns": listed,
        "bins": labels.bins,
        "types": [_types(column or []) for column in listed],
    }


def _types(labels: list[Any]) -> dict[str, list[tuple[int, str | None]]]:
    """By type, the positions of its labels, with the name of each that is an enum's member."""
    names = {kind: f"{kind.__module__}:{kind.__qualname__}" for kind in set(map(type, labels))}
    return {
        name: [(i, getattr(v, "_name_", None)) for i, v in enumerate(labels) if type(v) is kind]
        for kind, name in sorted(names.items(), key=lambda entry: entry[1])
        if name in _FROM_TEXT or issubclass(kind, Enum)
    }


def labels_from(name: str, entry: Header, arrays: dict[str, Array]) -> Labels:
    count, components = entry["count"], texts(entry["components"])
    require(type(count) is int and 0 < count < 2**31)
    columns = [
        arrays[f"{name}_{i}"] if listed is None else np.fromiter(map(_hashable, listed), object)
        for i, listed in enumerate(entry["columns"])
    ]
    for column, types in zip(columns, entry.get("types", ()), strict=False):
        for kind, places in types.items():
            _restore(column, kind, places)
    bins = [None if cut is None else _bins_from(*cut) for cut in entry.get("bins", ())]
    require(len(columns) == len(components) if components else len(columns) <= 1)
    require(len(bins) in (0, len(columns)) and len(set(components)) == len(components))
    return Labels(count, [shaped(column, "biufO", count) for column in columns], components, bins)


def _bins_from(width: float | None, edges: list[float], lowest: float) -> Bins:
    require(bool(edges) if width is None else 0 < width < np.inf)
    return Bins(width, tuple(map(float, edges)), float(lowest))


def _restore(column: Array, kind: str, places: list[tuple[int, str | None]]) -> None:
    if kind in _FROM_TEXT:
        for i, _ in places:
            column[i] = _FROM_TEXT[kind](column[i])
        return
    # Opening a file must run no code, so an enum is found only if its module is loaded already.
    module, _, path = kind.partition(":")
    with suppress(KeyError, TypeError):
        found = reduce(lambda owner, part: vars(owner)[part], path.split("."), sys.modules[module])
        if isinstance(found, type) and issubclass(found, Enum):
            for i, member in places:
                column[i] = found.__members__.get(member, column[i])


def _hashable(label: Any) -> Any:
    require(not isinstance(label, dict))
    return tuple(map(_hashable, label)) if isinstance(label, list) else label

"""The user's names for states and actions, stored by column."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.core.arguments import listed
from surefoot.core.bins import Bins
from surefoot.core.errors import InputError, UnknownLabelError
from surefoot.core.types import Array, Indices, Label

if TYPE_CHECKING:
    import polars as pl

MISSING = -1
_AT_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?")


class Labels:
    """An ordered set of labels: plain values, or tuples whose components have names.

    Without `columns` the labels are 0, 1, 2, ..., and take no memory. A column with `bins` holds
    their lower edges, and any number finds its bin.
    """

    def __init__(
        self,
        count: int,
        columns: Sequence[Array] = (),
        components: Sequence[str] = (),
        bins: Sequence[Bins | None] = (),
    ) -> None:
        self._count = count
        self._columns = tuple(columns)
        self.components = tuple(components)
        self.bins = tuple(bins) if any(bins) else ()

    @classmethod
    def of(cls, labels: Iterable[Label], components: Sequence[str] | None = None) -> Labels:
        """Labels from Python values. Tuples of one length become components."""
        values: list[Any] = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
        widths = {len(value) if isinstance(value, tuple) else 0 for value in values}
        width = widths.pop() if len(widths) == 1 else 0
        if components is not None and not len(set(components)) == len(components) == width:
            raise InputError(
                f"components={list(components)} must give one distinct name to each part of a "
                "state, and every state must be a tuple of that length."
            )
        if not width:
            return cls(len(values), [_column(values)])
        names = components or getattr(values[0], "_fields", [str(i) for i in range(width)])
        return cls(len(values), [_column(part) for part in zip(*values, strict=True)], names)

    @classmethod
    def given(cls, kind: str, labels: Labels | Iterable[Label] | None, count: int) -> Labels:
        """The labels that a user passed for `count` states or actions, checked."""
        if labels is None:
            return cls(count)
        if not isinstance(labels, Labels):
            labels = cls.of(listed(f"{kind}s", labels))
            labels.require_distinct(kind)
        if len(labels) != count:
            raise InputError(f"There are {count} {kind}s, but {len(labels)} {kind} labels.")
        return labels

    @property
    def numbered(self) -> bool:
        return not self._columns

    @property
    def columns(self) -> tuple[Array, ...]:
        return self._columns or (np.arange(self._count),)

    def sorted(self) -> tuple[Labels, Indices]:
        """Numeric labels in rising order and others as they are, and each one's new position."""
        rank = np.arange(len(self), dtype=np.int32)
        if any(column.dtype == object for column in self.columns):
            return self, rank
        order = np.lexsort(self.columns[::-1])
        rank[order] = rank.copy()
        return Labels(len(self), [column[order] for column in self.columns], self.components), rank

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        parts = [column.tolist() for column in self.columns]
        return zip(*parts, strict=True) if self.components else iter(parts[0])

    def __getitem__(self, index: int | np.integer[Any]) -> Any:
        if self.numbered:
            return range(self._count)[index]
        parts = tuple(column.item(int(index)) for column in self._columns)
        return parts if self.components else parts[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Labels):
            return list(self) == other
        if self is other or (self.numbered and other.numbered):
            return len(self) == len(other)
        return len(self.components) == len(other.components) and all(
            map(np.array_equal, self.columns, other.aligned_to(self).columns)
        )

    def __repr__(self) -> str:
        return f"Labels({self.preview()})"

    def described(self, index: int) -> Any:
        """The label, with each bin spelt out as a range."""
        if not self.bins:
            return self[index]
        parts = [column.item(int(index)) for column in self._columns]
        parts = [b.described(p) if b else p for b, p in zip(self.bins, parts, strict=True)]
        return tuple(parts) if self.components else parts[0]

    def preview(self, indices: Indices | None = None) -> str:
        """The first few labels, or of those at `indices`, for a message."""
        chosen = range(len(self)) if indices is None else indices
        shown = ", ".join(repr(self[index]) for index in chosen[:6])
        return f"{shown} and {len(chosen) - 6:,} more" if len(chosen) > 6 else shown

    def find(self, label: Any) -> int:
        """The position of a label, or MISSING. A label also answers to its text: 7 to "7"."""
        if isinstance(label, np.ndarray | np.generic):
            label = (
                float(str(label)) if self.bins and isinstance(label, np.float32) else label.tolist()
            )
        if isinstance(label, Mapping) and self.components:
            label = [label.get(name) for name in self.components]
        if isinstance(label, list):
            label = tuple(label)
        label = self._binned(label) if self.bins else label
        if self.numbered and isinstance(label, int):
            return int(label) if 0 <= label < self._count else MISSING
        try:
            return self._positions[label]
        except (KeyError, TypeError):
            position = self._positions_by_text.get(_spelling(label), MISSING)
        # A header such as state_id makes one component, which need not be wrapped in a tuple.
        is_bare = len(self.components) == 1 and not isinstance(label, tuple)
        return self.find((label,)) if position == MISSING and is_bare else position

    def _binned(self, label: Any) -> Any:
        parts = label if self.components and isinstance(label, tuple) else (label,)
        if len(parts) != len(self.bins):
            return label
        binned = tuple(
            bins.labels(np.array(float(part))).item() if bins and isinstance(part, Real) else part
            for part, bins in zip(parts, self.bins, strict=True)
        )
        return binned if self.components else binned[0]

    def index(self, label: Any, kind: str = "state") -> int:
        position = self.find(label)
        if position == MISSING:
            raise UnknownLabelError(
                f"There is no {kind} {label!r}. The {kind}s are {self.preview()}."
            )
        return position

    def find_all(self, labels: Labels) -> Indices:
        """The position here of each of `labels`, or MISSING."""
        if self == labels:
            return np.arange(len(self))
        return np.fromiter(map(self.find, labels.aligned_to(self)), np.int64, len(labels))

    def aligned_to(self, other: Labels) -> Labels:
        """With the components in the other's order, if they have the same names."""
        for key in (str, header_key):
            columns = dict(zip(map(key, self.components), self.columns, strict=False))
            wanted = list(map(key, other.components))
            if (
                wanted
                and len(columns) == len(self.components)
                and sorted(columns) == sorted(wanted)
            ):
                return Labels(len(self), [columns[name] for name in wanted], other.components)
        return self

    def find_rows(self, frame: pl.DataFrame) -> Indices:
        """The position of each row of a frame that has one column per component, or MISSING."""
        import polars as pl

        frame = frame.rename(lambda header: f"_{header}")
        frame = frame.with_columns(
            pl.Series(
                column.name,
                bins.labels(column.cast(pl.String).cast(pl.Float64, strict=False).to_numpy()),
            )
            for column, bins in zip(frame, self.bins, strict=False)
            if bins
        )
        distinct = frame.unique()
        rows = distinct.rows() if self.components else distinct.to_series().to_list()
        found = distinct.with_columns(position=np.fromiter(map(self.find, rows), np.int64))
        joined = frame.join(found, frame.columns, "left", nulls_equal=True, maintain_order="left")
        return joined["position"].to_numpy()

    def require_distinct(self, kind: str) -> None:
        repeated = [label for i, label in enumerate(self) if self._positions[label] != i]
        if repeated:
            raise InputError(f"The {kind} {repeated[0]!r} is listed twice.")

    def headers(self, name: str) -> list[str]:
        """The table columns that hold these labels: `state`, or `state_x` and `state_y`."""
        return [f"{name}_{part}" for part in self.components] or [name]

    def to_series(self, name: str, indices: Indices | None = None) -> list[pl.Series]:
        """Table columns of the labels at `indices`, with null at MISSING."""
        import polars as pl

        series = [
            pl.Series(header, list(map(as_text, column)), pl.String)
            if column.dtype == object
            else pl.Series(header, column)
            for header, column in zip(self.headers(name), self.columns, strict=True)
        ]
        if indices is None:
            return series
        picks = pl.Series(indices)
        if (indices == MISSING).any():
            picks = picks.replace(MISSING, None)
        return [column.gather(picks) for column in series]

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return dict(zip(self, range(self._count), strict=True))

    @cached_property
    def _positions_by_text(self) -> dict[str, int]:
        return dict(zip(map(_spelling, self), range(self._count), strict=True))


def as_text(label: Any) -> str:
    """A label as tables, reports and JSON keys show it."""
    return f"({', '.join(map(as_text, label))})" if isinstance(label, tuple) else str(label)


def _spelling(label: Any) -> str:
    """The same for a label, and for what a table makes of it: True and "true", 1 and "1.0"."""
    if isinstance(label, tuple):
        return f"({', '.join(map(_spelling, label))})"
    text = without_midnight(str(label))
    if text.lower() in ("true", "false"):
        return text.lower()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def without_midnight(text: str) -> str:
    """Workbooks and pandas give every date a time."""
    return date[1] if (date := _AT_MIDNIGHT.fullmatch(text)) else text


def header_key(header: str) -> str:
    """Headers match whatever their case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", header).casefold()))


def _column(values: Sequence[Any]) -> Array:
    """A numeric array where the values are all of one numeric kind, else an array of objects."""
    kinds = {np.dtype(kind).kind for kind in set(map(type, values))}
    if kinds == {"b"} or (kinds and kinds <= {"i", "u", "f"}):
        numbers = np.array(values)
        if numbers.tolist() == list(values):  # not so for integers too large to hold exactly
            return numbers
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    return np.fromiter(plain, object, len(values))

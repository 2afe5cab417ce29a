"""Turn columns of labels into positions, and catch labels that were mistyped."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.labels import MISSING, Labels, without_midnight
from surefoot.core.numbering import Numbering
from surefoot.core.types import Array, Indices, Mask
from surefoot.formats.table import Table
from surefoot.formats.writing import FORMULA_START, TEXT_MARK

# Only spellings that a number would give back: 007 and 1.10 stay text.
_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"
_DECIMAL = r"^-?(0|[1-9][0-9]{0,14})(\.0|\.[0-9]*[1-9])?(e[-+][0-9]{1,2})?$"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})([.,][0-9]+)?")


def encode(
    table: Table, role: str, groups: Sequence[Sequence[str]]
) -> tuple[Labels, list[Indices]]:
    """The labels in groups of columns, and each row's position among them, by group.

    A group has one column per component. Numbers are sorted; text keeps the order of its first
    appearance. A row that is blank throughout a group has position -1.
    """
    names = _component_names(role, groups[0])
    parts = [_joined(table, headers, bool(names)) for headers in zip(*groups, strict=True)]
    frame = pl.DataFrame({str(i): part for i, part in enumerate(parts)})
    distinct = frame.drop_nulls().unique(maintain_order=True)
    if all(part.dtype != pl.String for part in parts):
        distinct = distinct.sort(distinct.columns)
    joined = frame.join(distinct.with_row_index(), distinct.columns, "left", maintain_order="left")
    positions = joined["index"].cast(pl.Int32).fill_null(-1).to_numpy()
    labels = Labels(len(distinct), [column.to_numpy() for column in distinct], names)
    return labels, np.split(positions, len(groups))


class Vocabulary:
    """Labels met a piece at a time. Positions are provisional until all the pieces are in."""

    def __init__(self, role: str) -> None:
        self._role, self._typed = role, True
        self._headers: Sequence[str] = []
        self._numbering = Numbering()
        self._pieces: list[pl.DataFrame] = []

    def positions(self, table: Table, headers: Sequence[str]) -> Indices:
        """MISSING where any part is blank. With no headers, every row has the same label."""
        if not headers or table.frame.is_empty():
            return np.zeros(len(table.frame), np.int32)
        self._headers = self._headers or headers
        frame = pl.DataFrame(dict(zip(self._headers, map(table.plain, headers), strict=True)))
        # Among a million labels, the chance that two share a 64-bit hash is 3 in 100 million.
        filled = frame.drop_nulls()
        numbers, firsts = self._numbering.with_firsts(filled.hash_rows().to_numpy())
        if len(firsts):
            self._pieces.append(filled[firsts].rechunk())
        self._typed &= table.typed
        if len(filled) == len(frame):
            return numbers
        positions = np.full(len(frame), MISSING, np.int32)
        positions[frame.select(pl.all_horizontal(pl.all().is_not_null())).to_series()] = numbers
        return positions

    def finished(self) -> tuple[Labels, Indices]:
        """The labels, and the final position of each provisional one and then of MISSING."""
        if not self._pieces:
            return Labels.of(["all"]), np.array([0, MISSING], np.int32)
        frame = pl.concat(self._pieces, how="vertical_relaxed")
        table = Table("", frame, np.arange(len(frame)), self._typed)
        labels, (position,) = encode(table, self._role, [self._headers])
        return labels, np.append(position, MISSING).astype(np.int32)


def require_filled(table: Table, headers: Sequence[str], excused: Mask | bool = False) -> None:
    for header in headers:
        if (blank := table.frame[header].is_null().to_numpy() & ~np.asarray(excused)).any():
            table.refuse(
                header, blank, ". Fill it in, or remove the row if it is a title or a total."
            )


def inferred(text: pl.Series, component: bool) -> pl.Series:
    """Text as integers, decimals or (in a component) booleans, if every cell is one."""

    def are_all(pattern: str) -> bool:
        return all(part.str.contains(pattern).all() for part in (text.head(), text))

    if are_all(_INTEGER):
        return text.cast(pl.Int64)
    if are_all(_DECIMAL):
        return text.cast(pl.Float64) + 0.0
    if component and are_all("^(?i)(true|false)$"):
        return text.str.to_lowercase() == "true"
    return text


def _joined(table: Table, headers: Sequence[str], component: bool) -> pl.Series:
    """One component's columns end to end, under one type."""
    columns = list(map(table.plain, headers))
    filled = [column for column in columns if column.null_count() < len(column)] or columns
    kinds = {pl.String() if _is_too_long(column) else column.dtype for column in filled}
    if kinds == {pl.Boolean()}:
        return pl.concat(column.cast(pl.Int8).cast(pl.Boolean) for column in columns)
    if all(kind.is_integer() or kind == pl.Boolean for kind in kinds):
        return pl.concat(column.cast(pl.Int64) for column in columns)
    if len(kinds) > 1:  # 0.1 is the same label at any precision, and 2.0 the same as "2"
        columns = [spelling(c) if c.dtype.is_float() else c for c in columns]
    if all(kind.is_numeric() or kind == pl.Boolean for kind in kinds):
        return pl.concat(column.cast(pl.Float64) for column in columns)
    text = pl.concat(column.cast(pl.String) for column in columns)
    if table.typed:
        return text
    if text.str.starts_with("'").any():
        text = text.str.replace(f"^'('*{FORMULA_START})", "$1")
    return text if headers[0].endswith(TEXT_MARK) else inferred(text, component)


def _is_too_long(column: pl.Series) -> bool:
    """Integers beyond 64 signed bits are kept as text."""
    is_wide = column.dtype in (pl.UInt64, pl.Int128, pl.UInt128)
    return is_wide and column.cast(pl.Int64, strict=False).null_count() > column.null_count()


def spelling(column: pl.Series) -> pl.Series:
    """The same for 7, 7.0 and "7"."""
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if text.str.ends_with(".0").any() else text


def _component_names(role: str, headers: Sequence[str]) -> list[str]:
    prefix = re.compile(rf"^{role}[\s_.]*|{re.escape(TEXT_MARK)}$", re.IGNORECASE)
    names = [prefix.sub("", header) or header for header in headers]
    is_component = len(headers) > 1 or re.match(rf"{role}[_.]", headers[0], re.IGNORECASE)
    return names if is_component else []


def refuse_slips(name: str, labels: Labels, doubtful: Mask) -> None:
    """Refuse a doubtful label that differs from another only as a slip of the hand would."""
    if not doubtful.any() or all(column.dtype != object for column in labels.columns):
        return
    keys = list(zip(*map(_loosely, labels.columns), strict=True))
    suspects = {keys[i]: i for i in np.flatnonzero(doubtful)}
    for i, key in enumerate(keys):
        if suspects.get(key, i) != i:
            raise InputError(
                f"{name} has both {labels[suspects[key]]!r} and {labels[i]!r}, which differ "
                "only in letter case, spacing or punctuation. If they are the same, spell them "
                "alike; if not, use the exact_labels option."
            ) from None


def _loosely(column: Array) -> list[object]:
    return [_gist(label) if isinstance(label, str) else label for label in column.tolist()]


def _gist(label: str) -> object:
    text = unicodedata.normalize("NFKC", without_midnight(label))
    text = "".join(text.casefold().split()).strip("\"'").rstrip(".")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text or label

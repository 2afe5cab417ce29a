"""Catch a separator inside an unquoted cell, as in 1,200, which moves the cells after it."""

import re
from collections.abc import Callable
from itertools import pairwise

import polars as pl

from surefoot.core.labels import header_key

_NUMBER = r"^\s*[-+.]?\d"
_BEFORE_COMMA = r"^\s*[-+\u2212(\p{Sc}]*\d+$"
_AFTER_COMMA = r"^\d+(\.\d+)?\s*[\p{Sc}%)]?\s*$"
_THOUSANDS = r"^\d{3}(\D|$)"
_NOTES = re.compile("note|comment|remark|descri|memo|reason|why|explan")


def first_split_row(
    headers: list[str],
    cells: pl.DataFrame,
    text: str,
    separator: str,
    is_read: Callable[[str], bool],
) -> int | None:
    """`cells` were parsed from `text`, and have spare columns if any row is over-long."""
    columns, last = cells.get_columns(), max(i for i, h in enumerate(headers) if h.strip())
    wrong = [c.str.contains(_NUMBER) for c in columns[last + 1 :] if c.null_count() < len(c)]
    spilt = longer = pl.Series([False])
    if spare := columns[len(headers) :]:
        spilt = pl.select(pl.any_horizontal(c.str.contains(r"\S") for c in spare)).to_series()
        longer = spilt | _longer_than_others(text, separator, len(headers), len(cells))
        if is_read(headers[last]):  # a remark may follow a number, but a label may have been cut
            wrong.append(spilt & ~columns[last].str.contains(_NUMBER))

    for i, j in pairwise(range(last + 1) if separator == "," else ()):
        for_notes = not is_read(headers[j]) and bool(_NOTES.search(header_key(headers[j])))
        may_be_moved = for_notes or (j == last and (spare or not is_read(headers[j])))
        if not (is_read(headers[i]) and may_be_moved):
            continue
        before, after = columns[i], columns[j]
        tail = after.str.contains(_AFTER_COMMA).fill_null(False)
        if not tail.any() or (tail.all() and not spare):
            continue
        split = tail & before.str.contains(_BEFORE_COMMA).fill_null(False)
        thousands = split & after.str.contains(_THOUSANDS)
        if is_read(headers[j]) or tail.all():  # numbers belong there
            split = thousands & spilt
        elif not (for_notes or thousands.sum() == tail.sum() <= after.count() / 2):
            split &= longer
        if split.any() and f"{before.filter(split)[0]},{after.filter(split)[0]}" in text:
            wrong.append(split)  # neither is in quotation marks
    return min((int(rows.arg_true()[0]) for rows in wrong if rows.any()), default=None)


def _longer_than_others(text: str, separator: str, width: int, rows: int) -> pl.Series:
    """Polars does not tell a blank cell from an absent one."""
    lines = pl.Series([text]).str.replace_all('"[^"]*"', "").str.split("\n")[0]
    counts = lines.head(rows).str.count_matches(separator, literal=True) + 1
    usual = counts.filter(counts >= width).min()
    return counts > usual if usual and len(counts) == rows else pl.Series([False])

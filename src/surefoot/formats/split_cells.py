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
_NOTES = re.compile("note|comment|remark|descri|memo(?!r)|reason|why|explan")
FEW_ROWS = 20  # more than this, all of full width, show that their writer leaves no cell out


def first_split_row(
    headers: list[str],
    cells: pl.DataFrame,
    text: str,
    separator: str,
    is_read: Callable[[str], bool],
    above: int,
) -> int | None:
    """`cells` were parsed from `text`, and have spare columns if any row is over-long.

    `above` rows of the file come before them.
    """
    columns, last = cells.get_columns(), max(i for i, h in enumerate(headers) if h.strip())
    wrong = [c.str.contains(_NUMBER) for c in columns[last + 1 :] if c.null_count() < len(c)]
    spilt = pl.Series([False])
    if spare := columns[len(headers) :]:
        spilt = pl.select(pl.any_horizontal(c.str.contains(r"\S") for c in spare)).to_series()
        if is_read(headers[last]):  # a remark may follow a number, but a label may have been cut
            wrong.append(spilt & ~columns[last].str.contains(_NUMBER))

    for i, j in pairwise(range(last + 1) if separator == "," else ()):
        for_notes = not is_read(headers[j]) and bool(_NOTES.search(header_key(headers[j])))
        may_be_moved = for_notes or (j == last and (spare or not is_read(headers[j])))
        if not (is_read(headers[i]) and may_be_moved):
            continue
        before, after = columns[i], columns[j]
        tail = after.str.contains(_AFTER_COMMA).fill_null(False)
        if not tail.any():
            continue
        are_numbers = after.str.contains(_NUMBER).fill_null(False).all()
        if are_numbers and not spare:
            continue
        split = tail & before.str.contains(_BEFORE_COMMA).fill_null(False)
        thousands = split & after.str.contains(_THOUSANDS)
        if is_read(headers[j]) or are_numbers:  # numbers belong there
            split = thousands & spilt
        elif split.any():
            widths = _widths(text, separator, len(cells))
            is_odd = for_notes or thousands.sum() == tail.sum() <= after.count() / 2
            # A split row is not too long if its writer left out the cells that follow.
            may_lack_cells = above + len(cells) <= FEW_ROWS or widths.is_between(2, last).any()
            if not is_odd or not may_lack_cells or any(map(is_read, headers[j:])):
                split &= spilt | _longer_than_others(widths, len(headers), len(cells))
        if split.any() and f"{before.filter(split)[0]},{after.filter(split)[0]}" in text:
            wrong.append(split)  # neither is in quotation marks
    return min((int(rows.arg_true()[0]) for rows in wrong if rows.any()), default=None)


def _widths(text: str, separator: str, rows: int) -> pl.Series:
    """The cells in each row. Polars does not tell a blank cell from an absent one."""
    lines = pl.Series([text]).str.replace_all('"[^"]*"', "").str.split("\n")[0]
    widths: pl.Series = lines.head(rows).str.count_matches(separator, literal=True) + 1
    return widths


def _longer_than_others(widths: pl.Series, least: int, rows: int) -> pl.Series:
    usual = widths.filter(widths >= least).min()
    return widths > usual if usual and len(widths) == rows else pl.Series([False])

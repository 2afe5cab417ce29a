"""Find the table in a text file, and return its cells as text.

The header is the row that holds the most of our column names. That also settles the separator,
and skips any title above.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product
from math import inf
from typing import NamedTuple, Protocol

import polars as pl

from surefoot.core.errors import InputError
from surefoot.formats.split_cells import first_split_row

MOST_BYTES = 2 * 2**30
ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # UTF-16 only after its byte-order mark
MOST_CHAOS = 0.2  # almost any bytes are valid Windows-1252, but few make sense
SEPARATORS = ",;\t|"
HEADER_ROWS = 100  # the header must be among this many
WRAPPED_LINES = 6  # that the header may run over, where its cells hold line breaks
LONGEST_HEADER = 20_000  # characters
SPARE_COLUMNS = 16  # read beyond the header's, to see what stray cells hold


class Wanted(Protocol):
    """The kind of table that is being looked for."""

    def recognise(self, header: str) -> bool:
        """Whether a cell could be one of its headers."""
        ...

    def fits(self, headers: Sequence[str]) -> bool:
        """Whether these headers make up such a table."""
        ...


class Grid(NamedTuple):
    headers: list[str]  # "" where a column has none
    cells: pl.DataFrame
    first_row: int  # the number, from 1, of the row below the header
    separator: str | None = None
    numbers: pl.DataFrame | None = None  # the cells that a workbook holds as numbers
    sheet: str | None = None  # if the workbook has several
    trimmed: bool = False  # whether the cells are known to be plain already


class Header(NamedTuple):
    cells: list[str]
    separator: str
    last_line: int  # from 1


def text_grid(data: bytes, name: str, wanted: Wanted) -> Grid:
    header, body = found_header(decoded(data, name), name, wanted)
    return grid_under(header, body, name, wanted, header.last_line)


def decoded(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(data, threshold=inf, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    # The library's own best guess would garble valid UTF-8 that has a symbol such as a minus sign.
    match = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > MOST_CHAOS):
        raise InputError(
            f"{name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8. If it is "
            "compressed, unpack it; if it is a workbook or Parquet, give its name that suffix."
        )
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def found_header(text: str, name: str, wanted: Wanted) -> tuple[Header, str]:
    """Also returns the text below it."""
    lines = text.split("\n", HEADER_ROWS + WRAPPED_LINES)
    top = [line[:LONGEST_HEADER] + "\n" for line in lines[: HEADER_ROWS + WRAPPED_LINES]]
    candidates = []
    for index, separator in product(range(min(len(top), HEADER_ROWS)), SEPARATORS):
        reader = csv.reader(
            top[index : index + WRAPPED_LINES], delimiter=separator, skipinitialspace=True
        )
        candidates.append(Header(next(reader), separator, index + reader.line_num))
    best = header_among([cells for cells, _, _ in candidates], wanted)
    if len(lines[0 if best is None else candidates[best].last_line - 1]) > LONGEST_HEADER:
        raise InputError(f"The header of {name} is over {LONGEST_HEADER:,} characters long.")
    if best is None:
        raise no_header(name, next((line for line in lines if line.strip()), ""))
    return candidates[best], "\n".join(lines[candidates[best].last_line :])


def grid_under(header: Header, rows: str, name: str, wanted: Wanted, above: int) -> Grid:
    """`above` rows of the file come before these."""
    headers, separator, _ = header
    for spare in (0, SPARE_COLUMNS):  # spare columns triple the time, so try without
        body = separator * (len(headers) + spare - 1) + "\n" + rows
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(
                body.encode(), has_header=False, separator=separator, infer_schema=False
            )
            break
    else:
        raise _malformed(name, body, separator, above)
    # Two stray marks, such as ditto marks, make one cell of the rows between them.
    swallowed = f"\n([^\n]*[{separator}]){{{max(sum(map(wanted.recognise, headers)) - 1, 1)}}}"
    if '"' in body and any(column.str.contains(swallowed).any() for column in cells):
        raise _malformed(name, body, separator, above)
    grid = Grid(headers + [""] * spare, cells.slice(1), above + 1, separator)
    row = first_split_row(headers, grid.cells, rows, separator, wanted.recognise, above)
    if row is not None:
        raise InputError(
            f"Row {above + 1 + row} of {name} has more cells than the header, or a number that "
            f"runs into the next column. Put quotation marks around a cell with {separator!r}, "
            "or around a number that only happens to follow another."
        )
    return grid._replace(trimmed=_needs_no_trimming(body, separator))


def _needs_no_trimming(body: str, separator: str) -> bool:
    """A few searches of the whole text are far quicker than a look at each cell."""
    if not body.isascii() or any(mark in body for mark in set('"\0\t\v\f') - {separator}):
        return False
    padding = f" [{separator}\n]|[{separator}\n] "
    padded = " " in body and pl.Series([body]).str.contains(padding).any()
    return not (padded or body.endswith(" "))


def header_among(rows: Iterable[Sequence[str]], wanted: Wanted) -> int | None:
    scores = [len({cell for cell in row if wanted.recognise(cell)}) for row in rows]
    return scores.index(max(scores)) if max(scores, default=0) >= 2 else None


def no_header(name: str, first_line: str | None) -> InputError:
    if first_line == "":
        return InputError(f"{name} is empty.")
    begins = f" It begins {first_line[:80]!r}." if first_line else ""
    return InputError(
        f"{name} has no header row with columns such as state and action.{begins} Columns are "
        "separated by commas, semicolons or tabs; other names are given with the columns option."
    )


def _malformed(name: str, body: str, separator: str, header_row: int) -> InputError:
    """Polars does not say where; find the first row that it could not have read."""
    lines = io.StringIO(body)
    width = next(lines).count(separator) + 1
    for number, line in enumerate(lines, header_row + 1):
        try:
            cells = next(csv.reader([line.rstrip("\n")], delimiter=separator, strict=True), [])
        except csv.Error:
            cells = None
        if cells is None or line.count('"') % 2:
            return InputError(
                f"Row {number} of {name} has a stray quotation mark. Put such a cell in quotation "
                "marks, and double those inside it."
            )
        if len(cells) > width:
            return InputError(f"Row {number} of {name} has more cells than the header.")
    return InputError(f"{name} is not well-formed CSV. Check its quotation marks.")

"""Find the table in a text file or a workbook, and return its cells as text.

The header is the row that holds the most of our column names. That also settles the separator,
and skips any title above.
"""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from surefoot.core.errors import InputError

SEPARATORS = ",;\t|"
HEADER_ROWS = 100  # the header must be among this many
SPARE_COLUMNS = 16  # read beyond the header's, to see what stray cells hold

Recogniser = Callable[[str], bool]


class Grid(NamedTuple):
    headers: list[str]  # "" where a column has none
    cells: pl.DataFrame
    first_row: int  # the number, from 1, of the row below the header
    separator: str | None = None


def text_grid(data: bytes, name: str, recognise: Recogniser) -> Grid:
    from charset_normalizer import from_bytes

    decoded = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8.")
    text = str(decoded).replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n", HEADER_ROWS)
    candidates = [
        (
            index,
            separator,
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)),
        )
        for index, line in enumerate(lines[:HEADER_ROWS])
        for separator in SEPARATORS
    ]
    best = _header_among([cells for _, _, cells in candidates], recognise)
    if best is None:
        raise _no_header(name, next((line for line in lines if line.strip()), ""))
    index, separator, headers = candidates[best]

    body = "\n".join([separator * (len(headers) + SPARE_COLUMNS - 1), *lines[index + 1 :]])
    try:
        cells = pl.read_csv(
            body.encode(), has_header=False, separator=separator, infer_schema=False
        )
    except pl.exceptions.PolarsError:
        raise _malformed(name, body, separator, index + 1) from None
    return Grid(headers + [""] * SPARE_COLUMNS, cells.slice(1), index + 2, separator)


def workbook_grid(data: bytes, name: str, recognise: Recogniser, sheet: str | None) -> Grid:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {sheet!r}. It has {book.sheet_names}.")

        def load(title: str, kind: fastexcel.DType, rows: int | None = None) -> pl.DataFrame:
            return book.load_sheet(
                title, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind
            ).to_polars()

        found = {}
        for title in book.sheet_names if sheet is None else [sheet]:
            top = [
                [cell or "" for cell in row] for row in load(title, "string", HEADER_ROWS).rows()
            ]
            if (index := _header_among(top, recognise)) is not None:
                found[title] = index, top[index]
        if not found:
            raise _no_header(name, None)
        widths = {title: sum(map(recognise, headers)) for title, (_, headers) in found.items()}
        titles = [title for title in found if widths[title] == max(widths.values())]
        if len(titles) > 1:
            raise InputError(f"{name} has such a table on each of {titles}. Choose one with sheet.")
        (index, headers), title = found[titles[0]], titles[0]
        text, numbers = load(title, "string"), load(title, "float")
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{name} cannot be read as a workbook: {str(error).splitlines()[0]}"
        ) from None

    # Read as text, a number keeps only nine decimals.
    cells = pl.select(
        pl.when(cell.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(cell)
        for cell, number in zip(text, numbers, strict=True)
    )
    return Grid(headers, cells.slice(index + 1), index + 2)


def _header_among(rows: Iterable[Sequence[str]], recognise: Recogniser) -> int | None:
    scores = [len({cell for cell in row if recognise(cell)}) for row in rows]
    return scores.index(max(scores)) if max(scores, default=0) >= 2 else None


def _no_header(name: str, first_line: str | None) -> InputError:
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

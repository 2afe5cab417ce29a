"""One reader for every table: CSV, TSV, Parquet, Excel, and Polars or pandas frames."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.frames import is_frame, to_polars
from surefoot.core.types import Indices
from surefoot.formats.grids import Grid, Recogniser, text_grid, workbook_grid

MOST_BYTES = 2 * 2**30
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass
class Table:
    """Columns under the user's headers, with text trimmed, blanks null and empty rows gone."""

    name: str
    frame: pl.DataFrame
    row_numbers: Indices  # as the user would count them
    typed: bool  # whether the source tells numbers from text
    separator: str | None = None

    def refuse(self, header: str, wrong: Any, fault: str) -> NoReturn:
        """Raise for the first row marked wrong."""
        row = int(pl.Series(wrong).arg_true()[0])
        cell = self.frame[row, header]
        shown = "is empty" if cell is None else f"is {str(cell)[:60]!r}"
        raise InputError(
            f"In row {self.row_numbers[row]} of {self.name}, column {header!r} {shown}{fault}"
        )

    def only(self, keep: pl.Series) -> Table:
        numbers = self.row_numbers[keep.to_numpy()]
        return Table(self.name, self.frame.filter(keep), numbers, self.typed, self.separator)


def read_table(source: Any, recognise: Recogniser, sheet: str | None = None) -> Table:
    """`recognise` says whether a cell could be one of the wanted headers."""
    if is_frame(source):
        return _tidied("the frame", _frame_grid(to_polars(source), 0), typed=True)
    try:
        path = Path(source).expanduser()
        if path.stat().st_size > MOST_BYTES:
            raise InputError(
                f"{path} is over {MOST_BYTES >> 30} GiB. Pass it as a frame or arrays."
            )
        data = path.read_bytes()
    except TypeError:
        raise InputError(
            f"Expected a file's path or a frame, not {type(source).__name__}."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None

    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return _tidied(path.name, workbook_grid(data, path.name, recognise, sheet), typed=False)
    if suffix in (".parquet", ".pq"):
        try:
            frame = pl.read_parquet(io.BytesIO(data))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None
        return _tidied(path.name, _frame_grid(frame, 1), typed=True)
    return _tidied(path.name, text_grid(data, path.name, recognise), typed=False)


def _frame_grid(frame: pl.DataFrame, first_row: int) -> Grid:
    return Grid(frame.columns, frame, first_row)


def _tidied(name: str, grid: Grid, typed: bool) -> Table:
    headers = [header.strip() for header in grid.headers]
    named = {header: column for header, column in zip(headers, grid.cells, strict=True) if header}
    last = max((i for i, header in enumerate(headers) if header), default=-1)
    if repeated := [header for header in named if headers.count(header) > 1]:
        raise InputError(f"{name} has two columns named {repeated[0]!r}.")
    for column in grid.cells.get_columns()[last + 1 :]:
        if (
            column.null_count() < len(column)
            and (stray := column.cast(pl.String).str.contains(r"^\s*[-+\d.%]+\s*$")).any()
        ):
            raise InputError(
                f"Row {grid.first_row + stray.arg_true()[0]} of {name} has more cells than the "
                "header. If its numbers hold commas, quote them or separate cells by semicolons."
            )
    frame = pl.DataFrame({header: _trimmed(column) for header, column in named.items()})
    filled = frame.select(pl.any_horizontal(False, pl.all().is_not_null())).to_series()
    if not filled.any():
        raise InputError(f"{name} has a header but no rows.")
    numbers = filled.arg_true().to_numpy() + grid.first_row
    return Table(name, frame.filter(filled), numbers, typed, grid.separator)


def _trimmed(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return column
    text = column.cast(pl.String)
    if not text.str.contains(r"^$|^\s|[\s\x00]$|[^[:ascii:]]").any():
        return text
    # After ", " a quoted cell keeps its quotation marks. The last three characters are invisible.
    text = text.str.replace(r'^ +"(.*)" *$', "$1").str.replace_all("[\u200b\ufeff\x00]", "")
    return text.str.strip_chars().str.normalize("NFC").replace("", None)

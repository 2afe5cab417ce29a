"""One reader for every table: CSV, TSV, Parquet, Excel, and Polars or pandas frames."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, NoReturn

import numpy as np
import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.frames import is_frame, to_polars
from surefoot.core.memory import require_memory
from surefoot.core.types import Indices
from surefoot.formats.grids import MOST_BYTES, Grid, Wanted, text_grid
from surefoot.formats.paths import contents, path_of
from surefoot.formats.workbooks import workbook_grid

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
BYTES_A_ROW = 240  # at the peak, on the way to a model or a policy


@dataclass
class Table:
    """Columns under the user's headers, with text trimmed, blanks null and empty rows gone."""

    name: str
    frame: pl.DataFrame
    row_numbers: Indices  # as the user would count them
    typed: bool  # whether the source tells numbers from text
    separator: str | None = None
    numbers: pl.DataFrame | None = None  # the cells that a workbook holds as numbers
    decimal: str | None = None  # the decimal mark, if it is settled already

    def plain(self, header: str) -> pl.Series:
        """A column that can be read as text."""
        column = self.frame.get_column(header)
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f"The column {header!r} must hold text or numbers, one per cell.")
        return column

    def refuse(self, header: str, wrong: Any, fault: str) -> NoReturn:
        """Raise for the first row marked wrong."""
        row = int(pl.Series(wrong).arg_true()[0])
        cell = self.frame[row, header]
        blank = "is empty" if self.separator else "is empty, NaN or an error"
        shown = blank if cell is None else f"is {str(cell)[:60]!r}"
        raise InputError(
            f"In row {self.row_numbers[row]} of {self.name}, column {header!r} {shown}{fault}"
        )

    def only(self, keep: pl.Series) -> Table:
        return replace(
            self,
            frame=self.frame.filter(keep),
            row_numbers=self.row_numbers[keep.to_numpy()],
            numbers=None if self.numbers is None else self.numbers.filter(keep),
        )


def read_table(source: Any, wanted: Wanted, sheet: str | None = None) -> Table:
    table = _whole_table(source, wanted, sheet)
    if table.frame.is_empty():
        raise InputError(f"{table.name} has a header but no rows.")
    return table


def _whole_table(source: Any, wanted: Wanted, sheet: str | None) -> Table:
    if is_frame(source):
        return tidied("the frame", _frame_grid(to_polars(source), 0), typed=True)
    if not isinstance(source, str | PathLike):
        raise InputError(f"Expected a file's path or a frame, not {type(source).__name__}.")
    path, data = path_of(source), contents(source, MOST_BYTES, "Pass it as a frame or arrays.")
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return tidied(path.name, workbook_grid(data, path.name, wanted, sheet), typed=False)
    if suffix in PARQUET:
        with reading_parquet(path.name):
            scan = pl.scan_parquet(io.BytesIO(data))
            _require_room(path.name, data, scan.select(pl.len()).collect().item())
            frame = scan.collect()
        return tidied(path.name, _frame_grid(frame, 1), typed=True)
    _require_room(path.name, data, data.count(b"\n"))
    return tidied(path.name, text_grid(data, path.name, wanted), typed=False)


def _require_room(name: str, data: bytes, rows: int) -> None:
    require_memory(2 * len(data) + BYTES_A_ROW * rows, f"Reading the {rows:,} rows of {name}")


@contextmanager
def reading_parquet(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet: {error}") from None


def _frame_grid(frame: pl.DataFrame, first_row: int) -> Grid:
    return Grid(frame.columns, frame, first_row)


def tidied(name: str, grid: Grid, typed: bool) -> Table:
    name = name if grid.sheet is None else f"{name} (sheet {grid.sheet})"
    headers = [" ".join(header.split()) for header in grid.headers]
    named = {header: i for i, header in enumerate(headers) if header}
    if repeated := [header for header in named if headers.count(header) > 1]:
        raise InputError(f"{name} has two columns named {repeated[0]!r}.")
    if not named:
        raise InputError(f"{name} has no columns.")
    columns = {header: grid.cells[:, i] for header, i in named.items()}
    frame = pl.DataFrame(columns if grid.trimmed else {h: _trimmed(c) for h, c in columns.items()})
    filled = frame.select(pl.any_horizontal(False, pl.all().is_not_null())).to_series()
    table = Table(name, frame, np.arange(len(frame)) + grid.first_row, typed, grid.separator)
    if grid.numbers is not None:
        table.numbers = pl.DataFrame({header: grid.numbers[:, i] for header, i in named.items()})
    return table if filled.all() else table.only(filled)


def _trimmed(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return column
    text = column.cast(pl.String)
    if not text.str.contains(r"^$|^\s|[\s\x00]$|[^[:ascii:]]").any():
        return text
    # After ", " a quoted cell keeps its quotation marks. The last three characters are invisible.
    text = text.str.replace(r'^ +"(.*)" *$', "$1").str.replace_all("[\u200b\ufeff\x00]", "")
    return text.str.strip_chars().str.normalize("NFC").replace("", None)

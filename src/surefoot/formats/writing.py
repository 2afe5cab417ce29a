"""Write files atomically, and tables so that a spreadsheet shows labels as text."""

from __future__ import annotations

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.frames import to_polars
from surefoot.core.types import FilePath
from surefoot.formats.paths import path_of, writable

if TYPE_CHECKING:
    import polars as pl

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_LABELS = ("state", "next_state", "action", "opponent_action")

# Text that a spreadsheet would run. In CSV it gets an apostrophe in front, which readers remove.
FORMULA_START = r"(?:[=@\t\r]|[-+][0-9.]*[^0-9.])"
# Ends the header of a component whose text would otherwise be read back as numbers.
TEXT_MARK = " (text)"


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = writable(path)
    draft = target.with_name(f".surefoot-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@queries_polars
def write_table(frame: Any, path: FilePath) -> None:
    """Write a frame as CSV, TSV, Parquet or Excel, as the path's suffix says."""
    import polars as pl

    frame, suffix = to_polars(frame), path_of(path).suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise InputError(
            f"Cannot write {path}: a table's name ends in {', '.join(TABLE_SUFFIXES)}."
        )
    require_room(path, len(frame))
    with replacing(path) as file:
        try:
            if suffix == ".parquet":
                frame.write_parquet(file)
            elif suffix == ".xlsx":
                _write_workbook(_marked(_guarded(frame, f"'+{FORMULA_START}")), file)
            else:
                start = f"'*{FORMULA_START}"
                guarded = _marked(_guarded(frame, start))
                guarded = guarded.rename(lambda header: re.sub(f"^(?={start})", "'", header))
                guarded.write_csv(file, separator="," if suffix == ".csv" else "\t")
        except (pl.exceptions.PolarsError, TypeError) as error:  # such as a list in a cell
            raise InputError(f"Cannot write {path}: {error}") from None


def require_room(path: FilePath, rows: int) -> None:
    if path_of(path).suffix.lower() == ".xlsx" and rows > EXCEL_ROWS:
        raise InputError(f"Cannot write {rows:,} rows to Excel. Use .csv or .parquet.")


def _guarded(frame: pl.DataFrame, start: str) -> pl.DataFrame:
    import polars as pl

    text = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    return frame.with_columns(text.cast(pl.String).str.replace(f"^({start})", "'$1"))


def _marked(frame: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    from surefoot.formats.label_columns import inferred

    marked = {
        header: header + TEXT_MARK
        for column in frame.select(pl.col(pl.String))
        if column.name.startswith(("state_", "action_", "opponent_action_"))
        and inferred(column, True).dtype != pl.String
        for header in (column.name, f"next_{column.name}")
    }
    return frame.rename(marked, strict=False)


def _write_workbook(frame: pl.DataFrame, file: BinaryIO) -> None:
    import polars as pl
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    frame = frame.with_columns((pl.selectors.temporal() - pl.selectors.duration()).cast(pl.String))
    are_labels = [header.startswith(_LABELS) for header in frame.columns]
    packed = io.BytesIO()  # after a failure, XlsxWriter would go on writing to the closed file
    try:
        with Workbook(packed, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            # Whatever the options say, `write` makes an array formula of "{=...}".
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            for number, row in enumerate(chain([frame.columns], frame.iter_rows())):
                if sheet.write_row(number, 0, map(_exact, row, are_labels)):
                    raise InputError(
                        f"Excel holds {EXCEL_COLUMNS:,} columns, and {EXCEL_CHARACTERS:,} "
                        "characters in a cell. Use .csv or .parquet."
                    )
    except FileCreateError as error:
        raise error.args[0] from None
    file.write(packed.getbuffer())


def _exact(cell: Any, is_label: bool) -> Any:
    """A number that Excel cannot hold goes as text. Rounded, two labels could become one."""
    if type(cell) is int and abs(cell) >= 10**15:
        return str(cell)
    if type(cell) is float and (
        not math.isfinite(cell) or (is_label and float(f"{cell:.15g}") != cell)
    ):
        return None if math.isnan(cell) else repr(cell)
    return cell

"""Accept Polars and pandas frames alike."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.labels import as_text

if TYPE_CHECKING:
    import polars as pl


def is_frame(source: Any) -> bool:
    return type(source).__name__ in ("DataFrame", "LazyFrame")


@contextmanager
def computing() -> Iterator[None]:
    """A lazy frame's faults show only when it is collected."""
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The frame cannot be computed: {cause}") from None


def to_polars(frame: Any) -> pl.DataFrame:
    import polars as pl

    return frame if isinstance(frame, pl.DataFrame) else _converted(frame)


@queries_polars
def _converted(frame: Any) -> pl.DataFrame:
    import polars as pl

    if isinstance(frame, pl.LazyFrame):
        with computing():
            return frame.collect()
    if not is_frame(frame):
        raise InputError(f"Expected a Polars or pandas frame, not {type(frame).__name__}.")
    # Column by column, because `pl.from_pandas` needs PyArrow and refuses mixed columns.
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    if (headers := frame.columns.map(str)).has_duplicates:
        raise InputError(f"The column {headers[headers.duplicated()][0]!r} repeats.")
    columns = []
    for header, column in frame.items():
        values = column.to_numpy()
        if column.dtype.kind in "iu" and column.hasnans:  # as floats, long ids would be rounded
            columns.append(pl.Series(str(header), column.to_numpy(object, na_value=None).tolist()))
        elif values.dtype.kind in "biuf":
            values = values.astype(np.float64) if values.dtype == np.longdouble else values
            columns.append(pl.Series(str(header), values, nan_to_null=True))
        elif values.dtype.kind == "M":
            times = pl.Series(str(header), values.astype("datetime64[us]"))
            columns.append(times.dt.to_string("%F %T%.f"))
        else:
            cells = zip(
                values.tolist() if values.dtype == object else column,
                column.isna().tolist(),
                strict=True,
            )
            text = [None if blank else _text(cell) for cell, blank in cells]
            columns.append(pl.Series(str(header), text, pl.String))
    return pl.DataFrame(columns)


def _text(cell: Any) -> str:
    """NumPy prints an array rounded and abridged, which would merge different states."""
    if type(cell) is str:
        return cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()
    return as_text(tuple(cell.ravel().tolist()) if isinstance(cell, np.ndarray) else cell)

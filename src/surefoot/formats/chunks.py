"""Tables of any size, and any number of them, a piece at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from os import SEEK_END, PathLike
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.frames import computing, is_frame, to_polars
from surefoot.formats.grids import MOST_BYTES, Grid, Wanted, decoded, found_header, grid_under
from surefoot.formats.minari import frame_if_minari
from surefoot.formats.paths import contents, files_matching
from surefoot.formats.table import PARQUET, WORKBOOKS, Table, read_table, reading_parquet, tidied

CHUNK_BYTES = 2**24
CHUNK_ROWS = 2**19
UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def sources_of(given: Any) -> list[Any]:
    """Frames and paths, from one or a list of them. A pattern such as `logs/*.csv` is expanded."""
    sources: list[Any] = []
    for source in given if isinstance(given, list | tuple) else [given]:
        source = frame_if_minari(source)
        if isinstance(source, str | PathLike):
            sources += files_matching(source)
        else:
            sources.append(source)
    paths = [source.resolve() for source in sources if isinstance(source, Path)]
    if len(set(paths)) < len(paths):
        raise InputError(f"{max(paths, key=paths.count)} is listed twice.")
    if not sources:
        raise InputError("The list of logs is empty.")
    return sources


def chunks_of(source: Any, wanted: Wanted, sheet: str | None) -> Iterator[Table]:
    if is_frame(source):
        frame = source if isinstance(source, pl.LazyFrame) else to_polars(source)
        with computing():
            yield from _frame_chunks(frame, "the frame", 0)
    elif not (isinstance(source, Path) and source.is_file()) or source.suffix.lower() in WORKBOOKS:
        yield read_table(source, wanted, sheet)
    elif source.suffix.lower() in PARQUET:
        with reading_parquet(source.name):
            yield from _frame_chunks(pl.scan_parquet(source, glob=False), source.name, 1)
    else:
        try:
            with source.open("rb") as file:
                yield from _read_ahead(_text_chunks(file, source.name, wanted))
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from None


def all_chunks(source: Any, wanted: Wanted, sheet: str | None) -> list[Table]:
    return list(chunks_of(source, wanted, sheet))


def _frame_chunks(frame: pl.DataFrame | pl.LazyFrame, name: str, row: int) -> Iterator[Table]:
    parts: Iterator[pl.DataFrame]
    if isinstance(frame, pl.LazyFrame):
        parts = frame.collect_batches(chunk_size=CHUNK_ROWS)
    else:
        parts = frame.iter_slices(CHUNK_ROWS)
    for part in parts:
        yield tidied(name, Grid(part.columns, part, row), typed=True)
        row += len(part)


def _text_chunks(file: BinaryIO, name: str, wanted: Wanted) -> Iterator[Table]:
    header, above = None, 0
    while data := file.read(CHUNK_BYTES):
        if header is None and data.startswith(UTF_16_MARKS):  # its lines cannot be found undecoded
            data = contents(file.name, MOST_BYTES, "Save it as UTF-8, which is read in pieces.")
            file.seek(0, SEEK_END)
        data += (line := file.readline(MOST_BYTES))
        if len(line) == MOST_BYTES:
            raise InputError(f"{name} has no line feed in {MOST_BYTES >> 20:,} MiB of text.")
        if b'"' in data and data.count(b'"') % 2:  # a quoted cell runs over the line's end
            data += b"".join(_until_quote_closes(file))
        text = decoded(data, name)
        if header is None:
            header, text = found_header(text, name, wanted)
            above = header.last_line
        grid = grid_under(header, text, name, wanted, above)
        yield tidied(name, grid, typed=False)
        above += len(grid.cells)
    if header is None:
        raise InputError(f"{name} is empty.")


def _read_ahead(tables: Iterator[Table]) -> Iterator[Table]:
    """Another thread reads the next piece while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = reader.submit(next, tables, None)
            yield table


def _until_quote_closes(file: BinaryIO) -> Iterator[bytes]:
    for _, line in zip(range(1000), file, strict=False):
        yield line
        if line.count(b'"') % 2:
            return

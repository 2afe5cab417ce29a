"""Find the table in a workbook, and return its cells as text."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from typing import Literal
from xml.etree import ElementTree

import numpy as np
import polars as pl

from surefoot.core.errors import InputError
from surefoot.formats.grids import HEADER_ROWS, MOST_BYTES, Grid, Wanted, header_among, no_header

MOST_CELLS = 100_000_000  # from A1 to a sheet's last row and column; blank ones take memory too

_CELL = rb'<c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>'
_RANGE = rb'ref="([A-Z]{1,3})(\d{1,9}):([A-Z]{1,3})(\d{1,9})"'
_FORMULA = rb"<f\b[^>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>"


def workbook_grid(data: bytes, name: str, wanted: Wanted, sheet: str | None) -> Grid:
    import fastexcel

    try:
        return _Workbook(data, name).grid(wanted, sheet)
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        EOFError,
        LookupError,
        RuntimeError,
        UnicodeError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as a workbook: {cause}") from None


class _Workbook:
    """Calamine reads the values. What it does not tell is looked up in an .xlsx file's own XML."""

    def __init__(self, data: bytes, name: str) -> None:
        import fastexcel

        self._name, self._parts, self._is_calculated = name, dict[str, str](), True
        if data.startswith(b"PK"):
            self._archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(part.file_size for part in self._archive.infolist()) > MOST_BYTES:
                raise InputError(
                    f"{name} unpacks to over {MOST_BYTES >> 20:,} MiB. Save the table as CSV."
                )
            if "xl/workbook.xml" in self._archive.namelist():
                self._find_parts()
        self._book = fastexcel.read_excel(data)

    def _find_parts(self) -> None:
        book, links = (
            ElementTree.fromstring(self._archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            target = [targets[link] for key, link in sheet.items() if key.endswith("}id")][0]  # noqa: RUF015
            self._parts[sheet.attrib["name"]] = target[1:] if target[0] == "/" else f"xl/{target}"
        # Libraries that write formulas without computing them ask for that to be done on opening.
        self._is_calculated = all(
            asked.get("fullCalcOnLoad") not in ("1", "true") for asked in book.iterfind("{*}calcPr")
        )

    def _xml(self, title: str) -> bytes:
        part = self._parts.get(title)
        return self._archive.read(part) if part and part in self._archive.namelist() else b""

    def _cells(
        self, title: str, kind: Literal["string", "float", "boolean"], rows: int | None = None
    ) -> pl.DataFrame:
        """Its columns are named by their positions in the sheet."""
        sheet = self._book.load_sheet(title, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)
        frame = sheet.to_polars()
        frame.columns = [str(column.absolute_index) for column in sheet.selected_columns]
        return frame

    def grid(self, wanted: Wanted, sheet: str | None) -> Grid:
        title, above, headers = self._table(wanted, sheet)
        text, floats = self._cells(title, "string"), self._cells(title, "float")
        not_text = self._cells(title, "boolean")  # null wherever the cell holds text
        numbers = pl.select(
            pl.when(kind.is_not_null()).then(number)
            for kind, number in zip(not_text, floats, strict=True)
        )
        # Read as text, a number keeps only nine decimals.
        cells = pl.select(
            pl.when(cell.cast(pl.Float64, strict=False) != number)
            .then(number.cast(pl.String))
            .otherwise(cell)
            for cell, number in zip(text, numbers, strict=True)
        )
        xml = self._xml(title)
        if not self._is_calculated and b"<f" in xml:
            read = [c for c, h in zip(text.columns, headers, strict=True) if wanted.recognise(h)]
            self._require_values(xml, read, above)
        cells, numbers = (_unmerged(frame, xml, above).slice(above) for frame in (cells, numbers))
        named = title if len(self._book.sheet_names) > 1 else None
        return Grid(headers, cells, above + 1, None, numbers, named)

    def _table(self, wanted: Wanted, sheet: str | None) -> tuple[str, int, list[str]]:
        """Its sheet, its header's row from 1, and its headers."""
        name, every, found = self._name, self._book.sheet_names, {}
        if sheet is not None and sheet not in every:
            raise InputError(f"{name} has no sheet {sheet!r}. It has {every}.")
        for title in every if sheet is None else [sheet]:
            self._require_modest_extent(title)
            top = self._cells(title, "string", HEADER_ROWS).fill_null("").rows()
            if (index := header_among(top, wanted)) is not None:
                found[title] = index + 1, list(top[index])
        if not found:
            raise no_header(name, None)
        titles = [title for title in found if wanted.fits(found[title][1])] or list(found)
        if len(titles) > 1:
            raise InputError(f"{name} has such a table on each of {titles}. Choose one with sheet.")
        return titles[0], *found[titles[0]]

    def _require_modest_extent(self, title: str) -> None:
        """Calamine would abort the process for want of memory."""
        xml = self._xml(title)
        stated = re.search(b"<dimension " + _RANGE, xml[:10_000])
        if stated and _position(stated[3]) * int(stated[4]) <= MOST_CELLS:
            return
        filled = re.findall(_CELL, xml)  # the stated extent also counts cells with only a format
        column = max({letters for letters, _ in filled}, key=_position, default=b"A")
        row = max((int(digits) for _, digits in filled), default=0)
        if _position(column) * row > MOST_CELLS:
            raise InputError(
                f"Sheet {title} of {self._name} reaches column {column.decode()} and row {row:,}, "
                f"which spans over {MOST_CELLS:,} cells. Clear any stray ones, or save it as CSV."
            )

    def _require_values(self, xml: bytes, columns: list[str], above: int) -> None:
        """A library stores 0 for want of a value, unless it has been given the column's values."""
        formulas = re.findall(_CELL + _FORMULA, xml)
        given = {letters for letters, _, value in formulas if value not in (b"", b"0")}
        for letters, row, value in formulas:
            is_missing = not value or (value == b"0" and letters not in given)
            if is_missing and str(_position(letters) - 1) in columns and int(row) > above:
                raise InputError(
                    f"Cell {(letters + row).decode()} of {self._name} holds a formula that was "
                    "never calculated. Open the workbook in a spreadsheet, recalculate and save it."
                )


def _unmerged(frame: pl.DataFrame, xml: bytes, above: int) -> pl.DataFrame:
    """A cell that is merged over several rows stands for each, as in what pandas writes."""
    sources: dict[str, np.ndarray] = {}
    for letters, top, _, bottom in re.findall(b"<mergeCell " + _RANGE, xml):
        if (column := str(_position(letters) - 1)) in frame.columns and int(top) > above:
            if column not in sources:
                sources[column] = np.arange(len(frame))
            sources[column][int(top) : int(bottom)] = int(top) - 1
    return frame.with_columns(frame[column].gather(rows) for column, rows in sources.items())


def _position(letters: bytes) -> int:
    """Of a column, from 1 for A."""
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))

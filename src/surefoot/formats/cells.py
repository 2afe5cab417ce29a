"""Numbers, flags and steps, as people and spreadsheets write them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from surefoot.core.criterion import MOST_STEPS
from surefoot.core.errors import InputError
from surefoot.core.types import Floats, Indices, Mask
from surefoot.formats.table import Table

# 1,234 and 1.234 could each be a little over one, or over a thousand.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_WITH_POINT = r"^[-+]?([1-9]\d{0,2}((,\d{3})+|( \d{3})+|('\d{3})+)|\d*)(\.\d*)?([eE][-+]?\d+)?$"
_WITH_COMMA = r"^[-+]?([1-9]\d{0,2}((\.\d{3})+|( \d{3})+|('\d{3})+)|\d*)(,\d*)?([eE][-+]?\d+)?$"

TRUE = ["1", "1.0", "1,0", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero", "waar"]
FALSE = ["0", "0.0", "0,0", "false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"]


class Numbers:
    """Reads a table's numeric columns, which together settle its decimal mark."""

    def __init__(self, table: Table, headers: Sequence[str | None], decimal: str | None) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
        self._table = table
        self.decimal = decimal or table.decimal or self._decimal_mark(list(filter(None, headers)))

    def read(self, header: str, blank: float | None = None) -> Floats:
        """Blank cells are an error, unless `blank` says what they mean."""
        table, column = self._table, self._table.frame[header]
        if column.dtype == pl.String:
            values = self._parsed(header, self._text(header))
            if table.numbers is not None:
                values = table.numbers[header].fill_null(values)
        elif column.dtype == pl.Float32:  # 0.7, and not 0.699999988
            values = column.cast(pl.String).cast(pl.Float64)
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
            values = column.cast(pl.Float64)
        else:
            table.refuse(header, [True], ", but must be a number.")
        wrong = values.is_nan().fill_null(True) & (column.is_not_null() | (blank is None))
        if wrong.any():
            table.refuse(header, wrong, ", but must be a number.")
        return values.fill_null(blank or 0.0).to_numpy(writable=True)

    def steps(self, header: str, notes: list[str]) -> Indices:
        values = self.read(header)
        if (
            wrong := ~((values >= 0) & (values <= MOST_STEPS) & (values == np.floor(values)))
        ).any():
            self._table.refuse(
                header, wrong, f", but a step is a whole number from 0 to {MOST_STEPS:,}."
            )
        if values.min() == 1:
            notes.append(f"The steps in {self._table.name} start at 1; Surefoot calls that step 0.")
            values -= 1
        return values.astype(np.int64)

    def printed_rounding(self, header: str, rows: Indices) -> Floats:
        """Half a unit in the last printed place. Whole numbers and fractions are exact."""
        text = _plain(self._table.frame[header].gather(rows).cast(pl.String))
        decimals = text.str.extract(r"[.,](\d+)").str.len_chars().fill_null(0).cast(pl.Int64)
        exponent = text.str.extract(r"[eE]([-+]?\d{1,9})").cast(pl.Int64).fill_null(0)
        places = (decimals - exponent + 2 * text.str.ends_with("%").cast(pl.Int64)).to_numpy()
        exact = text.str.contains(r"/|^[01]([.,]0)?$").to_numpy()
        return np.where(exact, 0, 0.5 * 10.0 ** -np.clip(places, 0, 300))

    def _text(self, header: str) -> pl.Series:
        """A workbook's own numbers have no decimal mark to guess, and are left out."""
        column, numbers = self._table.frame[header], self._table.numbers
        return column if numbers is None else column.set(numbers[header].is_not_null(), None)

    def _decimal_mark(self, headers: list[str]) -> str | None:
        """None where the table does not say."""
        table, marks = self._table, set()
        columns = [self._text(h) for h in headers if table.frame[h].dtype == pl.String]
        if table.separator != ";" and not any(c.str.contains(",").any() for c in columns):
            return "."
        for column in columns:
            text = _plain(column.unique()).str.strip_suffix("%").str.strip_chars()
            point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
            marks |= {
                mark for mark, sure in ((".", point & ~comma), (",", comma & ~point)) if sure.any()
            }
        return marks.pop() if len(marks) == 1 else None

    def _parsed(self, header: str, column: pl.Series) -> pl.Series:
        quick = column.cast(pl.Float64, strict=False)
        if self.decimal == "." and quick.null_count() == column.null_count():
            return quick
        text = _plain(column)
        percent = text.str.ends_with("%")
        parts = text.str.strip_suffix("%").str.splitn("/", 2).struct.unnest()
        above, below = (self._decimal_number(header, part.str.strip_chars()) for part in parts)
        divisor = pl.select(pl.when(parts[:, 1].is_null()).then(1.0).when(below != 0).then(below))
        return above / divisor.to_series() / (1 + 99 * percent.cast(pl.Float64))

    def _decimal_number(self, header: str, text: pl.Series) -> pl.Series:
        if self.decimal is None and (unsure := text.str.contains(_EITHER)).any():
            self._table.refuse(
                header,
                unsure,
                ", which could hold a decimal mark or a thousands separator. Say which the "
                "decimal mark is with the decimal option.",
            )
        point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
        comma &= ~point | (self.decimal == ",")
        canonical = (
            pl.when(comma).then(text.str.replace_all("[. ']", "").str.replace(",", "."))
            .when(point).then(text.str.replace_all("[, ']", ""))
            .otherwise(text)
        )  # fmt: skip
        return pl.select(canonical.cast(pl.Float64, strict=False)).to_series()


def _plain(text: pl.Series) -> pl.Series:
    """With typographic signs made plain, currency dropped, and accountants' (5) or 5- as -5."""
    # Normalising would run a superscript or a fraction's digits into those before it.
    text = text.str.replace(r"(\d)(\p{No})", "$1+$2").str.normalize("NFKC")
    text = text.str.replace_many(
        {"\u2212": "-", "\u2013": "-", "\u2044": "/", "\u2019": "'", "\u221e": "inf"}
    )
    text = text.str.replace(r"^\p{Sc}\s*-$", "0").str.replace(r"\s*[\p{Sc}--¢]\s*", "")
    return text.str.replace(r"^\((\d.*)\)$|^(\d[\d.,' ]*)-$", "-$1$2").str.replace(
        r"^([-+])\s+", "$1"
    )


def flags(table: Table, header: str) -> Mask:
    """True or false in its usual spellings. Blanks are false, unless others say so outright."""
    column = table.plain(header)
    if column.dtype == pl.Boolean and not column.has_nulls():
        return column.to_numpy()
    text = column.cast(pl.String)
    spellings = text.unique()
    plain = spellings.str.to_lowercase()
    plain = plain.fill_null("" if plain.is_in(FALSE).any() else "0")
    if (wrong := ~plain.is_in(TRUE + FALSE)).any():
        unknown = text.is_in(spellings.filter(wrong).implode(), nulls_equal=True)
        table.refuse(header, unknown, ", but must be true or false.")
    true = spellings.filter(plain.is_in(TRUE))
    return (
        pl.select(pl.any_horizontal(text.is_null() & False, *(text.eq_missing(t) for t in true)))
        .to_series()
        .to_numpy()
    )

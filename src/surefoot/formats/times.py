"""A step or date column, as numbers that put rows in order."""

import numpy as np
import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.numbering import Numbering
from surefoot.core.types import Floats
from surefoot.formats.cells import Numbers
from surefoot.formats.table import Table

_PLAIN_NUMBER = r"^[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?$"
_YEAR_FIRST = r"^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_SHORT_YEAR = r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)( |$)"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(0[1-9]|[12]\d|3[01])"
_YEAR = r"((?:19|20)\d\d)"
# Other ways to write a date, and how each becomes one of the two above.
_RESPELLINGS = {
    rf"^(0?[1-9]|1[0-2])[-/.]{_YEAR}$": "$2-$1",
    rf"^{_DAY}{_DAY}{_YEAR}$": "$1/$2/$3",
    rf"(?i)^(\d\d?)[-. ]+{_MONTH}[-, ]+(\d{{4}}|\d\d)\b": "$3-$2-$1",
    rf"(?i)^{_MONTH} (\d\d?),? (\d{{4}}),?": "$3-$1-$2",
    rf"(?i)^{_MONTH}[- ](\d{{4}})$": "$2-$1",
}
LEAST_DATE = 190001  # a larger number is a date such as 202503, and not a count of steps
_CLOCK = (
    r"(?i)[ T]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? *([ap]m)? *(?:Z|UTC|([-+])(\d\d):?(\d\d)?)?"
)


def looks_like_dates(text: pl.Series) -> bool:
    whole = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]|$)"
    named = text.str.contains(f"(?i){_MONTH}").all()
    return (_respelt(text) if named else text).str.contains(whole).all()


def _respelt(text: pl.Series) -> pl.Series:
    """Most cells must agree, since 10.1950 or 01022024 could be a number."""
    sample = text.drop_nulls().head(1000)
    for pattern, plain in _RESPELLINGS.items():
        if sample.str.contains(pattern).sum() > 0.9 * len(sample):
            text = text.str.replace(pattern, plain)
            text = text.str.replace(r"^([0-6]\d)-", "20$1-").str.replace(r"^(\d\d)-", "19$1-")
            numbers = [str(month) for month in range(1, 13)]
            return text.str.replace_many(_MONTHS, numbers, ascii_case_insensitive=True)
    return text


class Times:
    """Remembers, from one piece of a file to the next, whether its dates put the day first."""

    def __init__(self, day_first: bool | None) -> None:
        self._day_first, self._is_stated = day_first, day_first is not None
        self.are_dates = False

    def read(self, table: Table, header: str, decimal: str | None) -> Floats:
        """NaN where the cell is blank."""
        column = table.frame[header]
        if column.dtype.is_temporal():
            self.are_dates = True
            ticks = column.to_physical() if column.dtype in (pl.Time, pl.Duration) else None
            return _floats(column.dt.epoch("us") if ticks is None else ticks)
        if column.dtype == pl.String:
            column = _respelt(column)
        if (
            column.dtype != pl.String
            or column.drop_nulls().head(1).str.contains(_PLAIN_NUMBER).all()
        ):
            numbers = Numbers(table, [header], decimal).read(header, np.nan)
            self.are_dates |= bool((numbers >= LEAST_DATE).any())
            return numbers
        self.are_dates = True
        place, firsts = Numbering().with_firsts(column.hash().to_numpy())
        times = _floats(self._parsed(table, column.gather(firsts)))[place]
        if (wrong := np.isnan(times) & column.is_not_null().to_numpy()).any():
            table.refuse(
                header, wrong, ", but must be a number or a date such as 2025-03-31 14:05."
            )
        return times

    def _parsed(self, table: Table, text: pl.Series) -> pl.Series:
        if (short := text.filter(text.str.contains(_SHORT_YEAR))).len():
            if not self._is_stated:  # 24/03/05 could also begin with its year
                raise _ambiguous(table, short)
            text = text.str.replace(_SHORT_YEAR, "${1}20$2$3")
            text = text.str.replace(r"^(\d\d?[-/.]\d\d?[-/.])20([7-9])", "${1}19$2")
        year_first = text.drop_nulls().head(1).str.contains(_YEAR_FIRST).all()
        pattern = f"{_YEAR_FIRST if year_first else _YEAR_LAST}(?:{_CLOCK})?$"
        *date, hour, minute, second, half, sign, zone_hour, zone_minute = text.str.extract_groups(
            pattern
        ).struct.unnest()
        year, month, day = (part.cast(pl.Int64) for part in date)
        if not year_first:
            year, (day, month) = day, self._day_and_month(table, text, year, month)
        days = pl.select(pl.format("{}-{}-{}", year, month, day.fill_null(1))).to_series()
        hours, minutes, seconds, zone_hours, zone_minutes = (
            part.cast(pl.Float64).fill_null(0)
            for part in (hour, minute, second, zone_hour, zone_minute)
        )
        on_a_dial = hours % 12 + 12 * (half.str.to_lowercase() == "pm").cast(pl.Float64)
        zone = (60 * zone_hours + zone_minutes) * (1 - 2 * sign.eq_missing("-").cast(pl.Float64))
        clock = 60 * (60 * on_a_dial.fill_null(hours) + minutes - zone) + seconds
        return days.str.to_date("%Y-%m-%d", strict=False).dt.epoch("us") + 1e6 * clock

    def _day_and_month(
        self, table: Table, text: pl.Series, first: pl.Series, second: pl.Series
    ) -> tuple[pl.Series, pl.Series]:
        if self._day_first is None and ((first > 12).any() or (second > 12).any()):
            self._day_first = (first > 12).any()
        if self._day_first is None and first.is_not_null().any():
            raise _ambiguous(table, text)
        return (first, second) if self._day_first else (second, first)


def _ambiguous(table: Table, dates: pl.Series) -> InputError:
    return InputError(
        f"The dates in {table.name}, such as {dates.drop_nulls()[0]!r}, could put the day or the "
        "month first. Say which with dates='day-first' or 'month-first' (--dates)."
    )


def _floats(series: pl.Series) -> Floats:
    return series.cast(pl.Float64).fill_null(np.nan).to_numpy()

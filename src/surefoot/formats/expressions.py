"""A user's expression over a table's columns: SQL as Polars reads it, or a Polars expression."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.labels import header_key
from surefoot.formats.cells import FALSE, TRUE, Numbers, flags
from surefoot.formats.table import Table
from surefoot.formats.times import Times, looks_like_dates

MOST_OPERATORS = 200  # the time to parse a chain of them grows with its cube

_OPERATOR = r"(?i)[-+*/%|&^]|\b(?:and|or)\b"
_NUMERIC = r"^[-+\u2212(\p{Sc} ]*\.?\d[\d.,' ]*([eE][-+]?\d+)?[\p{Sc}%) ]*$"
_TESTED = r"\s*(?:[=<>!]+|(?:not\s+)?(?:in\s*\(|i?like|between))\s*'([^']*)"
_TEXT_FUNCTION = r"(?:lower|upper|length|trim|left|right|substr\w*|\w+_with)\s*\(\s*"


class Expression:
    """A column of a text file is text if the expression treats it so, else what it looks like."""

    def __init__(
        self, option: str, given: Any, decimal: str | None, day_first: bool | None
    ) -> None:
        self._name = f"{option}={given!r}" if isinstance(given, str) else option
        self._text, self._decimal = given if isinstance(given, str) else "", decimal
        self._times = Times(day_first)
        self._kinds: dict[str, Any] = {}  # by column, from the first piece that has a value
        unquoted = re.sub("'[^']*'|\"[^\"]*\"", " ", self._text)
        if "--" in unquoted:
            raise InputError(f"In {self._name}, SQL would skip all after '--'. Write '- -'.")
        if len(re.findall(_OPERATOR, unquoted)) > MOST_OPERATORS:
            raise InputError(
                f"{option} has over {MOST_OPERATORS} operators. Compute the column first, or pass "
                "a Polars expression."
            )
        try:
            self._expression = given if isinstance(given, pl.Expr) else pl.sql_expr(str(given))
        except (pl.exceptions.PolarsError, UnicodeError) as error:
            raise InputError(
                f"{self._name} is neither a column nor an expression such as "
                f"\"price * 2 - 10 * (action = 'replace')\". {_first_line(error)}"
            ) from None
        meta = self._expression.meta
        if self._text and not meta.eq(meta.undo_aliases()):
            raise InputError(
                f"{self._name} has a stray word. Put a header with spaces in double quotes."
            )
        self.columns = list(dict.fromkeys(meta.root_names()))

    def __str__(self) -> str:
        return self._name

    def headers(self, table: Table) -> list[str]:
        by_key = {header_key(header): header for header in table.frame.columns}
        for name in self.columns:
            if header_key(name) not in by_key:
                raise InputError(
                    f"{self._name} names {name!r}, but the columns of {table.name} are "
                    f"{table.frame.columns}. Put text in single quotes, and a header with "
                    "spaces in double ones."
                )
        return [n if n in table.frame.columns else by_key[header_key(n)] for n in self.columns]

    def on(self, table: Table, kind: Any, empty_if_blank: Sequence[str] = ()) -> pl.Series:
        """A value for each row, as `kind`, with null where a cell that it needs is blank."""
        typed = {}
        for name, header in zip(self.columns, self.headers(table), strict=True):
            column = self._typed(table, name, header)
            is_filled = header in empty_if_blank and column.dtype == pl.String
            typed[name] = column.fill_null("") if is_filled else column
        frame = pl.DataFrame(typed or {"row": np.arange(len(table.frame))})
        try:
            value = frame.with_columns(self._expression.alias("\0"))["\0"]
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{self._name} fails on {table.name}: {_first_line(error)}") from None
        if not self._expression.meta.is_row_separable(schema=frame.schema):
            raise InputError(
                f"{self._name} looks at other rows, but a log is read in pieces. Compute the "
                "column first, and pass the frame."
            )
        if not (value.dtype.is_numeric() or value.dtype in (pl.Boolean, pl.Null)):
            wanted = "true or false" if kind == pl.Boolean else "a number"
            raise InputError(f"{self._name} must give {wanted}, not {value.dtype}.")
        return value.cast(kind)

    def _typed(self, table: Table, name: str, header: str) -> pl.Series:
        column, word = table.frame[header], rf"(?i)(?<!\w)\"?{re.escape(name)}\"?"
        literals = re.findall(word + _TESTED, self._text)
        is_text = literals or re.search(f"(?i){_TEXT_FUNCTION}{word[4:]}", self._text)
        if column.is_null().all():
            return column.cast(pl.String if is_text else self._kinds.get(header, pl.Float64))
        if column.dtype != pl.String:
            kind = pl.Float64 if column.dtype.is_numeric() else column.dtype
        elif header in self._kinds:
            kind = self._kinds[header]
        else:
            kind = _apparent_kind(column, table.typed or bool(is_text))
        self._kinds[header] = kind

        if column.dtype == pl.String and kind == pl.Datetime:
            times = pl.Series(self._times.read(table, header, None), nan_to_null=True)
            column = times.cast(pl.Int64).cast(pl.Datetime("us"))
        if literals and kind in (pl.Date, pl.Datetime):
            if not all(re.fullmatch(r"\d{4}-\d\d-\d\d( .*)?", text) for text in literals):
                raise InputError(f"Write the dates in {self._name} as '2025-03-31'.")
            return column.dt.to_string("%F %T" if max(map(len, literals)) > 10 else "%F")
        if is_text:
            return column.cast(pl.String)
        if kind == pl.Float64:  # also for whole numbers, so that division never rounds
            numbers = Numbers(table, [header], self._decimal).read(header, np.nan)
            return pl.Series(numbers, nan_to_null=True)
        return (
            pl.Series(flags(table, header))
            if kind == pl.Boolean and column.dtype != kind
            else column
        )


def _apparent_kind(column: pl.Series, is_text: bool) -> Any:
    """Numbers are judged by most cells, so that one bad cell is refused by row, as a number."""
    sample = column.drop_nulls().head(1000)
    if looks_like_dates(sample):
        return pl.Datetime
    if not is_text and 2 * sample.str.contains(_NUMERIC).sum() > len(sample):
        return pl.Float64
    words = set(sample.str.to_lowercase())
    is_flag = words <= {*TRUE, *FALSE} and max(map(len, words)) > 1
    return pl.Boolean if is_flag and not is_text else pl.String


def _first_line(error: Exception) -> str:
    return str(error).splitlines()[0]

"""How each piece of a log's table becomes numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from surefoot.core.bins import Bins, Quantiles
from surefoot.core.errors import InputError
from surefoot.core.labels import MISSING
from surefoot.core.numbering import Numbering
from surefoot.core.stage import LARGEST_REWARD
from surefoot.core.types import Array, Floats, Mask
from surefoot.formats.cells import Numbers, flags
from surefoot.formats.chunks import all_chunks, chunks_of
from surefoot.formats.label_columns import Vocabulary, spelling
from surefoot.formats.log_episodes import ENDS, FILTERED, TERMINATED, TRUNCATED
from surefoot.formats.log_roles import LogRoles, Options
from surefoot.formats.table import Table
from surefoot.formats.times import Times

QUANTILE_SAMPLE = 1_000_000
_TOTAL = r"(?i)^(grand |sub-?)?(totals?|sum|summe|gesamt)\s*:?$"


class LogColumns:
    """Labels, episodes and dates are read alike from one piece to the next."""

    def __init__(self, options: Options) -> None:
        self.options, self.roles = options, LogRoles(options)
        self.times, self._episodes = Times(options.day_first), Numbering()
        self.states, self.actions = Vocabulary("state"), Vocabulary("action")
        self.bins: dict[str, Bins] = {}
        self.dropped: Counter[str] = Counter()

    def tables(self) -> Iterator[Table]:
        options = self.options
        read = partial(
            chunks_of if options.executor.is_plain else all_chunks,
            wanted=self.roles,
            sheet=options.sheet,
        )
        for number, tables in enumerate(options.executor.in_order(read, options.sources)):
            self._file, decimal = number, options.decimal
            for piece, table in enumerate(tables):
                if not piece:
                    self.roles.settle(table)
                table.decimal = Numbers(table, self.roles.numeric_headers(table), decimal).decimal
                # What one piece shows holds for the rest, but a point may be only the default.
                if table.decimal == "," or table.separator == ";":
                    decimal = table.decimal
                yield table

    def fix_bins(self) -> None:
        """Quantiles take a pass of their own over the log."""
        for name, given in self.options.bins.items():
            if isinstance(given, Quantiles):
                self.bins[name] = Bins.at_quantiles(self._sample_of(name), given.count)
            else:
                self.bins[name] = Bins.of(name, given)

    def _sample_of(self, name: str) -> Floats:
        sample, stride, rng = np.empty(0), 1, np.random.default_rng(0)
        for table in self.tables():
            table = table.only(pl.Series(self._kept(table)))
            numbers = _numbers(table, self.roles.binned_headers(table, name)[0])
            numbers = numbers[np.isfinite(numbers) & (rng.random(len(numbers)) < 1 / stride)]
            if len(sample := np.append(sample, numbers)) > QUANTILE_SAMPLE:
                sample, stride = sample[rng.random(len(sample)) < 0.5], 2 * stride
        if not len(sample):
            raise InputError(f"The column {name!r} has no numbers to take quantiles of.")
        return sample

    def bins_of(self, table: Table, role: str) -> tuple[Bins | None, ...]:
        by_header = {self.roles.binned_headers(table, name)[0]: b for name, b in self.bins.items()}
        return tuple(by_header.get(header) for header in self.roles.used.get(role, []))

    def _kept(self, table: Table) -> Mask:
        if self.roles.where is None:
            return np.ones(len(table.frame), bool)
        return self.roles.where.on(table, pl.Boolean).fill_null(False).to_numpy()

    def encoded(self, table: Table) -> dict[str, Array]:
        """Rows that the filter leaves out stay as gaps, and only their place in time is read."""
        kept = self._kept(table)
        self.dropped[f"left out by {self.roles.where}"] += int((~kept).sum())
        columns = self._placed(table, kept)
        read = self._decisions(table if kept.all() else table.only(pl.Series(kept)))
        if kept.all():
            return columns | read
        for name, part in read.items():
            filler = FILTERED if name == "marks" else MISSING
            columns[name] = np.full(len(kept), filler, part.dtype)
            columns[name][kept] = part
        return columns

    def _placed(self, table: Table, kept: Mask) -> dict[str, Array]:
        columns: dict[str, Array] = {}
        for header in self.roles.used.get("episode", []) + self.roles.used.get("step", []):
            if (blank := table.frame[header].is_null().to_numpy() & kept).any():
                table.refuse(header, blank, ". Fill it in, or leave the row out with where=.")
        if self.roles.has_episodes:
            names = [spelling(table.plain(header)) for header in self.roles.used.get("episode", [])]
            file = [pl.Series(np.full(len(kept), self._file))] if self.roles.by_file else []
            parts = pl.DataFrame({str(i): part for i, part in enumerate(names + file)})
            columns["episode"] = self._episodes.number(parts.hash_rows().to_numpy())
        for header in self.roles.used.get("step", []):
            columns["time"] = self.times.read(table, header, self.options.decimal)
        return columns

    def _decisions(self, table: Table) -> dict[str, Array]:
        used, count = self.roles.used, len(table.frame)
        if self.roles.formula is None:
            payoff = _numbers(table, used[self.roles.payoff][0])
        else:
            payoff = (
                self.roles.formula.on(table, pl.Float64, used["action"])
                .fill_null(np.nan)
                .to_numpy()
            )
        marks = np.zeros(count, np.int8)
        for role, mark in (("terminated", TERMINATED), ("truncated", TRUNCATED)):
            for header in used.get(role, []):
                marks[flags(table, header)] |= mark
        if self.roles.ends is not None:
            marks[self.roles.ends.on(table, pl.Boolean).fill_null(False).to_numpy()] |= ENDS
        columns: dict[str, Array] = {"reward": payoff, "marks": marks}

        binned = [
            pl.Series(header, bins.labels(_numbers(table, header)), nan_to_null=True)
            for name, bins in self.bins.items()
            for header in self.roles.binned_headers(table, name)
        ]
        labelled = replace(table, frame=table.frame.with_columns(binned))
        columns["action"] = self.actions.positions(labelled, used["action"])
        for role in ("state", "next_state"):
            if role == "state" or role in used:
                columns[role] = self.states.positions(labelled, used.get(role, []))
        decided = (columns["action"] != MISSING) & (columns["state"] != MISSING)
        # A closing row's outcome must not vanish because the expression needs its action.
        stated = [
            table.frame[h].is_not_null() for h in used[self.roles.payoff] if h not in used["action"]
        ]
        needed = decided | (bool(stated) and np.logical_and.reduce([s.to_numpy() for s in stated]))
        if (wrong := needed & ~(np.abs(payoff) <= LARGEST_REWARD)).any():
            self._refuse_payoff(table, wrong)
        if not self.options.exact_labels and (idle := ~decided & np.isfinite(payoff)).any():
            is_bare = (columns["state"] == MISSING) & (marks == 0) & (not self.roles.has_episodes)
            _refuse_totals(table, payoff, idle, is_bare)
        for header in used.get("propensity", []):
            columns["propensity"] = chance = _numbers(table, header)
            if (wrong := decided & ~((chance > 0) & (chance <= 1))).any():
                table.refuse(header, wrong, ", but a propensity is above 0 and at most 1.")
        return columns

    def _refuse_payoff(self, table: Table, wrong: Mask) -> None:
        payoff = self.roles.payoff
        row, headers = int(wrong.argmax()), self.roles.used[payoff]
        if not (blank := [header for header in headers if table.frame[row, header] is None]):
            raise InputError(
                f"In row {table.row_numbers[row]} of {table.name}, the {payoff} is not a "
                f"number of size at most {LARGEST_REWARD:g}."
            )
        name = blank[0] if blank[0].isidentifier() else f'"{blank[0]}"'
        table.refuse(
            blank[0],
            wrong,
            f". If a blank means 0, use {payoff}='coalesce({name}, 0)'; to leave such rows "
            f"out, where='{name} is not null'.",
        )


def _numbers(table: Table, header: str) -> Floats:
    return Numbers(table, [header], None).read(header, np.nan)


def _refuse_totals(table: Table, payoff: Floats, idle: Mask, is_bare: Mask) -> None:
    """A row with a payoff but no decision would be added to the decision before it."""
    rows = np.flatnonzero(idle)
    text = table.frame[rows].select(pl.col(pl.String))
    named = [column.str.contains(_TOTAL).fill_null(False).to_numpy() for column in text]
    is_total = np.logical_or.reduce([np.zeros(len(rows), bool), *named])
    if idle[-1] and len(payoff) > 2 and is_bare[-1]:
        is_total[-1] |= payoff[-1] != 0 and np.isclose(payoff[-1], np.nansum(payoff[:-1]))
    if is_total.any():
        raise InputError(
            f"Row {table.row_numbers[rows[is_total.argmax()]]} of {table.name} looks like a total. "
            "Remove it; or if it closes an episode, use the exact_labels option."
        )

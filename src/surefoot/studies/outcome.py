"""A study's table, with its fits, plots and report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.types import FilePath, Floats
from surefoot.formats.writing import write_table
from surefoot.report.curves import Curve
from surefoot.report.text import aligned, printable
from surefoot.studies.journal import Row

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

RESAMPLES = 1000
REACH = "1 / (1 - discount)"
MEASURES = "regret", "error", "loss", "start_loss", "gap", "used", "seconds"


class Claim(NamedTuple):
    """What the theory says of a built-in study."""

    title: str
    slopes: dict[str, float]
    order: tuple[str, ...] = ()  # series from least to greatest, at the last point
    rms: bool = False  # whether seeds are combined by root mean square, not by mean


@dataclass(repr=False)
class Study:
    """`table` has a row for each job and checkpoint, and `axes` names the settings that vary."""

    table: pl.DataFrame
    axes: Sequence[str]
    claim: Claim | None = None
    measure: str | None = None

    @classmethod
    def of(cls, rows: list[Row], axes: Sequence[str], out: FilePath | None, **fields: Any) -> Study:
        import polars as pl

        table = pl.DataFrame(rows, infer_schema_length=None, strict=False)
        if out is not None:
            write_table(table, out)
        return cls(table, axes, **fields)

    @property
    def failures(self) -> list[str]:
        """Why each job that failed did."""
        return (
            self.table["failure"].drop_nulls().to_list() if "failure" in self.table.columns else []
        )

    @property
    def measures(self) -> list[str]:
        """Those that every method has come first."""
        present = [
            name
            for name in ([self.measure] if self.measure else MEASURES)
            if name in self.table.columns
        ]
        return sorted(present, key=lambda name: self.table[name].null_count() > len(self.failures))

    @queries_polars
    def curves(self, y: str | None = None, x: str | None = None) -> list[Curve]:
        """The mean of `y` over seeds along `x`, by default the last axis, for each other choice.

        Bands and slopes have 95% intervals from resampling whole seeds, which keeps them paired.
        A discount is shown as 1 / (1 - discount).
        """
        y, x = y or (*self.measures, "")[0], x or (*self.axes[-1:], "method")[0]
        if not {x, y} <= set(self.table.columns) or not self.table[y].dtype.is_numeric():
            raise InputError(
                f"The study cannot show {y!r} along {x!r}. It has {self.table.columns}."
            )
        if x == "discount" and self.table[x].dtype.is_numeric() and (self.table[x] < 1).all():
            reach = (1 / (1 - self.table[x])).round_sig_figs(12)  # the rates are powers of this
            axes = [REACH if axis == x else axis for axis in self.axes]
            return replace(
                self, table=self.table.with_columns(reach.alias(REACH)), axes=axes
            ).curves(y, REACH)
        return list(self._curves(y, x))

    def _curves(self, y: str, x: str) -> Iterator[Curve]:
        others = [name for name in ("problem", "method", *self.axes) if name != x]
        power = 2 if self.claim and self.claim.rms else 1
        for key, part in self.table.drop_nulls([x, y]).group_by(others, maintain_order=True):
            choice = dict(zip(others, key, strict=True))
            points = part[x].unique(maintain_order=True)
            points = points.sort() if points.dtype.is_numeric() else points
            places = {point: i for i, point in enumerate(points)}
            _, seed = np.unique(part["seed"].to_numpy(), return_inverse=True)
            sums, counts = np.zeros((2, seed.max() + 1, len(points)))
            at = seed, [places[point] for point in part[x]]
            sums[at], counts[at] = part[y].to_numpy().astype(float) ** power, 1
            draws = np.random.default_rng(0).multinomial(
                len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES
            )
            weights = np.vstack([np.ones(len(sums)), draws])
            with np.errstate(all="ignore"):
                means = np.abs(weights @ sums / (weights @ counts)) ** (1 / power)
                slopes = (
                    _slopes(points.to_list(), means)
                    if points.dtype.is_numeric()
                    else means[:, 0] * np.nan
                )
            name = ", ".join(
                str(v) if k == "method" else f"{k} {v}" for k, v in choice.items() if k != "problem"
            )
            yield Curve(
                str(choice.get("problem", "")),
                name,
                x,
                y,
                points.to_list(),
                means[0],
                *_interval(means[1:]),
                slopes[0],
                *_interval(slopes[1:]),
            )

    def fits(self, y: str | None = None, x: str | None = None) -> pl.DataFrame:
        """For each curve: its log-log slope with an interval, and its last point."""
        import polars as pl

        rows = [
            (c.panel, c.name, c.slope, c.slope_low, c.slope_high, c.mean[-1])
            for c in self.curves(y, x)
        ]
        return pl.DataFrame(
            rows, ["problem", "series", "slope", "low", "high", "last"], orient="row"
        )

    def plot(self, y: str | None = None, x: str | None = None) -> Figure:
        """The `curves`, on logarithmic axes."""
        from surefoot.report import curves

        return curves.figure(self.curves(y, x), self.claim.slopes if self.claim else {})

    def summary(self) -> list[list[str]]:
        """A header, and a row for each curve."""
        curves, claim = self.curves() if self.measures else [], self.claim
        if not curves:
            return []
        if isinstance(curves[0].points[0], str):
            rows = [
                [c.panel, f"{c.name} {at}".strip(), f"{mean:.3g}"]
                for c in curves
                for at, mean in zip(c.points, c.mean, strict=True)
            ]
            return [
                ["problem", "series", curves[0].y],
                *([printable(cell, 60) for cell in row] for row in rows),
            ]
        rows = [
            [
                "problem",
                "series",
                f"last {curves[0].y}",
                f"slope in {printable(curves[0].x)}",
                "95% interval",
            ]
        ]
        for c in curves:
            fit = (
                [f"{c.slope:.2f}", f"{c.slope_low:.2f} to {c.slope_high:.2f}"]
                if np.isfinite(c.slope_low)
                else ["-", "-"]
            )
            rows.append([printable(c.panel), printable(c.name, 60), f"{c.mean[-1]:.3g}", *fit])
        if claim is None:
            return rows
        theory = [
            "theory",
            *(f"{claim.slopes[c.name]:.3g}" if c.name in claim.slopes else "-" for c in curves),
        ]
        return [[*row[1:], said] for row, said in zip(rows, theory, strict=True)]

    def remarks(self) -> list[str]:
        """Sentences on the theory's order, and on failures."""
        lines, claim, failures = [], self.claim, self.failures
        if claim and claim.order and not failures:
            last = {c.name: c.mean[-1] for c in self.curves() if c.name in claim.order}
            found = sorted(last, key=last.__getitem__)
            agrees = (
                "as the theory has it"
                if tuple(found) == claim.order
                else f"where the theory has {' < '.join(claim.order)}"
            )
            lines.append(f"At the last point, {' < '.join(found)}, {agrees}.")
        if failures:
            lines.append(
                f"{len(failures):,} job(s) failed. The first: {printable(failures[0], 400)}"
            )
        return lines

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page."""
        write_report([self], path)

    def __repr__(self) -> str:
        rows = self.summary()
        lines = aligned(rows, "<" * len(rows[0])) if rows else []
        return "\n".join([*([self.claim.title] if self.claim else []), *lines, *self.remarks()])


def write_report(studies: Sequence[Study], path: FilePath) -> None:
    from surefoot.report import page

    sections = [
        {
            "title": found.claim.title if found.claim else "",
            "rows": found.summary(),
            "remarks": found.remarks(),
            "figures": [
                page.svg(partial(found.plot, y))
                for y in found.measures
                if found.curves(y) and not (y == "used" and "samples" in found.table.columns)
            ],
        }
        for found in studies
    ]
    page.write_sections("A study", sections, path)


def _slopes(points: list[float], means: Floats) -> Floats:
    x = np.log(points) - np.log(points).mean()
    slopes: Floats = np.log(means) @ x / (x @ x)
    return np.where(np.isfinite(slopes), slopes, np.nan)


def _interval(resampled: Floats) -> tuple[Any, Any]:
    """NaN where any resample was."""
    with np.errstate(invalid="ignore"):
        low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return low, high

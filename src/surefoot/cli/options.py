"""The options that commands share. Cyclopts makes the help from these docstrings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from surefoot.planning.effort import MOST_ITERATIONS
from surefoot.verbs.planning import TOLERANCE


@Parameter(name="*", group="Criterion and accuracy")
@dataclass(kw_only=True)
class Planning:
    """
    Args:
        discount: From 0 to 1; 1 is the total until the episode ends.
        horizon: Count exactly this many steps.
        average: Use the long-run average per step.
        method: One of `surefoot methods`. The default adapts to the model.
        epsilon: The widest that the bounds may be, in reward units.
        tolerance: Without epsilon, that width as a share of the typical value (1e-8).
        max_iterations: Give up after this many.
    """

    discount: float | None = None
    horizon: int | None = None
    average: bool = False
    method: str | None = None
    epsilon: float | None = None
    tolerance: float = TOLERANCE
    max_iterations: int = MOST_ITERATIONS


@Parameter(name="*", group="Reading the model")
@dataclass(kw_only=True)
class Reading:
    """
    Args:
        start: The first state; with components, as in 0,3.
        minimize: Treat a table's rewards as costs.
        column: ROLE=HEADER names a table's column, and ROLE= ignores one. Repeatable.
        sheet: The workbook's sheet.
        decimal: The table's decimal mark, "." or ",", where it is ambiguous.
        exact_labels: Accept states that differ only as a typing slip would.
        seed: For a random built-in problem.
    """

    start: str | None = None
    minimize: bool = False
    column: Annotated[list[str], Parameter(json_list=False)] = field(default_factory=list)
    sheet: str | None = None
    decimal: str | None = None
    exact_labels: bool = False
    seed: int | None = None


@Parameter(name="*", group="Output")
@dataclass(kw_only=True)
class Output:
    """
    Args:
        json: Print one JSON object.
        out: Write a table (.csv, .tsv, .parquet, .xlsx), or the whole result (.npz).
        report: Write a one-file HTML report.
    """

    json: bool = False
    out: Path | None = None
    report: Path | None = None

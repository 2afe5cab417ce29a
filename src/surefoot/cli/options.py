"""The options that commands share. Cyclopts makes the help from these docstrings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token

from surefoot.planning.effort import MOST_ITERATIONS
from surefoot.verbs.planning import TOLERANCE


def _whole(_type: type, tokens: Sequence[Token]) -> int:
    """Cyclopts would round 2.5."""
    if not float(tokens[0].value).is_integer():
        raise ValueError(f"{tokens[0].value} is not a whole number.")
    return int(Decimal(tokens[0].value))


_WHOLE = Parameter(converter=_whole)
Repeated = Annotated[list[str], Parameter(json_list=False)]


@Parameter(name="*", group="Reading the policy")
@dataclass(kw_only=True)
class PolicyReading:
    """
    Args:
        policy_column: As --column, for the policy's table.
        policy_sheet: As --sheet, for the policy's workbook.
    """

    policy_column: Repeated = field(default_factory=list)
    policy_sheet: str | None = None


@Parameter(name="*", group="Criterion and accuracy")
@dataclass(kw_only=True)
class Planning:
    """
    Args:
        discount: From 0 to 1; 1 is the total until the episode ends.
        horizon: Count exactly this many steps.
        average: Use the long-run average per step.
        uncertainty: KIND:RADIUS, where KIND is tv, tv-nominal, chi-square, kl or intervals.
        best_case: Under uncertainty, take the best case in place of the worst.
        method: One of `surefoot methods`. The default adapts to the model.
        epsilon: The widest that the bounds may be, in reward units.
        tolerance: Without epsilon, that width as a share of the typical value (1e-8).
        max_iterations: Give up after this many.
    """

    discount: float | None = None
    horizon: Annotated[int | None, _WHOLE] = None
    average: bool = False
    uncertainty: str | None = None
    best_case: bool = False
    method: str | None = None
    epsilon: float | None = None
    tolerance: float = TOLERANCE
    max_iterations: Annotated[int, _WHOLE] = MOST_ITERATIONS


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
    column: Repeated = field(default_factory=list)
    sheet: str | None = None
    decimal: str | None = None
    exact_labels: bool = False
    seed: Annotated[int | None, _WHOLE] = None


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

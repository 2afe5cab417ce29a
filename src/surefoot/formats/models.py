"""Models as tables, with one row per outcome."""

from collections.abc import Mapping
from typing import Any

from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.game import Game
from surefoot.core.mdp import MDP
from surefoot.core.types import FilePath
from surefoot.formats.writing import write_table


@queries_polars
def read_model(
    source: Any,
    *,
    start: Any = None,
    minimize: bool = False,
    columns: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    exact_labels: bool = False,
) -> MDP | Game:
    """Read a table with columns `state, action, next_state, probability, reward`.

    With an `opponent_action` column too, it is a zero-sum `Game`.

    Args:
        source: A CSV, TSV, Parquet or Excel file, or a Polars or pandas frame.
        start: As for `MDP`; it overrides a `start_probability` column.
        minimize: Treat `reward` as a cost. A column named `cost` always is one.
        columns: Your own headers, such as `{"state": "from"}`; a list gives components.
        sheet: The workbook's sheet, if several hold a model.
        decimal: "." or ",", for a file that does not settle what 1,234 means.
        exact_labels: Accept states that differ only as a typing slip would, such as by case.
    """
    from surefoot.formats.model_table import ModelTable  # Polars is slow to import

    table = ModelTable(source, columns, sheet, decimal)
    return table.model(start, minimize, exact_labels)


def write_model(mdp: MDP | Game, path: FilePath) -> None:
    """Write a table that `read_model` reads back. The suffix picks the format."""
    if not isinstance(mdp, MDP | Game):
        raise InputError(f"Only an MDP or a Game has a table, not a {type(mdp).__name__}.")
    write_table(mdp.to_frame(), path)

"""`read_log`: past decisions, as people have them."""

from collections.abc import Collection, Mapping
from typing import Any

from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.jobs import Executor
from surefoot.core.log import Log

_DAY_FIRST = {None: None, "day-first": True, "month-first": False}


@queries_polars
def read_log(
    source: Any,
    *,
    state: Any = None,
    action: Any = None,
    reward: Any = None,
    cost: Any = None,
    next_state: Any = None,
    episode: Any = None,
    step: str | None = None,
    terminated: str | None = None,
    truncated: str | None = None,
    propensity: str | None = None,
    bins: Mapping[str, Any] | None = None,
    where: Any = None,
    ends: Any = None,
    rows: str | None = None,
    pool: Any = None,
    minimize: bool = False,
    columns: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    exact_labels: bool = False,
    workers: int = 1,
    cluster: Any = None,
) -> Log:
    """Read a table with a row for each decision.

    Args:
        source: A path, a pattern such as "logs/*.csv", a frame, a list of these, or a Minari
            dataset.
        state: Its column, or a list of them. Each role defaults to the column of its own name.
        action: Its column, or a list of them.
        reward: A column, or an expression over columns.
        cost: In place of `reward`, something to minimise.
        next_state: By default, the state in the episode's next row.
        episode: The columns that tell episodes apart. "file" stands for the file.
        step: A number or a date that puts an episode's rows in order.
        terminated: A flag on rows that end their episode.
        truncated: A flag on rows where the record stops, though the episode went on.
        propensity: The chance that the logged action had.
        bins: For a column of the state or action: a width, a list of edges, or `Quantiles(n)`.
        where: An expression; only the rows where it is true are kept.
        ends: What became of an episode after its last row, and of next states that never act:
            "terminated", "truncated", or an expression that is true where it ended.
        rows: Without episodes: "history" for one long one, or "separate" for one-step decisions.
        pool: An action, or a list of them, whose outcome does not depend on the state.
        minimize: Treat the rewards as costs.
        columns: Roles and headers, as for `read_model`. None ignores a role.
        sheet: The workbook's sheet.
        decimal: The decimal mark, where it is ambiguous.
        dates: "day-first" or "month-first", where that is ambiguous.
        exact_labels: Accept labels that differ only as a typing slip would.
        workers: Processes that parse the files, a whole one each. This one then joins their rows.
        cluster: A Dask cluster to do that, whose workers can reach the paths.
    """
    # Polars is slow to import.
    from surefoot.formats.chunks import sources_of
    from surefoot.formats.log_roles import Options
    from surefoot.formats.log_table import log_from_tables

    if rows not in (None, "history", "separate"):
        raise InputError(f"rows must be 'history' or 'separate', not {rows!r}.")
    if dates not in _DAY_FIRST:
        raise InputError(f"dates must be 'day-first' or 'month-first', not {dates!r}.")
    if not isinstance(bins, Mapping | None) or not all(isinstance(key, str) for key in bins or ()):
        raise InputError("bins must map columns to widths, edges or Quantiles, as in {'age': 10}.")
    named = {
        "state": state,
        "action": action,
        "reward": reward,
        "cost": cost,
        "next_state": next_state,
        "episode": episode,
        "step": step,
        "terminated": terminated,
        "truncated": truncated,
        "propensity": propensity,
    }
    chosen = {**(columns or {}), **{role: h for role, h in named.items() if h is not None}}
    options = Options(
        executor=Executor(workers, cluster),
        sources=sources_of(source),
        columns={role: _checked(role, header) for role, header in chosen.items()},
        bins=bins or {},
        where=where,
        ends=ends,
        separate=rows == "separate",
        sheet=sheet,
        decimal=decimal,
        day_first=_DAY_FIRST[dates],
        exact_labels=exact_labels,
    )
    return log_from_tables(options, rows == "history", minimize).pooling(pool)


def _checked(role: str, given: Any) -> Any:
    """A header, a list of them, None, or for a reward or cost an expression."""
    is_payoff = role in ("reward", "cost")
    if given is None or isinstance(given, str) or (is_payoff and type(given).__name__ == "Expr"):
        return given
    if is_payoff and isinstance(given, int | float):
        return f"({given})"
    headers = list(given) if isinstance(given, Collection) else [given]
    several = role in ("state", "action", "next_state", "episode")
    if not all(isinstance(header, str) for header in headers) or (len(headers) > 1 and not several):
        wanted = "a header or a list of them" if several else "one header"
        raise InputError(
            f"{role} must be {wanted}{' or an expression' * is_payoff}, not {given!r:.60}."
        )
    return headers if several else next(iter(headers), None)

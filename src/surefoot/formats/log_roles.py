"""The columns of a log's table, and which serves as what."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.jobs import Executor
from surefoot.core.labels import header_key
from surefoot.formats.expressions import Expression
from surefoot.formats.roles import LIKE_TERMINATED, Roles, Schema, listed_headers
from surefoot.formats.table import Table

SCHEMA = Schema(
    names={
        "state": ["observation", "obs"],
        "action": [],
        "reward": [],
        "cost": [],
        "next_state": ["nextobservation", "nextobs"],
        "episode": ["episodeid"],
        "step": [],
        "terminated": [],
        "truncated": [],
        "propensity": [],
    },
    required=("action",),
    foreign=(),
    lookalikes={
        "terminated": LIKE_TERMINATED,
        "truncated": "trunc|timeout|timelimit|censor",
        "propensity": "propens|pscore|^(action|logging|behaviou?r)?prob(ability)?$|^(p|chance)$",
        "episode": "^(episode|trajectory|traj|session|run|trial|game)(id|no|number|index)?$",
        "step": "^(time)?steps?(no|number|index)?$|^(t|time|stage|period|date|timestamp|datetime)$",
        "next_state": "^(new|to|successor)state$|^state(next|after|prime)$",
    },
    option="--column",
)


@dataclass(kw_only=True)
class Options:
    """As given to `read_log`."""

    executor: Executor
    sources: list[Any]
    columns: Mapping[str, Any]
    bins: Mapping[str, Any]
    where: Any
    ends: Any
    separate: bool
    sheet: str | None
    decimal: str | None
    day_first: bool | None
    exact_labels: bool


class LogRoles:
    """Settles, on each file's first piece, which column serves as what."""

    payoff: str  # "reward" or "cost"
    formula: Expression | None  # for it, unless it is a column
    by_file: bool  # whether each file has its own episodes

    def __init__(self, options: Options) -> None:
        self.options, self._chosen = options, dict(options.columns)
        self.where = None if options.where is None else self._parsed("where", options.where)
        by_name = options.ends is None or str(options.ends) in ("terminated", "truncated")
        self.ends = None if by_name else self._parsed("ends", options.ends)
        self._payoff_given = {role: self._chosen.get(role) for role in ("reward", "cost")}
        self._named = self._roles({})
        self.notes: list[str] = []
        self.used: dict[str, list[str]] = {}

    def _parsed(self, option: str, given: Any) -> Expression:
        return Expression(option, given, self.options.decimal, self.options.day_first)

    def recognise(self, header: str) -> bool:
        """Whether a cell could be a header: it names a role, or some option mentions it."""
        key = header_key(header)
        mentioned = [self.where, *self._payoff_given.values(), *self.options.bins]
        in_option = len(key) > 1 and any(
            key in header_key(str(o)) for o in mentioned if o is not None
        )
        return (in_option and not key.isdigit()) or self._named.recognise(header)

    def fits(self, headers: Sequence[str]) -> bool:
        return self._named.fits(headers)

    def _roles(self, changes: Mapping[str, Any]) -> Roles:
        named = {r: h for r, h in self._chosen.items() if not isinstance(h, pl.Expr)}
        if self.options.separate:  # neither order nor endings can matter
            named = (
                dict.fromkeys(["step", "episode", "terminated", "truncated", "next_state"]) | named
            )
        return Roles(SCHEMA, named | dict(changes))

    def settle(self, table: Table) -> None:
        keys = set(map(header_key, table.frame.columns))
        formulas = {
            role: self._parsed(role, given)
            for role, given in self._payoff_given.items()
            if isinstance(given, pl.Expr)
            or (isinstance(given, str) and given and not _is_header(given, table))
        }
        named = [role for role, given in self._payoff_given.items() if _is_given(given)]
        changes: dict[str, Any] = {r: None for r in ("reward", "cost") if named and r not in named}
        episode = self._chosen.get("episode")
        self.by_file = "file" not in keys and "file" in listed_headers(episode)
        if self.by_file:
            changes["episode"] = [header for header in listed_headers(episode) if header != "file"]
        roles = self._roles(changes | dict.fromkeys(formulas))

        if not (roles.find_parts(table, "state") or roles.is_chosen("state")):
            roles.require(table, "state")
        roles.require(table, "action", components=True)
        if roles.find_parts(table, "next_state"):
            roles.pair_next_state(table)
        elif not roles.is_chosen("next_state"):
            roles.find_twins(table)
        roles.find_parts(table, "episode", components=False)
        for role in ("reward", "cost", "step", "terminated", "truncated", "propensity"):
            roles.find(table, role)
        for role, formula in formulas.items():
            roles.used[role] = formula.headers(table)
        if self.where is not None:
            roles.used["where"] = self.where.headers(table)
        if self.ends is not None:
            roles.used["ends"] = self.ends.headers(table)
        payoffs = [role for role in ("reward", "cost") if role in roles.used]
        if len(payoffs) != 1:
            raise InputError(
                f"{table.name} needs either a reward or a cost. Its columns are "
                f"{table.frame.columns}; name one, or give an expression over them, with reward= "
                "or cost= (--reward, --cost)."
            )
        notes = roles.notes(table, computed=[*formulas, "where", "ends"])
        if not self.used:
            self.notes += notes
        elif (shape := _shape(roles.used)) != _shape(self.used):
            raise InputError(
                f"The logs' columns differ: {table.name} has {shape}, but the first has "
                f"{_shape(self.used)}."
            )
        self.used, self.payoff = roles.used, payoffs[0]
        self.formula = formulas.get(self.payoff)

    @property
    def has_episodes(self) -> bool:
        return "episode" in self.used or self.by_file

    def numeric_headers(self, table: Table) -> list[str]:
        """Those that may hold numbers, and so settle the decimal mark together."""
        roles = self.payoff, "propensity", "where", "ends"
        binned = [h for name in self.options.bins for h in self.binned_headers(table, name)]
        return [*binned, *(header for role in roles for header in self.used.get(role, []))]

    def binned_headers(self, table: Table, name: str) -> list[str]:
        for roles in (("state", "next_state"), ("action",)):
            for i, header in enumerate(self.used.get(roles[0], [])):
                if header_key(name) in (
                    header_key(header),
                    header_key(header).removeprefix(roles[0]),
                ):
                    return [self.used[role][i] for role in roles if role in self.used]
        raise InputError(
            f"bins names {name!r}, which is not part of the state or the action in {table.name}."
        )


def _is_header(text: str, table: Table) -> bool:
    """Headers match loosely, but "-cost" is an expression."""
    loose = " ".join(text.casefold().replace("_", " ").split())
    return any(loose == h.casefold().replace("_", " ") for h in table.frame.columns)


def _is_given(option: Any) -> bool:
    return isinstance(option, pl.Expr) or bool(option)


def _shape(used: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {role: list(map(header_key, headers)) for role, headers in sorted(used.items())}

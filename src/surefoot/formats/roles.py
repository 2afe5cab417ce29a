"""Match a table's headers to the parts that its columns play."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import product
from typing import Any, NamedTuple

from surefoot.core.errors import InputError
from surefoot.core.labels import header_key
from surefoot.formats.table import Table

LIKE_TERMINATED = "termina|done|absorbing|^(is|episode)?(ends?|ended|final|last)(state)?$"
LIKE_STEP = "step|^(t|time|stage|period|epoch)$"


class Schema(NamedTuple):
    """The roles in one kind of table."""

    names: Mapping[str, Sequence[str]]  # other header keys that fill a role without being asked
    required: Sequence[str]
    foreign: Sequence[str]  # the starts of header keys that mark another kind of table
    lookalikes: Mapping[str, str]  # patterns for header keys that may mean an optional role
    option: str  # the command line's name for the columns option


class Roles:
    """Which column serves as what. `chosen` gives the user's own header for a role, or None."""

    def __init__(self, schema: Schema, chosen: Mapping[str, Any] | None) -> None:
        self._schema, names = schema, schema.names
        self._keys = {role: [header_key(role), *others] for role, others in names.items()}
        self._chosen = dict(chosen or {})
        for role, header in self._chosen.items():
            if role not in names:
                raise InputError(f"columns names {role!r}; the roles are {', '.join(names)}.")
            if not isinstance(header, Iterable | None) or not all(
                isinstance(part, str) for part in listed_headers(header)
            ):
                raise InputError(f"The column for {role} must be a header, not {header!r:.60}.")
            self._keys[role] = [header_key(part) for part in listed_headers(header)]
        self.used: dict[str, list[str]] = {}

    def recognise(self, header: str) -> bool:
        key = header_key(header)
        return key.startswith(("state", "nextstate")) or any(key in k for k in self._keys.values())

    def fits(self, headers: Sequence[str]) -> bool:
        def has(starts: Sequence[str]) -> bool:
            return any(header_key(header).startswith(tuple(starts)) for header in headers)

        return all(has(self._keys[role]) for role in self._schema.required) and not has(
            self._schema.foreign
        )

    def is_chosen(self, role: str) -> bool:
        return role in self._chosen

    def find(self, table: Table, role: str) -> str | None:
        """The role's one column, if the table has it."""
        found = self.find_parts(table, role, components=False)
        return found[0] if found else None

    def find_parts(self, table: Table, role: str, components: bool = True) -> list[str]:
        """The role's column, or else its components' columns, such as state_x and state_y."""
        headers = table.frame.columns
        found = [h for key in self._keys[role] for h in headers if header_key(h) == key]
        if role in self._chosen:
            if len(found) != len(self._keys[role]):
                raise InputError(
                    f"{table.name} should have {self._chosen[role]!r} to serve as {role}. "
                    f"Its columns are {headers}."
                )
        elif len(found) > 1:
            raise InputError(
                f"Both {found[0]!r} and {found[1]!r} in {table.name} could be the {role}. "
                "Choose with the columns option."
            )
        elif components and not found:
            found = [h for h in headers if header_key(h).startswith(header_key(role))]
        if found:
            self.used[role] = found
        return found

    def require(self, table: Table, role: str, components: bool = False) -> list[str]:
        if not (found := self.find_parts(table, role, components)):
            raise InputError(
                f"{table.name} has no {role} column. Its columns are {table.frame.columns}; "
                "name the one to use with the columns option."
            )
        return found

    def pair_next_state(self, table: Table) -> list[str]:
        """Pair each component's column with its `next_` twin, wherever that stands."""
        state, next_state = self.used.get("state", []), self.used["next_state"]
        paired = _twins(state, next_state)
        if len(next_state) == len(state) and (
            paired or len(state) == 1 or self.is_chosen("next_state")
        ):
            self.used["next_state"] = paired or next_state
            return self.used["next_state"]
        raise InputError(
            f"In {table.name}, the state's columns {state} do not match the next "
            f"state's {next_state}. Each needs a twin whose name starts with next_."
        )

    def find_twins(self, table: Table) -> None:
        """With the state in `age`, take `next_age` as the next state."""
        if paired := _twins(self.used.get("state", []), table.frame.columns):
            self.used["next_state"] = paired

    def notes(self, table: Table, computed: Container[str] = ()) -> list[str]:
        """Say how the columns were used. One that may be an optional column has to be settled."""
        taken = {header for headers in self.used.values() for header in headers}
        unused = [header for header in table.frame.columns if header not in taken]
        option = self._schema.option
        for (role, pattern), header in product(self._schema.lookalikes.items(), unused):
            key, settled = header_key(header), role in self.used or role in self._chosen
            if not settled and (
                re.search(pattern, key) or get_close_matches(key, self._keys[role], cutoff=0.85)
            ):
                raise InputError(
                    f"The column {header!r} of {table.name} looks like {role!r}, which would "
                    f"change the result. To use it, pass columns={{{role!r}: {header!r}}} "
                    f"({option} {role}={header}); to ignore it, {{{role!r}: None}} "
                    f"({option} {role}=)."
                )
        keys = {header_key(header): header for header in unused}
        for key, header in keys.items():
            if f"next{key}" in keys and "state" not in self._chosen:
                raise InputError(
                    f"The columns {header!r} and {keys[f'next{key}']!r} of {table.name} look like "
                    "part of the state. List all of its columns with the columns option."
                )
        served = [
            f"{role} from {' and '.join(headers) or 'no column'}"
            if role in computed
            else role + f" = {' + '.join(headers)}" * (headers != [role])
            for role, headers in self.used.items()
        ]
        return [
            f"Columns of {table.name}: {', '.join(served)}."
            + (f" Unused: {', '.join(unused)}." if unused else "")
        ]


def _twins(state: list[str], headers: list[str]) -> list[str]:
    """Empty unless every component has its own."""
    by_key = {header_key(header): header for header in headers}
    paired = [
        f"next_{part}" if f"next_{part}" in headers else by_key.get("next" + header_key(part), "")
        for part in state
    ]
    return paired if all(paired) and len(set(paired)) == len(paired) else []


def listed_headers(header: Any) -> list[str]:
    return [] if not header else [header] if isinstance(header, str) else list(header)

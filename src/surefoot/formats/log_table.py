"""From the pieces of a log's tables to a `Log`."""

from functools import partial
from typing import NoReturn

import numpy as np

from surefoot.core.bins import Bins
from surefoot.core.errors import InputError
from surefoot.core.labels import MISSING, Labels, as_text
from surefoot.core.log import Log
from surefoot.core.spill import Column, blocks, computed
from surefoot.core.stage import Naming
from surefoot.core.types import Array, Indices
from surefoot.formats import log_episodes as episodes
from surefoot.formats.label_columns import Vocabulary, refuse_slips
from surefoot.formats.log_columns import LogColumns
from surefoot.formats.log_episodes import Linked, Raw, Rules
from surefoot.formats.log_roles import Options

MOST_ROWS = 2**31 - 1
PLACEHOLDERS = {"NA", "N/A", "#N/A", "NULL", "null", "NaN", "nan"}


def log_from_tables(options: Options, history: bool, minimize: bool) -> Log:
    reader = LogColumns(options)
    reader.fix_bins()
    spilled: dict[str, Column] = {}
    count = 0
    for table in reader.tables():
        if (count := count + len(table.frame)) > MOST_ROWS:
            raise InputError(f"A log may have {MOST_ROWS:,} rows at most.")
        for name, part in reader.encoded(table).items():
            if name not in spilled:
                spilled[name] = Column(part.dtype)
            spilled[name].append(part)
    columns = {name: column.finished() for name, column in spilled.items()}
    if not count:
        raise InputError("The log has a header but no rows.")

    states = _labels(reader.states, reader.bins_of(table, "state"), columns, "state", "next_state")
    actions = _labels(reader.actions, reader.bins_of(table, "action"), columns, "action")
    for labels in () if options.exact_labels else (states, actions):
        refuse_slips(table.name, labels, np.ones(len(labels), bool))
        _refuse_placeholders(table.name, labels)
    raw = _with_episodes(Raw.of(columns), reader, history, table.name)
    rules = Rules(
        _ending_policy(reader), not reader.times.are_dates, len(raw.episode) > 0 or not history
    )
    kept, closing_rewards = episodes.linked(raw, len(states), rules, partial(_refuse_row, reader))
    dropped = _dropped(raw, reader)
    if not len(kept.row):
        raise InputError(f"No row of {table.name} is left. {_dropped_note(dropped)}")

    as_read = len(kept.row) == len(raw.state) and all(
        (kept.row[rows] == np.arange(rows.start, rows.stop)).all() for rows in blocks(len(kept.row))
    )

    def gathered(column: Array) -> Array:
        if as_read:
            return column
        return computed(len(kept.row), column.dtype, lambda rows: column[kept.row[rows]])

    naming = Naming(states, actions, minimize or reader.roles.payoff == "cost")
    if naming.minimize:
        np.subtract(0, raw.reward, out=raw.reward)
    starts = [rows.start + np.flatnonzero(kept.step[rows] == 0) for rows in blocks(len(kept.row))]
    return Log(
        naming=naming,
        state=gathered(raw.state),
        action=gathered(raw.action),
        reward=gathered(raw.reward),
        successor=_as_nodes(kept, len(states), reader),
        step=kept.step,
        propensity=gathered(columns["propensity"]) if "propensity" in columns else None,
        episode_start=np.concatenate([*starts, [len(kept.row)]]),
        state_columns=tuple(reader.roles.used.get("state", ())),
        separate=options.separate,
        dropped=dropped,
        notes=_notes(reader, dropped, kept, len(states), closing_rewards),
    )


def _labels(
    met: Vocabulary, bins: tuple[Bins | None, ...], columns: dict[str, Array], *names: str
) -> Labels:
    """Also makes the positions in the named columns final."""
    labels, position = met.finished()
    for column in (columns[name] for name in names if name in columns):
        for rows in blocks(len(column)):
            column[rows] = position[column[rows]]
    parts = [
        part.astype(np.int64) if cut and part.dtype != object and _are_whole(part) else part
        for part, cut in zip(labels.columns, bins or [None], strict=False)
    ]
    return Labels(len(labels), parts, labels.components, bins)


def _refuse_placeholders(name: str, labels: Labels) -> None:
    for column in labels.columns:
        if column.dtype == object and (found := PLACEHOLDERS.intersection(column.tolist())):
            raise InputError(
                f"{name} has {min(found)!r} as a state or an action. If it means that there is "
                "none, leave the cell blank; if it is a name, use the exact_labels option."
            )


def _are_whole(edges: Array) -> bool:
    return bool(((np.abs(edges) < 2**53) & (edges == np.floor(edges))).all())


def _with_episodes(raw: Raw, reader: LogColumns, history: bool, name: str) -> Raw:
    if reader.options.separate:
        raw.marks[raw.marks != episodes.FILTERED] = episodes.TERMINATED
        return raw._replace(episode=raw.state[:0], time=raw.time[:0], next_state=raw.state[:0])
    if not len(raw.episode) and len(raw.time):
        raw = episodes.with_restarts_as_episodes(raw)
    marked = {"next_state", "terminated", "truncated", "ends"} & reader.roles.used.keys()
    if not (history or len(raw.episode) or marked):
        raise InputError(
            f"Are the rows of {name} several episodes, one history, or separate decisions? Name "
            "the column that tells episodes apart with episode= (--episode), or pass "
            "rows='history' or rows='separate' (--rows)."
        )
    return raw


def _ending_policy(reader: LogColumns) -> int:
    """When a last row that has no flag ends its episode."""
    ends, used = reader.options.ends, reader.roles.used
    if ends is not None:
        return episodes.ALWAYS if str(ends) == "terminated" else episodes.IF_MARKED
    if "terminated" in used or not (
        reader.roles.has_episodes or used.keys() & {"next_state", "step"}
    ):
        return episodes.IF_MARKED
    if "truncated" in used and reader.roles.has_episodes:
        return episodes.ALWAYS
    return episodes.ASK


def _as_nodes(kept: Linked, states: int, reader: LogColumns) -> Indices:
    for rows in blocks(len(kept.row)):
        successor = kept.successor[rows]
        if (unsettled := successor == episodes.UNSETTLED).any():
            place = _place(reader, int(kept.row[rows][unsettled.argmax()]))
            raise InputError(
                f"Nothing follows {place}. Did such episodes end there, or were they cut off? Pass "
                "ends='terminated' or ends='truncated' (--ends), or an expression that is true "
                "where one ended."
            )
        successor[successor == episodes.ENDED] = states
        successor[successor == MISSING] = states + 1
    return kept.successor


def _refuse_row(reader: LogColumns, fault: int, position: int) -> NoReturn:
    if fault == episodes.AFTER_THE_END:
        cause = (
            "comes after its episode terminated. A reset is not a transition: leave such rows out "
            "with where=, and give each episode its own id"
        )
    else:
        cause = (
            "has the same step as the row before it, so their order is unclear. Remove "
            "repeated rows, or name finer episode or step columns"
        )
    several = len(reader.options.sources) > 1 and reader.roles.has_episodes
    hint = " If each file numbers its own episodes, add 'file' to episode=." * several
    raise InputError(f"The log's {_place(reader, position)} {cause}.{hint}")


def _place(reader: LogColumns, position: int) -> str:
    """Only errors need a row's number and episode, so they are read again."""
    for table in reader.tables():
        if position < len(table.frame):
            names = [
                as_text(table.frame[position, h]) for h in reader.roles.used.get("episode", [])
            ]
            episode = f" (episode {', '.join(names)})" if names else ""
            return f"row {table.row_numbers[position]} of {table.name}{episode}"
        position -= len(table.frame)
    raise InputError("The log changed while it was being read.")


def _dropped(raw: Raw, reader: LogColumns) -> dict[str, int]:
    dropped = reader.dropped.copy()
    for rows in blocks(len(raw.state)):
        read, idle = raw.marks[rows] != episodes.FILTERED, raw.action[rows] == MISSING
        dropped["no action"] += int((read & idle).sum())
        dropped["no state"] += int((read & ~idle & (raw.state[rows] == MISSING)).sum())
    return dict(+dropped)


def _dropped_note(dropped: dict[str, int]) -> str:
    return f"Rows dropped: {'; '.join(f'{n:,} {why}' for why, n in dropped.items())}."


def _notes(
    reader: LogColumns, dropped: dict[str, int], kept: Linked, states: int, closing_rewards: int
) -> tuple[str, ...]:
    notes = list(reader.roles.notes)
    if reader.bins:
        binned = ", ".join(f"{name} ({bins})" for name, bins in reader.bins.items())
        notes.append(f"Bins are named by their lower edges: {binned}.")
    if dropped:
        notes.append(_dropped_note(dropped))
    if closing_rewards:
        notes.append(
            f"{closing_rewards:,} closing rows have a {reader.roles.payoff} but no decision. "
            "It was added to the decision before."
        )
    lost = sum(int((kept.successor[rows] > states).sum()) for rows in blocks(len(kept.row)))
    if lost:
        notes.append(f"{lost:,} rows were cut off or precede a gap, so their successor is unknown.")
    if len(reader.options.sources) > 1 and reader.roles.has_episodes and not reader.roles.by_file:
        notes.append("Rows with the same episode id form one episode, whichever file they are in.")
    return tuple(notes)

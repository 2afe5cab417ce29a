"""What to do in each state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from surefoot.core.arguments import random_generator, whole_number
from surefoot.core.bins import Bins
from surefoot.core.errors import InputError, UnknownLabelError
from surefoot.core.forks import queries_polars
from surefoot.core.frames import to_polars
from surefoot.core.labels import MISSING, Labels, as_text, header_key
from surefoot.core.memory import require_memory
from surefoot.core.rows import offsets, segment_numbers
from surefoot.core.stage import beyond_rounding
from surefoot.core.types import Floats, Indices, Mask, Seed

if TYPE_CHECKING:
    import polars as pl

_RAISE: Any = object()


class Rule(NamedTuple):
    """One step's decisions.

    A sure rule has one action per state, MISSING where it has none. A random rule lists the
    actions of state s, with their probabilities, from `start[s]` to `start[s + 1]`. A rule
    from a log marks as `deferred` the states where it keeps logged practice.
    """

    action: Indices
    start: Indices | None = None
    probability: Floats | None = None
    deferred: Mask | None = None

    @classmethod
    def of(cls, state: Indices, action: Indices, probability: Floats, state_count: int) -> Rule:
        """A rule from entries in any order, whose probabilities are positive."""
        if np.bincount(state).max(initial=0) <= 1:
            sure = np.full(state_count, MISSING, np.int32)
            sure[state] = action
            return cls(sure)
        width = int(action.max()) + 1
        cells, entry = np.unique(state.astype(np.int64) * width + action, return_inverse=True)
        start = offsets(np.bincount(cells // width, minlength=state_count))
        return cls(
            (cells % width).astype(np.int32), start, np.bincount(entry, probability).astype(float)
        )

    def entries(self) -> tuple[Indices, Indices, Floats]:
        """States, actions and probabilities, in state order."""
        if self.start is not None and self.probability is not None:
            return segment_numbers(self.start), self.action, self.probability
        state = np.flatnonzero(self.action != MISSING)
        return state, self.action[state], np.ones(len(state))

    def at(self, state: int) -> dict[int, float]:
        if self.start is not None and self.probability is not None:
            part = slice(*self.start[state : state + 2])
            return dict(
                zip(self.action[part].tolist(), self.probability[part].tolist(), strict=True)
            )
        return {} if self.action[state] == MISSING else {int(self.action[state]): 1.0}

    def likeliest(self) -> Indices:
        """Each state's most probable action, or MISSING."""
        if self.start is None:
            return self.action
        state, action, probability = self.entries()
        order, acting = np.lexsort((-probability, state)), np.diff(self.start) > 0
        likeliest = np.full(len(acting), MISSING)
        likeliest[acting] = action[order][self.start[:-1][acting]]
        return likeliest


def checked_rule(
    state: Indices, action: Indices, probability: Floats, states: Labels, slack: Any = 0.0
) -> Rule:
    """A rule from a user's entries. `slack` is how far printing may have rounded each."""
    if (wrong := ~(probability >= 0)).any():
        raise InputError(
            f"The policy has a probability of {probability[wrong.argmax()]} in state "
            f"{states[state[wrong.argmax()]]!r}."
        )
    sums = np.bincount(state, probability)[state]
    allowed = np.bincount(state, np.broadcast_to(slack, state.shape))[state]
    if (wrong := beyond_rounding(sums, allowed)).any():
        raise InputError(
            f"The policy's probabilities in state {states[state[wrong.argmax()]]!r} sum to "
            f"{sums[wrong.argmax()]:.8g}, not 1."
        )
    played = probability > 0
    return Rule.of(state[played], action[played], (probability / sums)[played], len(states))


class Policy:
    """Call it with a state to get an action, and with the step too if it depends on that.

    Every result has one, and `read_policy` makes one from a table. `rules` has one entry, or one
    for each step.
    """

    def __init__(
        self,
        states: Labels,
        actions: Labels,
        rules: Sequence[Rule],
        stationary: bool = True,
        notes: Sequence[str] = (),
        learned_from: str | None = None,
        columns: Sequence[str] = (),
    ) -> None:
        self.states, self.actions, self.rules, self.stationary = states, actions, rules, stationary
        self.notes = tuple(notes)  # on how it was read
        self.learned_from = learned_from  # a log's fingerprint
        self.columns = tuple(columns)  # that log's own headers for the state

    @property
    def bins(self) -> dict[str, Bins]:
        """By column, for `read_log` to cut another log in the same way."""
        return {name: cut for name, cut in zip(self.columns, self.states.bins, strict=False) if cut}

    def rule(self, step: int = 0) -> Rule:
        """One step's decisions, by position in `states` and `actions`."""
        if whole_number("step", step, least=0) >= len(self.rules) and not self.stationary:
            raise InputError(f"The policy covers steps 0 to {len(self.rules) - 1}, not {step}.")
        return self.rules[0 if self.stationary else step]

    def __call__(
        self, state: Any, step: int = 0, *, fallback: Any = _RAISE, rng: Seed = None
    ) -> Any:
        """The action, drawn with `rng` if the policy is random, or None in a terminal state.

        An unknown state raises, unless there is a `fallback` to return.
        """
        if fallback is not _RAISE and self.states.find(state) == MISSING:
            return fallback
        options = self.probabilities(state, step)
        if len(options) <= 1:
            return next(iter(options), None)
        drawn = random_generator(rng).choice(len(options), p=list(options.values()))
        return list(options)[drawn]

    def defers(self, state: Any, step: int = 0) -> bool:
        """Whether it keeps logged practice there, at the logged frequencies."""
        deferred = self.rule(step).deferred
        return deferred is not None and bool(deferred[self.states.index(state)])

    def probabilities(self, state: Any, step: int = 0) -> dict[Any, float]:
        """The chance of each action that it plays there."""
        options = self.rule(step).at(self.states.index(state))
        return {self.actions[action]: probability for action, probability in options.items()}

    def apply(
        self, frame: Any, *, column: str = "action", fallback: Any = _RAISE, rng: Seed = None
    ) -> pl.DataFrame:
        """The frame as a Polars frame, with the policy's action for each row in a new `column`.

        It needs a `state` column or one per component, and `step` if the policy depends on that.
        A policy from a log takes that log's own columns, unbinned, and adds a column `deferred`.
        """
        import polars as pl

        frame, generator = to_polars(frame), random_generator(rng)
        if taken := set(self.actions.headers(column)) & set(frame.columns):
            raise InputError(f"The frame has a column {taken.pop()!r}. Name another with column=.")
        state = self._states_in(frame, may_lack=fallback is not _RAISE)
        unknown, action = state == MISSING, np.full(len(frame), MISSING)
        deferred = np.zeros(len(frame), bool)
        for step, rows in [(0, slice(None))] if self.stationary else _rows_by_step(frame):
            action[rows] = _drawn(self.rule(step), state[rows], generator)
            if (kept := self.rule(step).deferred) is not None:
                deferred[rows] = kept[state[rows]] & ~unknown[rows]
        if unknown.any() and fallback is not None:
            action[unknown] = self.actions.index(fallback, "action")
        elif unknown.any():
            action[unknown] = MISSING
        marks = [] if self.rules[0].deferred is None else [pl.Series("deferred", deferred)]
        columns = [*frame, *self.actions.to_series(column, action), *marks]
        return pl.DataFrame({series.name: series for series in columns})

    @queries_polars
    def _states_in(self, frame: pl.DataFrame, may_lack: bool) -> Indices:
        import polars as pl

        headers, parts = self.states.headers("state"), self.states.components or ["state"]
        if self.learned_from and not self.columns:  # the log had no state
            keys = pl.select(pl.repeat(self.states[0], len(frame)))
        else:
            names = zip(self.columns or headers, headers, parts, strict=True)
            keys = frame.select(pl.col(_header(frame, *options)) for options in names)
        state = self.states.find_rows(keys)
        if (unknown := state == MISSING).any() and not may_lack:
            row = int(unknown.argmax())
            label = as_text(keys.row(row) if self.states.components else keys[row, 0])
            raise UnknownLabelError(f"Row {row} has the unknown state {label}. Pass fallback=.")
        return state

    def to_frame(self) -> pl.DataFrame:
        """Columns `state, action, probability`, after `step` if the policy depends on it."""
        import polars as pl

        rows = sum(len(rule.action) for rule in self.rules)
        require_memory(60 * rows, f"The policy's table of {rows:,} rows")
        entries = [rule.entries() for rule in self.rules]
        state, action, probability = map(np.concatenate, zip(*entries, strict=True))
        step = np.repeat(np.arange(len(entries)), [len(entry[0]) for entry in entries])
        deferred = [
            rule.deferred[entry[0]]
            for rule, entry in zip(self.rules, entries, strict=True)
            if rule.deferred is not None
        ]
        return pl.DataFrame(
            [
                *([] if self.stationary else [pl.Series("step", step)]),
                *self.states.to_series("state", state),
                *self.actions.to_series("action", action),
                pl.Series("probability", probability),
                *([pl.Series("deferred", np.concatenate(deferred))] if deferred else []),
            ]
        )

    def __repr__(self) -> str:
        steps = "" if self.stationary else f", {len(self.rules):,} steps"
        return f"Policy({len(self.states):,} states, {len(self.actions):,} actions{steps})"


@queries_polars
def _rows_by_step(frame: pl.DataFrame) -> list[tuple[Any, Any]]:
    steps = frame[_header(frame, "step")].to_frame("step").with_row_index()
    groups = steps.group_by("step", maintain_order=True)
    return [(step, group["index"].to_numpy()) for (step,), group in groups]


def _header(frame: pl.DataFrame, *names: str) -> str:
    headers = {header_key(header): header for header in frame.columns}
    for name in names:
        if header_key(name) in headers:
            return headers[header_key(name)]
    raise InputError(f"The frame needs a column {names[0]!r}. It has {frame.columns}.")


def _drawn(rule: Rule, state: Indices, rng: np.random.Generator) -> Indices:
    if rule.start is None or rule.probability is None:
        return rule.action[state]
    first, last = rule.start[:-1][state].astype(int), rule.start[1:][state].astype(int)
    cumulative = np.append(0, rule.probability.cumsum())
    entry = np.searchsorted(cumulative, cumulative[first] + rng.random(len(state)), "right") - 1
    return np.where(last > first, rule.action[np.minimum(entry, last - 1)], MISSING)

"""A model from a function that lists the outcomes of many states at once."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from surefoot.core.arguments import float_array, listed, whole_number
from surefoot.core.errors import InputError
from surefoot.core.labels import MISSING, Labels
from surefoot.core.mdp import MDP
from surefoot.core.numbering import Numbering
from surefoot.core.outcomes import BYTES_AN_OUTCOME, Outcomes
from surefoot.core.rows import check_size
from surefoot.core.stage import Naming
from surefoot.core.types import Array, Indices, Label
from surefoot.formats.functions import OUTCOME_FORM, nothing_returned, too_many_states

MOST_STATES = 20_000_000
BATCH = 1 << 16  # states per call; their arrays stay in the processor's cache


def from_vectorized(
    outcomes: Callable[[Any, Any], Iterable[Sequence[Any]]],
    start: Any,
    actions: Iterable[Label],
    *,
    available: Callable[[Any, Any], Any] | None = None,
    states: Any = None,
    minimize: bool = False,
    components: Sequence[str] | None = None,
    max_states: int = MOST_STATES,
) -> MDP:
    """Like `from_function`, for states that are integers or tuples of integers, and far faster.

    Args:
        outcomes: `outcomes(states, action)` gets an integer array, or a tuple with one array per
            component. Each item of each outcome that it gives is an array over those states, or
            one value for all.
        start: The first state, or a mapping from states to probabilities.
        actions: The actions.
        available: `available(states, action)` says where the action may be taken; by default,
            everywhere. A state with no action is terminal.
        states: More states to search from, in the form that `outcomes` gets. The search makes a
            call for each step of depth, so a long chain builds much faster with its states listed.
        minimize: Treat rewards as costs.
        components: Names for the parts of tuple states.
        max_states: Refuse to go past this many states.
    """
    first = list(start) if isinstance(start, Mapping) else [start]
    action_labels = Labels.given("action", actions := listed("actions", actions), len(actions))
    search = _Search(Labels.of(first, components), whole_number("max_states", max_states))
    if states is not None:
        search.number(states, "states")

    done = 0
    while done < search.numbering.count:
        batch = np.arange(done, min(done + BATCH, search.numbering.count), dtype=np.int32)
        done += len(batch)
        for position, action in enumerate(actions):
            here = batch
            if available is not None:
                here = batch[_spread(available(search.view(batch), action), batch, "available")]
            given = outcomes(search.view(here), action) if len(here) else ()
            if given is None:
                raise nothing_returned(f"action {action!r}")
            for outcome in given:
                search.add(here, position, outcome, f"An outcome of action {action!r}")
        forecast = search.outcomes * search.numbering.count // done if done >= BATCH else 0
        check_size(max(forecast, search.outcomes), BYTES_AN_OUTCOME)
    labels, found = search.finish()
    weights = np.zeros(len(labels))
    weights[search.first] = float_array(
        "start", list(start.values()) if isinstance(start, Mapping) else 1
    )
    return MDP.from_outcomes(found, Naming(labels, action_labels, minimize), weights)


def integer_range(count: int) -> Indices:
    """The states 0 to count - 1, refused before they take memory if they are too many."""
    if count > MOST_STATES:
        raise InputError(f"That size has {count:,} states; the limit is {MOST_STATES:,}.")
    return np.arange(count)


class _Search:
    def __init__(self, first: Labels, max_states: int) -> None:
        self._components, self._max_states = first.components, max_states
        self._tuple: Any = namedtuple("States", first.components, rename=True)  # type: ignore[misc]
        self.numbering = Numbering(len(first.columns))
        self._parts: list[list[Array]] = [[] for _ in range(6)]
        self.outcomes = 0
        self._endings: list[tuple[Indices, Array]] = []
        self.first = self.number(first.columns if first.components else first.columns[0], "start")

    def view(self, batch: Indices) -> Any:
        """The states as the user's function gets them."""
        columns = self.numbering.vectors[batch].T.copy()
        return self._tuple._make(columns) if self._components else columns[0]

    def number(self, states: Any, what: str) -> Indices:
        return self._numbered(self._vectors(states, what, None))

    def add(self, here: Indices, action: int, outcome: Sequence[Any], what: str) -> None:
        if not isinstance(outcome, tuple | list) or len(outcome) not in (3, 4):
            raise InputError(f"{what} is not of the form {OUTCOME_FORM}.")
        probability = _spread(outcome[0], here, f"{what}: its probability", np.float64)
        reward = _spread(outcome[2], here, f"{what}: its reward", np.float64)
        ended = _spread(outcome[3] if len(outcome) == 4 else False, here, f"{what}: terminated")
        vectors = self._vectors(outcome[1], f"{what}: its next state", here)

        # An outcome that cannot happen brings in no state, and an ending is not searched from.
        successor, going_on = here.copy(), (probability != 0) & ~ended
        if going_on.all():
            successor = self._numbered(vectors)
        else:
            successor[going_on] = self._numbered(vectors[going_on])
            if (ending := ended & (probability != 0)).any():
                successor[ending] = MISSING
                self._endings.append((successor, vectors[ending]))
        self.outcomes += len(here)
        action_column = np.broadcast_to(np.int32(action), here.shape)
        for part, column in zip(
            self._parts, (here, action_column, successor, probability, reward, ended), strict=True
        ):
            part.append(column)

    def finish(self) -> tuple[Labels, Outcomes]:
        for successor, vectors in self._endings:
            successor[successor == MISSING] = self._numbered(vectors)
        if not self._parts[0]:
            raise InputError("The model has no transitions.")
        found = self.numbering.vectors[: self.numbering.count]
        labels, rank = Labels(len(found), list(found.T), self._components).sorted()
        self.first = rank[self.first]
        columns = [np.concatenate(self._parts.pop(0)) for _ in range(6)]
        state, action, successor, probability, reward, ended = columns
        return labels, Outcomes(rank[state], action, rank[successor], probability, reward, ended)

    def _vectors(self, states: Any, what: str, here: Indices | None) -> Array:
        width = len(self._components)
        if width and (not isinstance(states, tuple | list) or len(states) != width):
            raise InputError(f"{what} must be a tuple of {width} components.")
        parts = [np.ravel(part) for part in (states if width else [states])]
        vectors = np.empty(
            (max(map(len, parts)) if here is None else len(here), len(parts)), np.int64
        )
        for i, part in enumerate(parts):
            if part.dtype.kind not in "biu" and not (
                part.dtype.kind == "f" and (part % 1 == 0).all()
            ):
                raise InputError(f"{what} must hold whole numbers. For others, use from_function.")
            vectors[:, i] = _spread(part, vectors, what, np.int64)
        return vectors

    def _numbered(self, vectors: Array) -> Indices:
        numbers = self.numbering.number(vectors)
        if self.numbering.count > self._max_states:
            latest = self.numbering.vectors[self.numbering.count - 1].tolist()
            raise too_many_states(
                self._max_states, tuple(latest) if self._components else latest[0]
            )
        return numbers


def _spread(values: Any, over: Array, what: str, kind: type = bool) -> Array:
    """One value per state. It is a copy, since the user's function may reuse its arrays."""
    try:
        return np.broadcast_to(np.array(values, kind), len(over))
    except (TypeError, ValueError):
        raise InputError(
            f"{what} must be one number, or one for each of {len(over)} states."
        ) from None

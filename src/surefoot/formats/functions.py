"""A model from a Python function that lists the outcomes of a state and an action."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from surefoot.core.arguments import listed, whole_number
from surefoot.core.errors import InputError
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import Outcomes
from surefoot.core.stage import Naming
from surefoot.core.types import Label

OUTCOME_FORM = "(probability, next_state, reward) or (probability, next_state, reward, terminated)"


def from_function(
    outcomes: Callable[..., Iterable[Sequence[Any]]],
    start: Any,
    actions: Iterable[Label] | Callable[..., Iterable[Label]],
    *,
    steps: int | None = None,
    minimize: bool = False,
    components: Sequence[str] | None = None,
    max_states: int = 1_000_000,
) -> MDP:
    """Build the model of every state that can be reached from the start.

    Args:
        outcomes: `outcomes(state, action)` gives `(probability, next_state, reward)` tuples, with
            `terminated` as an optional fourth item. No outcomes means the action is unavailable.
        start: The first state, or a mapping from states to probabilities. A state is any hashable
            value; tuples have components, and named tuples name them.
        actions: The actions, or a function from a state to its actions. A state with none is
            terminal.
        steps: For a model that differs by step. Both functions then take the step as their last
            argument.
        minimize: Treat rewards as costs.
        components: Names for the parts of tuple states.
        max_states: Refuse to go past this many states.
    """
    whole_number("max_states", max_states)
    first = start if isinstance(start, Mapping) else {_hashable(start): 1.0}
    fixed = [] if callable(actions) else listed("actions", actions)
    actions_in = actions if callable(actions) else lambda *_: fixed
    found = OutcomeList(first, fixed)

    def successors(state: Label, *step: int) -> Iterator[Label]:
        for action in fixed or listed(f"The actions of state {state!r}", actions_in(state, *step)):
            yield from found.add(state, action, outcomes(state, action, *step), *step)
            if len(found.states) > max_states:
                raise too_many_states(max_states, next(reversed(found.states)))

    frontier = list(first)
    if steps is None:
        seen = set(frontier)
        for state in frontier:
            for successor in successors(state):
                if successor not in seen:
                    seen.add(successor)
                    frontier.append(successor)
        return found.model(first, minimize, components)

    for step in range(whole_number("steps", steps)):
        frontier = list({onward: None for state in frontier for onward in successors(state, step)})
    return found.model(first, minimize, components, steps)


def nothing_returned(where: str) -> InputError:
    return InputError(f"The outcomes of {where} are None. Return a list of them, or yield each.")


def too_many_states(limit: int, latest: Any) -> InputError:
    return InputError(
        f"More than max_states={limit:,} states can be reached, among them {latest!r}. "
        "Bound the part of the state that keeps growing, or raise max_states."
    )


class OutcomeList:
    """Collects outcomes one by one, numbering states and actions as they appear."""

    def __init__(self, states: Iterable[Label], actions: Iterable[Label]) -> None:
        self.states = {state: i for i, state in enumerate(states)}
        self._actions = {action: i for i, action in enumerate(dict.fromkeys(actions))}
        self._integers, self._floats = array("i"), array("d")

    def add(self, state: Any, action: Any, outcomes: Any, step: int = 0) -> list[Label]:
        """Returns the next states from which the episode goes on."""
        states, going_on = self.states, []
        if outcomes is None:
            raise nothing_returned(f"state {state!r}, action {action!r}")
        for outcome in outcomes:
            try:
                probability, successor, reward, terminated = (
                    (*outcome, False) if len(outcome) == 3 else outcome
                )
                self._floats.extend((probability, reward))
                self._integers.extend(
                    (
                        states[state],
                        self._actions.setdefault(action, len(self._actions)),
                        # An outcome that cannot happen must not bring in a state.
                        states.setdefault(successor if probability else state, len(states)),
                        bool(terminated),
                        step,
                    )
                )
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"State {state!r}, action {action!r} has the outcome {outcome!r}. Each must be "
                    f"{OUTCOME_FORM}, with a hashable state ({error})."
                ) from None
            if probability and not terminated:
                going_on.append(successor)
        return going_on

    def model(
        self,
        start: Any,
        minimize: bool = False,
        components: Sequence[str] | None = None,
        steps: int | None = None,
        notes: Iterable[str] = (),
    ) -> MDP:
        state, action, successor, ended, step = np.array(self._integers, np.int32).reshape(-1, 5).T
        probability, reward = np.array(self._floats).reshape(-1, 2).T
        states, rank = Labels.of(self.states, components).sorted()
        outcomes = Outcomes(
            rank[state],
            action,
            rank[successor],
            probability,
            reward,
            ended > 0,
            step if steps else None,
            steps or 0,
        )
        naming = Naming(states, Labels.of(self._actions), minimize)
        return MDP.from_outcomes(outcomes, naming, start, notes)


def _hashable(start: Any) -> Label:
    try:
        hash(start)
    except TypeError:
        raise InputError(
            f"start must be a hashable state, such as a tuple, or a mapping from states to "
            f"probabilities, not {type(start).__name__}."
        ) from None
    state: Label = start
    return state

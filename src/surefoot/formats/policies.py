"""A policy from whatever the user has: a table, an array, a mapping or a function."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from surefoot.core.arguments import float_array
from surefoot.core.devices import to_host
from surefoot.core.errors import InputError
from surefoot.core.findings import Findings
from surefoot.core.frames import is_frame
from surefoot.core.labels import MISSING, Labels
from surefoot.core.linear_policy import LinearPolicy
from surefoot.core.mdp import MDP
from surefoot.core.policy import Policy, Rule, checked_rule
from surefoot.formats import saved
from surefoot.formats.paths import path_of


def read_policy(
    source: Any,
    *,
    columns: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Policy:
    """Read a table `state, action`, with optional `probability` and `step`, or a saved result.

    The source is a path or a frame, and the options are those of `read_model`.
    """
    if isinstance(source, str | PathLike) and path_of(source).suffix.lower() == ".npz":
        return saved.read(source, Findings).policy
    from surefoot.formats.policy_table import policy_from_table  # Polars is slow to import

    return policy_from_table(source, columns, sheet, decimal)


def as_policy(policy: Any, mdp: MDP, horizon: int | None) -> Policy:
    if isinstance(policy, Findings):
        return policy.policy
    if isinstance(getattr(policy, "policy", None), LinearPolicy):
        policy = policy.policy
    if isinstance(policy, LinearPolicy) and policy.stationary:
        return _from_function(lambda state: policy(state), mdp, horizon)
    if isinstance(policy, Policy):
        return policy
    if is_frame(policy) or isinstance(policy, str | PathLike):
        return read_policy(policy)
    if isinstance(policy, Mapping):
        decisions = ((mdp.states.index(state), choice) for state, choice in policy.items())
        return Policy(mdp.states, mdp.actions, [_from_decisions(decisions, mdp)])
    if callable(policy):
        return _from_function(policy, mdp, horizon)
    return Policy(mdp.states, mdp.actions, [_from_array(to_host(policy), mdp)])


def _from_function(function: Callable[..., Any], mdp: MDP, horizon: int | None) -> Policy:
    states = _with_named_components(mdp.states)
    if not _takes_step(function):
        decisions = ((i, function(states[i])) for i in np.flatnonzero(~mdp.terminal).tolist())
        return Policy(mdp.states, mdp.actions, [_from_decisions(decisions, mdp)])
    if horizon is None:
        raise InputError("The policy takes a state and a step, so it needs a horizon.")
    rules = []
    for step in range(horizon):
        acting = np.flatnonzero(mdp.stage(step).rows.acting).tolist()
        rules.append(_from_decisions([(i, function(states[i], step)) for i in acting], mdp))
    return Policy(mdp.states, mdp.actions, rules, stationary=False)


def _takes_step(function: Callable[..., Any]) -> bool:
    try:
        signature = inspect.signature(function)
        signature.bind("state")
    except TypeError:
        return True
    except ValueError:  # some built-in functions have no signature
        return False
    return list(signature.parameters)[1:2] == ["step"]


def _with_named_components(states: Labels) -> list[Any]:
    if not states.components:
        return list(states)
    named: Any = namedtuple("State", states.components, rename=True)  # type: ignore[misc]
    return list(map(named._make, states))


def _from_decisions(decisions: Iterable[tuple[int, Any]], mdp: MDP) -> Rule:
    entries = []
    for state, choice in decisions:
        for label, probability in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
            if (action := mdp.actions.find(label)) != MISSING:
                entries.append((state, action, probability))
            elif label is not None:
                raise InputError(
                    f"The policy plays {label!r} in {mdp.naming.state(state)}, but the model's "
                    f"actions are {mdp.actions.preview()}."
                )
    table = float_array("The policy's probabilities", entries).reshape(-1, 3)
    return checked_rule(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2], mdp.states)


def _from_array(policy: Any, mdp: MDP) -> Rule:
    states, actions, terminal = len(mdp.states), len(mdp.actions), mdp.terminal
    is_list = isinstance(policy, list | tuple)
    array = np.asarray(policy, object if is_list else None)
    tuple_actions = is_list and mdp.actions.components and isinstance(policy[0], tuple)
    if array.shape == (states, actions) and not tuple_actions:
        table = float_array("The policy", array)
        state, action = np.nonzero((table != 0) & ~terminal[:, None])
        return checked_rule(state, action, table[state, action], mdp.states)
    if array.shape[: 1 if tuple_actions else None] != (states,):
        raise InputError(
            f"The policy has shape {array.shape}. Give {states} actions, probabilities of shape "
            f"({states}, {actions}), a mapping, a table or a function."
        )
    # Integers are positions among the actions, unless the actions' own labels are numbers.
    by_position = mdp.actions.numbered or not any(isinstance(a, int | float) for a in mdp.actions)
    integers = array.dtype.kind in "iu" or all(isinstance(a, int | np.integer) for a in policy)
    if by_position and integers:
        if (wrong := ~terminal & ((array < 0) | (array >= actions))).any():
            raise InputError(
                f"The policy plays action number {array[wrong.argmax()]} in "
                f"{mdp.naming.state(int(wrong.argmax()))}, but they run from 0 to {actions - 1}."
            )
        return Rule(np.where(terminal, MISSING, array).astype(np.int32))
    return _from_decisions(((i, a) for i, a in enumerate(policy) if not terminal[i]), mdp)

"""The columns of a policy's table, and how they become a policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.outcomes import rows_by_step
from surefoot.core.policy import Policy, checked_rule
from surefoot.formats.cells import Numbers
from surefoot.formats.label_columns import encode, require_filled
from surefoot.formats.roles import LIKE_STEP, Roles, Schema
from surefoot.formats.table import read_table

SCHEMA = Schema(
    names={"state": ["idstate"], "action": ["idaction"], "probability": ["prob"], "step": []},
    required=("state", "action"),
    foreign=("nextstate", "idstateto"),
    lookalikes={"probability": "prob|^(p|weight|share|propensity)$", "step": LIKE_STEP},
    option="--policy-column",
)


@queries_polars
def policy_from_table(
    source: Any, columns: Mapping[str, Any] | None, sheet: str | None, decimal: str | None
) -> Policy:
    roles = Roles(SCHEMA, columns)
    table = read_table(source, roles, sheet)
    state_headers = roles.require(table, "state", components=True)
    action_headers = roles.require(table, "action", components=True)
    chance, step = roles.find(table, "probability"), roles.find(table, "step")
    notes = roles.notes(table)

    # A state with no action is terminal, as in `Result.to_frame`.
    table = table.only(table.frame[action_headers[0]].is_not_null())
    if table.frame.is_empty():
        raise InputError(f"No row of {table.name} has an action.")
    require_filled(table, state_headers + action_headers)
    states, (state,) = encode(table, "state", [state_headers])
    actions, (action,) = encode(table, "action", [action_headers])
    numbers, every_row = Numbers(table, [chance], decimal), np.arange(len(state))
    probability = numbers.read(chance) if chance else np.ones(len(state))
    slack = numbers.printed_rounding(chance, every_row) if chance else np.zeros(len(state))
    rules = [
        checked_rule(state[rows], action[rows], probability[rows], states, slack[rows])
        for rows in (rows_by_step(numbers.steps(step, notes), "policy") if step else [every_row])
    ]
    return Policy(states, actions, rules, stationary=not step, notes=notes)

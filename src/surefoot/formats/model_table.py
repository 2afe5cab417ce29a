"""The columns of a model's table, and how they become a model."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from surefoot.core.errors import InputError
from surefoot.core.game import Game, joint_labels
from surefoot.core.intervals import Bounds
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import Outcomes
from surefoot.core.stage import Naming, beyond_rounding
from surefoot.core.types import Floats, Indices
from surefoot.formats.cells import Numbers, flags
from surefoot.formats.label_columns import encode, refuse_slips, require_filled
from surefoot.formats.roles import LIKE_STEP, LIKE_TERMINATED, Roles, Schema
from surefoot.formats.table import read_table

SCHEMA = Schema(
    names={
        "state": ["idstatefrom"],
        "action": ["idaction"],
        "next_state": ["idstateto"],
        "probability": ["prob"],
        "lower": [],
        "upper": [],
        "reward": [],
        "cost": [],
        "terminated": [],
        "step": [],
        "start_probability": [],
        "opponent_action": [],
    },
    required=("state", "action", "next_state"),
    foreign=(),
    lookalikes={
        "terminated": LIKE_TERMINATED,
        "step": LIKE_STEP,
        "opponent_action": "opponent|adversar|^(player|action)(2|b|two)|^(other|rival|enemy)action",
        "start_probability": "^(start|init|initial)(prob|dist)",
    },
    option="--column",
)


class ModelTable:
    def __init__(
        self, source: Any, columns: Mapping[str, Any] | None, sheet: str | None, decimal: str | None
    ) -> None:
        self._roles = roles = Roles(SCHEMA, columns)
        self._table = table = read_table(source, roles, sheet)
        self._decimal = decimal
        self._state = roles.require(table, "state", components=True)
        self._action = roles.require(table, "action", components=True)
        self._opponent = roles.find_parts(table, "opponent_action")
        roles.require(table, "next_state", components=True)
        self._next_state = roles.pair_next_state(table)
        self._chances = [
            header
            for role in (
                ["lower", "upper"]
                if roles.find(table, "lower") or roles.find(table, "upper")
                else ["probability"]
            )
            for header in roles.require(table, role)
        ]
        self._cost = roles.find(table, "cost")
        if self._cost and roles.find(table, "reward"):
            raise InputError(
                f"{table.name} has both a reward and a cost column. Combine them, or leave one "
                "out with columns={'cost': None} (--column cost=)."
            )
        self._payoff = self._cost or roles.require(table, "reward")[0]
        self._terminated = roles.find(table, "terminated")
        self._step = roles.find(table, "step")
        self._start = roles.find(table, "start_probability")
        self._notes = roles.notes(table)

    def model(self, start: Any, minimize: bool, exact_labels: bool) -> MDP | Game:
        whole = self._table
        ended = (
            flags(whole, self._terminated) if self._terminated else np.zeros(len(whole.frame), bool)
        )
        outcome = [*self._action, *self._opponent, *self._next_state, *self._chances]
        bare = np.logical_and.reduce(
            [ended, *(whole.frame[h].is_null().to_numpy() for h in outcome)]
        )
        table = whole.only(pl.Series(~bare)) if bare.any() else whole

        require_filled(whole, self._state)
        require_filled(table, [*self._action, *self._opponent])
        require_filled(whole, self._next_state, excused=ended)
        numbers = Numbers(table, [*self._chances, self._payoff], self._decimal)
        chances, payoff = list(map(numbers.read, self._chances)), numbers.read(self._payoff)
        for header, chance in zip(self._chances, chances, strict=True):
            if (wrong := (chance < 0) | (chance == np.inf)).any():
                table.refuse(header, wrong, ", but a probability lies between 0 and 1.")
        step = Numbers(whole, [], ".").steps(self._step, self._notes) if self._step else None

        states, (state, next_state) = encode(whole, "state", [self._state, self._next_state])
        actions, (action,) = encode(table, "action", [self._action])
        players, parts = [actions], None
        if self._opponent:
            replies, (reply,) = encode(table, "opponent_action", [self._opponent])
            cells, action = np.unique(
                action.astype(np.int64) * len(replies) + reply, return_inverse=True
            )
            players.append(replies)
            actions, parts = joint_labels(players, np.divmod(cells, len(replies)))
        if start is None and self._start:
            start = self._start_distribution(self._start, states, state)
        next_state = np.where(next_state < 0, state, next_state)[~bare]
        state = state[~bare]
        if not exact_labels:
            acts, reached = np.zeros((2, len(states)), bool)
            acts[state], reached[next_state] = True, True
            refuse_slips(table.name, states, acts != reached)

        outcomes = Outcomes(state, action, next_state, chances[0], payoff, ended[~bare])
        if len(chances) == 2:
            outcomes = outcomes._replace(bounds=Bounds(*chances))
        if step is not None:
            outcomes = outcomes._replace(step=step[~bare], least_steps=int(step.max()) + 1)
        naming = Naming(states, actions, minimize or self._cost is not None)
        printed = partial(numbers.printed_rounding, self._chances[0])
        try:
            mdp = MDP.from_outcomes(outcomes, naming, start, self._notes, printed)
            return mdp if parts is None else Game.from_joint(mdp, players, parts)
        except InputError:
            if not exact_labels:  # a slip in one row is a likely cause of a wrong sum
                for labels in (states, *players):
                    refuse_slips(table.name, labels, np.ones(len(labels), bool))
            raise

    def _start_distribution(self, header: str, states: Labels, state: Indices) -> Floats:
        """A state's probability may stand on one of its rows, or on all."""
        numbers = Numbers(self._table, [header], self._decimal)
        given = numbers.read(header, blank=0)
        rows, (start, slack) = np.flatnonzero(given), np.zeros((2, len(states)))
        start[state[rows]], slack[state[rows]] = given[rows], numbers.printed_rounding(header, rows)
        if (wrong := (given != 0) & (given != start[state])).any():
            self._table.refuse(header, wrong, ", but another row of that state differs.")
        return start if beyond_rounding(start.sum(), slack.sum()) else start / float(start.sum())

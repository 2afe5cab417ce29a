"""Markov games: in each state, all players pick an action at once.

A game is one model whose actions are the joint ones, and an outline of each player's own.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from surefoot.core import arrays
from surefoot.core.arguments import float_array
from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.core.rows import offsets
from surefoot.core.stage import LARGEST_REWARD, Naming, Stage, outline_of
from surefoot.core.types import Floats, Indices, Label

if TYPE_CHECKING:
    import polars as pl


class MarkovGame:
    """In a state, the joint pairs run through the players' actions, the last player's fastest."""

    joint: MDP  # it pays the first player's reward
    players: tuple[MDP, ...]  # outlines
    payoffs: Floats | None = None  # by joint pair and player, unless the game is zero-sum

    @property
    def states(self) -> Labels:
        return self.joint.states

    @property
    def start(self) -> Floats | None:
        return self.joint.start

    def with_start(self, start: Any) -> Self:
        """The same game with another start."""
        game = copy.copy(self)
        game.joint = self.joint.with_start(start)
        game.players = tuple(player.with_start(start) for player in self.players)
        return game

    def _fill(self, joint: MDP, labels: Sequence[Labels], parts: Sequence[Indices]) -> Self:
        """`parts` has each player's action in each joint one."""
        if joint.has_intervals:
            raise InputError("A game needs probabilities, not intervals.")
        self.joint, naming = joint, joint.naming
        outlines = [
            _outlines(
                stage, naming._replace(step=None if joint.stationary else step), labels, parts
            )
            for step, stage in enumerate(joint.stages)
        ]
        self.players = tuple(
            MDP.from_stages(
                list(stages), naming._replace(actions=own), joint.start, joint.stationary
            )
            for own, stages in zip(labels, zip(*outlines, strict=True), strict=True)
        )
        return self

    def __repr__(self) -> str:
        sizes = " x ".join(f"{len(player.actions):,}" for player in self.players)
        return (
            f"{type(self).__name__}({len(self.states):,} states, {sizes} actions, "
            f"{self.joint.transition_count:,} transitions)"
        )


class Game(MarkovGame):
    """A two-player zero-sum game. The first player gets the reward, and the opponent pays it.

    Args:
        P: Transition probabilities, of shape (S, A, B, S), or sparse of shape (S * A * B, S).
        R: Rewards, of shape (S, A, B) or that of a dense `P`. An action is unavailable if all its
            rewards in a state are infinite.
        opponent_actions: Labels for the opponent's actions.

    The other arguments are those of `MDP`.
    """

    def __init__(
        self,
        P: Any,
        R: Any,
        start: Any = None,
        *,
        states: Iterable[Label] | None = None,
        actions: Iterable[Label] | None = None,
        opponent_actions: Iterable[Label] | None = None,
        minimize: bool = False,
    ) -> None:
        R = float_array("R", R)
        if R.ndim not in (3, 4) or R.shape[3:] not in ((), R.shape[:1]):
            raise InputError(f"R must have shape (S, A, B) or (S, A, B, S), not {R.shape}.")
        count, *sizes = R.shape[:3]
        labels = [
            Labels.given("action", actions, sizes[0]),
            Labels.given("opponent_action", opponent_actions, sizes[1]),
        ]
        R = np.where(np.isinf(R), np.inf if minimize else -np.inf, R)
        names, parts = joint_labels(labels)
        flat = R.reshape(count, prod(sizes), *R.shape[3:])
        joint = MDP(
            _flat(P, count, sizes), flat, start, states=states, actions=names, minimize=minimize
        )
        self._fill(joint.to("cpu"), labels, parts)

    @classmethod
    def from_joint(cls, joint: MDP, labels: Sequence[Labels], parts: Sequence[Indices]) -> Game:
        """The constructor that readers share."""
        return cls.__new__(cls)._fill(joint, labels, parts)

    @property
    def actions(self) -> Labels:
        return self.players[0].actions

    @property
    def opponent_actions(self) -> Labels:
        return self.players[1].actions

    @queries_polars
    def to_frame(self) -> pl.DataFrame:
        """The game as a table with one row per outcome, which `read_model` reads back."""
        headers = self.actions.headers("action") + self.opponent_actions.headers("opponent_action")
        names = zip(self.joint.actions.headers("action"), headers, strict=True)
        return self.joint.to_frame().rename(dict(names))


class GeneralGame(MarkovGame):
    """A game of any number of players, each of whom maximises its own reward.

    Args:
        P: Of shape (S, A1, ..., Am, S), or sparse of shape (S * A1 * ... * Am, S).
        R: Of shape (S, A1, ..., Am, m): each player's reward.
        start: As for `MDP`.
        states: Labels for the states.
    """

    def __init__(
        self, P: Any, R: Any, start: Any = None, *, states: Iterable[Label] | None = None
    ) -> None:
        R = float_array("R", R)
        if R.ndim < 4 or R.shape[-1] != R.ndim - 2:
            raise InputError(
                f"For m players, R must have shape (S, A1, ..., Am, m), not {R.shape}."
            )
        if not (np.abs(R) <= LARGEST_REWARD).all():
            raise InputError("Every reward of a GeneralGame must be finite.")
        count, *sizes, players = R.shape
        labels = list(map(Labels, sizes))
        names, parts = joint_labels(labels)
        first = R[..., 0].reshape(count, -1)
        self._fill(
            MDP(_flat(P, count, sizes), first, start, states=states, actions=names), labels, parts
        )
        self.payoffs = R.reshape(-1, players).copy()


def joint_labels(
    labels: Sequence[Labels], parts: Sequence[Indices] | None = None
) -> tuple[Labels, Sequence[Indices]]:
    """Of every combination of the players' actions, or of those in `parts`."""
    if parts is None:
        sizes = list(map(len, labels))
        parts = np.unravel_index(np.arange(prod(sizes)), sizes)
    columns = [
        column[part] for own, part in zip(labels, parts, strict=True) for column in own.columns
    ]
    return Labels(len(parts[0]), columns, [str(i) for i in range(len(columns))]), parts


def _flat(P: Any, count: int, sizes: Sequence[int]) -> Any:
    P = P if arrays.is_sparse(P) else float_array("P", P)
    shapes = (count, *sizes, count), (count * prod(sizes), count)
    if P.shape not in shapes:
        raise InputError(f"P has shape {P.shape}. To match R it needs {shapes[0]}, or {shapes[1]}.")
    return P.reshape(shapes[1])


def _outlines(
    stage: Stage, naming: Naming, labels: Sequence[Labels], parts: Sequence[Indices]
) -> list[Stage]:
    count, owners, outlines = len(naming.states), stage.rows.owners().astype(np.int64), []
    for own, part in zip(labels, parts, strict=True):
        owner, action = np.divmod(np.unique(owners * len(own) + part[stage.action]), len(own))
        outlines.append(
            outline_of(offsets(np.bincount(owner, minlength=count)), action, np.zeros(len(owner)))
        )
    needed = np.prod([np.diff(outline.rows.pair_start[:-1]) for outline in outlines], axis=0)
    if (lacks := needed != np.diff(stage.rows.pair_start)[:count]).any():
        state = int(lacks.argmax())
        listed = set(
            zip(*(part[stage.action[owners == state]].tolist() for part in parts), strict=True)
        )
        choices = (outline.action[outline.rows.owners() == state].tolist() for outline in outlines)
        hole = next(moves for moves in product(*choices) if moves not in listed)
        names = " against ".join(repr(own[move]) for own, move in zip(labels, hole, strict=True))
        raise InputError(
            f"In {naming.state(state)}, nothing is given for {names}. Every available action "
            "needs an outcome against each of the opponent's."
        )
    return outlines

"""One step's dynamics, checked: the rows that solvers read, and what describes them to users."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.compiled import kernel
from surefoot.core.devices import Device, beside, greatest, least, moved, on_card, to_host
from surefoot.core.errors import InputError
from surefoot.core.intervals import SLACK, Bounds, central_distribution
from surefoot.core.labels import Labels
from surefoot.core.rows import NO_PAIR, Rows, offsets, segment_of, segment_sums, weighted_means
from surefoot.core.threads import in_slices
from surefoot.core.types import UNIT_ROUNDOFF, Floats, Indices, Mask

SUM_TOLERANCE = 1e-6  # covers probabilities held in single precision
MOST_PRINTED_ROUNDING = 0.011  # 0.33 three times passes
LARGEST_REWARD = 1e150  # values and their squares must stay finite

# For the outcomes at given positions, how far printing may have rounded their probabilities.
PrintedRounding = Callable[[Indices], Floats]


@dataclass(frozen=True, eq=False)
class Stage:
    """Rewards here are to be maximised: a model in costs holds their negatives.

    Where a model has endings, `rows` has one terminal state more than the model, the sink, and
    it is the successor of every outcome that ends the episode.
    """

    rows: Rows
    action: Indices  # of each pair, rising within a state
    outcome_reward: Floats | None  # None where each outcome pays its pair's reward
    next_state: Indices  # as the user gave it, also for outcomes that end the episode
    bounds: Bounds | None = None  # of an interval model, whose rows hold a central distribution

    def to(self, device: Device) -> Stage:
        if device == self.rows.device:
            return self
        rows = self.rows.to(device)
        return Stage(
            rows,
            moved(self.action, device),
            moved(self.outcome_reward, device),
            rows.successor
            if self.next_state is self.rows.successor
            else moved(self.next_state, device),
            self.bounds and Bounds(*(moved(side, device) for side in self.bounds)),
        )

    def outcome_rewards(self) -> Floats:
        if self.outcome_reward is None:
            return np.repeat(self.rows.reward, np.diff(self.rows.row_start))
        return self.outcome_reward

    def actions_of(self, pairs: Indices) -> Indices:
        """Each pair's action, keeping NO_PAIR as it is."""
        if not len(self.action):
            return pairs
        pairs = beside(self.action, pairs)
        actions = self.action.take(pairs)
        actions[pairs == NO_PAIR] = NO_PAIR
        return actions

    def pairs_of(self, states: Indices, actions: Indices) -> Indices:
        """The pair of each state and action, or NO_PAIR where the action is not available."""
        states, actions = beside(self.action, states), beside(self.action, actions)
        start = self.rows.pair_start
        usual = start[:-1][states].astype(np.int64) + actions  # if no earlier action is missing
        if ((usual < start[1:][states]) & (actions >= 0)).all() and (
            self.action[usual] == actions
        ).all():
            return to_host(usual)
        width = max(greatest(self.action, 0), greatest(actions, 0)) + 1
        keys = np.append(self.rows.owners().astype(np.int64) * width + self.action, -1)
        wanted = states.astype(np.int64) * width + actions
        found = np.searchsorted(keys[:-1], wanted)
        return to_host(np.where(keys[found] == wanted, found, NO_PAIR))


def outline_of(pair_start: Indices, action: Indices, reward: Floats) -> Stage:
    """A stage with these pairs, in which each leads to the sink."""
    sink = np.full(len(action), len(pair_start) - 1, np.uint32)
    row_start = np.arange(len(action) + 1, dtype=np.uint32)
    pair_start = np.append(pair_start, pair_start[-1])
    rows = Rows(pair_start, row_start, sink, np.ones(len(action)), reward, 1, True)
    return Stage(rows, action.astype(np.int32), None, sink)


class Naming(NamedTuple):
    """What a message needs in order to speak in the user's terms."""

    states: Labels
    actions: Labels
    minimize: bool
    step: int | None = None

    @property
    def sign(self) -> float:
        return -1.0 if self.minimize else 1.0

    @property
    def payoff(self) -> str:
        return "cost" if self.minimize else "reward"

    def state(self, state: int) -> str:
        at = "" if self.step is None else f" at step {self.step}"
        return f"state {self.states[state]!r}{at}"

    def pair(self, state: int, action: int) -> str:
        return f"{self.state(state)}, action {self.actions[action]!r}"


def checked_stage(
    draft: Stage, naming: Naming, notes: list[str], printed: PrintedRounding | None = None
) -> Stage:
    """Check a stage as it came from the user, and make it keep the promises of `Rows`.

    Zero probabilities and unavailable pairs are dropped, sums that are off by rounding are
    rescaled (with a line in `notes`), and mean rewards are filled in. The draft's arrays are
    never written to.
    """

    def name(pair: Any) -> str:
        return naming.pair(segment_of(draft.rows.pair_start, pair), int(draft.action[int(pair)]))

    if draft.bounds is not None:
        central = central_distribution(draft.bounds, draft.rows.row_start, name)
        draft = replace(draft, rows=draft.rows._replace(probability=central))
    rows = draft.rows
    available = _available_pairs(draft, naming, name)
    work = len(rows.successor)
    quick = available.all() and not on_card(available)
    stage = draft
    if not (quick and all(in_slices(_are_distributions, rows.pair_count, work, rows))):
        rows = rows._replace(probability=_normalised(rows, available, name, notes, printed))
        stage = _without_impossible(replace(draft, rows=rows), available)
    rows = stage.rows._replace(longest=greatest(np.diff(stage.rows.row_start), 0))
    if stage.outcome_reward is not None:
        rows = rows.paying(weighted_means(rows.probability, stage.outcome_reward, rows.row_start))
    return replace(stage, rows=rows)


@kernel
def _are_distributions(rows: Rows, first: int, last: int) -> bool:
    """Whether these rows need no mending. It is the usual case, and takes one pass to see."""
    for pair in range(first, last):
        start, end = np.uint64(rows.row_start[pair]), np.uint64(rows.row_start[pair + 1])
        total, positive = 0.0, True
        for i in range(start, end):
            total += rows.probability[i]
            positive &= rows.probability[i] > 0
        if not (positive and abs(total - 1) <= (end - start) * UNIT_ROUNDOFF):
            return False
    return True


def _available_pairs(draft: Stage, naming: Naming, name: Callable[[int], str]) -> Mask:
    rows, by_outcome = draft.rows, draft.outcome_reward is not None
    reward = rows.reward if draft.outcome_reward is None else draft.outcome_reward
    available: Mask = rows.reward != -np.inf
    usual = least(reward, 0) >= -LARGEST_REWARD and greatest(reward, 0) <= LARGEST_REWARD
    if usual and available.all():
        return available

    odd = np.flatnonzero(~(np.abs(reward) <= LARGEST_REWARD))
    pairs = np.searchsorted(rows.row_start, odd, side="right") - 1 if by_outcome else odd
    if by_outcome:  # what cannot happen may pay anything, unless nothing else can happen
        possible = (rows.probability[odd] != 0) | (_row_sums(rows)[pairs] == 0)
        odd, pairs = odd[possible], pairs[possible]
    barred = f"{-np.inf * naming.sign}"
    if (wrong := reward[odd] != -np.inf).any():
        first = wrong.argmax()
        raise InputError(
            f"The {naming.payoff} of {name(pairs[first])} is {naming.sign * reward[odd[first]]}. "
            f"Give a number of size at most {LARGEST_REWARD:g}, or {barred} to mark the action "
            "as unavailable."
        )
    available[pairs] = False
    stuck = rows.acting & (np.diff(offsets(available)[rows.pair_start]) == 0)
    if stuck.any():
        raise InputError(
            f"Every action of {naming.state(int(stuck.argmax()))} has {naming.payoff} {barred}, "
            f"so none is available. Give one of them a finite {naming.payoff}."
        )
    return available


def _normalised(
    rows: Rows,
    available: Mask,
    name: Callable[[int], str],
    notes: list[str],
    printed: PrintedRounding | None,
) -> Floats:
    probability, lengths = rows.probability, np.diff(rows.row_start)
    if not least(probability, 0) >= 0:
        probability = np.where(np.repeat(available, lengths), probability, 0)
        if (wrong := ~(probability >= 0)).any():
            raise InputError(
                f"A probability of {name(segment_of(rows.row_start, wrong.argmax()))} is "
                f"{probability[wrong.argmax()]}. Probabilities must lie between 0 and 1."
            )
    sums = np.where(available, _row_sums(rows._replace(probability=probability)), 1)
    error = np.abs(sums - 1)
    if (error <= lengths * UNIT_ROUNDOFF).all():
        return probability

    if (off := error > SUM_TOLERANCE).any():
        allowed = np.zeros_like(sums)
        if printed is not None:
            outcomes = np.flatnonzero(np.repeat(off, lengths))
            allowed[off] = np.add.reduceat(printed(outcomes), offsets(lengths[off])[:-1])
        if (wrong := beyond_rounding(sums, allowed)).any():
            first = int(wrong.argmax())
            raise InputError(_wrong_sum(name(first), float(sums[first]), int(wrong.sum())))
    if (count := int((error > SLACK).sum())) > 0:
        worst = int(error.argmax())
        notes.append(
            f"Rescaled the rounded probabilities of {count:,} state-action pair(s) to sum to 1. "
            f"Furthest off was {name(worst)}, at {sums[worst]:.12g}."
        )
    rescaled: Floats = np.repeat(sums, lengths)
    np.divide(probability, rescaled, out=rescaled)
    return rescaled


def beyond_rounding(sums: Any, printed_rounding: Any) -> Mask:
    """Which sums of probabilities are too far from 1 to be rescaled."""
    allowed = np.minimum(printed_rounding, MOST_PRINTED_ROUNDING) + SUM_TOLERANCE
    beyond: Mask = np.abs(sums - 1) > allowed
    return beyond


def _wrong_sum(pair: str, total: float, count: int) -> str:
    message = f"The probabilities of {pair} sum to {total:.8g}, not 1."
    if total == 0:
        message += " To mark an action as unavailable, give it reward -inf (or cost inf)."
    elif abs(total - 2) < MOST_PRINTED_ROUNDING:
        message += " Is the pair listed twice?"
    elif abs(total - 100) < 1:
        message += " Write percentages with a % sign."
    return message + (f" {count - 1:,} more pair(s) are also off." if count > 1 else "")


def _row_sums(rows: Rows) -> Floats:
    if on_card(rows.reward):  # with no array as long as the transitions
        sums: Floats = rows.matrix() @ np.ones_like(rows.reward, shape=rows.state_count)
        return sums
    return segment_sums(rows.probability, rows.row_start)


def _without_impossible(stage: Stage, available: Mask) -> Stage:
    rows = stage.rows
    if available.all() and least(rows.probability, 1) > 0:
        return stage
    keep = np.repeat(available, np.diff(rows.row_start)) & (rows.probability > 0)
    successor = rows.successor[keep]
    return Stage(
        rows._replace(
            pair_start=offsets(available)[rows.pair_start],
            row_start=offsets(np.diff(offsets(keep)[rows.row_start])[available]),
            successor=successor,
            probability=rows.probability[keep],
            reward=rows.reward[available],
        ),
        stage.action[available],
        None if stage.outcome_reward is None else stage.outcome_reward[keep],
        successor if stage.next_state is rows.successor else stage.next_state[keep],
        stage.bounds and stage.bounds.at(keep),
    )

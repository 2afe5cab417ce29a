"""Turn a flat list of outcomes, in any order, into stages."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from surefoot.core.errors import InputError
from surefoot.core.intervals import Bounds
from surefoot.core.rows import Rows, check_size, offsets, segment_numbers
from surefoot.core.stage import Naming, PrintedRounding, Stage, checked_stage
from surefoot.core.types import Array, Floats, Indices, Mask

BYTES_AN_OUTCOME = 115  # at the peak, while a list of them becomes a model


class Outcomes(NamedTuple):
    """One entry per outcome. States and actions are positions among their labels."""

    state: Indices
    action: Indices
    next_state: Indices
    probability: Floats
    reward: Floats  # in the user's sign
    terminated: Mask
    step: Indices | None = None
    least_steps: int = 0  # every episode may be over before the model's last step
    bounds: Bounds | None = None  # these, if given, take the place of the probabilities


def stages_from(
    outcomes: Outcomes, naming: Naming, notes: list[str], printed: PrintedRounding | None = None
) -> list[Stage]:
    """One stage, or one for each step if the outcomes name steps."""
    check_size(len(outcomes.state))
    if not len(outcomes.state):
        raise InputError("The model has no transitions.")
    if outcomes.step is None:
        return [_stage(outcomes, slice(None), naming, notes, printed)]
    stages = [
        _stage(outcomes, rows, naming._replace(step=step), notes, printed)
        for step, rows in enumerate(rows_by_step(outcomes.step, "model"))
    ]
    nothing = stages[0].rows.only(np.zeros(stages[0].rows.pair_count, bool))
    no_bounds = outcomes.bounds and outcomes.bounds.at(nothing.successor)
    over = Stage(nothing, stages[0].action[:0], None, nothing.successor, no_bounds)
    return with_common_sink(stages + [over] * (outcomes.least_steps - len(stages)))


def rows_by_step(step: Indices, owner: str) -> list[Indices]:
    """The positions that belong to step 0, to step 1, and so on."""
    order = np.argsort(step, kind="stable")
    groups: list[Indices] = np.split(order, _run_starts(step[order])[1:-1])
    for expected, rows in enumerate(groups):
        if step[rows[0]] != expected:
            raise InputError(f"The {owner} has nothing for step {expected}. Steps run 0, 1, 2, ...")
    return groups


def with_common_sink(stages: list[Stage]) -> list[Stage]:
    """Give every stage the sink if any has it, so that all share one array of values."""
    count = max(stage.rows.state_count for stage in stages)

    def padded(rows: Rows) -> Rows:
        return rows._replace(pair_start=np.append(rows.pair_start, rows.pair_start[-1]))

    return [
        stage if stage.rows.state_count == count else replace(stage, rows=padded(stage.rows))
        for stage in stages
    ]


def _stage(
    outcomes: Outcomes,
    part: slice | Indices,
    naming: Naming,
    notes: list[str],
    printed: PrintedRounding | None,
) -> Stage:
    sink, action_count = len(naming.states), len(naming.actions)
    terminated = outcomes.terminated[part]
    has_endings = bool(terminated.any())
    successor = np.where(terminated, sink, outcomes.next_state[part]).astype(np.uint32)
    cell = outcomes.state[part].astype(np.int64) * action_count + outcomes.action[part]

    if sink * action_count * (sink + 1) < 2**63:  # one key sorts several times faster than two
        order = np.argsort(cell * (sink + 1) + successor, kind="stable")
    else:
        order = np.lexsort((successor, cell))
    cell, successor = cell[order], successor[order]
    source = order if isinstance(part, slice) else part[order]
    _group_identical(outcomes, source, cell, successor)
    row_start = _run_starts(cell)
    owner, action = np.divmod(cell[row_start[:-1]], action_count)

    rows = Rows(
        pair_start=offsets(np.bincount(owner, minlength=sink + has_endings)),
        row_start=row_start,
        successor=successor,
        probability=outcomes.probability[source],
        reward=np.zeros(len(owner)),
        longest=0,
        distinct=False,
    )
    next_state = outcomes.next_state[source].astype(np.uint32) if has_endings else successor
    reward = naming.sign * outcomes.reward[source]
    bounds = outcomes.bounds and outcomes.bounds.at(source)
    draft = Stage(rows, action.astype(np.int32), reward, next_state, bounds)
    in_draft_order = printed and (lambda positions: printed(source[positions]))
    return _compact(checked_stage(draft, naming, notes, in_draft_order))


def _group_identical(
    outcomes: Outcomes, source: Indices, cell: Indices, successor: Indices
) -> None:
    """Where a row repeats a successor, reorder `source` to bring identical outcomes together."""
    repeats = np.flatnonzero((successor[1:] == successor[:-1]) & (cell[1:] == cell[:-1]))
    marked = np.zeros(len(cell), bool)
    marked[repeats] = marked[repeats + 1] = True
    tied = np.flatnonzero(marked)
    keys = (
        outcomes.reward[source[tied]],
        outcomes.next_state[source[tied]],
        successor[tied],
        cell[tied],
    )
    source[tied] = source[tied][np.lexsort(keys)]


def _compact(stage: Stage) -> Stage:
    """Merge identical neighbours, and keep one reward per pair if that will do."""
    rows, next_state, reward = stage.rows, stage.next_state, stage.outcome_rewards()
    continues_row = np.diff(segment_numbers(rows.row_start)) == 0
    repeats = continues_row & (rows.successor[1:] == rows.successor[:-1])
    same_reward = reward[1:] == reward[:-1]
    identical = repeats & same_reward & (next_state[1:] == next_state[:-1])
    identical &= stage.bounds is None
    if identical.any():
        keep = np.append(True, ~identical)
        successor = rows.successor[keep]
        next_state = successor if next_state is rows.successor else next_state[keep]
        reward = reward[keep]
        rows = rows._replace(
            row_start=offsets(keep)[rows.row_start],
            successor=successor,
            probability=np.add.reduceat(rows.probability, np.flatnonzero(keep)),
        )
    rows = rows._replace(distinct=bool((repeats == identical).all()))
    if (same_reward | ~continues_row).all():
        return Stage(
            rows.paying(reward[rows.row_start[:-1]]), stage.action, None, next_state, stage.bounds
        )
    return Stage(rows, stage.action, reward, next_state, stage.bounds)


def _run_starts(keys: Array) -> Indices:
    """Offsets of the runs of equal keys."""
    return np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1], [True]))).astype(np.uint32)

"""From a stage and its uncertainty to the operator that the sweeps apply."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from surefoot.bellman.adversary import Mixed, Robust
from surefoot.bellman.boxes import Box, TotalVariationBall
from surefoot.bellman.divergences import ChiSquareBall, KullbackLeiblerBall
from surefoot.core import arrays
from surefoot.core.arguments import float_array
from surefoot.core.errors import InputError
from surefoot.core.intervals import Bounds, central_distribution
from surefoot.core.outcomes import Outcomes
from surefoot.core.rows import offsets, segment_numbers, unsigned
from surefoot.core.stage import Naming, Stage
from surefoot.core.types import Floats
from surefoot.core.uncertainty import KL, TV, Intervals, Uncertainty, per_pair

LARGEST_RADIUS = 1e300


def robust_stage(
    stage: Stage, uncertainty: Uncertainty, naming: Naming, discount: float, scale: float = 1.0
) -> tuple[Robust, Stage]:
    """The operator, and the stage whose rows it reads. `scale` multiplies the size of the sets."""

    def sizes(name: str, numbers: Any, most: float) -> Floats:
        return np.minimum(
            np.minimum(per_pair(name, numbers, stage, naming), LARGEST_RADIUS) * scale, most
        )

    ball: Any
    strays: Any
    if isinstance(uncertainty, Intervals):
        elsewhere = sizes("mass elsewhere", uncertainty.elsewhere, 1)
        if uncertainty.radius is not None:
            upper = np.repeat(sizes("radius", uncertainty.radius, 1), np.diff(stage.rows.row_start))
            lower = stage.rows.probability - upper
            upper += stage.rows.probability
        else:
            stage, (lower, upper) = _given_bounds(stage, uncertainty, naming, elsewhere, scale)
        upper -= lower.clip(0, None, out=lower)
        ball, strays = Box(lower, upper, elsewhere), elsewhere.any()
    elif isinstance(uncertainty, TV):
        ball = TotalVariationBall(sizes("radius", uncertainty.radius, 1))
        strays = uncertainty.support == "any"
    else:
        radius, strays = sizes("radius", uncertainty.radius, LARGEST_RADIUS), False
        is_kl = isinstance(uncertainty, KL)
        ball = (
            KullbackLeiblerBall(radius, np.zeros(len(radius))) if is_kl else ChiSquareBall(radius)
        )

    rows, bonus = stage.rows, np.empty(0)
    if stage.outcome_reward is not None:
        bonus = stage.outcome_reward - np.repeat(rows.reward, np.diff(rows.row_start))
    # One more state than a row can list is sure to include one that it does not. Where being
    # listed changes neither the reward nor the room, the one best state is enough.
    enough = 1 if isinstance(uncertainty, TV) and not len(bonus) else rows.longest + 1
    refuges = np.arange(min(enough, rows.state_count) if strays else 0)
    sense = 1.0 if uncertainty.case == "worst" else -1.0
    spread = float(np.abs(bonus).max(initial=0))
    # The inner problems make several passes over a row, and each rounds.
    stage = replace(stage, rows=rows._replace(longest=8 * rows.longest + 16))
    return Robust(discount, 1 - discount, spread, sense, ball, bonus, refuges), stage


def _given_bounds(
    stage: Stage, intervals: Intervals, naming: Naming, elsewhere: Floats, scale: float
) -> tuple[Stage, Bounds]:
    if intervals.lower is not None:
        stage = _on_support_of(stage, intervals, naming)
    if stage.bounds is None:
        raise InputError(
            "The model has no intervals of its own. Give a radius, or lower= and upper=."
        )
    owners, lengths = stage.rows.owners(), np.diff(stage.rows.row_start)
    central = central_distribution(
        stage.bounds,
        stage.rows.row_start,
        lambda pair: naming.pair(owners[pair], stage.action[pair]),
        elsewhere * (lengths < stage.rows.state_count),
    )
    if not lengths.all():
        pair = lengths.argmin()
        raise InputError(f"upper is 0 throughout {naming.pair(owners[pair], stage.action[pair])}.")
    if scale == 1:
        return stage, Bounds(*(side.copy() for side in stage.bounds))
    return stage, Bounds(*(central + scale * (side - central) for side in stage.bounds))


def _on_support_of(stage: Stage, intervals: Intervals, naming: Naming) -> Stage:
    """The stage with an outcome wherever the arrays allow one."""
    from scipy.sparse import csr_array

    rows, states, actions = stage.rows, len(naming.states), len(naming.actions)
    if rows.state_count > states or not rows.distinct:
        raise InputError(
            "Arrays of bounds cannot tell apart this model's endings or repeated next states. "
            "Use an interval table, or a radius."
        )
    cell = rows.owners().astype(np.int64) * actions + stage.action

    def by_pair(name: str, given: Any) -> Any:
        matrix = given if arrays.is_sparse(given) else float_array(name, given)
        if matrix.shape not in ((states, actions, states), (states * actions, states)):
            raise InputError(f"{name} has shape {matrix.shape}, but must have the shape of P.")
        return csr_array(matrix.reshape(states * actions, states), dtype=np.float64)[cell]

    lower, upper = by_pair("lower", intervals.lower), by_pair("upper", intervals.upper)
    support = (abs(lower) + abs(upper)).sorted_indices()
    row_start, successor = unsigned(support.indptr), unsigned(support.indices)
    places = segment_numbers(row_start), support.indices
    reward = None
    if stage.outcome_reward is not None:
        bonus = rows._replace(
            probability=stage.outcome_reward - rows.reward[segment_numbers(rows.row_start)]
        )
        reward = rows.reward[places[0]] + bonus.matrix()[places]
    longest = int(np.diff(row_start).max())
    # The probabilities only mark the support: the bounds take their place.
    wider = rows._replace(
        row_start=row_start, successor=successor, probability=support.data, longest=longest
    )
    return Stage(wider, stage.action, reward, successor, Bounds(lower[places], upper[places]))


def replies(robust: Robust, stage: Stage, values: Floats, naming: Naming) -> Outcomes:
    """Every pair's outcomes, with the probabilities that the adversary picks against `values`."""
    rows, sink = stage.rows, len(naming.states)
    pairs = np.arange(rows.pair_count, dtype=np.int32)
    mixed = Mixed.of(robust, rows, offsets(np.ones(len(pairs), bool)), pairs, np.ones(len(pairs)))
    chain, _ = mixed.replied(values)
    pair, ends = segment_numbers(chain.row_start), rows.row_start[1:].astype(np.int64)
    state, strayed = rows.owners()[pair], chain.successor[chain.row_start[1:] - 1]
    next_state = np.insert(
        stage.next_state, ends, np.where(strayed == sink, rows.owners(), strayed)
    )
    reward = naming.sign * np.insert(stage.outcome_rewards(), ends, rows.reward)
    return Outcomes(
        state, stage.action[pair], next_state, chain.probability, reward, chain.successor == sink
    )

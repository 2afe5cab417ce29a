"""Check a request against the log that it is for."""

from __future__ import annotations

from math import inf
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.frames import is_frame
from surefoot.core.log import Log
from surefoot.core.memory import require_memory
from surefoot.core.ranges import Range, Ranges
from surefoot.core.sample import Sample
from surefoot.core.uncertainty import KL, TV, ChiSquare, Uncertainty
from surefoot.formats.logs import read_log

MOST_CELL_STEPS = 100_000_000


class Question(NamedTuple):
    """The keywords that both verbs take, as given."""

    discount: float | None
    horizon: int | None
    confidence: float
    reward_range: Any
    return_range: Any
    stationary: bool
    start: Any


def require_log(log: Any) -> Log:
    """A table with the usual headers will do."""
    if is_frame(log) or isinstance(log, str | PathLike):
        return read_log(log)
    if not isinstance(log, Log):
        raise InputError(f"Expected a Log, not {type(log).__name__}. Make one with read_log.")
    return log


def pays_by_state(sample: Sample, action: int) -> bool:
    """Whether an action's mean reward differs by state far beyond chance (an F-test)."""
    from scipy.special import fdtrc

    cells, counts = sample.cells, sample.counts[0]
    own = (cells.action[cells.pair] == action) & (counts.rows > 0)
    rows, reward = counts.rows[own], counts.reward[own]
    states, group = np.unique(cells.pair[own], return_inverse=True)
    if not 1 < len(states) < rows.sum() or np.allclose(reward, reward[0], 1e-9, 0):
        return False
    means = (np.bincount(group, rows * reward) / np.bincount(group, rows))[group]
    between = rows @ (means - np.average(reward, weights=rows)) ** 2 / (len(states) - 1)
    within = rows @ ((reward - means) ** 2 + counts.variance[own]) / (rows.sum() - len(states))
    return within == 0 or bool(
        fdtrc(len(states) - 1, rows.sum() - len(states), between / within) < 1e-6
    )


def criterion_for(log: Log, question: Question) -> Criterion:
    discount, horizon = question.discount, question.horizon
    if log.separate and discount is None and horizon is None:
        discount = 1
    if discount is None and horizon is None:
        raise InputError(
            "Say how rewards add up: give a discount (such as 0.95, or 1 for the total until the "
            "episode ends), or a horizon."
        )
    criterion = Criterion.checked(discount, horizon, False, len(log.states))
    if criterion.horizon is None and not question.stationary:
        raise InputError("stationary=False counts each step apart, so it needs a horizon.")
    if (
        not question.stationary
        and (logged := int(log.step.max()) + 1) < (criterion.horizon or 0)
        and (log.successor[log.step == logged - 1] != log.ended).any()
    ):
        raise InputError(
            f"The log stops after {logged} steps, so with stationary=False the horizon may be "
            f"{logged} at most."
        )
    if (criterion.horizon or 1) * len(log.cells.pair) > MOST_CELL_STEPS:
        raise InputError(
            f"The horizon times the log's {len(log.cells.pair):,} distinct transitions may be "
            f"{MOST_CELL_STEPS:,} at most. Use a discount, or wider bins."
        )
    each = 85 if question.stationary else 700
    require_memory(each * (criterion.horizon or 0) * len(log.cells.pair), "So long a horizon")
    if criterion.total and not (log.cells.successor == log.ended).any():
        raise InputError(
            "No episode in the log ends, so at discount 1 the total is not finite. Use a discount "
            "below 1 or a horizon, or mark the endings with ends= (--ends)."
        )
    return criterion


def require_within(log: Log, ranges: Ranges, criterion: Criterion) -> None:
    """A certificate must not rest on a promise that the log itself breaks."""
    seen = [("reward_range", log.naming.payoff, ranges.rewards, log.reward_extremes)]
    if ranges.returns != Range():
        extremes = log.return_extremes(criterion.discount, criterion.horizon)
        seen.append(("return_range", "return", ranges.returns, extremes))
        possible = ranges.of_rewards(criterion.discount)
        seen.append(("return_range", log.naming.payoff, possible, log.reward_extremes))
    for option, name, (low, high), (least, most) in seen:
        slack = 1e-9 * min(abs(low) + abs(high), 1e300) if inf not in (-low, high) else 0
        if least < low - slack or most > high + slack:
            outside = log.naming.sign * (least if least < low - slack else most)
            raise InputError(f"The log has a {name} of {outside:g}, which {option} rules out.")


def checked_uncertainty(uncertainty: Any) -> Uncertainty | None:
    if uncertainty is not None and not (
        isinstance(uncertainty, TV | KL | ChiSquare)
        and uncertainty.case == "worst"
        and uncertainty.single_radius is not None
        and uncertainty.single_radius >= 0
    ):
        raise InputError(
            "For a log, uncertainty is the worst case of TV, ChiSquare or KL with one radius."
        )
    return uncertainty

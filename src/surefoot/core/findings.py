"""Everything that a verb found, as plain data for reports and files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from surefoot.core.certificate import Certificate, TracePoint
from surefoot.core.criterion import Criterion
from surefoot.core.equilibrium import Equilibrium
from surefoot.core.improvement import Estimates, Evidence, Improvement
from surefoot.core.labels import Labels
from surefoot.core.linear_policy import Estimate
from surefoot.core.mdp import MDP
from surefoot.core.policy import Policy
from surefoot.core.types import Floats, Indices

if TYPE_CHECKING:
    import polars as pl


class PairValues(NamedTuple):
    """A number for each available state-action pair."""

    state: Indices
    action: Indices
    value: Floats


class Traffic(NamedTuple):
    sites: int
    rounds: int
    bytes: int  #: of the arrays sent, both ways
    lost: tuple[int, ...]  #: the sites that failed


class Robustness(NamedTuple):
    """What can be computed on request for a result with uncertainty."""

    chosen_model: Callable[[], MDP]
    fragility: Callable[[Sequence[float] | None], pl.DataFrame]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings:
    """All numbers are in the user's sign, and for the first step."""

    policy: Policy
    values: Floats  #: in state order; gains under the average criterion
    values_kind: str  #: "solved" (midway between the bounds), "held out", "in-sample", or a table
    certificate: Certificate | None  #: the notes say why there is none
    start: Floats | None  #: the start distribution, if there is one
    assumptions: tuple[str, ...]
    criterion: Criterion
    minimize: bool
    method: str
    iterations: int
    trace: Sequence[TracePoint]
    notes: tuple[str, ...]
    pair_values: Callable[[], PairValues]  #: computed only when asked for
    bias: Floats | None = None  #: relative values under the average criterion; not certified
    samples: int = 0
    uncertainty: str | None = None  #: the sets over which every value is a worst or best case
    robustness: Robustness | None = None  #: needs the model, so it is not saved
    improvement: Improvement | None = None  #: from a log, as are the next two
    evidence: Evidence | None = None
    estimates: Estimates | None = None  #: of a given policy
    opponent_policy: Policy | None = None  #: in a zero-sum game
    equilibrium: Equilibrium | None = None  #: from players who learn apart
    traffic: Traffic | None = None  #: of federated learning
    rollouts: Estimate | None = None  #: of a policy learned with features
    returns: Floats | None = None  #: of each episode played online
    losses: Callable[[], Floats] | None = None  #: computes `regret`

    @cached_property
    def regret(self) -> Floats | None:
        """After each episode of this run, the total shortfall from V*, if the model is known."""
        return None if self.losses is None else self.losses()

    @property
    def states(self) -> Labels:
        return self.policy.states

    @property
    def actions(self) -> Labels:
        return self.policy.actions

    def value(self, state: Any) -> float:
        """One state's entry in `values`."""
        return float(self.values[self.states.index(state)])

    @property
    def start_value(self) -> float | None:
        """The mean of `values` over the start distribution, or None if there is none."""
        start = self.start
        return None if start is None else float((start * self.values)[start > 0].sum())

    @cached_property
    def q_values(self) -> Floats:
        """Shape (S, A). An unavailable action has the worst possible value, -inf or +inf.

        In a game the shape is (S, A, B), with NaN where either action is unavailable.
        """
        (state, action, value), opponent = self.pair_values(), self.opponent_policy
        shape = len(self.states), len(self.actions), *([len(opponent.actions)] if opponent else [])
        table = np.full(shape, np.nan if opponent else np.inf if self.minimize else -np.inf)
        table.reshape(shape[0], -1)[state, action] = value
        return table

    def q_frame(self) -> pl.DataFrame:
        """Columns `state, action, q_value` for the available pairs; a game adds the reply."""
        pairs, opponent = self.pair_values(), self.opponent_policy
        if opponent is None:
            return pair_frame(self.states, self.actions, pairs, "q_value")
        own, other = np.divmod(pairs.action, len(opponent.actions))
        frame = pair_frame(self.states, self.actions, pairs._replace(action=own), "q_value")
        replies = opponent.actions.to_series("opponent_action", other)
        return frame.drop("q_value").with_columns(*replies, frame["q_value"])

    def to_frame(self) -> pl.DataFrame:
        """One row per state: its (likeliest) action, its value, and the bounds."""
        import polars as pl

        rule, bounds, opponent = self.policy.rule(), self.certificate, self.opponent_policy
        return pl.DataFrame(
            [
                *self.states.to_series("state"),
                *self.actions.to_series("action", rule.likeliest()),
                *(
                    opponent.actions.to_series("opponent_action", opponent.rule().likeliest())
                    if opponent
                    else []
                ),
                *([] if rule.deferred is None else [pl.Series("deferred", rule.deferred)]),
                pl.Series("value", self.values),
                *(
                    [pl.Series("lower", bounds.lower), pl.Series("upper", bounds.upper)]
                    if bounds
                    else []
                ),
            ]
        )


def pair_frame(states: Labels, actions: Labels, pairs: PairValues, name: str) -> pl.DataFrame:
    import polars as pl

    labels = states.to_series("state", pairs.state) + actions.to_series("action", pairs.action)
    return pl.DataFrame([*labels, pl.Series(name, pairs.value)])

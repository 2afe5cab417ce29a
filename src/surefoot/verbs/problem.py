"""What a solver is given: for each step, an operator and the rows that it reads."""

from __future__ import annotations

from typing import Any

import numpy as np

from surefoot.bellman.adversary import Mixed, Robust
from surefoot.bellman.operators import Expectation, Operator
from surefoot.bellman.sweeps import best_pairs, q_values
from surefoot.core.criterion import Criterion
from surefoot.core.devices import to_host
from surefoot.core.errors import InputError
from surefoot.core.findings import PairValues
from surefoot.core.following import Following
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import BYTES_AN_OUTCOME, Outcomes
from surefoot.core.rows import Rows, check_size
from surefoot.core.stage import Stage
from surefoot.core.types import Floats
from surefoot.core.uncertainty import Intervals, Uncertainty
from surefoot.planning.robust import replies, robust_stage


class Problem:
    """A model under a criterion: all of its policies, or the one that `following` plays.

    `scale` multiplies the size of the uncertainty.
    """

    def __init__(
        self,
        mdp: MDP,
        criterion: Criterion,
        uncertainty: Uncertainty | None,
        following: Following | None = None,
        scale: float = 1.0,
    ) -> None:
        if uncertainty is None and mdp.has_intervals:
            uncertainty = Intervals()
        if not isinstance(uncertainty, Uncertainty | None):
            raise InputError(
                f"uncertainty must be TV, ChiSquare, KL or Intervals, not {uncertainty!r}."
            )
        if uncertainty is not None and criterion.average:
            raise InputError("Uncertainty needs a discount or a horizon; it has no average reward.")
        self.mdp = mdp
        self.criterion = criterion
        self.uncertainty = uncertainty
        self.following = following
        self._scale = scale
        self._models: dict[int, tuple[Any, Stage]] = {}
        self._mixed: tuple[Rows, Mixed, Rows] | None = None

    def model_at(self, step: int) -> tuple[Any, Stage]:
        mdp, step = self.mdp, 0 if self.mdp.stationary else step
        if self.uncertainty is None:
            return Expectation(self.criterion.discount), mdp.stage(step)
        if step not in self._models:
            naming = mdp.naming._replace(step=None if mdp.stationary else step)
            arguments = self.uncertainty, naming, self.criterion.discount, self._scale
            self._models = {step: robust_stage(mdp.stage(step), *arguments)}
        return self._models[step]

    def at(self, step: int) -> tuple[Operator, Rows]:
        """The rows are the same object for as long as nothing changes."""
        operator, stage = self.model_at(step)
        if self.following is None:
            return operator, stage.rows
        chain = self.following.chain(step)
        if not isinstance(operator, Robust):
            return operator, chain
        if self._mixed is None or self._mixed[0] is not chain:
            _, start, pair, probability = self.following.plays(step)
            rows = chain._replace(longest=stage.rows.longest + int(np.diff(start).max()))
            self._mixed = chain, Mixed.of(operator, stage.rows, start, pair, probability), rows
        return self._mixed[1:]

    def pair_values(self, next_values: Floats) -> PairValues:
        operator, stage = self.model_at(0)
        rows = (
            stage.rows.paying(np.zeros_like(stage.rows.reward))
            if self.criterion.average
            else stage.rows
        )
        q = q_values(operator, rows, next_values)
        parts = rows.owners(), stage.action, self.mdp.naming.sign * q + 0.0
        return PairValues(*map(to_host, parts))

    def chosen_model(self, values: Floats) -> MDP:
        """The model that the adversary picks against `values`; over a horizon, the final ones."""
        mdp, horizon = self.mdp, self.criterion.horizon
        if horizon is None:
            return MDP.from_outcomes(
                replies(*self.model_at(0), values, mdp.naming), mdp.naming, mdp.start
            )
        check_size(horizon * len(mdp.stage(0).rows.successor), BYTES_AN_OUTCOME)
        steps = []
        for step in reversed(range(horizon)):
            outcomes = replies(*self.model_at(step), values, mdp.naming)
            steps.append((*outcomes[:6], np.full(len(outcomes.state), step)))
            operator, rows = self.at(step)
            values, _ = best_pairs(rows, q_values(operator, rows, values))
        columns: list[Any] = [np.concatenate(column) for column in zip(*steps, strict=True)]
        return MDP.from_outcomes(
            Outcomes(*columns)._replace(least_steps=horizon), mdp.naming, mdp.start
        )

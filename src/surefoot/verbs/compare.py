"""`compare`: which of two policies is better, where, and by how much."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.core.certificate import Certificate
from surefoot.core.forks import queries_polars
from surefoot.core.mdp import MDP
from surefoot.core.types import Floats
from surefoot.result import Result
from surefoot.verbs.evaluate import evaluate
from surefoot.verbs.planning import require_model

if TYPE_CHECKING:
    import polars as pl


def compare(
    mdp: MDP, first: Any, second: Any, discount: float | None = None, **options: Any
) -> Comparison:
    """Evaluate two policies. They and the options are given as to `evaluate`."""
    return Comparison(
        *(evaluate(require_model(mdp), policy, discount, **options) for policy in (first, second))
    )


@dataclass(frozen=True, repr=False)
class Comparison:
    """Differences are the first policy's value less the second's, in the user's sign."""

    first: Result
    second: Result

    @property
    def difference(self) -> Floats:
        """By state."""
        return self.first.values - self.second.values

    @cached_property
    def certificate(self) -> Certificate:
        """Bounds on the difference."""
        ours, theirs = self.first.certificate, self.second.certificate
        assert ours is not None
        assert theirs is not None
        lower = np.nextafter(ours.lower - theirs.upper, -np.inf)
        upper = np.nextafter(ours.upper - theirs.lower, np.inf)
        return Certificate(lower, upper, ours.start, False, ours.assumptions)

    @property
    def verdict(self) -> str:
        """Which is proved better: "first", "second", "mixed" (each somewhere), or "tie".

        It is judged at the start distribution, or over all states if the model has none.
        """
        bounds = self.certificate
        lower = bounds.lower.max() if bounds.start_lower is None else bounds.start_lower
        upper = bounds.upper.min() if bounds.start_upper is None else bounds.start_upper
        if lower > 0 and upper < 0:
            return "mixed"
        if lower > 0 or upper < 0:
            return "first" if (lower > 0) != self.first.minimize else "second"
        return "tie"

    @queries_polars
    def to_frame(self) -> pl.DataFrame:
        """One row per state, largest differences first."""
        import polars as pl

        columns = self.first.states.to_series("state")
        for name, result in (("first", self.first), ("second", self.second)):
            columns += result.actions.to_series(f"{name}_action", result.policy.rule().likeliest())
            columns.append(pl.Series(f"{name}_value", result.values))
        frame = pl.DataFrame(columns).with_columns(
            difference=self.difference, lower=self.certificate.lower, upper=self.certificate.upper
        )
        return frame.sort(pl.col("difference").abs(), descending=True, maintain_order=True)

    def __repr__(self) -> str:
        summary = {
            "first": "The first policy is better",
            "second": "The second policy is better",
            "mixed": "Each policy is better in some states",
            "tie": "Neither policy is proved better",
        }[self.verdict]
        ours, theirs = self.first.start_value, self.second.start_value
        if ours is not None and theirs is not None:
            return f"{summary} from the start: {ours:.6g} against {theirs:.6g}."
        least, most = self.difference.min(), self.difference.max()
        return f"{summary}. First less second runs from {least:.6g} to {most:.6g} over the states."

"""Partial policy iteration for robust models (Ho, Petrik and Wiesemann 2021)."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Any

from surefoot.bellman.operators import Expectation
from surefoot.bellman.sweeps import change_between
from surefoot.core.types import Floats
from surefoot.planning.discounted import Run
from surefoot.planning.effort import Effort
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.adaptive import Adaptive
from surefoot.planning.methods.base import RobustMethod

REDUCTION = 0.03  # of the residual, in each evaluation
PATIENCE = 5  # steps in which the residual has not halved
MOST_REPLIES = 50
LARGEST_DISCOUNT = 1 - 1e-14  # evaluations only propose, so they may discount a total slightly


@dataclass(frozen=True)
class PartialPolicyIteration(RobustMethod):
    """Evaluate each greedy policy roughly, by policy iteration for the adversary.

    The adversary's reply makes a plain chain, which the plain default method evaluates. Unlike
    the paper, this allows a single reply for as long as the residual keeps halving. Such steps
    can cycle, so when progress stalls it goes on to the paper's steadily tighter evaluations.
    """

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        operator: Any = iterate.operator
        plain = Expectation(min(operator.discount, LARGEST_DISCOUNT))
        best, stalls = inf, 0
        while True:
            best, stalls = (iterate.span, 0) if iterate.span < best / 2 else (best, stalls + 1)
            goal = max(
                iterate.span * REDUCTION ** max(1, min(stalls - PATIENCE, 8)),
                iterate.wanted_span / 4,
            )
            values = iterate.improved
            for reply in range(MOST_REPLIES if stalls > PATIENCE else 1):
                chain, backup = operator.frozen(iterate.rows, iterate.choice, values)
                low, high, _ = change_between(values, backup)
                if reply and high - low <= 2 * goal:
                    break
                values = (
                    Run(plain, chain, Adaptive(), Effort(1000), backup).until(span=goal).improved
                )
            yield values

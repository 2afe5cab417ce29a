"""Policy iteration (Howard 1960)."""

from collections.abc import Iterator
from dataclasses import dataclass

from surefoot.core.types import Floats, Indices
from surefoot.planning.effort import Effort
from surefoot.planning.evaluation import LinearSolver, rising_order
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import PlanningMethod

EXACT = 1e-12  # the share of the residual that an evaluation may leave


@dataclass(frozen=True)
class PolicyIteration(PlanningMethod):
    """Evaluate the greedy policy, and repeat.

    It stops when the bounds meet, not when the policy repeats, so ties cannot make it cycle.
    """

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        solver = LinearSolver(iterate.rows, iterate.operator.discount)
        while True:
            yield greedy_value(iterate, solver, rising_order(iterate.improved), EXACT)


def greedy_value(
    iterate: Iterate, solver: LinearSolver, order: Indices, reduction: float
) -> Floats:
    """The greedy policy's value, V + (I - gP)^-1 (TV - V)."""
    residual = iterate.improved - iterate.values
    values = solver.solve(iterate.chain, residual, order, reduction)
    values += iterate.values
    return values

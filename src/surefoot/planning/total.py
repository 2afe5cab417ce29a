"""The expected total until the episode ends. A loop that pays nothing earns 0."""

from collections.abc import Callable

import numpy as np

from surefoot.bellman.sweeps import best_pairs
from surefoot.core.errors import InfiniteValueError
from surefoot.core.rows import Rows
from surefoot.core.stage import Naming
from surefoot.core.types import Floats, Mask
from surefoot.planning.components import OUTSIDE, Collapsed, end_components
from surefoot.planning.effort import Effort
from surefoot.planning.ending import Ending
from surefoot.planning.gains import Gains
from surefoot.planning.graph import UNREACHED, distances
from surefoot.planning.methods.adaptive import Adaptive
from surefoot.planning.methods.base import PlanningMethod
from surefoot.planning.solution import Solution


class Total:
    """Collapses the free loops, in which a greedy policy could idle for ever on a tie."""

    def __init__(
        self,
        rows: Rows,
        naming: Naming,
        method: PlanningMethod,
        effort: Effort,
        values: Floats | None = None,
        is_enough: Callable[[Solution], bool] | None = None,
    ) -> None:
        free_loops = end_components(rows, rows.reward == 0)
        self._collapsed, self._naming = Collapsed(rows, free_loops), naming
        self._refuse_endless_totals()
        _, self._idling = best_pairs(rows, free_loops.inside.astype(np.float64))
        start = None if values is None else self._collapsed.lowered(values)
        judge = is_enough and (lambda solution: is_enough(self._lifted(solution)))
        self._solver = Ending(self._collapsed.rows, method, effort, start, judge)

    def within(self, epsilon: float) -> Solution:
        return self._lifted(self._solver.within(epsilon))

    def _lifted(self, solution: Solution) -> Solution:
        return self._collapsed.lifted(solution, self._idling)

    def _refuse_endless_totals(self) -> None:
        rows, payoff = self._collapsed.rows, self._naming.payoff
        gaining, losing = f"{self._naming.sign * np.inf:+}", f"{self._naming.sign * -np.inf:+}"
        if (rows.reward > 0).any():
            positive, undecided = _loops_that_do_not_lose(rows)
            self._refuse(positive, f"is {gaining}: a loop through it can go on for ever")
            self._refuse(
                undecided,
                f"has no limit: it lies on a loop whose {payoff}s rise and fall but cancel",
            )
        trapped = distances(rows, ~rows.acting) == UNREACHED
        if trapped.any():  # name a state of the loop itself, where the fault is likeliest to be
            trapped = end_components(rows, trapped[rows.owners()]).label != OUTSIDE
        self._refuse(trapped, f"is {losing}: the episode never ends from there")

    def _refuse(self, nodes: Mask, fault: str) -> None:
        if nodes.any():
            state = self._naming.state(self._collapsed.state_in(int(nodes.argmax())))
            raise InfiniteValueError(
                f"At discount 1 the total {self._naming.payoff} from {state} {fault}. "
                "Use a discount below 1, a horizon, or the average per step."
            )


def _loops_that_do_not_lose(rows: Rows) -> tuple[Mask, Mask]:
    """States of end components whose best gain is above 0, and of those where it may be 0."""
    loops = end_components(rows, np.ones(rows.pair_count, bool))
    within = rows.only(loops.inside)
    if not (within.reward > 0).any():
        return (np.zeros(rows.state_count, bool),) * 2
    # With free loops collapsed, a loop that never loses must gain, however rarely.
    sure = end_components(within, within.reward >= 0)
    if sure.total:
        return (sure.label != OUTSIDE,) * 2

    gains = Gains(within, loops.label, Adaptive(), Effort())
    sizes = np.abs(within.reward[within.reward != 0])
    for epsilon in (1e-3 * sizes.max(), 1e-3 * sizes.min(), 1e-16 * sizes.min()):
        _, lower, upper = gains.within(epsilon)
        if (lower > 0).any() or (upper < 0).all():
            break
    return np.append(lower > 0, False)[loops.label], np.append(upper >= 0, False)[loops.label]

"""Total reward under uncertainty, where every policy ends in every admissible model.

If no episode can last more than W steps on average, a residual d adds up to at most W d. So the
discounted bounds hold, with 1 / W in the place of 1 - g.
"""

from typing import Any

import numpy as np

from surefoot.bellman.adversary import Mixed, Robust
from surefoot.bellman.operators import Operator, q_value
from surefoot.bellman.sweeps import pairs_of
from surefoot.core.compiled import kernel
from surefoot.core.errors import InfiniteValueError, NotConvergedError
from surefoot.core.rows import Rows
from surefoot.core.stage import Naming
from surefoot.core.types import Floats, Indices
from surefoot.planning.discounted import Run
from surefoot.planning.effort import Effort
from surefoot.planning.graph import distances
from surefoot.planning.methods.partial_policy_iteration import PartialPolicyIteration

LONGEST_EPISODE = 1e12


def with_leak(operator: Robust | Mixed, rows: Rows, naming: Naming) -> Robust | Mixed:
    """The operator with its leak set to 1 / W."""
    _refuse_endless(*_stalling(operator, rows, 0.0), naming)
    lengths = Run(*_stalling(operator, rows, 1.0), PartialPolicyIteration(), Effort(10_000)).until(
        span=0.1
    )
    excess = lengths.high + lengths.rounding
    if not excess < 0.5:
        raise NotConvergedError("Episodes can last too long for float64 to bound their total.")
    # V / (1 - excess) is at least 1 + its own mean after any step, and so bounds the lengths.
    return operator._replace(leak=(1 - excess) / max(float(lengths.values.max()), 1) * (1 - 1e-9))


def _stalling(operator: Any, rows: Rows, pay: float) -> tuple[Any, Rows]:
    """The model in which each step pays the same, and the adversary helps."""
    plain: dict[str, Any] = {"leak": 1 / LONGEST_EPISODE, "reward_spread": 0.0}
    rows = rows.paying(np.full(rows.pair_count, pay))
    if isinstance(operator, Robust):
        return operator._replace(sense=-1.0, bonus=np.empty(0), **plain), rows
    robust, model = _stalling(operator.robust, operator.model, pay)
    return operator._replace(robust=robust, model=model, **plain), rows


def _refuse_endless(operator: Robust | Mixed, rows: Rows, naming: Naming) -> None:
    """Peel off the states from which some chance of leaving cannot be avoided."""
    peeled = np.where(rows.acting, 0.0, -1.0)
    order = np.argsort(distances(rows, ~rows.acting), kind="stable")
    while not peeled.all():
        ready = operator.at(peeled)
        # Peeling a refuge in mid-pass would hide the next best, so they wait for a pass alone.
        refuges = (ready.robust if isinstance(ready, Mixed) else ready).refuges
        if not _peel(ready, rows, peeled, order[~np.isin(order, refuges)]) and not any(
            _peel(ready, rows, peeled, state) for state in refuges[:, None]
        ):
            raise InfiniteValueError(
                "At discount 1 with uncertainty, every admissible model must end, but from "
                f"{naming.state(int(peeled.argmax()))} an episode can go on for ever. "
                "Use a discount below 1, a horizon, or a smaller set."
            )


@kernel
def _peel(operator: Operator, rows: Rows, peeled: Floats, order: Indices) -> bool:
    """Mark, with -1, each state whose every pair may reach a marked one. Returns whether any."""
    changed = False
    for state in order:
        leaves = peeled[state] == 0
        for pair in pairs_of(rows, state):
            leaves = leaves and q_value(operator, rows, pair, peeled) < -1 / LONGEST_EPISODE
        if leaves:
            peeled[state], changed = -1.0, True
    return changed

"""The linear program of a discounted model (d'Epenoux 1963), solved by HiGHS."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from surefoot.bellman.rounding import advantages
from surefoot.core.threads import interruptibly
from surefoot.core.types import Floats
from surefoot.planning.effort import Effort
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import PlanningMethod

ALGORITHMS: Any = ("highs", "highs-ipm")  # the second is tried where the first fails


@dataclass(frozen=True)
class LinearProgram(PlanningMethod):
    """Minimise the sum of V subject to V(s) >= r(s, a) + g P(s, a) V.

    HiGHS is good to about seven digits, so the program is posed for the correction to the
    values in hand, scaled to size 1, and posed again while more digits are needed.
    """

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        from scipy import sparse
        from scipy.optimize import linprog

        rows, discount = iterate.rows, iterate.operator.discount
        own_state = sparse.eye_array(rows.state_count, format="csr")[rows.owners()]
        constraints = discount * rows.matrix() - own_state
        # A row that only loops has the one entry g - 1, which HiGHS might take for 0.
        size = abs(constraints).max(axis=1).toarray()
        constraints = (constraints / size[:, None]).tocsr()
        limits: Any = np.where(rows.acting[:, None], [-np.inf, np.inf], 0.0)
        while True:
            advantage, _ = advantages(iterate.operator, rows, iterate.values)
            scale = max(iterate.high, -iterate.low)
            # Pairs too far behind to be optimal would only spoil the scaling.
            live = advantage >= -4 * scale / (1 - discount)
            for algorithm in ALGORITHMS:
                posed = partial(
                    linprog,
                    np.ones(rows.state_count),
                    A_ub=constraints[live],
                    b_ub=-(advantage / size)[live] / scale,
                    bounds=limits,
                    method=algorithm,
                )
                program: Any = interruptibly(posed)
                if program.success:
                    yield iterate.values + scale * program.x
                    break
            else:
                effort.give_up(f"HiGHS failed ({program.message})")
                yield iterate.improved

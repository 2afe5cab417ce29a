"""Skip the sweeps whose changes are already known (Bertsekas 1995).

Where a chain mixes fast but ends slowly, each sweep's change is soon a multiple of the last.
"""

import numpy as np

from surefoot.core.threads import dot
from surefoot.core.types import Floats

LEFT = 0.2  # the most of the residual that a leap may leave


def changes_to_come(last: Floats, change: Floats, discount: float) -> Floats | None:
    """The sum of all later changes, if the last two shrank as one."""
    if not (square := dot(last, last)):
        return None
    ratio = min(dot(change, last) / square, discount)
    if np.abs(change - ratio * last).max() <= LEFT * (1 - ratio) * np.abs(change).max():
        return change * (ratio / (1 - ratio))
    return None

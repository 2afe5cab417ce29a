"""ICU-Sepsis (Choudhary, Gupta and Thomas 2024), built from intensive-care records.

The data belongs to the icu-sepsis package. Its arrays are read directly, since importing it would
import the old `gym`.
"""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from surefoot.core.errors import SurefootError
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import Outcomes
from surefoot.core.policy import Policy, checked_rule
from surefoot.core.stage import Naming
from surefoot.core.types import Floats

PATIENT_STATES = 713  # then death, survival, and the package's absorbing state


def icu_sepsis() -> MDP:
    """716 states and 25 doses of fluids and vasopressors. Survival pays 1; use discount 1."""
    P, R, start = _arrays("tx_mat", "r_mat", "d_0")
    cells = state, action, successor = np.nonzero(P[:PATIENT_STATES])
    outcomes = Outcomes(state, action, successor, P[cells], R[cells], np.zeros(len(state), bool))
    return MDP.from_outcomes(outcomes, Naming(Labels(len(P)), Labels(P.shape[1]), False), start)


def icu_sepsis_clinicians() -> Policy:
    """How often the clinicians chose each dose in each state."""
    (table,) = _arrays("expert_policy")
    states, played = Labels(len(table)), np.nonzero(table[:PATIENT_STATES])
    return Policy(
        states, Labels(table.shape[1]), [checked_rule(played[0], played[1], table[played], states)]
    )


def _arrays(*names: str) -> list[Floats]:
    package = find_spec("icu_sepsis")
    if package is None or package.origin is None:
        raise SurefootError("ICU-Sepsis needs its data package: pip install icu-sepsis")
    with np.load(Path(package.origin).parent / "envs/assets/dynamics.npz") as archive:
        return [archive[name] for name in names]

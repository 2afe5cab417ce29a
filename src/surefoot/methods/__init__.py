"""Every method, as an immutable settings object, and the table that names them."""

from surefoot.methods.table import TABLE
from surefoot.planning.methods.adaptive import Adaptive
from surefoot.planning.methods.base import PlanningMethod
from surefoot.planning.methods.gauss_seidel import GaussSeidel
from surefoot.planning.methods.linear_program import LinearProgram
from surefoot.planning.methods.modified_policy_iteration import ModifiedPolicyIteration
from surefoot.planning.methods.partial_policy_iteration import PartialPolicyIteration
from surefoot.planning.methods.policy_iteration import PolicyIteration
from surefoot.planning.methods.robust_value_iteration import DRVI
from surefoot.planning.methods.value_iteration import ValueIteration

__all__ = [
    "DRVI",
    "TABLE",
    "Adaptive",
    "GaussSeidel",
    "LinearProgram",
    "ModifiedPolicyIteration",
    "PartialPolicyIteration",
    "PlanningMethod",
    "PolicyIteration",
    "ValueIteration",
]

"""The method table. A method listed here gets a name, a place in `surefoot methods`, and the tests."""

from typing import Any, NamedTuple

from surefoot.core.errors import InputError
from surefoot.core.labels import header_key
from surefoot.planning.methods.adaptive import Adaptive
from surefoot.planning.methods.base import PlanningMethod, RobustMethod
from surefoot.planning.methods.gauss_seidel import GaussSeidel
from surefoot.planning.methods.linear_program import LinearProgram
from surefoot.planning.methods.modified_policy_iteration import ModifiedPolicyIteration
from surefoot.planning.methods.partial_policy_iteration import PartialPolicyIteration
from surefoot.planning.methods.policy_iteration import PolicyIteration
from surefoot.planning.methods.robust_value_iteration import DRVI
from surefoot.planning.methods.value_iteration import ValueIteration

LEGEND = "S states, A actions, N transitions, G = 1/(1 - discount), e the error. Orders of growth."


class Entry(NamedTuple):
    name: str
    short: str
    verb: str
    paper: str
    rate: str
    memory: str  # beyond the model
    settings: type[Any]


# The first entry for a verb is its default.
# fmt: off
TABLE = (
    Entry("adaptive", "auto", "solve", "combines the four below", "adapts to the model", "SA + N", Adaptive),
    Entry("value-iteration", "vi", "solve", "Bellman 1957", "G log(G/e) sweeps", "SA + N/A", ValueIteration),
    Entry("policy-iteration", "pi", "solve", "Howard 1960", "SAG log G linear solves", "SA + N", PolicyIteration),
    Entry("modified-policy-iteration", "mpi", "solve", "Puterman and Shin 1978", "G log(G/e) sweeps", "SA + N/A", ModifiedPolicyIteration),
    Entry("gauss-seidel", "gs", "solve", "Hastings 1968", "G log(G/e) sweeps", "SA + N/A", GaussSeidel),
    Entry("linear-program", "lp", "solve", "d'Epenoux 1963", "as HiGHS", "as HiGHS", LinearProgram),
    Entry("partial-policy-iteration", "ppi", "robust solve", "Ho, Petrik and Wiesemann 2021", "adapts to the model", "SA + N", PartialPolicyIteration),
    Entry("drvi", "robust-vi", "robust solve", "Iyengar 2005; Nilim and El Ghaoui 2005", "G log(G/e) sweeps", "SA + N", DRVI),
)
# fmt: on

_BY_NAME = {header_key(name): entry for entry in TABLE for name in (entry.name, entry.short)}
_BY_VERB = {entry.verb: [other for other in TABLE if other.verb == entry.verb] for entry in TABLE}
_NAMES = {entry.settings: entry.name for entry in TABLE}


def planning_method(
    method: PlanningMethod | str | None, robust: bool
) -> tuple[PlanningMethod, str]:
    """The settings that `method=` stands for, and their name."""
    entries = _BY_VERB["robust solve" if robust else "solve"]
    if method is None:
        method = entries[0].settings()
    elif isinstance(method, str) and header_key(method) in _BY_NAME:
        method = _BY_NAME[header_key(method)].settings()
    name = _NAMES.get(type(method), type(method).__name__)
    if not isinstance(method, PlanningMethod) or isinstance(method, RobustMethod) != robust:
        raise InputError(
            f"There is no method {method!r} for a model {'with' if robust else 'without'} uncertainty. "
            f"Choose from {', '.join(entry.name for entry in entries)}."
        )
    return method, name

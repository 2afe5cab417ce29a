"""How a policy compares with logged practice. These are estimates, and never a certificate."""

from typing import NamedTuple

from surefoot.core.types import Floats, Indices

BETTER, NOT_ENOUGH_DATA = "better", "not enough data"


class Improvement(NamedTuple):
    """The gain at the start: more reward, or less cost. Values are in the user's sign.

    `lower` and `upper` are approximate bounds, each at `confidence`. They are infinite where the
    data cannot support them, and `reason` then says why.
    """

    estimate: float
    lower: float
    upper: float
    verdict: str
    reason: str
    confidence: float
    policy_value: float
    practice_value: float
    effective_rows: float  #: about how many equally weighted rows the comparison rests on


class Estimates(NamedTuple):
    """A given policy's value at the start, in several ways. NaN where one does not apply."""

    model_based: float
    importance_sampling: float
    weighted_importance_sampling: float
    doubly_robust: float
    effective_sample_size: float  #: in episodes, under importance sampling


class Evidence(NamedTuple):
    """In-sample figures for a report, with gains counted as positive."""

    state: Indices  # of each pair that has rows, at the first step if steps are counted apart
    action: Indices
    rows: Floats
    practice: Floats  # its share of its state's rows
    advantage: Floats  # over logged practice
    error: Floats  # the advantage's standard error
    upside: Floats  # about what knowing the advantage exactly would add to the gain
    worth: Floats  # by state from here on: its part of the gain
    state_rows: Floats
    visits: Floats  # discounted, under the policy
    practice_visits: Floats

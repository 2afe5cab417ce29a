"""What every view says about a result from a log."""

from math import isfinite
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from surefoot.core.findings import Findings
from surefoot.core.improvement import BETTER, Evidence, Improvement
from surefoot.core.policy import Rule
from surefoot.core.types import Indices
from surefoot.report.text import about, plays, printable

MOST_NAMED = 4  # actions in a cell


class Change(NamedTuple):
    """A state where the policy differs from logged practice."""

    state: str
    rows: int
    practice: str
    advice: str
    worth: float
    worse: str  # actions that were tried there, and did clearly worse than the advice
    unclear: str
    untried: str


def is_practice(found: Findings) -> bool:
    return (
        not len(changed_states(found))
        and found.improvement is not None
        and found.improvement.upper == 0
    )


def headline(found: Findings, improvement: Improvement) -> str:
    if improvement.verdict == BETTER:
        return "Better than logged practice"
    if improvement.upper < 0:
        return "Not better: it looks worse than logged practice"
    return "Not enough data" + (
        ": keep logged practice" if is_practice(found) else " to say that it is better"
    )


def gain_sentence(found: Findings, improvement: Improvement) -> str:
    if not isfinite(improvement.estimate):
        return "It cannot be estimated."
    if is_practice(found):
        return "None, since the policy is logged practice."
    unit = "less cost" if found.minimize else "more reward"
    said = f"About {about(improvement.estimate)} {unit} from the start"
    if not isfinite(improvement.lower):
        return f"{said}. The data support no interval."
    return (
        f"{said}; approximately {about(improvement.lower)} to {about(improvement.upper)}, "
        f"with {100 * improvement.confidence:.10g}% confidence in each end."
    )


def facts(found: Findings, improvement: Improvement) -> list[tuple[str, str]]:
    listed = [
        ("Verdict", f"{headline(found, improvement)} (approximate). {improvement.reason}"),
        ("Gain", gain_sentence(found, improvement)),
    ]
    if isfinite(improvement.practice_value):
        values = f"{improvement.policy_value:,.5g}, against {improvement.practice_value:,.5g}"
        listed.append(
            (
                "Estimated cost" if found.minimize else "Estimated value",
                f"{values} under logged practice",
            )
        )
    if found.estimates is not None:
        *values_, size = found.estimates
        names = ("model-based", "importance sampling", "weighted", "doubly robust")
        known = [f"{name} {v:.4g}" for name, v in zip(names, values_, strict=True) if isfinite(v)]
        worth = f"importance weights leave {size:,.0f} effective episode(s)"
        listed.append(("Estimates", f"{', '.join(known)}; {worth}"))
    likeliest, changed = found.policy.rule().likeliest(), changed_states(found)
    said = f"{len(changed):,} of {(likeliest >= 0).sum():,} states"
    evidence = _evidence(found)
    usual = Rule.of(evidence.state, evidence.action, evidence.practice, len(likeliest)).likeliest()
    if slight := int((likeliest == usual)[changed].sum()):
        said += f"; in {slight:,} of them, the commonest action stays the same"
    listed.append(("Changes", said))
    return listed


def changed_states(found: Findings) -> Indices:
    """At the first step, the most valuable first."""
    evidence, rule = _evidence(found), found.policy.rule()
    state, action, probability = rule.entries()
    width = len(found.actions)
    keys = np.concatenate(
        [state.astype(np.int64) * width + action, evidence.state * width + evidence.action]
    )
    distinct, place = np.unique(keys, return_inverse=True)
    difference = np.bincount(place, np.concatenate([probability, -evidence.practice]))
    changed = np.unique(distinct[np.abs(difference) > 1e-9] // width)
    changed = changed if rule.deferred is None else changed[~rule.deferred[changed]]
    return changed[np.argsort(-np.abs(evidence.worth[changed]), kind="stable")]


def changes(found: Findings, improvement: Improvement, most: int) -> list[Change]:
    evidence, rule, listed = _evidence(found), found.policy.rule(), []
    z = NormalDist().inv_cdf(improvement.confidence)
    for state in changed_states(found)[:most].tolist():
        pairs = slice(*np.searchsorted(evidence.state, [state, state + 1]))
        tried, advice = evidence.action[pairs], rule.at(state)
        advantage, error, practice = (
            part[pairs] for part in (evidence.advantage, evidence.error, evidence.practice)
        )
        shares = np.array([advice.get(action, 0.0) for action in tried.tolist()])
        worse = advantage + z * np.hypot(error, np.linalg.norm(shares * error)) < shares @ advantage
        listed.append(
            Change(
                state=printable(found.states.described(state)),
                rows=int(evidence.state_rows[state]),
                practice=plays(
                    found.actions, {int(a): p for a, p in zip(tried, practice, strict=True) if p}
                ),
                advice=plays(found.actions, advice),
                worth=float(evidence.worth[state]),
                worse=_names(found, tried[worse & (shares == 0)]),
                unclear=_names(found, tried[~worse & (shares == 0)]),
                untried=_names(found, np.setdiff1d(np.arange(len(found.actions)), tried)),
            )
        )
    return listed


def wanted_data(found: Findings, most: int) -> list[list[str]]:
    """Where doubt costs most: state, action, rows, and what certainty might add."""
    evidence = _evidence(found)
    order = np.argsort(-evidence.upside, kind="stable")
    one_each = order[np.sort(np.unique(evidence.state[order], return_index=True)[1])]
    return [
        [
            printable(found.states.described(evidence.state[pair])),
            printable(found.actions[evidence.action[pair]]),
            f"{evidence.rows[pair]:,.0f}",
            f"{evidence.upside[pair]:.2g}",
        ]
        for pair in one_each[:most]
        if evidence.upside[pair] > 1e-3 * max(evidence.upside.max(), abs(evidence.worth.sum()))
    ]


def _names(found: Findings, actions: Indices) -> str:
    names = ", ".join(printable(found.actions[action], 20) for action in actions[:MOST_NAMED])
    return names + f" and {len(actions) - MOST_NAMED:,} more" * (len(actions) > MOST_NAMED) or "-"


def _evidence(found: Findings) -> Evidence:
    assert found.evidence is not None
    return found.evidence

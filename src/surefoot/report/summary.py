"""What every view says about a result, and its forms for a terminal and for JSON."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from math import isfinite
from typing import Any

import numpy as np

from surefoot.core.findings import Findings
from surefoot.core.labels import MISSING, as_text
from surefoot.core.types import Floats, Indices

TERMINAL_ROWS = 12
LONGEST_LABEL = 40


def printable(label: Any, longest: int = LONGEST_LABEL) -> str:
    """Short, and with control characters spelt out, so that a label cannot steer a terminal."""
    text = as_text(label)
    text = text if len(text) <= longest else text[: longest - 3] + "..."
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def rounded(bound: float, side: int, digits: int = 10) -> str:
    """A bound rounded down (-1) or up (+1), so that what is printed is still a bound."""
    context = Context(prec=digits, rounding=ROUND_CEILING if side > 0 else ROUND_FLOOR)
    return f"{float(context.create_decimal(repr(float(bound)))):.{digits}g}"


def value_name(found: Findings) -> str:
    if found.criterion.average:
        return "cost per step" if found.minimize else "reward per step"
    case = f"{found.uncertainty.split()[0]}-case " if found.uncertainty else ""
    return case + ("cost" if found.minimize else "value")


def promise(found: Findings) -> str:
    gap = rounded(found.certificate.gap, +1, 2)
    optimal = found.certificate.bounds_optimum
    claim = f"within {gap} of the best possible" if optimal else f"known to within {gap}"
    return f"In every state, this policy's {value_name(found)} is {claim}."


def facts(found: Findings) -> list[tuple[str, str]]:
    certificate, goal = found.certificate, "least cost" if found.minimize else "most reward"
    listed = [
        ("Model", f"{len(found.states):,} states, {len(found.actions):,} actions"),
        ("Goal", f"{goal}, {found.criterion}"),
        *([("Uncertainty", found.uncertainty)] if found.uncertainty else []),
        ("Method", f"{found.method}, {found.iterations:,} iterations"),
        ("Certificate", promise(found)),
    ]
    if certificate.start_lower is not None and certificate.start_upper is not None:
        bounds = f"{rounded(certificate.start_lower, -1)} to {rounded(certificate.start_upper, +1)}"
        listed.append(("At the start", f"{found.start_value:.10g} (proved: {bounds})"))
    if len(idle := np.flatnonzero(found.policy.rule().likeliest() == MISSING)):
        name = "Terminal states" if found.policy.stationary else "No action at step 0"
        listed.append((name, printable(found.states.preview(idle), 300)))
    return listed + [("Note", printable(note, 600)) for note in found.notes]


def table(found: Findings, most: int) -> tuple[list[str], list[list[str]], str]:
    """Headers, at most `most` rows, and a caption that says what was left out."""
    states, rule, certificate = found.states, found.policy.rule(), found.certificate
    shown, caption = _states_to_show(found, most)
    if not found.policy.stationary:
        caption += " These are for step 0; the policy may differ at later steps."
    name = f"({', '.join(states.components)})" if states.components else "state"
    rows = []
    for state in shown.tolist():
        options = sorted(rule.at(state).items(), key=lambda option: -option[1])
        plays = [
            printable(found.actions[action]) + (f" {share:.0%}" if len(options) > 1 else "")
            for action, share in options[:3]
        ]
        rows.append(
            [
                printable(states[state]),
                ", ".join(plays + ["..."] * (len(options) > 3)) or "-",
                f"{found.values[state]:.10g}",
                rounded(certificate.lower[state], -1),
                rounded(certificate.upper[state], +1),
            ]
        )
    return [printable(name), "action", value_name(found), "lower", "upper"], rows, caption.strip()


def _states_to_show(found: Findings, most: int) -> tuple[Indices, str]:
    count, start = len(found.states), found.certificate.start
    if count <= most:
        return np.arange(count), ""
    if start is not None and np.count_nonzero(start) >= most:
        shown = np.sort(np.argsort(-start, kind="stable")[:most])
        return shown, f"The {most} likeliest start states, of {count:,} states."
    return np.linspace(0, count - 1, most).astype(
        int
    ), f"{most} of {count:,} states, evenly spaced."


def as_text_block(found: Findings) -> str:
    headers, rows, caption = table(found, TERMINAL_ROWS)
    lines = [*aligned(facts(found), "<<"), "", *aligned([headers, *rows], "<<>>>"), caption]
    return "\n".join(lines).rstrip()


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Lines of columns, each set to the left (<) or the right (>)."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]


def as_dict(found: Findings) -> dict[str, Any]:
    """Plain JSON: keys are text, and what is not finite is None."""
    states, actions = list(map(as_text, found.states)), list(map(as_text, found.actions))
    certificate = found.certificate

    def by_state(numbers: Floats) -> dict[str, float | None]:
        return dict(zip(states, map(_finite, numbers.tolist()), strict=True))

    policy: dict[str, dict[str, float]] = {}
    entries = (part.tolist() for part in found.policy.rule().entries())
    for state, action, probability in zip(*entries, strict=True):
        policy.setdefault(states[state], {})[actions[action]] = probability
    return {
        "values": by_state(found.values),
        "values_kind": found.values_kind,
        "start_value": _finite(found.start_value),
        "policy": policy,
        "certificate": {
            "gap": _finite(certificate.gap),
            "lower": by_state(certificate.lower),
            "upper": by_state(certificate.upper),
            "start_lower": _finite(certificate.start_lower),
            "start_upper": _finite(certificate.start_upper),
            "start_gap": _finite(certificate.start_gap),
            "bounds_optimum": certificate.bounds_optimum,
            "confidence": certificate.confidence,
            "assumptions": list(certificate.assumptions),
        },
        "criterion": found.criterion._asdict(),
        "uncertainty": found.uncertainty,
        "minimize": found.minimize,
        "method": found.method,
        "iterations": found.iterations,
        "samples": found.samples,
        "notes": list(found.notes),
    }


def _finite(number: float | None) -> float | None:
    return number if number is not None and isfinite(number) else None

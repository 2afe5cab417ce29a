"""Results as `.npz` files."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from surefoot.core.certificate import Certificate, TracePoint
from surefoot.core.criterion import Criterion
from surefoot.core.equilibrium import CertifiedPolicy, Equilibrium, Exact, Mixture
from surefoot.core.findings import Findings, PairValues, Traffic
from surefoot.core.improvement import Estimates, Evidence, Improvement
from surefoot.core.labels import MISSING, Labels
from surefoot.core.linear_policy import Estimate
from surefoot.core.policy import Policy, Rule
from surefoot.core.types import Array, FilePath
from surefoot.formats.archives import (
    Header,
    positions,
    read_archive,
    require,
    require_types,
    shaped,
    starts,
    texts,
    typed,
    write_archive,
)
from surefoot.formats.saved_labels import labels_entry, labels_from

FORMAT_VERSION = 2
_PLAIN_FIELDS: dict[str, Any] = {
    "values_kind": str,
    "minimize": bool,
    "method": str,
    "iterations": int,
    "samples": int,
    "uncertainty": str | None,
}
_SINCE_VERSION_1 = {
    "improvement": None,
    "estimates": None,
    "learned_from": None,
    "opponent": None,
    "traffic": None,
    "rollouts": None,
    "equilibrium": None,
    "state_columns": (),
}

Part = TypeVar("Part")
Loaded = TypeVar("Loaded", bound=Findings)


def write(found: Findings, path: FilePath) -> None:
    policy, certificate = found.policy, found.certificate
    arrays: dict[str, Any] = {
        "values": found.values,
        "bias": found.bias,
        "lower": certificate and certificate.lower,
        "upper": certificate and certificate.upper,
        "start": found.start,
        "returns": found.returns,
        "regret": found.regret,
        **{
            f"evidence_{name}": part
            for name, part in zip(Evidence._fields, found.evidence or (), strict=False)
        },
        "trace": np.array(found.trace, float).reshape(-1, len(TracePoint._fields)),
        **{f"q_{name}": part for name, part in found.pair_values()._asdict().items()},
    }
    _put_rules("", policy, arrays)
    opponent = found.opponent_policy
    header = {
        **{name: getattr(found, name) for name in _PLAIN_FIELDS},
        "notes": found.notes,
        "criterion": found.criterion._asdict(),
        "stationary": policy.stationary,
        "bounds_optimum": certificate and certificate.bounds_optimum,
        "assumptions": found.assumptions,
        "confidence": certificate and certificate.confidence,
        "improvement": found.improvement and found.improvement._asdict(),
        "estimates": found.estimates and found.estimates._asdict(),
        "learned_from": policy.learned_from,
        "state_columns": policy.columns,
        "states": labels_entry("states", found.states, arrays),
        "actions": labels_entry("actions", found.actions, arrays),
        "equilibrium": found.equilibrium and _equilibrium_entry(found.equilibrium, arrays),
        "traffic": found.traffic,
        "rollouts": found.rollouts,
        "opponent": opponent and _policy_entry("opponent_", opponent, arrays),
    }
    write_archive(path, FORMAT_VERSION, header, arrays)


def read(path: FilePath, kind: type[Loaded]) -> Loaded:
    def build(header: Header, arrays: dict[str, Array]) -> Loaded:
        return _assembled(_SINCE_VERSION_1 | header, arrays, kind)

    return read_archive(path, FORMAT_VERSION, "a result", build)


def _assembled(header: Header, arrays: dict[str, Array], kind: type[Loaded]) -> Loaded:
    states = labels_from("states", header["states"], arrays)
    for name in {"values", "bias", "lower", "upper", "start"} & arrays.keys():
        shaped(arrays[name], "f", len(states))
    for name in {"returns", "regret"} & arrays.keys():
        require(len(shaped(arrays[name], "f", None)))
    require_types(header, _PLAIN_FIELDS)
    start, assumptions, certificate = arrays.get("start"), texts(header["assumptions"]), None
    require(start is None or ((start >= 0).all() and np.isclose(start.sum(), 1)))
    if header["confidence"] is not None:
        bounds, confidence = (arrays["lower"], arrays["upper"]), header["confidence"]
        require(0 < confidence <= 1)
        certificate = Certificate(*bounds, start, header["bounds_optimum"], assumptions, confidence)
    policy = _policy_from("", header, states, arrays)
    policy.learned_from, policy.columns = header["learned_from"], texts(header["state_columns"])
    opponent = _optional(
        header["opponent"], lambda entry: _policy_from("opponent_", entry, states, arrays)
    )
    pairs = len(arrays["q_value"])
    actions = len(policy.actions) * (len(opponent.actions) if opponent else 1)
    pair_values = (
        positions(arrays["q_state"], len(states), pairs),
        positions(arrays["q_action"], actions, pairs),
        shaped(arrays["q_value"], "f", pairs),
    )
    trace = shaped(arrays["trace"], "f", None, len(TracePoint._fields))
    return kind(
        policy=policy,
        opponent_policy=opponent,
        equilibrium=_optional(
            header["equilibrium"], lambda entry: _equilibrium_from(entry, states, arrays)
        ),
        traffic=_optional(header["traffic"], _traffic_from),
        rollouts=_optional(header["rollouts"], lambda entry: typed(Estimate(*entry))),
        values=arrays["values"],
        bias=arrays.get("bias"),
        returns=arrays.get("returns"),
        losses=partial(np.asarray, arrays["regret"]) if "regret" in arrays else None,
        certificate=certificate,
        start=start,
        assumptions=assumptions,
        improvement=_optional(header["improvement"], lambda entry: typed(Improvement(**entry))),
        estimates=_optional(header["estimates"], lambda entry: typed(Estimates(**entry))),
        evidence=_optional(header["improvement"], lambda _: _evidence_from(policy, arrays)),
        criterion=typed(Criterion(**header["criterion"])),
        trace=[TracePoint(int(i), *rest) for i, *rest in trace.tolist()],
        notes=texts(header["notes"]),
        pair_values=partial(PairValues, *pair_values),
        **{name: header[name] for name in _PLAIN_FIELDS},
    )


def _optional(entry: Any, build: Callable[[Any], Part]) -> Part | None:
    return None if entry is None else build(entry)


def _traffic_from(entry: list[Any]) -> Traffic:
    sites, rounds, sent, lost = entry
    return Traffic(int(sites), int(rounds), int(sent), tuple(map(int, lost)))


def _evidence_from(policy: Policy, arrays: dict[str, Array]) -> Evidence:
    found = Evidence(*(arrays[f"evidence_{name}"] for name in Evidence._fields))
    pairs, by_state = len(found.state), Evidence._fields.index("worth")
    positions(found.state, len(policy.states), pairs)
    positions(found.action, len(policy.actions), pairs)
    for i, part in enumerate(found):
        shaped(part, "iuf", pairs if i < by_state else len(policy.states))
    return found


def _put_rules(prefix: str, policy: Policy, arrays: dict[str, Any]) -> None:
    rules = list({id(rule): rule for rule in policy.rules}.values())  # steps may share a rule
    number = {id(rule): i for i, rule in enumerate(rules)}
    arrays[f"{prefix}rule_of_step"] = np.array([number[id(rule)] for rule in policy.rules])
    for i, rule in enumerate(rules):
        arrays |= {f"{prefix}rule_{i}_{name}": part for name, part in rule._asdict().items()}


def _rule_from(prefix: str, states: int, actions: int, arrays: dict[str, Array]) -> Rule:
    action = arrays[f"{prefix}_action"]
    rule = Rule(action, *(arrays.get(f"{prefix}_{name}") for name in Rule._fields[1:]))
    if rule.start is None or rule.probability is None:
        require(rule.start is None and rule.probability is None)
        positions(action, actions, states, least=MISSING)
    else:
        starts(rule.start, states, len(positions(action, actions, None)))
        require((shaped(rule.probability, "f", len(action)) >= 0).all())
        state = rule.entries()[0]
        require(np.allclose(np.bincount(state, rule.probability)[state], 1))
    if rule.deferred is not None:
        shaped(rule.deferred, "b", states)
    return rule


def _policy_entry(prefix: str, policy: Policy, arrays: dict[str, Any]) -> Header:
    _put_rules(prefix, policy, arrays)
    actions = labels_entry(f"{prefix}actions", policy.actions, arrays)
    return {"actions": actions, "stationary": policy.stationary}


def _policy_from(prefix: str, entry: Header, states: Labels, arrays: dict[str, Array]) -> Policy:
    actions = labels_from(f"{prefix}actions", entry["actions"], arrays)
    steps = positions(arrays[f"{prefix}rule_of_step"], len(arrays), None)
    rules = [
        _rule_from(f"{prefix}rule_{i}", len(states), len(actions), arrays)
        for i in range(steps.max() + 1)
    ]
    return Policy(states, actions, [rules[i] for i in steps], entry["stationary"])


def _equilibrium_entry(found: Equilibrium, arrays: dict[str, Any]) -> Header:
    arrays |= {"player_estimates": found.estimates, "player_available": found.available}
    for prefix, parts in (("joint", found.joint), ("exact", found.exact)):
        arrays |= {f"{prefix}_{i}": part for i, part in enumerate(parts or ())}
    players = [_policy_entry(f"player_{i}_", own, arrays) for i, own in enumerate(found.policies)]
    return {"players": players, "is_mixture": isinstance(found.joint, Mixture)}


def _equilibrium_from(entry: Header, states: Labels, arrays: dict[str, Array]) -> Equilibrium:
    policies = tuple(
        _policy_from(f"player_{i}_", own, states, arrays) for i, own in enumerate(entry["players"])
    )
    by_state, width = (len(policies), len(states)), max(len(own.actions) for own in policies)
    joint: Mixture | CertifiedPolicy | None = None
    if "joint_0" in arrays and entry["is_mixture"]:
        rounds = len(shaped(arrays["joint_0"], "f", None))
        strategies = shaped(arrays["joint_1"], "iuf", None, rounds, *by_state, width)
        joint = Mixture(arrays["joint_0"], strategies)
    elif "joint_0" in arrays:
        visited = positions(arrays["joint_0"], len(states), None, None, least=MISSING)
        strategies = shaped(arrays["joint_1"], "iuf", *visited.shape, len(policies), width)
        joint = CertifiedPolicy(visited, strategies)
    exact = [shaped(arrays[f"exact_{i}"], "f", *by_state) for i in (0, 1) if "exact_0" in arrays]
    require(len(arrays["player_available"]))
    return Equilibrium(
        policies,
        shaped(arrays["player_estimates"], "f", *by_state),
        joint,
        shaped(arrays["player_available"], "biuf", None, *by_state, width),
        partial(Exact, *exact) if exact else None,
    )

"""`evaluate` for a log: what a given policy would have earned."""

from math import inf, nan
from typing import Any

import numpy as np

from surefoot.certify.gain import Gain
from surefoot.certify.importance import estimates
from surefoot.certify.verdict import judged
from surefoot.core.errors import InputError
from surefoot.core.improvement import NOT_ENOUGH_DATA, Estimates
from surefoot.core.labels import MISSING
from surefoot.core.log import Log
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import Outcomes
from surefoot.core.policy import Policy, Rule
from surefoot.core.rows import offsets, segment_numbers
from surefoot.core.sample import Decisions
from surefoot.formats.policies import as_policy
from surefoot.result import Result
from surefoot.verbs.log_checks import Question
from surefoot.verbs.offline import Inquiry


def evaluate_log(log: Log, given: Any, question: Question) -> Result:
    inquiry = Inquiry(log, question)
    policy = as_policy(given, _outline(log), inquiry.criterion.horizon)
    if not policy.stationary and not (inquiry.criterion.horizon or inf) <= len(policy.rules):
        raise InputError(
            f"The policy depends on the step and covers {len(policy.rules)} steps, so it needs a "
            f"horizon of at most {len(policy.rules)}."
        )
    if policy.states.bins and not set(filter(None, log.states.bins)) <= set(policy.states.bins):
        raise InputError(
            "The log's bins are not the policy's, so one of its states may span several of the "
            "policy's. Read it with bins=policy.bins."
        )
    matched = [_on_log(log, policy, rule) for rule in policy.rules[: inquiry.steps]]
    rules, by_step, lacking = zip(*matched, strict=True)
    decisions = inquiry.explicit(by_step * (inquiry.steps // len(by_step)))
    notes = []
    if lacking[0]:
        notes.append(
            f"The policy has no action for {lacking[0]:,} logged state(s); practice is kept there."
        )

    gain = Gain(inquiry.sample, decisions, inquiry.start, smoothed=False)
    improvement = judged([gain], inquiry.confidence, log.naming.sign, None)
    if (untried := gain.untried_plays()[1]) > 1e-9:
        notes.append(
            f"In {100 * untried:.2g}% of its decisions the policy plays an action never logged "
            "there, which is valued as practice."
        )
    is_own = policy.learned_from == log.fingerprint and improvement.lower != 0
    if is_own:
        reason = (
            "The policy was learned from this very log, which flatters it. Use the verdict that "
            "came with it, or another log."
        )
        improvement = improvement._replace(
            lower=-inf, upper=inf, verdict=NOT_ENOUGH_DATA, reason=reason
        )
    elif policy.learned_from is None:
        notes.append("The estimates hold only if this log played no part in choosing the policy.")
    others = estimates(inquiry.sample, decisions, gain, inquiry.start)
    if inquiry.start.draws != log.episodes:  # they start where the episodes did
        others = Estimates(others.model_based, nan, nan, nan, others.effective_sample_size)
    return inquiry.result(
        Policy(
            log.states,
            log.actions,
            rules,
            policy.stationary,
            policy.notes,
            policy.learned_from,
            log.state_columns,
        ),
        gain.ours.first_values,
        gain.ours.q(0),
        gain,
        notes,
        certificate=inquiry.certificate(decisions, optimum=False),
        values_kind="in-sample" if is_own else "held out",
        method="model-based",
        iterations=1,
        improvement=improvement,
        estimates=others,
    )


def _outline(log: Log) -> MDP:
    """A model with the log's pairs, for reading a policy in any of its forms."""
    state, action = log.cells.state[:-1], log.cells.action[:-1]
    ones = np.ones(len(state))
    return MDP.from_outcomes(Outcomes(state, action, state, ones, ones, ones < 0), log.naming)


def _on_log(log: Log, policy: Policy, rule: Rule) -> tuple[Rule, Decisions, int]:
    """The rule in the log's labels and on its pairs, and how many logged states it lacks."""
    cells, acts = log.cells, np.diff(log.cells.pair_start)[: log.ended] > 0
    own_state, own_action, probability = rule.entries()
    own_start = offsets(np.bincount(own_state, minlength=len(policy.states) + 1)).astype(np.int64)
    place = policy.states.find_all(log.states) % (len(policy.states) + 1)
    counts = np.diff(own_start)[place] * acts
    if not counts.any():
        raise InputError(
            f"The policy's states ({policy.states.preview()}) match none of the log's "
            f"({log.states.preview()})."
        )
    state = segment_numbers(start := offsets(counts))
    entry = own_start[place][state] + np.arange(len(state)) - start[state]
    action = log.actions.find_all(policy.actions)[own_action[entry]]
    if (unknown := action == MISSING).any():
        raise InputError(
            f"The policy plays {policy.actions[own_action[entry][unknown.argmax()]]!r}, which the "
            f"log never does. Its actions are {log.actions.preview()}."
        )
    deferred = np.append(counts == 0, [True, True])
    if rule.deferred is not None:
        deferred[: log.ended] |= np.append(rule.deferred, True)[place]
    pair, logged = cells.pairs_of(state, action)
    shares = np.bincount(pair[logged], probability[entry][logged], len(cells.state)).astype(float)

    usual, chosen = np.flatnonzero(deferred[cells.state] & (log.shares > 0)), ~deferred[state]
    parts = (state, cells.state), (action, cells.action), (probability[entry], log.shares)
    state, action, probability = (
        np.append(ours[chosen], practice[usual]) for ours, practice in parts
    )
    shown = Rule.of(state, action, probability, log.ended)._replace(
        deferred=deferred[: log.ended] & acts
    )
    return shown, Decisions(shares, deferred), int((acts & (counts == 0)).sum())

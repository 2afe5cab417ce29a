"""What `learn_offline` and `evaluate` share for a log: the start, the certificate, the result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np

from surefoot.certify.bounds import optimum_bound, policy_bound
from surefoot.certify.evidence import evidence_of
from surefoot.certify.gain import Gain, Start
from surefoot.certify.robust_backups import most_moved
from surefoot.core.arguments import confidence_level, listed
from surefoot.core.certificate import Certificate
from surefoot.core.findings import PairValues
from surefoot.core.labels import MISSING
from surefoot.core.log import Log
from surefoot.core.mdp import start_distribution
from surefoot.core.policy import Policy
from surefoot.core.ranges import Range, Ranges
from surefoot.core.sample import Decisions, Sample
from surefoot.core.spill import blocks
from surefoot.core.types import Floats, Mask
from surefoot.core.uncertainty import Uncertainty
from surefoot.result import Result
from surefoot.verbs.log_checks import (
    Question,
    checked_uncertainty,
    criterion_for,
    pays_by_state,
    require_within,
)

MARKOV = (
    "The state is Markov: given it and the action, what happens next does not depend on the past."
)
UNCONFOUNDED = (
    "There is no hidden confounding: nothing outside the state influenced both the logged action "
    "and its outcome."
)


class Inquiry:
    """One log under one criterion."""

    def __init__(
        self, log: Log, question: Question, uncertainty: Uncertainty | None = None
    ) -> None:
        self.log, self.uncertainty = log, checked_uncertainty(uncertainty)
        self.confidence = confidence_level(question.confidence)
        self.criterion = criterion = criterion_for(log, question)
        sign = log.naming.sign
        ranges = Ranges(
            Range.of("reward_range", question.reward_range, sign),
            Range.of("return_range", question.return_range, sign),
        )
        require_within(log, ranges, criterion)
        self.sample = Sample.whole(log, criterion, question.stationary, ranges)
        self.start, self._start_note = self._start(question.start)
        self.steps = criterion.horizon or 1

    def _start(self, given: Any) -> tuple[Start, str | None]:
        log, cells = self.log, self.log.cells
        if (chances := start_distribution(given, log.states)) is not None:
            return Start(np.append(chances, [0, 0]), inf), None
        if log.episodes == 1:
            visits = np.bincount(cells.state[cells.pair], log.cell_counts, cells.nodes)
            note = "The log is one history, so the start is any of its rows' states."
            return Start(visits / len(log), len(self.sample.first)), note
        firsts = np.zeros(cells.nodes)
        for part in blocks(log.episodes):
            firsts += np.bincount(log.state[log.episode_start[part]], minlength=cells.nodes)
        return Start(firsts / log.episodes, log.episodes), None

    def explicit(self, policy: Sequence[Decisions]) -> list[Decisions]:
        """With the whole log's frequencies wherever the policy keeps practice."""
        cells, usual, spelled = self.log.cells, self.log.shares, []
        for step, (shares, deferred) in enumerate(policy):
            tally = self.sample.tally(step)
            practice = np.where(tally.acting[cells.state], tally.practice, usual)
            spelled.append(Decisions(np.where(deferred[cells.state], practice, shares), deferred))
        return spelled

    def certificate(
        self, policy: Sequence[Decisions], optimum: bool, actions: Any = None
    ) -> Certificate:
        sample, shares = self.sample, [decisions.shares for decisions in policy]
        lower = policy_bound(sample, shares, self.confidence, -1, _strays(self.uncertainty))
        if optimum:
            upper = optimum_bound(sample, self._untried(actions), self.confidence)
        else:
            upper = policy_bound(sample, shares, self.confidence, +1)
        bounds = self.shown(lower), self.shown(upper)
        lower, upper = bounds[::-1] if self.log.naming.minimize else bounds
        start = self.start.chance[: self.log.ended]
        return Certificate(lower, upper, start, optimum, self.assumptions(), self.confidence)

    def _untried(self, actions: Any) -> Mask:
        cells, known = self.log.cells, self.log.actions
        if actions is None:
            return np.zeros(cells.nodes, bool)
        wanted = {known.find(action) for action in listed("actions", actions)}
        tried = cells.by_state(np.isin(cells.action, list(wanted - {MISSING})))
        untried: Mask = tried < len(wanted)
        return untried

    def assumptions(self) -> tuple[str, ...]:
        log, (rewards, returns) = self.log, self.sample.ranges
        said = [MARKOV, UNCONFOUNDED]
        if log.separate:
            said[0] = "Each row is a separate decision, and affects no other."
        elif self.sample.stationary:
            said.append("An action does the same at every step of an episode, and on every date.")
        if self.start.draws < inf:
            said.append("Episodes start as the logged ones did, at exactly those frequencies.")
        said += [
            f"The outcome of {log.actions[action]!r} is the same in every state, where it is "
            "always available."
            for action in log.pooled
        ]
        for name, promised in ((log.naming.payoff, rewards), ("return", returns)):
            if promised != Range():
                low, high = sorted(log.naming.sign * end + 0.0 for end in promised)
                said.append(f"Every {name} lies between {low:g} and {high:g}.")
        return tuple(said)

    def shown(self, values: Floats) -> Floats:
        """By state, and in the user's sign. A state in which episodes only end is worth 0."""
        cells, live = self.log.cells, np.zeros(self.log.cells.nodes, bool)
        live[cells.state] = live[cells.successor] = True
        return self.log.naming.sign * np.where(live, values, 0)[: cells.ended] + 0.0

    def result(
        self, policy: Policy, values: Floats, q: Floats, gain: Gain, notes: list[str], **fields: Any
    ) -> Result:
        log, cells = self.log, self.log.cells
        seen = np.flatnonzero(self.sample.tally().seen)[:-1]
        pairs = cells.state[seen], cells.action[seen], log.naming.sign * q[seen] + 0.0
        notes = [*log.notes, *policy.notes, *notes, *filter(None, [self._start_note])]
        notes += [
            f"The {log.naming.payoff} of {log.actions[action]!r} differs by state, but pool= "
            "averages it over them. Define it so that it does not, or leave out pool=."
            for action in log.pooled
            if pays_by_state(self.sample, action)
        ]
        if (bounds := fields["certificate"]) is not None and bounds.gap == inf:
            option = "return" if self.criterion.total and not log.separate else "reward"
            notes.append(
                f"The finite-sample certificate is unbounded without {option}_range= "
                f"(--{option}-range), since a log cannot rule out what it never saw."
            )
        return Result(
            policy=policy,
            values=self.shown(values),
            criterion=self.criterion,
            minimize=log.naming.minimize,
            trace=(),
            notes=tuple(notes),
            pair_values=partial(PairValues, *pairs),
            samples=len(log),
            uncertainty=None if self.uncertainty is None else str(self.uncertainty),
            evidence=evidence_of(self.sample, gain),
            start=self.start.chance[: log.ended],
            assumptions=self.assumptions(),
            **fields,
        )


def _strays(uncertainty: Uncertainty | None) -> float:
    if uncertainty is None:
        return 0.0
    return float(most_moved(uncertainty, uncertainty.single_radius or 0.0))

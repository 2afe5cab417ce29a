"""`learn_offline`: a better policy from a log of past decisions."""

from contextlib import suppress
from typing import Any

from surefoot.certify.gain import Gain
from surefoot.certify.verdict import held_out_gains, held_out_values, judged, practice_kept
from surefoot.core.arguments import random_generator, refuse
from surefoot.core.errors import InfiniteValueError
from surefoot.core.improvement import BETTER
from surefoot.core.policy import Policy
from surefoot.core.types import Seed
from surefoot.core.uncertainty import Uncertainty
from surefoot.methods.offline.base import OfflineMethod, Task
from surefoot.methods.offline.baselines import BehaviourCloning
from surefoot.methods.offline.cautious import Cautious
from surefoot.methods.table import offline_method
from surefoot.verbs.learn_linear import Asked, from_log
from surefoot.verbs.learned import NO_CERTIFICATE
from surefoot.verbs.log_checks import Question, require_log
from surefoot.verbs.offline import Inquiry


def learn_offline(
    log: Any,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    method: OfflineMethod | str | None = None,
    confidence: float = 0.95,
    reward_range: tuple[float, float] | None = None,
    return_range: tuple[float, float] | None = None,
    uncertainty: Uncertainty | None = None,
    pool: Any = None,
    actions: Any = None,
    start: Any = None,
    stationary: bool = True,
    certify: bool | None = None,
    features: Any = None,
    rng: Seed = 0,
) -> Any:
    """Learn a policy, and judge whether it is better than logged practice.

    Args:
        log: From `read_log`, or a table with the usual headers.
        discount: From 0 to 1. At 1 with no horizon, the value is the total until the episode ends.
        horizon: Count exactly this many rewards.
        method: A name or settings from `surefoot.methods`. The default keeps logged practice
            wherever the data are thin, and everywhere unless its verdict is "better".
        confidence: Of the certificate, and of each approximate bound on the gain.
        reward_range: The lowest and highest reward (or cost) that can ever occur.
        return_range: The same for the total from any state on. The certificate needs one of them.
        uncertainty: `TV`, `ChiSquare` or `KL`. Values and the certificate are then worst cases.
        pool: As for `read_log`.
        actions: Actions that every state has besides its logged ones, for the certificate's best
            possible value.
        start: Where the gain is measured from. By default, the episodes' first states.
        stationary: With False and a horizon, each step has its own counts.
        certify: Whether to make a certificate. By default, all but the model-free methods do.
        features: Learn Q as a linear function of these. There is then no verdict or certificate.
        rng: Splits the episodes in halves. It is fixed by default, so that a verdict is not
            something to draw again.
    """
    if features is not None:
        refuse("features", uncertainty=uncertainty, pool=pool, actions=actions, certify=certify)
        asked = Asked(features, discount, horizon, method, confidence, reward_range, stationary)
        return from_log(require_log(log), asked)
    log, generator = require_log(log).pooling(pool), random_generator(rng)
    question = Question(
        discount, horizon, confidence, reward_range, return_range, stationary, start
    )
    inquiry = Inquiry(log, question, uncertainty)
    learner, name = offline_method(method, robust=uncertainty is not None)
    sample, task = inquiry.sample, Task(inquiry.confidence, uncertainty, generator)

    proposal, gains = learner.fit(sample, task), []
    with suppress(InfiniteValueError):  # half of the rows may make a loop that the whole does not
        gains = held_out_gains(
            sample, lambda half: learner.fit(half, task).policy, inquiry.start, generator
        )
    policy = inquiry.explicit(proposal.policy)
    in_sample = Gain(sample, policy, inquiry.start, smoothed=True)
    improvement = judged(gains, inquiry.confidence, log.naming.sign, in_sample)
    values, values_kind = proposal.values, learner.values_kind
    if isinstance(learner, Cautious) and learner.proven_only and improvement.verdict != BETTER:
        proposal, gains = BehaviourCloning().fit(sample, task), []
        values, policy = proposal.values, inquiry.explicit(proposal.policy)
        in_sample = Gain(sample, policy, inquiry.start, smoothed=True)
    if values_kind == "held out" and gains:
        values = held_out_values(gains)
    elif values_kind == "held out":
        values_kind = "in-sample"

    if all(decisions.deferred[: log.ended].all() for decisions in policy):
        improvement = practice_kept(improvement, log.naming.sign * in_sample.practice.value)
    certifies = not learner.model_free if certify is None else certify
    notes = [] if certifies else [NO_CERTIFICATE]
    if uncertainty is not None:
        notes.append("The gain is estimated for the logged conditions, not for the worst case.")
    rules = [log.cells.rule(*decisions) for decisions in policy]
    return inquiry.result(
        Policy(
            log.states, log.actions, rules, horizon is None, (), log.fingerprint, log.state_columns
        ),
        values,
        proposal.q,
        in_sample,
        notes,
        certificate=inquiry.certificate(policy, True, actions) if certifies else None,
        values_kind=values_kind,
        method=name,
        iterations=proposal.iterations,
        improvement=improvement,
    )

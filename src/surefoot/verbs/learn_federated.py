"""`learn_federated`: one policy from sites that keep their own data."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from math import ceil
from typing import Any

import numpy as np

from surefoot.core.arguments import budget, fraction, positive_number, random_generator
from surefoot.core.clusters import connected
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.findings import Traffic
from surefoot.core.labels import MISSING, Labels
from surefoot.core.mdp import MDP
from surefoot.core.ranges import Ranges
from surefoot.core.rows import offsets
from surefoot.core.setting import Setting
from surefoot.core.stage import Naming, outline_of
from surefoot.core.types import Seed
from surefoot.methods.federated.averaging import FedAsynQ
from surefoot.methods.federated.site import Layout, Outline, Site
from surefoot.methods.simulator.base import MOST_SAMPLES
from surefoot.methods.simulator.model_free import greedy
from surefoot.methods.table import federated_method
from surefoot.result import Result
from surefoot.verbs.federation import Federation
from surefoot.verbs.learned import OWN_TABLE, result_of
from surefoot.verbs.monitor import Monitor, Status

USUAL_UPDATES = 500  # of each pair at each site, for each step that the discount looks ahead
MOST_USUAL = 20_000_000  # at each site
NO_CERTIFICATE = "There is no certificate: it would need the sites' counts of outcomes."


def learn_federated(
    sites: Iterable[Any],
    discount: float,
    *,
    samples: int | None = None,
    rounds: int | None = None,
    method: FedAsynQ | str | None = None,
    cluster: Any = None,
    patience: float = 600.0,
    progress: Callable[[Status], None] | None = None,
    rng: Seed = None,
) -> Result:
    """Run Q-learning at every site, and average the tables after each round.

    Args:
        sites: For each, a simulator, a model, an environment, a log or its path, or a `Site`.
        discount: From 0 to below 1.
        samples: The updates over all sites. By default, 500 / (1 - discount) a pair at each.
        rounds: How often the tables are averaged. By default, 30 / (1 - discount).
        method: A name or settings. The default is FedSynQ if every site can sample every pair and
            none has a policy, and otherwise FedAsynQ with importance weights.
        cluster: A Dask scheduler's address, or a client. Sites then run there, as actors.
        patience: The seconds that a site on a cluster may take over one round.
        progress: Called now and then, with rounds as its samples.
        rng: A seed or a Generator. The result does not depend on where the sites run.
    """
    if not isinstance(sites, Iterable) or isinstance(sites, str) or not (sites := list(sites)):
        raise InputError("sites must be a list with an entry for each site.")
    if fraction("discount", discount) == 1:
        raise InputError("Federated learning needs a discount below 1.")
    listed = [site if isinstance(site, Site) else Site(site) for site in sites]
    reach = 1 / (1 - discount)
    chosen = method and federated_method(method)
    samples = None if samples is None else budget("samples", samples, MOST_SAMPLES)
    rounds = None if rounds is None else budget("rounds", rounds, 10**9)
    seeds = np.random.SeedSequence(int(random_generator(rng).integers(2**63))).spawn(len(listed))
    monitor = Monitor(progress, lambda: None, 0, "rounds")
    with nullcontext() if cluster is None else connected(cluster) as client:
        federation = Federation(
            listed, discount, seeds, client, positive_number("patience", patience)
        )
        outlines = list(federation.ask("open", lambda _: (), vital=True).values())
        outline, layouts = _common_table(outlines)
        federation.ask("join", lambda site: (layouts[site],), vital=True)
        pairs = outline.stages[0].rows.pair_count
        is_alike = all(own.can_sample_all and len(own.state) == pairs for own in outlines)
        usual = (
            "fed-syn-q"
            if is_alike and all(site.policy is None for site in listed)
            else "fed-asyn-q"
        )
        learner, name = chosen or federated_method(usual)
        if learner.synchronous and not is_alike:
            raise InputError("fed-syn-q needs a simulator or model with every pair at every site.")

        each = pairs if learner.synchronous else 1
        share = (
            min(USUAL_UPDATES * reach * pairs, MOST_USUAL)
            if samples is None
            else samples // len(listed)
        )
        if not (steps := int(share // each)) or steps < (rounds or 1):
            raise InputError(f"samples must be at least {len(listed) * each * (rounds or 1):,}.")
        rounds = rounds or min(ceil(30 * reach), steps)
        q = np.zeros(pairs)
        updates = np.zeros(pairs)
        seen = np.zeros(pairs)
        used = np.zeros(len(listed))
        monitor.expect(rounds)
        for done in range(rounds):
            rates = learner.rates(updates, discount)
            size = steps * (done + 1) // rounds - steps * done // rounds
            request = q, rates, size, learner.synchronous
            answers = federation.ask("learn", lambda _, request=request: request)  # type: ignore[misc]
            tables, visits = map(np.array, zip(*answers.values(), strict=True))
            weights = learner.weights(visits, rates)
            q, updates = (weights * tables).sum(axis=0), updates + (weights * visits).sum(axis=0)
            seen += visits.sum(axis=0)
            used[list(answers)] += visits.sum(axis=1)
            monitor.sampled(done + 1, True)

    notes = [
        f"Site {site} was left out once it failed: {why}" for site, why in federation.lost.items()
    ]
    if missed := int((seen == 0).sum()):
        notes.append(
            f"No site tried {missed:,} of {pairs:,} pairs, so they are worth 0 in the table."
        )
    setting = Setting(outline, Criterion(float(discount)), Ranges(), 0.95)
    return result_of(
        setting,
        greedy(setting, q, rounds, tuple(notes)),
        (),
        NO_CERTIFICATE,
        values_kind=OWN_TABLE,
        method=name,
        samples=int(
            sum(min(count, own.rows or count) for count, own in zip(used, outlines, strict=True))
        ),
        traffic=Traffic(len(listed), rounds, federation.bytes, tuple(federation.lost)),
    )


def _common_table(outlines: list[Outline]) -> tuple[MDP, list[Layout]]:
    """Every pair that any site has, matched by label."""
    namings = [own.naming for own in outlines]
    if len({naming.minimize for naming in namings}) > 1:
        raise InputError("Some sites have rewards and others costs.")
    states, actions = (_union([naming[part] for naming in namings]) for part in (0, 1))
    nodes = [states.find_all(naming.states) for naming in namings]
    cells = [
        node[own.state] * len(actions) + actions.find_all(own.naming.actions)[own.action]
        for own, node in zip(outlines, nodes, strict=True)
    ]
    every = np.unique(np.concatenate(cells))
    start = offsets(np.bincount(every // len(actions), minlength=len(states)))
    stage = outline_of(start, every % len(actions), np.zeros(len(every)))
    layouts = [
        Layout(stage.rows.pair_start, np.searchsorted(every, own), np.append(node, len(states)))
        for own, node in zip(cells, nodes, strict=True)
    ]
    return MDP.from_stages([stage], Naming(states, actions, namings[0].minimize)), layouts


def _union(parts: list[Any]) -> Labels:
    labels: Labels = parts[0]
    for part in parts[1:]:
        if part.bins != labels.bins or len(part.components) != len(labels.components):
            raise InputError("The sites' states must have the same components and the same bins.")
        if len(new := np.flatnonzero(labels.find_all(part) == MISSING)):
            both = Labels.of(
                [*labels, *(part.aligned_to(labels)[i] for i in new)], labels.components or None
            )
            labels = Labels(len(both), both.sorted()[0].columns, both.components, labels.bins)
    return labels

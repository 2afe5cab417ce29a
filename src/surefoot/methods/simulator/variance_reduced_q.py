"""Variance-reduced Q-learning."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, log, log2

import numpy as np

from surefoot.bellman.sweeps import best_pairs
from surefoot.bellman.tables import greatest
from surefoot.core.compiled import kernel
from surefoot.core.proposal import Proposal
from surefoot.core.setting import Setting
from surefoot.core.types import Floats, Indices
from surefoot.methods.simulator.base import Task
from surefoot.methods.simulator.model_free import all_pairs, first_tables, greedy
from surefoot.methods.simulator.phases import Phase, Phased, moments


@dataclass(frozen=True, kw_only=True)
class VarianceReducedQLearning(Phased):
    """Wainwright (2019), with the restart that gives G^3. The unspecified constants are 1.

    Each epoch estimates one backup well, and then learns only the difference from it. `scale`
    multiplies the published sample sizes.
    """

    usual_scale = 0.01

    def published(self, setting: Setting, number: int, phases: int) -> Phase:
        G, events = setting.reach, 8 * phases * setting.pairs / (1 - setting.confidence)
        restart = ceil(log2(G) / 2)  # by then the error is sqrt(G)
        epoch = number if number <= restart else number - restart
        return Phase(4**epoch * G**2 * log(events), 1, G**3 * log(events * G))

    def learn(self, task: Task) -> Proposal:
        setting, (q, _), epochs = task.setting, first_tables(task.setting), self.schedule(task)
        rows, discount = setting.lines[0].rows, setting.discount
        for recentring, _, length in epochs:
            anchor, done = best_pairs(rows, q)[0], 0
            centre, _ = moments(task, discount * anchor, recentring, paid=True)
            for successors, _ in task.sampler.rounds(all_pairs(setting), int(length)):
                rates = 1 / (1 + (done + np.arange(1, len(successors) + 1)) / setting.reach)
                _recentred_rounds(rows.pair_start, q, anchor, centre, successors, rates, discount)
                done += len(successors)
        return greedy(setting, q, len(epochs))


@kernel
def _recentred_rounds(
    start: Indices,
    q: Floats,
    anchor: Floats,
    centre: Floats,
    successors: Indices,
    rates: Floats,
    discount: float,
) -> None:
    """Both backups use the same draw, so its reward cancels."""
    gain = np.empty(len(anchor))
    for t in range(len(rates)):
        for state in range(len(anchor)):
            gain[state] = greatest(q, start[state], start[state + 1]) - anchor[state]
        for i in range(len(q)):
            q[i] += rates[t] * (centre[i] + discount * gain[successors[t, i]] - q[i])

"""The default: change logged practice only where the data speak for it."""

from dataclasses import dataclass
from functools import partial
from math import sqrt

import numpy as np

from surefoot.core.cells import ratio
from surefoot.core.compiled import kernel
from surefoot.core.sample import Decisions, Sample
from surefoot.core.tally import Tally
from surefoot.core.threads import dot
from surefoot.core.types import Floats
from surefoot.methods.offline.base import OfflineMethod, Proposal, Task
from surefoot.methods.offline.iteration import choosing, greatest_pairs, improved_practice

BORROWED_ROWS = 150  # a pair's variance leans on its state's, with this weight
LEAST_EFFECT = 1 / 200  # the variance of true advantages, as a share of that of outcomes
STANDS_OUT = 4  # standard errors, beyond which an advantage is taken nearly as it is
FEW_ROWS = 5  # with fewer, outcomes are far from normal, and it takes more to stand out
RARE = 10  # rows
TIED = 1e-12


@dataclass(frozen=True)
class Cautious(OfflineMethod):
    """Policy iteration from logged practice, on advantages shrunk by empirical Bayes.

    Each action's advantage over practice is shrunk towards what its popularity predicts: much
    where it rests on few rows, or where the log as a whole shows that actions differ little. A
    state changes to its best action if that clears a hurdle. Only the trusted part of an advantage
    is passed back to earlier states, so luck does not add up along the way.

    With `proven_only`, the policy is returned only if its verdict is "better". Otherwise logged
    practice is kept everywhere.
    """

    proven_only: bool = True
    values_kind = "held out"

    def fit(self, sample: Sample, task: Task) -> Proposal:
        return improved_practice(sample, partial(_improve, discount=sample.criterion.discount))


def _improve(tally: Tally, values: Floats, discount: float) -> tuple[Decisions, Floats]:
    cells, n = tally.cells, tally.n
    q, own = tally.q(values, discount), tally.variance(values, discount)
    advantage, usual = tally.advantage(q), tally.state_variance(q, own)
    borrowed = usual * np.where(n <= RARE, _erratic(n, ratio(own, usual)), 1)
    noise = ratio(n * own + BORROWED_ROWS * borrowed, n * (n + BORROWED_ROWS))

    popular = tally.advantage(np.log(tally.plays + 0.5)) * np.sqrt(usual)
    slope, effect = _prior(tally, advantage, popular, noise, usual)
    surprise = advantage - slope * popular
    prior = np.maximum(
        effect * usual, surprise**2 - STANDS_OUT**2 * noise * (1 + (FEW_ROWS / n.clip(1)) ** 2)
    )
    # Some of practice always stays in the mix, so at discount 1 the policy ends if practice does.
    trust = np.minimum(ratio(prior, prior + noise), n / (n + 1))
    # In posterior standard deviations. Where actions differ much, a wrong change costs much.
    hurdle = min(0.17 + 3 * sqrt(effect - LEAST_EFFECT), 1.1)
    score = (
        slope * popular + trust * surprise - hurdle * np.sqrt(trust * noise * (1 - tally.practice))
    )

    clears = tally.seen & (score > TIED * np.abs(values).max())
    decisions = choosing(cells, greatest_pairs(cells, score, clears))
    moved = trust * decisions.shares
    return decisions, moved + (1 - cells.by_state(moved))[cells.state] * tally.practice


def _erratic(n: Floats, variance: Floats) -> float:
    """How many times as varied as their states' the outcomes of rare actions are, if more."""
    rare = (n > 1) & (n <= RARE)
    return max(dot(n[rare], variance[rare]) / max(float((n[rare] - 1).sum()), 1), 1)


def _prior(
    tally: Tally, advantage: Floats, popular: Floats, noise: Floats, usual: Floats
) -> tuple[float, float]:
    """Fit true advantages as `slope * popular`, give or take a variance of `effect * usual`."""
    rivals = tally.seen & (tally.practice < 1) & (usual > 0)
    y, x = (part[rivals] / np.sqrt(usual[rivals]) for part in (advantage, popular))
    return _fitted_prior(x, y, noise[rivals] / usual[rivals], 1 - tally.practice[rivals])


@kernel
def _fitted_prior(x: Floats, y: Floats, noise: Floats, others: Floats) -> tuple[float, float]:
    """Weighted least squares for the slope, in turn with the method of moments for the effect."""
    slope, effect = 0.0, LEAST_EFFECT
    for _ in range(10 if len(x) else 0):
        product, square, excess, total = 0.0, 1.0, 0.0, 0.0
        for i in range(len(x)):
            weight = 1 / (effect + noise[i])
            product, square = product + weight * x[i] * y[i], square + weight * x[i] ** 2
        slope = max(product / square, 0.0)
        for i in range(len(x)):
            weight = 1 / (effect + noise[i]) ** 2
            excess += weight * ((y[i] - slope * x[i]) ** 2 - noise[i] * others[i])
            total += weight
        effect = max(excess / total, LEAST_EFFECT)
    return slope, effect

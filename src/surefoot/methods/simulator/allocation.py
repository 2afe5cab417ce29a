"""Where more samples would narrow the certificate most. These forecasts only steer."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surefoot.certify.sampled import Side
from surefoot.certify.wagers import Doubt
from surefoot.core.played import Played
from surefoot.core.rows import offsets
from surefoot.core.setting import Setting
from surefoot.core.threads import dot
from surefoot.core.types import Floats, Indices
from surefoot.planning.empirical import EmpiricalModel, Plan

EVERYWHERE = 0.1  # of the attention goes to all states alike
LOG_PRICES = -40.0, 80.0  # of one unit of width, in samples, relative to the reward range
LEAST_SHARE = 0.003  # of the mean count, so that no error in a forecast starves a pair
BISECTIONS = 14
MOST_DOUBTED = 64  # steps; far from the horizon, one step's doubts are much like the next's


def width(doubt: Doubt, n: Floats) -> Floats:
    """With few samples, the stake is capped by what might not have been seen."""
    (root, linear), n = doubt, np.maximum(n, 1)
    capped = linear / n + root**2 / (4 * linear)
    return np.where(root**2 * n < 4 * linear**2, capped, root / np.sqrt(n))


def samples_for(doubt: Doubt, wanted: Floats) -> Floats:
    """The inverse of `width`."""
    root, linear = doubt
    knee = root**2 / (2 * linear)
    return np.where(
        wanted > knee, linear / np.maximum(wanted - knee / 2, 1e-300), (root / wanted) ** 2
    )


class Outlook(NamedTuple):
    """By pair, over all lines. The gap is about the visits times the widths of the bounds."""

    below: Doubt
    above: Doubt
    visits: Floats  # by the policy to be proved, from the states that need attention
    hopes: Floats  # the upper bound's policy's visits to the state, on the counts' best pair
    needs: Floats  # the greater of those two policies' visits, on that pair too
    shortfall: Floats  # of the pair's Q-value, from its state's best
    state: Indices  # numbered across lines
    unit: float

    @classmethod
    def of(
        cls,
        setting: Setting,
        model: EmpiricalModel,
        plan: Plan,
        sides: tuple[Side, Side],
        attention: Floats,
        proving: list[Played],
        hopeful: list[Played],
    ) -> Outlook:
        start = offsets(np.array([stage.rows.pair_count for stage in setting.lines]))
        owners = [stage.rows.owners() for stage in setting.lines]
        unit = setting.payments.high - setting.payments.low or 1.0
        doubts, visits = np.full((4, setting.pairs), 1e-12 * unit), np.zeros((3, setting.pairs))
        shortfall = np.full(setting.pairs, np.inf)
        strays = np.full(setting.nodes, EVERYWHERE / setting.nodes)
        courses = [model.visits(policy, attention, strays) for policy in (proving, hopeful)]
        stride = 1 + setting.stationary * (setting.steps // MOST_DOUBTED)
        for step, (here, hoped) in enumerate(zip(*courses, strict=True)):
            line, played, later = setting.line(step), plan.policy[step], plan.values[step + 1]
            part, q = slice(start[line], start[line + 1]), model.q(plan, step)
            if step % stride == 0 or step >= setting.steps - MOST_DOUBTED // 4:
                found = _doubts(sides, step, later, q, model.seen[line].n, unit)
                doubts[:, part] = np.maximum(doubts[:, part], found)
            visits[0, part][proving[step].pair] += here[played.state]
            visits[1, part][played.pair] += hoped[played.state]
            visits[2, part][played.pair] += np.maximum(here, hoped)[played.state]
            behind = plan.values[step][owners[line]] - q
            shortfall[part] = np.minimum(shortfall[part], np.maximum(behind, 0))
        state = np.concatenate([own + line * setting.nodes for line, own in enumerate(owners)])
        below, above = Doubt(*doubts[:2]), Doubt(*doubts[2:])
        return cls(below, above, visits[0], visits[1], visits[2], shortfall, state, unit)

    def gap(self, n: Floats, before: Floats) -> float:
        """The lower bound does not use the samples from `before` its policy was fixed."""
        above = np.zeros(self.state[-1] + 1)
        np.maximum.at(above, self.state, width(self.above, n) - self.shortfall)
        return dot(self.visits, width(self.below, n - before)) + dot(self.hopes, above[self.state])

    def least_where(self, enough: Callable[[Floats], bool], n: Floats, before: Floats) -> Floats:
        """The cheapest counts, from `n` up, that are `enough`."""
        low, high = LOG_PRICES
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            is_enough = enough(self._at_price(np.exp(middle) / self.unit, n, before))
            low, high = (low, middle) if is_enough else (middle, high)
        return self._at_price(np.exp(high) / self.unit, n, before)

    def _at_price(self, price: float, n: Floats, before: Floats) -> Floats:
        """A played pair minimises samples plus price times visits times width.

        Any other gets an upper bound no higher than the played one's, unless that costs more
        than the same price allows.
        """
        low, high = price * self.visits, price * self.needs
        both = Doubt(*(low * b + high * a for b, a in zip(self.below, self.above, strict=True)))
        played = np.maximum(_cheapest(both) + before * (low > 0), n)
        worth = np.bincount(self.state, high) + 1e-300
        allowed = np.bincount(self.state, high * width(self.above, played)) / worth
        wanted = np.maximum(allowed[self.state] + self.shortfall, 1e-30 * self.unit)
        most = _cheapest(Doubt(*(worth[self.state] * term for term in self.above)))
        counts: Floats = np.maximum(played, np.minimum(samples_for(self.above, wanted), most))
        return counts.clip(LEAST_SHARE * float(counts.mean()), None)


def _doubts(
    sides: tuple[Side, Side], step: int, later: Floats, q: Floats, n: Floats, unit: float
) -> list[Floats]:
    """Both terms below, and then above."""
    below, above = (side.at(step).doubt(later) for side in sides)
    # Where the formula understates the present width, believe the bound itself.
    margin = sides[1].at(step).q(later, np.arange(len(q), dtype=np.int32)) - q
    above = Doubt(*np.maximum(above, 1e-12 * unit))
    more = (margin / width(above, n)).clip(1, 3)
    return [*below, *(more * np.array(above))]


def _cheapest(priced: Doubt) -> Floats:
    """About the n that minimises n plus its width."""
    n: Floats = np.maximum(np.cbrt(priced.root / 2) ** 2, np.sqrt(priced.linear))
    return n

"""A policy's gain over logged practice.

Both are valued on the same counts, so cut-off histories bias neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surefoot.core.sample import Decisions, Sample
from surefoot.core.tally import Tally
from surefoot.core.threads import dot
from surefoot.core.types import Floats
from surefoot.planning.course import Course

RARE = 3  # rows
TRACE = 1e-7


class Start(NamedTuple):
    chance: Floats  # by node
    draws: float  # the episodes that it was estimated from, or infinity if it was given


class Gain:
    """In the sign of rewards to be maximised. `smoothed` trades some bias for less variance."""

    def __init__(
        self, sample: Sample, policy: Sequence[Decisions], start: Start, smoothed: bool
    ) -> None:
        self.sample, self.start = sample, start
        self._tallies = tallies = [sample.tally(step) for step in range(len(policy))]
        parts = [supported(*pair, smoothed) for pair in zip(tallies, policy, strict=True)]
        shares, self.usual, self._handed_back, self._untried = zip(*parts, strict=True)
        self.ours = Course(sample, shares, start.chance)
        self.practice = Course(sample, [tally.practice for tally in tallies], start.chance)
        self.acting = tallies[0].acting
        self.by_state = self.ours.first_values - self.practice.first_values
        changes = (
            np.abs(d.shares - t.practice)[~d.deferred[t.cells.state]]
            for d, t in zip(policy, tallies, strict=True)
        )
        self.differs = any(change.max(initial=0) > 1e-12 for change in changes)
        self.estimate = dot(start.chance, self.by_state)
        self.flattery = max(-sum(map(self._worth_of_handed_back, range(len(policy)))), 0.0)

    def _worth_of_handed_back(self, step: int) -> float:
        """What the shares that were valued as practice would add, by their pairs' own rows.

        Those with no rows are taken to be like the rarest pairs that have some, or no better than
        practice.
        """
        tally, visits = self._tallies[step], self.ours.visits[step]
        advantage, visited = tally.advantage(self.ours.q(step)), visits[tally.cells.state]
        rare = visited * tally.seen * (tally.n <= RARE) * (tally.practice < 1)
        untried = min(dot(rare, advantage) / rare.sum(), 0) if rare.any() else 0
        handed_back = dot(visited * self._handed_back[step], advantage)
        return handed_back + untried * dot(visits, self._untried[step])

    def worth(self) -> Floats:
        """What each state's change of action adds. These sum to the gain (Kakade and Langford)."""
        cells, total = self.sample.cells, np.zeros(self.sample.cells.nodes)
        for step, tally in enumerate(self._tallies):
            change = (self.ours.shares[step] - tally.practice) * self.practice.q(step)
            total += self.ours.visits[step] * cells.by_state(change)
        return total

    def untried_plays(self) -> tuple[float, float]:
        """Plays of an action with no rows in its state: per episode, and as a share of all."""
        visits = self.ours.visits
        plays = float(sum(map(dot, visits, self._untried)))
        return plays, plays / max(float(np.sum(visits)), 1e-300)

    def rare_share(self) -> float:
        """Of all decisions, those that the policy moves to a pair with very few rows."""
        moved = 0.0
        for step, tally in enumerate(self._tallies):
            extra = np.maximum(self.ours.shares[step] + self._handed_back[step] - tally.practice, 0)
            moved += dot(self.ours.visits[step][tally.cells.state], extra * (tally.n <= RARE))
        return moved / max(float(np.sum(self.ours.visits)), 1e-300)


def supported(
    tally: Tally, decisions: Decisions, smoothed: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    """Shares that the counts can value, and what was changed to get them.

    Those are: by state, the part that follows practice; by pair with rows, the part handed back to
    it; and by state, the part that plays an action with no rows, which is all handed back.

    Smoothing gives each favoured pair one more row, of its state's usual outcomes. That is the same
    as handing back 1 / (n + 1) of its extra share. A trace is handed back in any case, so that at
    discount 1 the policy ends if practice does.
    """
    cells, practice = tally.cells, tally.practice
    deferred = decisions.deferred | ~tally.acting
    played = decisions.shares * tally.seen * ~deferred[cells.state]
    handed_back = np.maximum(played - practice, 0) * (1 / (tally.n + 1) if smoothed else TRACE)
    usual = np.maximum(1 - cells.by_state(played - handed_back), 0)
    untried = np.where(deferred, 0, 1 - cells.by_state(played))
    return played - handed_back + usual[cells.state] * practice, usual, handed_back, untried

"""What a policy does in a log's model: its values, and where it spends its time."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from surefoot.core.sample import Sample
from surefoot.core.tally import Tally
from surefoot.core.threads import dot
from surefoot.core.types import Floats
from surefoot.planning.occupancy import chain_values, discounted_visits


def values_of(tally: Tally, shares: Floats, discount: float) -> Floats:
    """At discount 1 the policy must end for certain."""
    return chain_values(tally.chain(shares), discount)


class Course:
    """Lists have an entry for each step, or just one where there is no horizon."""

    def __init__(self, sample: Sample, shares: Sequence[Floats], start: Floats) -> None:
        self._sample, self.shares, self._start = sample, shares, start
        discount, cells = sample.criterion.discount, sample.cells
        if sample.criterion.horizon is None:
            self._chain = sample.tally().chain(shares[0])
            self.values = self.next_values = [chain_values(self._chain, discount)]
        else:
            later = [np.zeros(cells.nodes)]
            for step in reversed(range(len(shares))):
                q = sample.tally(step).q(later[-1], discount)
                later.append(cells.by_state(shares[step] * q))
            self.values, self.next_values = later[:0:-1], later[-2::-1]
        self.first_values = sample.tally().filled(self.values[0])
        self.value = dot(start, self.first_values)

    def q(self, step: int) -> Floats:
        return self._sample.tally(step).q(self.next_values[step], self._sample.criterion.discount)

    @cached_property
    def visits(self) -> list[Floats]:
        """Discounted, by node."""
        sample, discount = self._sample, self._sample.criterion.discount
        present = self._start * sample.tally().acting
        present[sample.cells.unknown] = max(1 - present.sum() - self._start[sample.cells.ended], 0)
        if sample.criterion.horizon is None:
            return [discounted_visits(self._chain, discount, present)]
        visits = [present]
        for step, shares in enumerate(self.shares[:-1]):
            plays = visits[-1][sample.cells.state] * shares
            visits.append(discount * (sample.tally(step).transposed @ plays))
        return visits

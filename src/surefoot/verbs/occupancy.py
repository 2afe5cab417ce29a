"""`occupancy`: how much time a policy spends in each state and action."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.core.criterion import Criterion
from surefoot.core.findings import PairValues, pair_frame
from surefoot.core.following import Following, Plays
from surefoot.core.mdp import MDP
from surefoot.core.memory import require_memory
from surefoot.core.rows import segment_numbers
from surefoot.core.types import Floats
from surefoot.formats.policies import as_policy
from surefoot.planning import occupancy as visits
from surefoot.verbs.planning import plain_host_model

if TYPE_CHECKING:
    import polars as pl


def occupancy(
    mdp: MDP,
    policy: Any,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    average: bool = False,
    start: Any = None,
) -> pl.DataFrame:
    """A table `state, action, occupancy` of the pairs that the policy plays.

    Occupancy is the expected discounted number of plays, or under `average` the long-run share
    of steps. Either way, occupancy times reward sums to the value at the start. With a horizon
    there is a row for each `step`. The start is `start`, else the model's, else uniform over the
    states that act.
    """
    import polars as pl

    mdp = plain_host_model(mdp)
    criterion = Criterion.of(mdp, discount, horizon, average)
    following = Following(mdp, as_policy(policy, mdp, criterion.horizon), criterion.horizon)
    chain = following.chain(0)
    first = np.zeros(chain.state_count)
    first[: len(mdp.states)] = mdp.first_states(start)

    if criterion.horizon is None:
        if criterion.average:
            present = visits.long_run_shares(chain, first)
        elif criterion.total:
            present = visits.total_visits(chain, first)
        else:
            present = visits.discounted_visits(chain, criterion.discount, first)
        pairs = _by_pair(following.plays(0), present)
        return pair_frame(mdp.states, mdp.actions, pairs, "occupancy")

    rows = criterion.horizon * len(following.plays(0).pair)
    require_memory(50 * rows, f"A table of {rows:,} rows")
    chains = map(following.chain, range(criterion.horizon))
    steps = [
        _by_pair(following.plays(step), criterion.discount**step * present)
        for step, present in enumerate(visits.step_distributions(chains, first))
    ]
    pairs = PairValues._make(map(np.concatenate, zip(*steps, strict=True)))
    step = np.repeat(np.arange(len(steps)), [len(part.state) for part in steps])
    return pl.DataFrame(
        [pl.Series("step", step), *pair_frame(mdp.states, mdp.actions, pairs, "occupancy")]
    )


def _by_pair(plays: Plays, per_state: Floats) -> PairValues:
    state = segment_numbers(plays.start)
    return PairValues(state, plays.stage.action[plays.pair], per_state[state] * plays.probability)

"""`concentrability`: how well a log covers the best policy of a known model."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.core.forks import queries_polars
from surefoot.core.log import Log
from surefoot.core.mdp import MDP
from surefoot.core.spill import blocks
from surefoot.core.types import Array
from surefoot.verbs.log_checks import require_log
from surefoot.verbs.occupancy import occupancy
from surefoot.verbs.solve import solve


class Concentrability(NamedTuple):
    """Both are infinite if the best policy plays a pair that the log lacks."""

    coefficient: float  # C*: the greatest ratio of the best policy's occupancy to the log's
    clipped: float  # with the former capped at 1 / S (Li et al. 2024)
    state: Any  # where C* is reached
    action: Any


@queries_polars
def concentrability(
    log: Log,
    mdp: MDP,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    start: Any = None,
) -> Concentrability:
    """C* (Rashidinejad et al. 2021), for the best policy that `solve` finds.

    Each occupancy is scaled to sum to 1. With a horizon it is each step's share of the episodes.
    The log must use the model's labels, and the other arguments are as for `occupancy`.
    """
    log, best = require_log(log), solve(mdp, discount, horizon=horizon)
    table = occupancy(mdp, best, 1 if horizon else discount, horizon=horizon, start=start)
    table = table.filter(table["occupancy"] > 0)
    state = mdp.states.find_rows(table.select(mdp.states.headers("state")))
    action = mdp.actions.find_rows(table.select(mdp.actions.headers("action")))
    step = table["step"].to_numpy() if horizon else 0

    def key(step: Any, state: Array, action: Array) -> Array:
        number: Array = (step * len(mdp.states) + state.astype(np.int64)) * len(
            mdp.actions
        ) + action
        return np.where((state < 0) | (action < 0), -1, number)

    keys, rows = key(step, state, action), np.zeros(len(table))
    own_state = mdp.states.find_all(log.states)
    own_action = mdp.actions.find_all(log.actions)
    for part in blocks(len(log)):
        at = log.step[part].astype(np.int64) * bool(horizon)
        logged = np.sort(key(at, own_state[log.state[part]], own_action[log.action[part]]))
        rows += np.searchsorted(logged, keys, "right") - np.searchsorted(logged, keys)
    ours = table["occupancy"].to_numpy() / (1 if horizon else table["occupancy"].to_numpy().sum())
    with np.errstate(divide="ignore"):
        per_share = (log.episodes if horizon else len(log)) / rows
    worst = int((ours * per_share).argmax())
    return Concentrability(
        float(ours[worst] * per_share[worst]),
        float((np.minimum(ours, 1 / len(mdp.states)) * per_share).max()),
        mdp.states[state[worst]],
        mdp.actions[action[worst]],
    )

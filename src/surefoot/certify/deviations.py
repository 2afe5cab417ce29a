"""What each player gets from a joint policy in a known game, and could gain by deviating alone."""

from __future__ import annotations

import numpy as np

from surefoot.core.compiled import kernel, kernel_with
from surefoot.core.contest import Contest
from surefoot.core.equilibrium import CertifiedPolicy, Exact, Mixture
from surefoot.core.game import MarkovGame
from surefoot.core.threads import interruptibly
from surefoot.core.types import Array, Floats, Mask
from surefoot.sampling.joint import Field, payoff_to

_kernel = kernel_with("sampling/joint.py")


def of_mixture(field: Field, contest: Contest, mixture: Mixture) -> Exact:
    """A deviator does not see the shared draw, so its best response is exact."""
    players, S, widest = contest.available.shape[1:]
    later = np.zeros((2, players, S + 1))
    for step in reversed(range(contest.horizon)):
        sums = np.zeros((S, players, widest + 1))
        played = mixture.weights, mixture.strategies[step]
        interruptibly(_mix, field, step, contest.criterion.discount, *played, later, sums)
        best = np.where(contest.available_at(step), sums[..., 1:].transpose(1, 0, 2), -np.inf).max(
            axis=2
        )
        later[:, :, :S] = sums[..., 0].T, np.where(best > -np.inf, best, 0)
    return Exact(later[0, :, :S], np.maximum(later[1] - later[0], 0)[:, :S])


def of_certified(
    game: MarkovGame, field: Field, contest: Contest, policy: CertifiedPolicy
) -> Exact:
    """For the start states. The deviator may see the shared episode, so gains are bounds."""
    H, S, discount = contest.horizon, contest.states, contest.criterion.discount
    available, reached = np.array([contest.available_at(h) for h in range(H)]), _reached(game, H)
    values, best = interruptibly(_replay, field, available, reached, discount, policy)[:, :, :S]
    starts = np.where(game.joint.first_states() > 0, 1, np.nan)
    return Exact(values * starts, np.maximum(best - values, 0) * starts)


def _reached(game: MarkovGame, horizon: int) -> Mask:
    """By step: the states that play can be in, and where it acts."""
    count, reached = len(game.states), []
    now = game.joint.first_states() > 0
    for step in range(horizon):
        rows = game.joint.stage(step).rows
        reached.append(now & rows.acting[:count])
        now = (rows.matrix().T @ now[rows.owners()].astype(np.float64))[:count] > 0
    return np.array(reached)


@_kernel
def _add_backup(
    field: Field,
    step: int,
    state: int,
    discount: float,
    strategies: Array,
    later: Floats,
    weight: float,
    sums: Floats,
) -> None:
    """Add to each player's sums: first its value, and then that of each of its own actions."""
    (start, cumulative), successor, reward = field.course.world
    stage, players = min(step, len(field.pair_start) - 1), len(strategies)
    actions, first = np.empty(players, np.int64), field.pair_start[stage, state]
    for within in range(field.pair_start[stage, state + 1] - first):
        pair, rest = field.course.offset[stage] + first + within, within
        for player in range(players - 1, -1, -1):
            rest, place = divmod(rest, field.counts[stage, player, state])
            actions[player] = np.searchsorted(field.rank[stage, player, state], place)
        for player in range(players):
            others, before = weight, 0.0
            for other in range(players):
                others *= strategies[other, actions[other]] if other != player else 1.0
            for i in range(start[pair], start[pair + 1] if others > 0 else start[pair]):
                chance, before = others * (cumulative[i] - before), cumulative[i]
                paid = payoff_to(field, player, pair, reward[i])
                own = paid + discount * later[0, player, successor[i]]
                sums[player, 0] += chance * strategies[player, actions[player]] * own
                sums[player, 1 + actions[player]] += chance * (
                    paid + discount * later[1, player, successor[i]]
                )


@_kernel
def _mix(
    field: Field,
    step: int,
    discount: float,
    weights: Floats,
    strategies: Array,
    later: Floats,
    sums: Floats,
) -> None:
    for state in range(len(sums)):
        for k in range(len(weights)):
            played = strategies[k, :, state].astype(np.float64)
            _add_backup(field, step, state, discount, played, later, weights[k], sums[state])


@_kernel
def _replay(
    field: Field, available: Mask, reached: Mask, discount: float, policy: CertifiedPolicy
) -> Floats:
    """Before each episode, the tables hold the values of the policy that starts from it."""
    H, players, S, widest = available.shape
    sums, visits = np.zeros((H, S, players, widest + 1)), np.zeros((H, S))
    tables, mean = np.zeros((H + 1, 2, players, S + 1)), np.zeros((2, players, S + 1))
    for episode in range(len(policy.states)):
        for step in range(H - 1, -1, -1):
            for state in range(S):
                if reached[step, state] and not visits[step, state]:
                    alike = (
                        available[step, :, state]
                        / field.counts[min(step, len(field.counts) - 1), :, state : state + 1]
                    )
                    sums[step, state] = 0.0
                    _add_backup(
                        field,
                        step,
                        state,
                        discount,
                        alike,
                        tables[step + 1],
                        1.0,
                        sums[step, state],
                    )
                    _settle(sums[step, state], available[step, :, state], tables[step], state)
        mean += tables[0] / len(policy.states)
        for step in range(H):
            state = policy.states[episode, step]
            if state >= 0:
                visits[step, state] += 1
                rate = (H + 1) / (H + visits[step, state])
                played = policy.strategies[episode, step].astype(np.float64)
                sums[step, state] *= 1 - rate
                _add_backup(
                    field,
                    step,
                    int(state),
                    discount,
                    played,
                    tables[step + 1],
                    rate,
                    sums[step, state],
                )
                _settle(sums[step, state], available[step, :, state], tables[step], state)
    return mean


@kernel
def _settle(sums: Floats, available: Mask, table: Floats, state: int) -> None:
    for player in range(len(sums)):
        table[0, player, state], table[1, player, state] = sums[player, 0], -np.inf
        for action in range(available.shape[1]):
            if available[player, action]:
                table[1, player, state] = max(table[1, player, state], sums[player, 1 + action])

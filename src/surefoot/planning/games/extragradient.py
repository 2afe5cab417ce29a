"""Shapley iteration on the entropy-regularised game, each matrix solved by extragradient steps."""

from __future__ import annotations

from dataclasses import dataclass
from math import exp, log

import numpy as np

from surefoot.bellman.matrix_games import Board, Play, conceded_by, game_at, secured_by
from surefoot.core.arguments import positive_number
from surefoot.core.compiled import inline, kernel
from surefoot.core.threads import in_slices
from surefoot.core.types import Floats
from surefoot.planning.games.shapley import Shapley

MOST_UPDATES = 2000  # of one matrix in one sweep; the next sweep goes on from there
MOST_READS = 100_000_000  # likewise, of its entries; it keeps Ctrl-C prompt
FLOOR = 1e-200  # of a probability, so that it can grow back


@dataclass(frozen=True)
class Extragradient(Shapley):
    """Cen, Wei and Chi (2021): the predictive update, or with `optimistic` their OMWU.

    By default the `temperature` is low enough for the accuracy asked. Its work grows as one over
    that, so `epsilon` defaults to 5% of the rewards' range. Given a temperature, it returns the
    quantal response equilibrium, and the certificate says how far that is from Nash.
    """

    is_exact = False
    temperature: float | None = None
    optimistic: bool = False

    def __post_init__(self) -> None:
        if self.temperature is not None:
            positive_number("temperature", self.temperature)

    def usual_epsilon(self, reward_range: float) -> float:
        return (reward_range or 1) * (0.05 if self.temperature is None else 1e-9)

    def play(self, board: Board, q: Floats, last: Play | None, allowed: float) -> Play:
        play = Play.empty(board)
        for mine, start, earlier in zip(play, board[1:], last or (None, None), strict=False):
            counts = np.diff(start)
            fits = earlier is not None and len(earlier) == len(mine)
            mine[:] = earlier if fits else 1 / np.repeat(counts, counts)
        largest = max(int(np.diff(board.pair_start).max()), 2)
        tau = float(self.temperature or allowed / log(largest))
        updates = 10 * min(MOST_READS // (10 * largest) + 1, MOST_UPDATES // 10)
        settings = (
            tau,
            tau * (1e-4 if self.temperature is None else 1e-13),
            self.optimistic,
            updates,
        )
        in_slices(_solve_states, len(play.values), len(q) * updates, board, q, play, settings)
        return play


@kernel
def _solve_states(
    board: Board,
    q: Floats,
    play: Play,
    settings: tuple[float, float, bool, int],
    since: int,
    until: int,
) -> None:
    tau, wanted, optimistic, updates = settings
    for state in range(since, until):
        payoff, mu, nu = game_at(board, q, play, state)
        if not len(payoff):
            continue
        size = (payoff.max() - payoff.min()) / 2  # adding a constant changes no step
        eta = min(1 / (2 * tau + 2 * size), 1 / (4 * size)) if optimistic else 1 / (tau + 2 * size)
        mu_bar, nu_bar, rows, columns = mu.copy(), nu.copy(), np.empty(len(mu)), np.empty(len(nu))
        for update in range(updates + 1):
            if update % 10 == 0 or not optimistic:
                play.conceded[state] = conceded_by(payoff, nu, rows)
                play.secured[state] = secured_by(payoff, mu, columns)
            if update % 10 == 0:
                most = _soft_maximum(rows, 1.0, tau) - tau * _entropy(nu)
                least = tau * _entropy(mu) - _soft_maximum(columns, -1.0, tau)
                play.values[state], play.unsettled[state] = (most + least) / 2, most - least
                if most - least <= wanted or update == updates:
                    break
                if optimistic:
                    conceded_by(payoff, nu_bar, rows)
                    secured_by(payoff, mu_bar, columns)
            _step(mu, rows, eta, tau, mu_bar)
            _step(nu, columns, -eta, tau, nu_bar)
            conceded_by(payoff, nu_bar, rows)
            secured_by(payoff, mu_bar, columns)
            _step(mu, rows, eta, tau, mu)
            _step(nu, columns, -eta, tau, nu)


@inline
def _step(old: Floats, gain: Floats, eta: float, tau: float, new: Floats) -> None:
    """In proportion to old^(1 - |eta| tau) exp(eta gain)."""
    total = 0.0
    for i in range(len(old)):
        new[i] = max(exp((1 - abs(eta) * tau) * log(old[i]) + eta * (gain[i] - gain[0])), FLOOR)
        total += new[i]
    for i in range(len(old)):
        new[i] /= total


@inline
def _entropy(chances: Floats) -> float:
    total = 0.0
    for chance in chances:
        total -= chance * log(chance)
    return total


@inline
def _soft_maximum(gains: Floats, sign: float, tau: float) -> float:
    top, total = -np.inf, 0.0
    for gain in gains:
        top = max(top, sign * gain)
    for gain in gains:
        total += exp((sign * gain - top) / tau)
    return top + tau * log(total)

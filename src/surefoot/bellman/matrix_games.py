"""Solve the matrix game of every state's Q-values."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from surefoot.core.compiled import inline, kernel
from surefoot.core.threads import in_slices, interruptibly
from surefoot.core.types import Floats, Indices

# Harris's allowance, as a share of the payoffs' range, for each attempt in turn.
ALLOWANCES = 1e-14, 1e-12, 1e-11, 1e-10, 1e-9, 3e-9
SOLVED = 1e-13  # duality gap for each action, in the same unit
QUICK_ENTRIES = 250_000  # a larger matrix can keep Ctrl-C waiting


class Board(NamedTuple):
    """By node: where its joint pairs start, and where each player's own do."""

    pair_start: Indices
    row_start: Indices
    column_start: Indices


class Play(NamedTuple):
    """Both players' strategies, by their own pairs. The rest is by node, and 0 where none acts."""

    first: Floats
    second: Floats
    values: Floats
    secured: Floats  # by the first strategy, against any reply
    conceded: Floats  # by the second
    unsettled: Floats  # what an iterative method has still to close

    @classmethod
    def empty(cls, board: Board) -> Play:
        strategies = np.zeros(board.row_start[-1]), np.zeros(board.column_start[-1])
        return cls(*strategies, *np.zeros((4, len(board.pair_start) - 1)))


def equilibria(board: Board, q: Floats) -> Play:
    play, states = Play.empty(board), len(board.pair_start) - 1
    stop = np.zeros(1)
    solve = partial(in_slices, _solve_states, states, len(q) * 10, board, q, play, stop)
    try:
        interruptibly(solve) if len(q) > QUICK_ENTRIES else solve()
    finally:
        stop[0] = 1  # after an interrupt, this ends the pivots
    return play


@kernel
def game_at(board: Board, q: Floats, play: Play, state: int) -> tuple[Floats, Floats, Floats]:
    """The state's payoffs, row after row, and its two strategies."""
    return (
        q[board.pair_start[state] : board.pair_start[state + 1]],
        play.first[board.row_start[state] : board.row_start[state + 1]],
        play.second[board.column_start[state] : board.column_start[state + 1]],
    )


@inline
def secured_by(payoff: Floats, first: Floats, against: Floats) -> float:
    """`against` is left with the payoff against each column."""
    n = len(against)
    against[:] = 0.0
    for i in range(len(first)):
        if first[i] > 0:
            row = payoff[i * n : (i + 1) * n]
            for j in range(n):
                against[j] += first[i] * row[j]
    least = np.inf
    for j in range(n):
        least = min(least, against[j])
    return least


@inline
def conceded_by(payoff: Floats, second: Floats, against: Floats) -> float:
    """`against` is left with each row's payoff."""
    n, most = len(second), -np.inf
    for i in range(len(against)):
        row, total = payoff[i * n : (i + 1) * n], 0.0
        for j in range(n):
            total += second[j] * row[j]
        against[i], most = total, max(most, total)
    return most


@kernel
def _solve_states(
    board: Board, q: Floats, play: Play, stop: Floats, first_state: int, last_state: int
) -> None:
    cells, longest = 0, 0
    for state in range(first_state, last_state):
        payoff, first, second = game_at(board, q, play, state)
        cells, longest = max(cells, len(payoff)), max(longest, len(first) + len(second))
    tableau, labels = np.empty(cells + longest + 1), np.empty(longest, np.int64)
    trial, work = np.empty(longest), np.empty(longest + 1)

    for state in range(first_state, last_state):
        payoff, first, second = game_at(board, q, play, state)
        m, n = len(first), len(second)
        if not m or stop[0]:
            continue
        low, high, secured, conceded = _best_pure(payoff, first, second, work)
        for attempt in range(len(ALLOWANCES)):
            if conceded - secured <= SOLVED * (m + n) * (high - low) * (attempt > 0):
                break
            # Each attempt may improve either strategy, and every other one swaps the players.
            _simplex(payoff, m, n, low, high, attempt, tableau, labels, work, trial, stop)
            found = secured_by(payoff, trial[:m], work[:n])
            if _is_distribution(trial[:m]) and found > secured:
                secured = found
                for i in range(m):
                    first[i] = trial[i]
            found = conceded_by(payoff, trial[m : m + n], work[:m])
            if _is_distribution(trial[m : m + n]) and found < conceded:
                conceded = found
                for j in range(n):
                    second[j] = trial[m + j]
        play.secured[state], play.conceded[state] = secured, conceded
        play.values[state] = secured / 2 + conceded / 2


@inline
def _best_pure(
    payoff: Floats, first: Floats, second: Floats, tops: Floats
) -> tuple[float, float, float, float]:
    """Set the best pure strategies. Returns the payoffs' range, and what those guarantee."""
    n, low, secured, best = len(second), np.inf, -np.inf, 0
    tops[:n] = -np.inf
    for i in range(len(first)):
        row, least = payoff[i * n : (i + 1) * n], np.inf
        for j in range(n):
            least, tops[j] = min(least, row[j]), max(tops[j], row[j])
        low, best, secured = min(low, least), i if least > secured else best, max(secured, least)
    high, reply = -np.inf, 0
    for j in range(n):
        high, reply = max(high, tops[j]), j if tops[j] < tops[reply] else reply
    first[best] = second[reply] = 1.0
    return low, high, secured, tops[reply]


@inline
def _is_distribution(weights: Floats) -> bool:
    total = 0.0
    for weight in weights:
        total += weight
    return 0.5 < total < 1.5


@inline
def _simplex(
    payoff: Floats,
    m: int,
    n: int,
    low: float,
    high: float,
    attempt: int,
    tableau: Floats,
    labels: Indices,
    norms: Floats,
    found: Floats,
    stop: Floats,
) -> None:
    """With payoffs M scaled to [1, 2], maximise sum y subject to M y <= 1.

    The solution and its dual, normalised, are the two strategies, and go to `found`.
    """
    swapped, scale = attempt % 2 == 1, 1 / (high - low)
    rows, columns = (n, m) if swapped else (m, n)
    width = columns + 1
    norms[:width] = 1.0
    for i in range(rows):
        labels[i], line = (m + i if swapped else i), tableau[i * width : (i + 1) * width]
        for j in range(columns):
            entry = high - payoff[j * n + i] if swapped else payoff[i * n + j] - low
            line[j] = 1 + entry * scale
            norms[j] += (entry * scale) ** 2
        line[columns] = 1.0
    costs = tableau[rows * width : (rows + 1) * width]
    for j in range(columns):
        labels[rows + j], costs[j] = (j if swapped else m + j), -1.0
    costs[columns], allowance = 0.0, ALLOWANCES[attempt]

    for _ in range(20 * (m + n)):
        entering, steepest = -1, 0.0
        for j in range(columns):
            if costs[j] < -allowance and costs[j] ** 2 > steepest * norms[j]:
                entering, steepest = j, costs[j] ** 2 / norms[j]
        leaving = -1 if entering < 0 else _harris(tableau, rows, width, entering, allowance)
        if leaving < 0 or stop[0]:
            break
        _pivot(tableau, rows, width, leaving, entering, norms)
        labels[leaving], labels[rows + entering] = labels[rows + entering], labels[leaving]

    found[: m + n] = 0.0
    for i in range(rows):
        if (labels[i] < m) == swapped:
            found[labels[i]] = tableau[i * width + columns]
    for j in range(columns):
        if (labels[rows + j] < m) != swapped:
            found[labels[rows + j]] = costs[j]
    _normalise(found[:m])
    _normalise(found[m : m + n])


@inline
def _harris(tableau: Floats, rows: int, width: int, entering: int, allowance: float) -> int:
    """Among the rows that nearly tie for the least ratio, the one with the largest pivot.

    The textbook test would take a tiny pivot, and lose every digit.
    """
    bound, leaving, largest = np.inf, -1, 0.0
    for i in range(rows):
        entry, room = tableau[i * width + entering], max(tableau[(i + 1) * width - 1], 0.0)
        if entry > allowance:
            bound = min(bound, (room + allowance) / entry)
    for i in range(rows):
        entry, room = tableau[i * width + entering], tableau[(i + 1) * width - 1]
        if entry > max(largest, allowance) and room <= bound * entry:
            leaving, largest = i, entry
    return leaving


@inline
def _pivot(
    tableau: Floats, rows: int, width: int, leaving: int, entering: int, norms: Floats
) -> None:
    """Also renews each column's squared length, for the steepest edge."""
    source = tableau[leaving * width : (leaving + 1) * width]
    inverse, source[entering] = 1 / source[entering], 1.0
    source[width - 1] = max(source[width - 1], 0.0)
    for j in range(width):
        source[j] *= inverse
        norms[j] = 1 + source[j] ** 2
    for i in range(rows + 1):
        if i != leaving:
            line = tableau[i * width : (i + 1) * width]
            factor, line[entering] = line[entering], 0.0
            for j in range(width):
                entry = line[j] = line[j] - factor * source[j]
                norms[j] += entry * entry


@inline
def _normalise(weights: Floats) -> None:
    total = 0.0
    for i in range(len(weights)):
        weights[i] *= weights[i] > 1e-15
        total += weights[i]
    for i in range(len(weights) if total > 0 else 0):
        weights[i] /= total

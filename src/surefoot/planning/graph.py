"""Which states can reach which, whatever the probabilities."""

from enum import Enum

import numpy as np

from surefoot.bellman.sweeps import outcomes_of, pairs_of
from surefoot.core.compiled import kernel
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.types import Indices, Mask

UNREACHED = np.iinfo(np.int32).max
PROBED_TRANSITIONS = 800


def distances(rows: Rows, targets: Mask) -> Indices:
    """The fewest steps in which each state might reach a target, or UNREACHED."""
    return _distances(*sources(rows, rows.owners()), targets)


def reachable(rows: Rows, origins: Mask) -> Mask:
    """The states that some policy might reach from the origins."""
    return _distances(rows.row_start[rows.pair_start], rows.successor, origins) < UNREACHED


class Shape(Enum):
    """How a search spreads, which foretells the cost of eliminating the states."""

    LINE = "along a band, as in a queue: cheap"
    MESH = "over a surface or volume, as in a grid: dearer"
    TREE = "to ever new states, as in a random graph: not worth it"


def shape_of(rows: Rows) -> Shape:
    """Judged from a short search that starts in the middle."""
    queue, followed, degree = [rows.state_count // 2], 0, 1
    seen = set(queue)
    for visited, state in enumerate(queue):
        if followed > PROBED_TRANSITIONS and visited >= 16:
            if len(seen) > max(min(followed, rows.state_count) / 2, 1.3 * visited):
                return Shape.TREE
            return Shape.MESH if len(queue) - visited > 3 * degree else Shape.LINE
        first, last = rows.row_start[rows.pair_start[state : state + 2]].tolist()
        successors = rows.successor[first : min(last, first + PROBED_TRANSITIONS)].tolist()
        distinct = set(successors)
        followed, degree = followed + len(successors), max(degree, len(distinct))
        queue += distinct - seen
        seen |= distinct
    return Shape.LINE


def sources(rows: Rows, tag: Indices) -> tuple[Indices, Indices]:
    """For each state, the tags of the pairs that can lead to it: offsets, and the tags."""
    start, source = np.zeros(rows.state_count + 2, np.uint32), np.empty_like(rows.successor)
    _list_sources(rows, tag, start, source)
    return start, source


@kernel
def _list_sources(rows: Rows, tag: Indices, start: Indices, source: Indices) -> None:
    for successor in rows.successor:
        start[successor + 2] += 1
    for state in range(2, len(start)):
        start[state] += start[state - 1]
    for pair in range(len(rows.reward)):
        for i in outcomes_of(rows, pair):
            source[start[rows.successor[i] + 1]] = tag[pair]
            start[rows.successor[i] + 1] += 1


@kernel
def _distances(start: Indices, source: Indices, targets: Mask) -> Indices:
    distance, queue = np.empty(len(targets), np.int32), np.empty(len(targets), np.uint32)
    queued = 0
    for state in range(len(targets)):
        distance[state] = 0 if targets[state] else UNREACHED
        queue[queued] = state
        queued += targets[state]
    for head in range(len(targets)):
        if head == queued:
            break
        state = queue[head]
        for origin in source[start[state] : start[state + 1]]:
            if distance[origin] == UNREACHED:
                distance[origin], queue[queued] = distance[state] + 1, origin
                queued += 1
    return distance


@kernel
def steer(rows: Rows, distance: Indices) -> Indices:
    """For each state, a pair that heads for the targets; NO_PAIR at them and out of their reach.

    Each pair has a chance of coming a step closer, so a chain that stays within reach arrives
    for certain. Among such pairs it is the one that comes closest on average.
    """
    choice = np.empty(len(distance), np.int32)
    for state in range(len(distance)):
        choice[state], least = NO_PAIR, np.inf
        for pair in pairs_of(rows, state):
            closer, mean = False, 0.0
            for i in outcomes_of(rows, pair):
                closer |= distance[rows.successor[i]] < distance[state]
                mean += rows.probability[i] * distance[rows.successor[i]]
            if closer and mean < least:
                choice[state], least = pair, mean
    return choice

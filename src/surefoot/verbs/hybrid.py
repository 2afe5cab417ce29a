"""Lay a log over an online learner's states and actions."""

from typing import Any

import numpy as np

from surefoot.core.counts import Draws
from surefoot.core.errors import InputError
from surefoot.core.frames import is_frame
from surefoot.core.labels import MISSING
from surefoot.core.log import Log
from surefoot.core.rows import NO_PAIR
from surefoot.core.setting import Setting
from surefoot.core.types import Indices
from surefoot.formats.logs import read_log


def logged_moves(given: Any, setting: Setting, pairs: int) -> tuple[Draws, Indices, Indices]:
    """The rows that can be counted, with their states and steps. `pairs` is a line's width."""
    if is_frame(given) and not len(given):
        nothing = np.empty(0, np.int64)
        return Draws(nothing, nothing, np.empty(0)), nothing, nothing
    log, outline = given if isinstance(given, Log) else read_log(given), setting.outline
    if log.naming.minimize != outline.minimize:
        raise InputError(
            f"The log has {log.naming.payoff}s, but the environment {outline.naming.payoff}s."
        )
    states, actions = outline.states.find_all(log.states), outline.actions.find_all(log.actions)
    for found, labels, kind in ((states, log.states, "state"), (actions, log.actions, "action")):
        if len(lacking := np.flatnonzero(found == MISSING)):
            raise InputError(f"The environment lacks the log's {kind} {labels.preview(lacking)}.")
    state, action, step = states[log.state], actions[log.action], log.step.astype(np.int64)
    successor = np.append(states, [setting.nodes - 1, MISSING])[log.successor]
    line, pair = step * (not setting.stationary), np.full(len(log), NO_PAIR)
    kept = line < len(setting.lines)
    order = np.argsort(line, kind="stable")
    parts = np.split(order, np.searchsorted(line[order], np.arange(1, len(setting.lines) + 1)))
    for stage, rows in zip(setting.lines, parts, strict=False):
        pair[rows] = stage.pairs_of(state[rows], action[rows])
    if (wrong := kept & (pair == NO_PAIR)).any():
        move = outline.naming.pair(state[wrong.argmax()], action[wrong.argmax()])
        raise InputError(f"The log has {move}, which the environment does not allow.")
    low, high = setting.rewards
    if not low - 1e-7 * abs(low) <= log.reward.min() <= log.reward.max() <= high + 1e-7 * abs(high):
        raise InputError(f"The log has {log.naming.payoff}s outside the stated range.")

    # Dropping a pair's cut-off rows while keeping its endings would make it seem to end too often.
    pair += line * pairs
    is_lost = successor == MISSING
    biased = np.intersect1d(pair[kept & is_lost], pair[kept & (successor == setting.nodes - 1)])
    kept &= ~is_lost & ~np.isin(pair, biased)
    return (
        Draws(pair[kept], successor[kept], log.reward[kept].clip(low, high)),
        state[kept],
        step[kept],
    )

"""Put queries to a user's simulator, and check what comes back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any

import numpy as np

from surefoot.core.compiled import kernel
from surefoot.core.counts import Draws
from surefoot.core.errors import SimulatorError
from surefoot.core.labels import MISSING
from surefoot.core.setting import Setting
from surefoot.core.simulator import Simulator
from surefoot.core.types import Array, Floats, Indices, Mask

ROUNDING = 1e-7  # a reward may leave its range by this share of the range's width
LONGEST_PART = 0.2  # seconds, so that a slow function's progress shows
ANSWER = "(next_states, rewards, terminated)"
ONE_AT_A_TIME = " For a function that takes one state and one action, pass batched=False."
_FLAGS = {False: False, True: True}


class Questioner:
    def __init__(self, simulator: Simulator, setting: Setting, rng: np.random.Generator) -> None:
        self._simulator, self._setting, self._rng = simulator, setting, rng
        stage, self._naming = setting.lines[0], setting.outline.naming
        self._state, self._action = stage.rows.owners().astype(int), stage.action.astype(int)
        self._means, self._lone_flags = stage.rows.reward, dict[int, bool]()
        self._limits = (setting.nodes - 1, simulator.ends, self._naming.sign, *setting.rewards)

    def answers(self, pairs: Indices, line: int) -> Iterator[Draws]:
        """A one-sample function's answers come in parts, and all before a failure are yielded."""
        rest = (self._rng,) if self._setting.stationary else (self._rng, line)
        if self._simulator.batched:
            try:
                answer = self._simulator.step(
                    self._state.take(pairs), self._action.take(pairs), *rest
                )
            except Exception as error:
                raise failure(error, f"a batch of {len(pairs):,}", ONE_AT_A_TIME) from error
            yield self._checked(pairs, answer, line)
            return

        while len(pairs):
            answers: list[tuple[int, float, bool]] = []
            try:
                self._one_by_one(pairs, rest, line, answers)
            finally:
                if answers:
                    columns = tuple(zip(*answers, strict=True))
                    yield self._checked(pairs[: len(answers)], columns, line)
            pairs = pairs[len(answers) :]

    def _one_by_one(self, pairs: Indices, rest: Any, line: int, answers: list[Any]) -> None:
        step, (states, actions, *_), last = self._simulator.step, self._naming, None
        _, ends, sign, low, high = self._limits
        until = monotonic() + LONGEST_PART
        for pair in pairs.tolist():
            if pair != last:
                last, query = pair, (states[self._state[pair]], actions[self._action[pair]], *rest)
            try:
                answer = step(*query)
            except Exception as error:
                raise failure(error, self._name(pair, line)) from error
            try:
                label, reward, ended = answer
                reward, ended = float(reward), _FLAGS[ended]
            except (KeyError, TypeError, ValueError):
                raise self._impossible(
                    pair, line, f"{answer!r:.80}, not (next_state, reward, terminated)"
                ) from None
            if (position := states.find(label)) == MISSING and not ended:
                raise self._impossible(pair, line, f"{label!r}, which is not one of its states")
            if not low <= sign * reward <= high or (ended and not ends):
                self._checked(np.array([pair]), ([position], [reward], [ended]), line)
            answers.append((position, reward, ended))
            if monotonic() > until:
                return

    def _checked(self, pairs: Indices, answer: Any, line: int) -> Draws:
        next_state, reward, ended = three_parts(answer)
        # One draw for a whole batch would not be independent, so a lone flag must be fixed.
        is_lone = isinstance(ended, bool | np.bool_) and len(pairs) > 1
        if is_lone and self._lone_flags.setdefault(line, bool(ended)) != ended:
            raise SimulatorError("terminated must be drawn for each query, not for the batch.")
        next_state = answer_column("next_states", next_state, len(pairs), None)
        reward = answer_column("rewards", reward, len(pairs), float)
        ended = flag_column(ended, len(pairs))
        draws = Draws(pairs, np.empty(len(pairs), np.uint32), np.empty(len(pairs)))
        wrong = _convert(next_state, reward, ended, *self._limits, draws.successor, draws.reward)
        if wrong < len(pairs):
            what = self._fault(next_state[wrong], reward[wrong], ended[wrong])
            raise self._impossible(pairs[wrong], line, what)
        return draws._replace(reward=self._means[pairs]) if self._setting.knows_rewards else draws

    def _fault(self, next_state: Any, reward: float, ended: bool) -> str:
        count, ends, sign, *rewards = self._limits
        if ended and not ends:
            return "an ending, which ends=False rules out"
        if not (ended or (0 <= next_state < count and next_state % 1 == 0)):
            return f"the next state {next_state}; states are whole numbers from 0 to {count - 1}"
        low, high = sorted(sign * end + 0.0 for end in rewards)
        return f"the {self._naming.payoff} {reward}, outside the stated range {low:g} to {high:g}"

    def _impossible(self, pair: int, line: int, what: str) -> SimulatorError:
        return SimulatorError(f"For {self._name(pair, line)}, the simulator returned {what}.")

    def _name(self, pair: int, line: int) -> str:
        naming = self._naming._replace(step=None if self._setting.stationary else line)
        return naming.pair(self._state[pair], self._action[pair])


def failure(error: Exception, query: str, hint: str = "") -> SimulatorError:
    if isinstance(error, SimulatorError):
        return SimulatorError(str(error))
    message = f"The simulator failed on {query}: {type(error).__name__}: {str(error).rstrip('.')}."
    return SimulatorError(message + hint * isinstance(error, TypeError | ValueError))


def three_parts(answer: Any) -> Sequence[Any]:
    if not (isinstance(answer, tuple | list) and len(answer) == 3):
        raise SimulatorError(f"The simulator must return {ANSWER}, not {answer!r:.80}.")
    return answer


def flag_column(ended: Any, count: int) -> Mask:
    """One flag may stand for the whole batch."""
    ended = np.full(count, ended) if isinstance(ended, bool | np.bool_) else ended
    return answer_column("terminated", ended, count, bool)


def answer_column(name: str, given: Any, count: int, kind: type | None) -> Array:
    try:
        column = np.atleast_1d(given)
    except ValueError:
        column = np.empty(0, object)
    if column.shape != (count,) or column.dtype.kind not in "biuf":
        raise SimulatorError(
            f"For {count:,} queries, the simulator's {name} must be {count:,} numbers, not "
            f"{column.dtype.name} of shape {np.shape(given) if column.size else 'that varies'}. "
            f"Draw one for each query.{ONE_AT_A_TIME}"
        )
    if kind is bool and column.dtype != bool and not np.isin(column, (0, 1)).all():
        raise SimulatorError(f"terminated must be true or false. The order is {ANSWER}.")
    return np.ascontiguousarray(column, kind or (float if column.dtype.kind == "f" else int))


@kernel
def _convert(
    next_state: Array,
    reward: Floats,
    ended: Mask,
    states: int,
    ends: bool,
    sign: float,
    low: float,
    high: float,
    successor: Indices,
    paid: Floats,
) -> int:
    """Returns the position of the first impossible answer, or the number of answers."""
    slack = ROUNDING * (high - low or abs(high)) + 1e-15 * abs(high)
    least, most = low - slack, high + slack
    for i in range(len(reward)):
        state, value = next_state[i], sign * reward[i]
        is_state = (state >= 0) & (state < states) & (state == np.int64(state))
        if not ((ends if ended[i] else is_state) & (value >= least) & (value <= most)):
            return i
        successor[i], paid[i] = states if ended[i] else state, min(max(value, low), high)
    return len(reward)

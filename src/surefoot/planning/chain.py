"""The Markov chain of the policy in hand, laid out for repeated sweeps."""

import numpy as np

from surefoot.bellman.operators import Operator, row_mean
from surefoot.bellman.prefetch import prefetch_row
from surefoot.bellman.sweeps import BLOCK, pairs_of, policy_sweep
from surefoot.core.compiled import kernel
from surefoot.core.rows import NO_PAIR, Rows
from surefoot.core.threads import LEAST_SLICE_WORK, in_slices
from surefoot.core.types import Floats, Indices

CACHED_TRANSITIONS = 200_000  # a model up to this size is read as fast where it lies
STREAMING_ROW = 200  # and so are rows this long
HUGE_TRANSITIONS = 20_000_000


class Chain:
    """State s follows pair `choice[s]` of `rows`.

    In a large model the chosen rows are copied side by side, so that sweeps stream through
    memory. Each state has a slot as long as its longest row, and only changes are copied. In
    the copy, state s has pair 2s, and pair 2s + 1 is the unused rest of its slot.
    """

    def __init__(self, model: Rows, choice: Indices, may_copy: bool = True) -> None:
        self._model, self.rows, self.choice = model, model, choice
        states, transitions = model.state_count, len(model.successor)
        self.size = transitions * states // max(model.pair_count, states)
        if may_copy and _is_worth_copying(model):
            row_start = np.zeros(2 * states + 1, np.uint32)
            self.choice, self._copied = np.full((2, states), NO_PAIR, np.int32)
            _lay_out_slots(model, row_start, self.choice)
            self.rows = model._replace(
                row_start=row_start,
                successor=np.empty(row_start[-1], np.uint32),
                probability=np.empty(row_start[-1]),
                reward=np.zeros(2 * states),
            )
            self._changes = states

    def follow(self, choice: Indices) -> None:
        """Take up a policy, given as the model's pairs."""
        if self.rows is self._model:
            self.choice = choice
            return
        work = len(choice) + 4 * self.size * self._changes // len(choice)
        arguments = self._model, choice, self._copied, self.rows
        self._changes = sum(in_slices(_copy_changes, len(choice), work, *arguments))

    def sweep(self, operator: Operator, values: Floats) -> tuple[Floats, float]:
        """The policy's backup, and the span of the change."""
        result = np.empty(len(values))
        arguments = operator.at(values), self.rows, self.choice, values, result
        work = self.size * operator.cost
        lows, highs = zip(*in_slices(policy_sweep, len(values), work, *arguments), strict=True)
        return result, max(highs) - min(lows)

    def sweeps(self, operator: Operator, values: Floats, count: int) -> Floats:
        if self.size * count < LEAST_SLICE_WORK:
            return _sweep_repeatedly(operator, self.rows, self.choice, values.copy(), count)
        for _ in range(count):
            values, _span = self.sweep(operator, values)
        return values

    def multiply(self, discount: float, vector: Floats) -> Floats:
        """(I - gP) x."""
        result = np.empty(len(vector))
        in_slices(
            _multiply, len(vector), self.size, self.rows, self.choice, discount, vector, result
        )
        return result


class CardChain(Chain):
    """The chain of a model on the card. It can be swept, but not solved."""

    def __init__(self, model: Rows, choice: Indices, may_copy: bool) -> None:
        super().__init__(model, choice, may_copy=False)

    def follow(self, choice: Indices) -> None:
        from surefoot.bellman.card import backup_of

        self._backup = backup_of(self._model, choice)

    def sweep(self, operator: Operator, values: Floats) -> tuple[Floats, float]:
        result = self._backup(operator.discount, values)
        change = result - values
        return result, float(change.max() - change.min())

    def sweeps(self, operator: Operator, values: Floats, count: int) -> Floats:
        for _ in range(count):
            values = self._backup(operator.discount, values)
        return values


def _is_worth_copying(model: Rows) -> bool:
    transitions, actions = len(model.successor), model.pair_count / model.state_count
    if transitions <= CACHED_TRANSITIONS or transitions >= STREAMING_ROW * model.pair_count:
        return False
    # With few actions the copy is a large share of the memory.
    return actions > (4.5 if transitions > HUGE_TRANSITIONS else 1.5)


@kernel
def _sweep_repeatedly(
    operator: Operator, rows: Rows, choice: Indices, values: Floats, count: int
) -> Floats:
    spare = np.empty(len(values))
    for _ in range(count):
        policy_sweep(operator, rows, choice, values, spare, 0, len(values))
        values, spare = spare, values
    return values


@kernel
def _multiply(
    rows: Rows,
    choice: Indices,
    discount: float,
    vector: Floats,
    result: Floats,
    first: int,
    last: int,
) -> None:
    for state in range(np.uint64(first), np.uint64(last)):
        mean = 0.0 if choice[state] == NO_PAIR else row_mean(rows, np.uint32(choice[state]), vector)
        result[state] = vector[state] - discount * mean


@kernel
def _lay_out_slots(model: Rows, row_start: Indices, slot: Indices) -> None:
    for state in range(len(slot)):
        longest = 0
        for pair in pairs_of(model, state):
            longest = max(longest, model.row_start[pair + np.uint64(1)] - model.row_start[pair])
        row_start[2 * state + 2] = row_start[2 * state] + longest
        slot[state] = 2 * state if longest else NO_PAIR


@kernel
def _copy_changes(
    model: Rows, choice: Indices, copied: Indices, chain: Rows, first: int, last: int
) -> int:
    changes = 0
    for block in range(first, last, BLOCK // 4):
        states = range(np.uint32(block), np.uint32(min(block + BLOCK // 4, last)))
        for state in states:
            if choice[state] != copied[state]:
                prefetch_row(model, choice[state])
        for state in states:
            pair = choice[state]
            if pair != copied[state]:
                source = np.uint64(model.row_start[pair])
                target = np.uint64(chain.row_start[2 * state])
                length = np.uint64(model.row_start[pair + 1]) - source
                for i in range(length):
                    chain.successor[target + i] = model.successor[source + i]
                    chain.probability[target + i] = model.probability[source + i]
                chain.row_start[2 * state + 1] = target + length
                chain.reward[2 * state], copied[state] = model.reward[pair], pair
                changes += 1
    return changes

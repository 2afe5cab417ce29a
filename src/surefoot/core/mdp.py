"""A finite Markov decision process.

In each state the agent picks one of the actions available there. An outcome is then drawn: it
pays a reward, names the next state, and may end the episode. How rewards add up is not part of
the model; it is chosen when the model is solved.
"""

from __future__ import annotations

import copy as copying
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.core import arrays
from surefoot.core.arguments import float_array
from surefoot.core.devices import Device, checked_device, to_host, within_card_memory
from surefoot.core.errors import InputError
from surefoot.core.forks import queries_polars
from surefoot.core.labels import MISSING, Labels
from surefoot.core.outcomes import Outcomes, stages_from, with_common_sink
from surefoot.core.rows import segment_numbers
from surefoot.core.stage import SUM_TOLERANCE, Naming, PrintedRounding, Stage, checked_stage
from surefoot.core.types import Floats, Label, Mask

if TYPE_CHECKING:
    import polars as pl


class MDP:
    """A model, from arrays. See also `read_model`, `from_function` and `from_gymnasium`.

    Args:
        P: Transition probabilities, of shape (S, A, S), or sparse of shape (S * A, S). With
            CuPy's arrays, the model is built on the GPU and stays there.
        R: Rewards, of shape (S, A), (S,) or that of `P`. -inf marks an unavailable action.
        start: The first state, a mapping from states to probabilities, or S probabilities.
        states: Labels for the states; 0 to S - 1 by default. Tuples give states components.
        actions: Labels for the actions.
        minimize: Treat `R` as costs. Then +inf marks an unavailable action.
        copy: With False, share the memory of `P` where possible. It must then stay unchanged.
    """

    states: Labels
    actions: Labels
    stages: tuple[Stage, ...]  #: one, or one per step
    stationary: bool
    start: Floats | None
    minimize: bool
    notes: tuple[str, ...]  #: what the user should know about how the model was read

    @within_card_memory()
    def __init__(
        self,
        P: Any,
        R: Any,
        start: Any = None,
        *,
        states: Iterable[Label] | None = None,
        actions: Iterable[Label] | None = None,
        minimize: bool = False,
        copy: bool = True,
    ) -> None:
        if isinstance(P, list | tuple) and any(map(arrays.is_sparse, P)):
            P, R, copy = *arrays.from_action_layout(P, R), False
        rows = arrays.transition_rows(P, copy)
        shape = rows.state_count, rows.pair_count // rows.state_count
        naming = Naming(
            Labels.given("state", states, shape[0]),
            Labels.given("action", actions, shape[1]),
            minimize,
        )
        action = np.tile(np.arange(shape[1], dtype=np.int32, like=rows.reward), shape[0])
        draft = Stage(rows, action, None, rows.successor)
        notes: list[str] = []
        stage = checked_stage(arrays.with_rewards(draft, R, shape, naming.sign), naming, notes)
        self._fill([stage], naming, start, notes, stationary=True)

    @classmethod
    def from_action_matrices(cls, P: Any, R: Any, start: Any = None, **options: Any) -> MDP:
        """A model in pymdptoolbox's layout, where `P[a]` is action a's (S, S) matrix.

        `R` has shape (S, A) or (S,), or is one (S, S) matrix per action.
        """
        return cls(*arrays.from_action_layout(P, R), start, **{**options, "copy": False})

    @classmethod
    def from_steps(cls, models: Iterable[MDP]) -> MDP:
        """A model that follows `models[t]` at step t, and starts as `models[0]` does."""
        models = list(models)
        if not models or not all(isinstance(model, MDP) for model in models):
            raise InputError("from_steps needs an MDP for each step.")
        first = models[0]
        for step, model in enumerate(models):
            if not model.stationary or (model.naming, model.has_intervals) != (
                first.naming,
                first.has_intervals,
            ):
                raise InputError(
                    f"The model for step {step} must be stationary, and have the states, the "
                    "actions, the intervals or none, and the `minimize` of the model for step 0."
                )
        stages = with_common_sink([model.to(first.device).stages[0] for model in models])
        notes = list(dict.fromkeys(note for model in models for note in model.notes))
        return cls.from_stages(stages, first.naming, first.start, False, notes)

    @classmethod
    def from_outcomes(
        cls,
        outcomes: Outcomes,
        naming: Naming,
        start: Any = None,
        notes: Iterable[str] = (),
        printed: PrintedRounding | None = None,
    ) -> MDP:
        """The constructor that readers share."""
        notes = list(notes)
        stages = stages_from(outcomes, naming, notes, printed)
        return cls.from_stages(stages, naming, start, outcomes.step is None, notes)

    @classmethod
    def from_stages(
        cls,
        stages: list[Stage],
        naming: Naming,
        start: Any = None,
        stationary: bool = True,
        notes: Iterable[str] = (),
    ) -> MDP:
        """From stages that need no check."""
        return cls.__new__(cls)._fill(stages, naming, start, list(notes), stationary)

    def _fill(
        self, stages: list[Stage], naming: Naming, start: Any, notes: list[str], stationary: bool
    ) -> MDP:
        self.states, self.actions, self.minimize = naming.states, naming.actions, naming.minimize
        self.stages, self.stationary, self.notes = tuple(stages), stationary, tuple(notes)
        self.start = start_distribution(start, self.states)
        return self

    @property
    def naming(self) -> Naming:
        return Naming(self.states, self.actions, self.minimize)

    @property
    def device(self) -> Device:
        return self.stages[0].rows.device

    @within_card_memory()
    def to(self, device: Device) -> MDP:
        """The same model on "cpu" or "cuda". Solves then run there, and copy nothing."""
        if checked_device(device) == self.device:
            return self
        model, distinct = copying.copy(self), dict.fromkeys(self.stages)
        placed = {stage: stage.to(device) for stage in distinct}
        model.stages = tuple(placed[stage] for stage in self.stages)
        return model

    @property
    def terminal(self) -> Mask:
        """Which states have no action at any step."""
        acting: Mask = np.logical_or.reduce([to_host(stage.rows.acting) for stage in self.stages])
        return ~acting[: len(self.states)]

    @property
    def has_intervals(self) -> bool:
        return self.stages[0].bounds is not None

    @property
    def transition_count(self) -> int:
        return sum(len(stage.rows.successor) for stage in self.stages)

    def stage(self, step: int) -> Stage:
        return self.stages[0 if self.stationary else step]

    def first_states(self, start: Any = None) -> Floats:
        """The distribution of `start`, else the model's, else uniform over the states that act."""
        given = self.start if start is None else start_distribution(start, self.states)
        if given is not None:
            return given
        acting = to_host(self.stages[0].rows.acting)[: len(self.states)]
        return acting / float(acting.sum())

    def with_start(self, start: Any) -> MDP:
        """The same model with another start."""
        model = copying.copy(self)
        model.start = start_distribution(start, self.states)
        return model

    @within_card_memory()
    def with_rewards(self, R: Any) -> MDP:
        """The same transitions, not copied, paying `R` (shaped as for `MDP`) at every step.

        An unavailable action stays so, and a table of rewards must mark it as such.
        """
        model, shape = copying.copy(self), (len(self.states), len(self.actions))
        if self.stationary and not arrays.is_sparse(R) and np.shape(R) == shape:
            rows, R = self.stages[0].rows, float_array("R", R, self.device)
            revived = np.isfinite(R) & rows.acting[: shape[0], None]
            revived[rows.owners(), self.stages[0].action] = False
            if revived.any():
                pair = self.naming.pair(*divmod(int(revived.argmax()), shape[1]))
                raise InputError(
                    f"The model has no outcomes for {pair}. "
                    f"Give it {-np.inf * self.naming.sign} in R, or build a new model."
                )
        model.stages = tuple(
            checked_stage(arrays.with_rewards(stage, R, shape, self.naming.sign), self.naming, [])
            for stage in self.stages
        )
        return model

    @queries_polars
    def to_frame(self) -> pl.DataFrame:
        """The model as a table with one row per outcome, which `read_model` reads back."""
        import polars as pl

        if self.device != "cpu":
            return self.to("cpu").to_frame()
        frames = [self._stage_frame(step) for step in range(len(self.stages))]
        # A terminated row with no action keeps a state that nothing else would mention.
        unlisted = self.terminal
        for stage in self.stages:
            unlisted[stage.next_state] = False
        if self.start is not None:
            unlisted |= self.terminal & (self.start > 0)
        unlisted[0] |= not self.stages[-1].rows.pair_count  # the last step must be mentioned too
        if unlisted.any():
            bare = pl.DataFrame(self._state_columns(np.flatnonzero(unlisted)))
            step = {} if self.stationary else {"step": pl.lit(len(self.stages) - 1, pl.Int64)}
            frames.append(bare.with_columns(terminated=True, **step))
        frame = pl.concat(frames, how="diagonal")
        last = [] if self.start is None else ["start_probability"]
        return frame.select(pl.exclude(last), *last)

    def _stage_frame(self, step: int) -> pl.DataFrame:
        import polars as pl

        stage, rows = self.stages[step], self.stages[step].rows
        pair = segment_numbers(rows.row_start)
        columns = [] if self.stationary else [pl.Series("step", np.full(len(pair), step))]
        columns += self._state_columns(rows.owners()[pair])
        columns += self.actions.to_series("action", stage.action[pair])
        columns += self.states.to_series("next_state", stage.next_state.view(np.int32))
        chances = (
            {"probability": rows.probability} if stage.bounds is None else stage.bounds._asdict()
        )
        columns += [pl.Series(name, chance.copy()) for name, chance in chances.items()]
        payoff = self.naming.sign * stage.outcome_rewards() + 0.0  # adding 0 turns -0 into 0
        columns.append(pl.Series(self.naming.payoff, payoff))
        if rows.state_count > len(self.states):
            columns.append(pl.Series("terminated", rows.successor == len(self.states)))
        return pl.DataFrame(columns)

    def _state_columns(self, states: Any) -> list[pl.Series]:
        import polars as pl

        start = [] if self.start is None else [pl.Series("start_probability", self.start[states])]
        return self.states.to_series("state", states) + start

    def __repr__(self) -> str:
        steps = "" if self.stationary else f", {len(self.stages):,} steps"
        return (
            f"MDP({len(self.states):,} states, {len(self.actions):,} actions, "
            f"{self.transition_count:,} transitions{steps}{', in costs' * self.minimize}"
            f"{', on the GPU' * (self.device == 'cuda')})"
        )


def start_distribution(start: Any, states: Labels) -> Floats | None:
    """Probabilities in state order, from a state, a mapping or an array."""
    if start is None:
        return None
    start = to_host(start)
    is_array = isinstance(start, list) or (isinstance(start, np.ndarray) and start.ndim > 0)
    is_mapping = isinstance(start, Mapping) and states.find(start) == MISSING
    if not (is_array or is_mapping):
        start = {states[states.index(start)]: 1.0}
    weights = per_state("start", start, states)
    if (wrong := ~(weights >= 0)).any():
        first = wrong.argmax()
        raise InputError(f"The start probability of state {states[first]!r} is {weights[first]}.")
    if abs(weights.sum() - 1) > SUM_TOLERANCE:
        raise InputError(f"The start probabilities sum to {weights.sum():.8g}, not 1.")
    return weights / float(weights.sum())


def per_state(name: str, numbers: Any, states: Labels) -> Floats:
    """An array in state order, from an array, or from a mapping in which absent states have 0."""
    if isinstance(numbers, Mapping):
        array = np.zeros(len(states))
        array[[states.index(state) for state in numbers]] = float_array(name, [*numbers.values()])
        return array
    array = float_array(name, numbers)
    if array.shape != (len(states),):
        raise InputError(
            f"{name} has shape {array.shape}. Give a number for each of the {len(states)} states, "
            "or a mapping from states to numbers."
        )
    return array

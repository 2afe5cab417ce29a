"""`learn_from_simulator`: a policy, for no more samples than its certificate needs."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from surefoot.certify.robust_backups import can_close
from surefoot.certify.sampled import bounds_of, gap_between
from surefoot.core.arguments import (
    budget,
    confidence_level,
    positive_number,
    random_generator,
    refuse,
)
from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError, NotConvergedError
from surefoot.core.game import GeneralGame, MarkovGame, joint_labels
from surefoot.core.mdp import MDP
from surefoot.core.memory import require_memory
from surefoot.core.proposal import Proposal
from surefoot.core.setting import Setting
from surefoot.core.simulator import MOST_PAIRS, Simulator
from surefoot.core.types import FilePath, Seed
from surefoot.core.uncertainty import KL, TV, ChiSquare, Uncertainty
from surefoot.formats import checkpoints
from surefoot.methods.games.q_ftrl import QFTRL
from surefoot.methods.simulator.base import MOST_SAMPLES, SimulatorMethod, Task
from surefoot.methods.table import game_learner, simulator_method
from surefoot.sampling.joint import zero_sum_step
from surefoot.sampling.sampler import Sampler
from surefoot.verbs.learn_game import contest_of, learn_by_rounds
from surefoot.verbs.learn_linear import Asked, from_simulator
from surefoot.verbs.learned import OWN_TABLE, UNPROVED, checked_ranges, result_of
from surefoot.verbs.monitor import Monitor, Status
from surefoot.verbs.resuming import record_for


def learn_from_simulator(
    simulator: Simulator | MDP | MarkovGame,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    epsilon: float | None = None,
    samples: int | None = None,
    method: SimulatorMethod | QFTRL | str | None = None,
    confidence: float = 0.95,
    reward_range: tuple[float, float] | None = None,
    return_range: tuple[float, float] | None = None,
    uncertainty: Uncertainty | None = None,
    stationary: bool = True,
    certify: bool | None = None,
    checkpoint: FilePath | None = None,
    resume: bool = False,
    progress: Callable[[Status], None] | None = None,
    features: Any = None,
    rollouts: int = 200,
    rng: Seed = None,
) -> Any:
    """Learn a policy by asking what would happen, for any state and action.

    Args:
        simulator: A `Simulator`, or an `MDP`, `Game` or `GeneralGame` to draw from.
        discount: From 0 to below 1, or to 1 with a horizon.
        horizon: Count exactly this many rewards.
        epsilon: Stop once the certificate's gap is at most this, in reward units.
        samples: Stop after this many in all.
        method: A name or settings from `surefoot.methods`. The default samples adaptively.
        confidence: Of the certificate.
        reward_range: The lowest and highest reward (or cost), in place of the simulator's.
        return_range: The same for the total from any state on.
        uncertainty: `TV`, `ChiSquare` or `KL`. Every value is then a worst case.
        stationary: With False and a horizon, each step is sampled apart.
        certify: With True, keep counts for a model-free method too, and so give it a certificate.
            With False and `samples`, the plug-in methods skip theirs.
        checkpoint: An `.npz` file that keeps the samples. If it exists, the run goes on from it.
        resume: Go on from the samples of this simulator's last run, finished or not.
        progress: Called now and then with the samples so far, those expected, and the gap.
        features: Learn Q as a linear function of these, from `samples`; see `surefoot.features`.
        rollouts: With features, the further episodes that estimate the policy's value.
        rng: A seed or a Generator.

    Raises:
        SimulatorError: The simulator failed, or gave an impossible answer. The samples are kept.
        NotConvergedError: `epsilon` is out of reach. The error holds the best result found.
    """
    if epsilon is None and samples is None:
        raise InputError("Say when to stop: give epsilon, the gap to prove, or samples, a budget.")
    epsilon = None if epsilon is None else positive_number("epsilon", epsilon)
    samples = None if samples is None else budget("samples", samples, MOST_SAMPLES)
    if features is not None:
        refuse("features", epsilon=epsilon, uncertainty=uncertainty, certify=certify)
        refuse("features", checkpoint=checkpoint, resume=resume)
        asked = Asked(
            features,
            discount,
            horizon,
            method,
            confidence,
            reward_range,
            stationary,
            rollouts,
            progress,
            rng,
        )
        return from_simulator(_as_simulator(simulator), samples, asked)
    if isinstance(simulator, Simulator) and not simulator.is_listed:
        raise InputError("A simulator whose states are not listed needs features=.")
    players = simulator.players if isinstance(simulator, Simulator | MarkovGame) else ()
    if players:
        assert not isinstance(simulator, MDP)
        refuse("a game", uncertainty=uncertainty)
        method, _ = game_learner(method or _usual_for(simulator, samples, horizon))
        if isinstance(method, QFTRL):
            refuse("q-ftrl", certify=certify, checkpoint=checkpoint, resume=resume)
            contest = contest_of(simulator, discount, horizon, reward_range, confidence)
            monitor = Monitor(progress, lambda: None, 0)
            return learn_by_rounds(
                simulator, contest, method, (epsilon, samples), stationary, monitor, rng
            )
        simulator = _joint_simulator(simulator)
    simulator, (learner, name) = _as_simulator(simulator), simulator_method(method)
    setting = Setting(
        simulator.outline,
        criterion := Criterion.of(simulator.outline, discount, horizon, False),
        checked_ranges(
            simulator.outline, simulator.rewards, simulator.model, reward_range, return_range
        ),
        confidence_level(confidence),
        (stationary and simulator.outline.stationary) or criterion.horizon is None,
        uncertainty,
        simulator.knows_rewards,
        simulator.ends,
        players=players,
    )
    _check_setting(setting, stationary, learner.model_free, name)
    if samples is None and not can_close(uncertainty):
        raise InputError(f"{_NEVER_CLOSES} Give samples, or use TV or ChiSquare.")
    if learner.model_free and (resume or checkpoint is not None):
        raise InputError(f"{name} keeps no counts, so it cannot resume. The default can.")
    record = record_for(simulator, setting, epsilon, resume, checkpoint)
    generator = random_generator(rng)
    if record.samples:  # the same seed must not draw the same samples again
        generator = np.random.default_rng([int(generator.integers(2**63)), record.samples])

    def save() -> None:
        if checkpoint is not None:
            checkpoints.write(record, checkpoint)

    save()  # a bad path should fail before any sample is paid for
    monitor = Monitor(progress, save, record.samples)
    certify = not learner.model_free if certify is None else certify
    counts = record.counts if certify or not learner.model_free else None
    sampler = Sampler(simulator, setting, generator, counts, record.samples, monitor.sampled)
    task = Task(
        setting,
        sampler,
        record,
        epsilon,
        samples,
        certify,
        generator,
        monitor.expect,
        monitor.proved,
    )
    if not learner.model_free:
        simulator.last_run = record
    try:
        proposal = learner.learn(task)
    except BaseException as error:
        if record.samples and not learner.model_free:
            how = "with resume=True" if checkpoint is None else "with the same checkpoint"
            error.add_note(f"Its {record.samples:,} samples are kept. To go on, call again {how}.")
        raise
    finally:
        save()

    if certify and proposal.bounds is None:
        seen, optimum = [line.empirical() for line in record.counts], not proposal.was_given
        bounds = bounds_of(setting, seen, proposal.policy, proposal.values, optimum)
        proposal = proposal._replace(bounds=bounds)
        monitor.proved(gap_between(*bounds))
    shortfall = _shortfall(proposal, epsilon)
    result = result_of(
        setting,
        proposal._replace(notes=proposal.notes + shortfall + _caveats(setting)),
        monitor.trace,
        values_kind=OWN_TABLE if learner.model_free else "in-sample",
        method=name,
        samples=sampler.samples,
    )
    if shortfall and samples is None and not learner.model_free:
        raise NotConvergedError(
            f"{shortfall[0]} It would take over {MOST_SAMPLES:.0e} samples. Ask for less.", result
        )
    return result


def _as_simulator(given: Any) -> Simulator:
    if not isinstance(given, Simulator | MDP):
        raise InputError(
            f"Expected a Simulator or an MDP, not {type(given).__name__}. Wrap a function as "
            "Simulator(step, states=, actions=, reward_range=)."
        )
    return given if isinstance(given, Simulator) else Simulator.from_model(given)


def _check_setting(setting: Setting, stationary: bool, model_free: bool, name: str) -> None:
    criterion, uncertainty = setting.criterion, setting.uncertainty
    if criterion.total:
        raise InputError("Learning from a simulator needs a discount below 1, or a horizon.")
    if not stationary and criterion.horizon is None:
        raise InputError("stationary=False needs a horizon.")
    if inf in (-setting.rewards.low, setting.rewards.high):
        raise InputError("Give reward_range, the lowest and highest reward that can ever occur.")
    if model_free and (criterion.horizon or uncertainty):
        raise InputError(f"{name} takes no horizon or uncertainty. The default and plug-in do.")
    if not isinstance(uncertainty, TV | ChiSquare | KL | None):
        raise InputError(f"For a simulator, uncertainty is TV, ChiSquare or KL, not {uncertainty}.")
    if max(setting.pairs, setting.steps * setting.nodes) > MOST_PAIRS:
        raise InputError(
            f"The limit is {MOST_PAIRS:,} pairs to sample, and as many states times steps."
        )
    size = (100 if model_free else 1200) * setting.pairs + 80 * setting.steps * setting.nodes
    require_memory(size, f"Learning from {setting.pairs:,} pairs")
    means = np.concatenate([stage.rows.reward for stage in setting.outline.stages])
    if setting.knows_rewards and not np.allclose(means, means.clip(*setting.rewards), 1e-12, 0):
        raise InputError("mean_rewards must lie within reward_range.")


def _usual_for(game: Simulator | MarkovGame, samples: int | None, horizon: int | None) -> str:
    """Plug-in wins wherever it applies, and the budget covers the joint actions."""
    joint = np.prod(
        [np.diff(own.stages[0].rows.pair_start) for own in game.players], 0, float
    ).sum()
    is_affordable = horizon is None or joint <= min(samples or inf, MOST_PAIRS)
    applies = len(game.players) == 2 and not isinstance(game, GeneralGame)
    return "plug-in" if applies and is_affordable else "q-ftrl"


def _joint_simulator(game: Simulator | MarkovGame) -> Simulator:
    if len(game.players) != 2 or isinstance(game, GeneralGame):
        raise InputError("plug-in needs a zero-sum game of two players. Use q-ftrl.")
    if isinstance(game, MarkovGame):
        return Simulator.from_model(game.joint)
    if game.joint is None:
        outline, sizes = game.outline, [len(own.actions) for own in game.players]
        if sizes[0] * sizes[1] > MOST_PAIRS:
            raise InputError(f"plug-in takes {MOST_PAIRS:,} joint pairs at most. Use q-ftrl.")
        game.joint = Simulator(
            zero_sum_step(game.step, sizes[1]),
            outline.states,
            joint_labels([own.actions for own in game.players])[0],
            start=outline.start,
            minimize=outline.minimize,
            ends=game.ends,
        )
        game.joint.rewards = game.rewards
    return game.joint


def _shortfall(proposal: Proposal, epsilon: float | None) -> tuple[str, ...]:
    if epsilon is None:
        return ()
    if proposal.bounds is None:
        return (UNPROVED,)
    gap = gap_between(*proposal.bounds)
    return (f"The gap of {gap:.3g} is more than epsilon.",) * (gap > epsilon)


def _caveats(setting: Setting) -> tuple[str, ...]:
    return (_NEVER_CLOSES,) * (not can_close(setting.uncertainty))


_NEVER_CLOSES = (
    "Under this uncertainty the bounds never meet: an outcome too rare to sample could be given "
    "much of the probability."
)

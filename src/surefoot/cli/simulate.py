"""`surefoot simulate`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

import surefoot
from surefoot.cli.delivery import check_fit, check_targets, deliver
from surefoot.cli.logs import judging_keywords
from surefoot.cli.options import Judging, Output, Reading, Simulating
from surefoot.cli.progress import progress_bar
from surefoot.cli.sources import model_from
from surefoot.core.errors import InputError
from surefoot.core.simulator import Simulator
from surefoot.formats import checkpoints
from surefoot.formats.paths import path_of
from surefoot.methods.table import game_learner, simulator_method
from surefoot.verbs.names import method_from, object_from, uncertainty_from

_SIMULATING, _JUDGING, _READING, _OUTPUT = Simulating(), Judging(), Reading(), Output()


def simulate(
    source: str,
    /,
    *,
    simulating: Simulating = _SIMULATING,
    judging: Judging = _JUDGING,
    reading: Reading = _READING,
    output: Output = _OUTPUT,
) -> None:
    """Learn a policy from samples, until its certificate is narrow enough. --out holds the policy.

    Args:
        source: FILE.py:NAME for a Simulator of yours, or a model to draw from, as for solve.
    """
    check_targets(output, [source], checkpoint := simulating.checkpoint)
    keywords = asdict(simulating) | judging_keywords(judging)
    keywords["checkpoint"] = checkpoint and path_of(checkpoint).absolute()
    keywords["certify"] = simulating.certify or None
    keywords["uncertainty"] = simulating.uncertainty and uncertainty_from(simulating.uncertainty)
    # The seed is for sampling, so that two seeds learn the same problem.
    simulator, unseeded = object_from(source), replace(reading, seed=None)
    if simulator is None:
        simulator = model_from(source, unseeded)
    elif unseeded != _READING:
        raise InputError("A Simulator states its own start and sign, and has no table to read.")
    players = getattr(simulator, "players", ())
    check_fit(output, 1 + bool(players))
    lookup = game_learner if players else simulator_method
    keywords["method"] = simulating.method and method_from(simulating.method, lookup)
    try:
        with progress_bar(None) as progress, redirect_stdout(sys.stderr):
            result = surefoot.learn_from_simulator(
                simulator, progress=progress, rng=reading.seed, **keywords
            )
    except BaseException:
        if isinstance(simulator, Simulator):
            _keep_samples(simulator.joint or simulator, checkpoint)
        raise
    deliver(result, output, result.policy.to_frame)


def _keep_samples(simulator: Simulator, checkpoint: Path | None) -> None:
    if (record := simulator.last_run) is None or not record.samples:
        return
    if checkpoint is None:
        checkpoint = Path(f"samples-{datetime.now():%Y%m%d-%H%M%S-%f}.npz")
        checkpoints.write(record, checkpoint)
    print(f"Kept {record.samples:,} samples. Go on with --checkpoint {checkpoint}", file=sys.stderr)

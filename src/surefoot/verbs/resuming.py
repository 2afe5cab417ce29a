"""Find the samples that a run on a simulator may go on from."""

import zlib
from math import ceil, inf
from pathlib import Path

import numpy as np

from surefoot.certify.robust_backups import most_moved
from surefoot.core.counts import LEAST, MOST
from surefoot.core.errors import InputError
from surefoot.core.labels import as_text
from surefoot.core.record import Record
from surefoot.core.setting import Setting
from surefoot.core.simulator import Simulator
from surefoot.core.types import FilePath
from surefoot.core.uncertainty import per_pair
from surefoot.formats import checkpoints

REWARD_BINS = 256, 65_536  # the least and the most, under uncertainty


def record_for(
    simulator: Simulator,
    setting: Setting,
    epsilon: float | None,
    resume: bool,
    checkpoint: FilePath | None,
) -> Record:
    source, bins, record = _fingerprint(simulator, setting), _reward_bins(setting, epsilon), None
    if resume and simulator.last_run is not None:
        record = simulator.last_run
        if record.source != source:
            raise InputError("The last run had another reward range, or other counts by step.")
    if checkpoint is not None and Path(checkpoint).expanduser().exists():
        saved = checkpoints.read(checkpoint, setting, source)
        record = record if record and record.samples > saved.samples else saved
    if record is None and resume and checkpoint is None:
        raise InputError("There is no earlier run of this Simulator to resume.")
    if record is not None and (
        record.counts[0].bins == 1 < bins or 2 * record.counts[0].bins < bins
    ):
        if not setting.knows_rewards and any(
            (c.sums[:, LEAST] < c.sums[:, MOST]).any() for c in record.counts
        ):
            raise InputError(
                "The earlier run did not keep its random rewards apart finely enough for this "
                "uncertainty and epsilon. Start a new one."
            )
        # Whole multiples split the old bins, so that no two cells merge.
        bins = record.counts[0].bins * ceil(bins / record.counts[0].bins)
        record.counts = [counts.rebinned(setting.rewards, bins) for counts in record.counts]
    return record or Record.empty(source, setting, bins)


def _fingerprint(simulator: Simulator, setting: Setting) -> str:
    """A function's body cannot be told from another's, so only its name counts."""
    model, outline = simulator.model or simulator.outline, setting.outline
    name = None if simulator.model else getattr(simulator.step, "__name__", None)
    facts = name, setting.rewards, setting.stationary, len(setting.lines), outline.minimize
    labels = [
        len(part) if part.numbered else list(map(as_text, part)) for part in outline.naming[:2]
    ]
    check = zlib.crc32(repr((facts, labels, simulator.knows_rewards, simulator.ends)).encode())
    for stage in dict.fromkeys(model.stages):
        for array in (*stage.rows[:5], stage.action):
            check = zlib.crc32(np.ascontiguousarray(array).data, check)
    return f"{check:08x}"


def _reward_bins(setting: Setting, epsilon: float | None) -> int:
    """The adversary weighs rewards too, so they are kept apart, finely enough for epsilon."""
    if (uncertainty := setting.uncertainty) is None:
        return 1
    radii = [
        per_pair("radius", uncertainty.radius, s, setting.outline.naming) for s in setting.lines
    ]
    moved = float(most_moved(uncertainty, np.concatenate(radii).max()))
    blur = 4 * moved * (setting.rewards.high - setting.rewards.low) * setting.reach
    most = min(REWARD_BINS[1], 2**62 // (setting.pairs * setting.nodes))
    return ceil(min(max(4 * blur / (epsilon or inf), REWARD_BINS[0]), most))

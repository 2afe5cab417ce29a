"""The samples of a run on a simulator, as a file."""

from typing import Any

import numpy as np

from surefoot.core.counts import COUNT, FIRST, MOST
from surefoot.core.criterion import MOST_STEPS, Criterion
from surefoot.core.errors import InputError
from surefoot.core.played import Played
from surefoot.core.record import Candidate, Record
from surefoot.core.setting import Setting
from surefoot.core.types import Array, FilePath
from surefoot.formats.archives import (
    Header,
    positions,
    read_archive,
    require,
    shaped,
    typed,
    write_archive,
)

FORMAT_VERSION, KIND = 1, "a checkpoint"


def write(record: Record, path: FilePath) -> None:
    candidate, arrays = record.candidate, dict[str, Any]()
    for line, counts in enumerate(record.counts):
        arrays |= {f"keys_{line}": counts.keys, f"sums_{line}": counts.sums}
        arrays[f"before_{line}"] = candidate and candidate.before[line]
    if candidate is not None:
        arrays["played"] = np.concatenate([played.pair for played in candidate.policy])
    header = {
        "kind": KIND,
        "source": record.source,
        "bins": record.counts[0].bins,
        "candidate": candidate and [candidate.criterion, candidate.number],
    }
    write_archive(path, FORMAT_VERSION, header, arrays)


def read(path: FilePath, setting: Setting, source: str) -> Record:
    def build(header: Header, arrays: dict[str, Array]) -> Record:
        if header["source"] != source:
            raise InputError(
                f"{path} holds samples of another simulator, or was made with another reward range "
                "or counts by step. Name a new file."
            )
        require(type(bins := header["bins"]) is int and 0 < bins < 2**31)
        record = Record.empty(source, setting, bins)
        for line, counts in enumerate(record.counts):
            rows = counts.outline.rows
            cells = arrays[f"keys_{line}"], arrays[f"sums_{line}"]
            require_cells(*cells, rows.pair_count * rows.state_count * bins)
            counts.restore(*cells)
        if header["candidate"] is not None:
            record.candidate = _candidate(header["candidate"], record, setting, arrays)
        return record

    return read_archive(path, FORMAT_VERSION, KIND, build)


def require_cells(keys: Array, sums: Array, possible: int) -> None:
    positions(keys, possible, len(np.unique(keys)))
    require(np.isfinite(shaped(sums, "f", len(keys), MOST + 1)).all())
    require((sums[:, COUNT] >= 0).all())


def _candidate(
    entry: list[Any], record: Record, setting: Setting, arrays: dict[str, Array]
) -> Candidate:
    asked, number = entry
    criterion, left, policy = typed(Criterion(*asked)), arrays["played"], []
    require(type(number) is int and number > 0 and 0 < (criterion.horizon or 1) <= MOST_STEPS)
    for step in range(criterion.horizon or 1):
        rows = setting.outline.stage(step).rows
        state = np.flatnonzero(rows.acting)
        pair, left = np.split(left, [len(state)])
        positions(pair, rows.pair_start[state + 1], len(state), least=rows.pair_start[state])
        policy.append(Played(state, pair, np.ones(len(state))))
    require(not len(left))
    before = [shaped(arrays[f"before_{i}"], "f", None, FIRST) for i in range(len(record.counts))]
    for then, counts in zip(before, record.counts, strict=True):
        now = counts.sums[: len(then), COUNT]
        require(np.isfinite(shaped(then, "f", len(now), FIRST)).all())
        require(((then[:, COUNT] >= 0) & (then[:, COUNT] <= now)).all())
    return Candidate(criterion, policy, before, number)

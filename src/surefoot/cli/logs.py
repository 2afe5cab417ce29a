"""From the command line's options to a log, and to the keywords of the verbs that take one."""

import re
from dataclasses import asdict
from typing import Any

from surefoot.cli.options import Judging, LogReading, Reading
from surefoot.cli.sources import column_choices
from surefoot.core.bins import Quantiles
from surefoot.core.errors import InputError
from surefoot.core.labels import header_key
from surefoot.core.log import Log
from surefoot.core.policy import Policy
from surefoot.formats.logs import read_log
from surefoot.formats.paths import path_of

_CHANCES = {"probability", "prob", "lower"}


def log_from(
    sources: list[str],
    options: LogReading,
    reading: Reading,
    horizon: int | None,
    policy: Policy | None = None,
) -> Log:
    given: dict[str, Any] = {name: value or None for name, value in asdict(options).items()}
    for role in ("state", "action", "next_state", "episode"):
        given[role] = given[role] and [h.strip() for entry in given[role] for h in entry.split(",")]
    given["bins"] = dict(map(_bins, options.bins))
    if policy is not None:  # a new log's own quantiles would not be the policy's
        own = {header_key(name): cut for name, cut in policy.bins.items()}
        for name, cut in given["bins"].items():
            if isinstance(cut, Quantiles):
                given["bins"][name] = own.get(header_key(name), cut)
    if horizon == 1 and not (options.episode or options.step):
        given["rows"] = options.rows or "separate"
    return read_log(
        sources if len(sources) > 1 else sources[0],
        **given,
        minimize=reading.minimize,
        columns=column_choices(reading.column),
        sheet=reading.sheet,
        decimal=reading.decimal,
        exact_labels=reading.exact_labels,
    )


def is_log(source: str, options: LogReading, reading: Reading) -> bool:
    """A table without probabilities is a log."""
    if options != LogReading() or source.startswith("minari:") or "*" in source:
        return True
    if not path_of(source).is_file() or _CHANCES & column_choices(reading.column).keys():
        return False
    from surefoot.formats.chunks import chunks_of
    from surefoot.formats.model_table import SCHEMA
    from surefoot.formats.roles import Roles

    columns = {r: h for r, h in column_choices(reading.column).items() if r in SCHEMA.names}
    first = next(chunks_of(path_of(source), Roles(SCHEMA, columns), reading.sheet), None)
    return first is not None and not _CHANCES & set(map(header_key, first.frame.columns))


def judging_keywords(judging: Judging) -> dict[str, Any]:
    return {
        "confidence": judging.confidence,
        "reward_range": _numbers("--reward-range", judging.reward_range),
        "return_range": _numbers("--return-range", judging.return_range),
        "stationary": judging.stationary,
    }


def _bins(entry: str) -> tuple[str, Any]:
    column, equals, rule = (part.strip() for part in entry.rpartition("="))
    if not equals:
        raise InputError(
            f"--bins takes COLUMN=WIDTH, COLUMN=EDGE,EDGE,... or COLUMN=qN, not {entry!r}."
        )
    if quantiles := re.fullmatch(r"(?i)q(?:uantiles?)?:?(\d{1,18})", rule):
        return column, Quantiles(int(quantiles[1]))
    if re.fullmatch(r"[1-9]\d{0,2}(,0\d\d)+", rule):
        raise InputError(f"Write the width in --bins {entry} without thousands separators.")
    numbers = _numbers("--bins", [rule]) or []
    return column, numbers if "," in rule or len(numbers) != 1 else numbers[0]


def _numbers(option: str, words: list[str]) -> list[float] | None:
    try:
        return [float(part) for word in words for part in word.split(",") if part.strip()] or None
    except ValueError:
        raise InputError(f"{option} takes only numbers, not {' '.join(words)!r}.") from None

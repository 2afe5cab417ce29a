"""Put a result where the options say."""

import json
from collections.abc import Callable
from math import isfinite
from pathlib import Path
from typing import Any

from surefoot.cli.options import Output
from surefoot.core.errors import InputError
from surefoot.formats.paths import files_matching, writable
from surefoot.formats.writing import TABLE_SUFFIXES, require_room, write_table
from surefoot.result import Result

_ONLY_GAMES = "--opponent-out applies only to a game of two players."


def check_targets(output: Output, inputs: list[Any], kept: Path | None = None) -> None:
    """Refuse now what would fail, or destroy an input, after a long solve."""
    read = [file for given in inputs for file in files_matching(given) if file.exists()]
    taken = {} if kept is None else {writable(kept): "the file that keeps the run"}
    kinds = (
        (output.out, "--out", (*TABLE_SUFFIXES, ".npz")),
        (output.opponent_out, "--opponent-out", TABLE_SUFFIXES),
        (output.report, "--report", (".html", ".htm")),
    )
    for path, option, suffixes in kinds:
        if path is None:
            continue
        if path.suffix.lower() not in suffixes:
            raise InputError(
                f"The name for {option} must end in {', '.join(suffixes)}, not {path}."
            )
        target = writable(path)
        is_input = target.exists() and any(map(target.samefile, read))
        if victim := "an input" if is_input else taken.get(target):
            raise InputError(f"{option} {path} would overwrite {victim}. Choose another name.")
        taken[target] = f"that of {option}"


def check_fit(output: Output, players: int = 1, rows: int = 0) -> None:
    """The same, for what shows once the problem is known. A table will have at least `rows`."""
    if output.opponent_out is not None and players != 2:
        raise InputError(_ONLY_GAMES)
    for path in filter(None, (output.out, output.opponent_out)):
        require_room(path, rows)


def deliver(result: Result, output: Output, table: Callable[[], Any]) -> None:
    if output.out is not None and output.out.suffix.lower() == ".npz":
        result.save(output.out)
    elif output.out is not None:
        write_table(table(), output.out)
    if output.opponent_out is not None:
        if result.opponent_policy is None:
            raise InputError(_ONLY_GAMES)
        write_table(result.opponent_policy.to_frame(), output.opponent_out)
    if output.report is not None:
        result.report(output.report)
    if output.json:
        print_json(result.to_dict())
    else:
        print(result)


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def finite_rows(table: Any) -> list[dict[str, Any]]:
    """A frame's rows, with None for the numbers that JSON lacks."""
    return [
        {name: None if isinstance(v, float) and not isfinite(v) else v for name, v in row.items()}
        for row in table.to_dicts()
    ]

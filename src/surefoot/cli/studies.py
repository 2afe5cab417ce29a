"""`surefoot study` and `surefoot budget`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from math import nan
from pathlib import Path
from typing import Any

import surefoot
from surefoot.cli.delivery import check_targets, finite_rows, print_json
from surefoot.cli.options import Output, Whole
from surefoot.cli.progress import progress_bar
from surefoot.core.errors import InputError
from surefoot.formats.paths import path_of
from surefoot.methods.table import LEGEND
from surefoot.report.text import aligned
from surefoot.studies.budget import CAVEAT
from surefoot.studies.grid import study_from_file
from surefoot.studies.outcome import Study, write_report
from surefoot.verbs.monitor import Status


def study(
    name: str | None = None,
    /,
    *,
    quick: bool = False,
    workers: Whole = 1,
    cluster: str | None = None,
    out: Path | None = None,
    report: Path | None = None,
    json: bool = False,
) -> None:
    """Run a grid of problems and methods, or test one of the theory's rates.

    Args:
        name: A .toml file, a built-in study, or "all" of those. Without it, they are listed.
        quick: Run a built-in study at a small size.
        workers: Local processes.
        cluster: A Dask scheduler's address, in their place.
        out: The table (.parquet), by default beside the file. A stopped study goes on from it.
        report: Write a one-file HTML report.
        json: Print one JSON object.
    """
    from surefoot.studies.built_in import EXPERIMENTS

    if name is None:
        print(
            *aligned([[key, found.claim.title] for key, found in EXPERIMENTS.items()], "<<"),
            sep="\n",
        )
        return
    check_targets(Output(report=report), [name])
    if not (name in (*EXPERIMENTS, "all") or path_of(name).is_file()):
        raise InputError(
            f"There is no file or built-in study {name}. `surefoot study` lists those."
        )
    if name == "all" and out is not None:
        raise InputError("--out takes one study's table. Name one, or use --report.")
    with progress_bar(None) as bar, redirect_stdout(sys.stderr):
        options: dict[str, Any] = {
            "workers": workers,
            "cluster": cluster,
            "progress": _counting(bar),
        }
        if name in (*EXPERIMENTS, "all"):
            names = list(EXPERIMENTS) if name == "all" else [name]
            studies = [EXPERIMENTS[key].run(quick, out, **options) for key in names]
        else:
            studies = [
                study_from_file(name, out=out or path_of(name).with_suffix(".parquet"), **options)
            ]
    if report is not None:
        write_report(studies, report)
    if json:
        print_json({"studies": list(map(_as_dict, studies))})
    else:
        print(*studies, sep="\n\n")
    if all(len(found.failures) == len(found.table) for found in studies):
        raise InputError("Every job failed.")


def _counting(bar: Callable[[Status], None] | None) -> Callable[[int, int], None] | None:
    return bar and (lambda done, total: bar(Status(done, total, nan)))


def _as_dict(found: Study) -> dict[str, Any]:
    fits = finite_rows(found.fits()) if found.measures else []
    theory = {"claim": found.claim.title, "theory": found.claim.slopes} if found.claim else {}
    return {**theory, "fits": fits, "remarks": found.remarks(), "failures": len(found.failures)}


def budget(
    *,
    states: Whole,
    actions: Whole,
    epsilon: float,
    discount: float | None = None,
    horizon: Whole | None = None,
    concentrability: float = 1.0,
    opponent_actions: Whole | None = None,
    json: bool = False,
) -> None:
    """Tabulate each method's rate, burn-in and memory for a problem, beside the lower bound.

    Args:
        states: How many.
        actions: How many.
        epsilon: The accuracy, with rewards from 0 to 1.
        discount: For simulators and logs.
        horizon: For online learning and games.
        concentrability: Of a log.
        opponent_actions: In a game.
        json: Print one JSON object.
    """
    more = {"concentrability": concentrability, "opponent_actions": opponent_actions}
    table = surefoot.budget(states, actions, epsilon, discount=discount, horizon=horizon, **more)  # type: ignore[arg-type]
    if json:
        print_json({"methods": finite_rows(table), "caveat": CAVEAT})
        return
    words = {None: "", True: "yes", False: "no"}
    rows = [
        [*row[:3], *("-" if size is None else f"{size:.1e}" for size in row[3:6]), words[row[6]]]
        for row in table.rows()
    ]
    print(*aligned([table.columns, *rows], "<<<>>><"), "", CAVEAT, LEGEND, sep="\n")

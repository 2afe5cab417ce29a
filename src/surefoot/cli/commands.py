"""The commands. Cyclopts makes the help from these docstrings."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import surefoot
from surefoot.cli.delivery import check_fit, check_targets, deliver, print_json
from surefoot.cli.logs import is_log, judging_keywords, log_from
from surefoot.cli.options import (
    Judging,
    Learning,
    LogReading,
    Output,
    Planning,
    PolicyReading,
    Reading,
)
from surefoot.cli.progress import progress_bar
from surefoot.cli.sources import column_choices, model_from, start_state
from surefoot.cli.uncertainty import keywords
from surefoot.core.errors import InputError
from surefoot.core.game import Game
from surefoot.core.mdp import MDP
from surefoot.methods.table import LEGEND, TABLE
from surefoot.report.text import aligned
from surefoot.verbs.names import uncertainty_from

_PLANNING, _READING, _OUTPUT, _POLICY = Planning(), Reading(), Output(), PolicyReading()
_LOG, _JUDGING, _LEARNING = LogReading(), Judging(), Learning()


def solve(
    source: str,
    /,
    *,
    planning: Planning = _PLANNING,
    reading: Reading = _READING,
    output: Output = _OUTPUT,
) -> None:
    """Find the best policy of a model. With --out, a table holds the policy.

    Args:
        source: A table, a Gymnasium id such as Taxi-v4, or a built-in problem with its size, such
            as grid-world:30 (an unknown name lists them all).
    """
    check_targets(output, [source])
    with progress_bar(planning.horizon) as progress:
        mdp = model_from(source, reading)
        _check_model_fit(output, mdp)
        result = surefoot.solve(mdp, progress=progress, **keywords(planning, mdp))
    deliver(result, output, result.policy.to_frame)


def evaluate(
    source: str,
    policy: Path,
    *,
    table: PolicyReading = _POLICY,
    planning: Planning = _PLANNING,
    reading: Reading = _READING,
    log_reading: LogReading = _LOG,
    judging: Judging = _JUDGING,
    output: Output = _OUTPUT,
) -> None:
    """Find the value of a given policy. With --out, a table holds the values.

    Args:
        source: A model, as for solve, or a log, as for learn.
        policy: A table with columns state and action, or a saved result (.npz).
    """
    check_targets(output, [source, policy, *filter(None, [table.opponent_policy])])
    with progress_bar(planning.horizon) as progress:
        rule = surefoot.read_policy(
            policy,
            columns=column_choices(table.policy_column),
            sheet=table.policy_sheet,
            decimal=reading.decimal,
        )
        if is_log(source, log_reading, reading):
            check_fit(output)
            log = log_from([source], log_reading, reading, planning.horizon, rule)
            given = asdict(planning)
            del given["best_case"]
            result = surefoot.evaluate(
                log,
                rule,
                **given,
                **judging_keywords(judging),
                start=start_state(reading.start, log.states),
            )
        elif judging != _JUDGING:
            raise InputError("--confidence, the ranges and --no-stationary apply only to logs.")
        else:
            mdp = model_from(source, reading)
            _check_model_fit(output, mdp)
            saved = policy if policy.suffix.lower() == ".npz" and isinstance(mdp, Game) else None
            opponent: Any = table.opponent_policy or saved
            if opponent is not None and opponent.suffix.lower() == ".npz":
                found = surefoot.load(opponent)
                opponent = found.opponent_policy or (table.opponent_policy and found.policy)
            result = surefoot.evaluate(
                mdp, rule, opponent_policy=opponent, progress=progress, **keywords(planning, mdp)
            )
    deliver(result, output, result.to_frame)


def _check_model_fit(output: Output, mdp: MDP | Game) -> None:
    joint = mdp.joint if isinstance(mdp, Game) else mdp
    check_fit(output, 1 + isinstance(mdp, Game), int(joint.stages[0].rows.acting.sum()))


def learn(
    logs: list[str],
    /,
    *,
    learning: Learning = _LEARNING,
    log_reading: LogReading = _LOG,
    reading: Reading = _READING,
    judging: Judging = _JUDGING,
    output: Output = _OUTPUT,
) -> None:
    """Learn a policy from past decisions, and say whether it is better. --out holds the policy.

    Args:
        logs: Tables with a row for each decision, or minari:ID for a Minari dataset on disk.
    """
    check_targets(output, logs)
    check_fit(output)
    with progress_bar(None):
        log = log_from(logs, log_reading, reading, learning.horizon)
        result = surefoot.learn_offline(
            log,
            learning.discount,
            horizon=learning.horizon,
            method=learning.method,
            uncertainty=uncertainty_from(learning.uncertainty) if learning.uncertainty else None,
            actions=learning.actions and [name.strip() for name in learning.actions.split(",")],
            certify=learning.certify or None,
            rng=reading.seed or 0,
            start=start_state(reading.start, log.states),
            **judging_keywords(judging),
        )
    deliver(result, output, result.policy.to_frame)


def methods(*, json: bool = False) -> None:
    """List the methods. The first for each verb is its default.

    Args:
        json: Print one JSON object.
    """
    headers = ["name", "short", "verb", "paper", "rate", "memory"]
    rows = [[getattr(entry, header) for header in headers] for entry in TABLE]
    if json:
        print_json({"methods": [dict(zip(headers, row, strict=True)) for row in rows]})
    else:
        print(*aligned([headers, *rows], "<" * len(headers)), "", LEGEND, sep="\n")

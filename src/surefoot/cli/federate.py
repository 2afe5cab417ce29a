"""`surefoot federate`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import surefoot
from surefoot.cli.delivery import check_fit, check_targets, deliver
from surefoot.cli.logs import is_log, log_from
from surefoot.cli.options import Federating, LogReading, Output, Reading
from surefoot.cli.progress import progress_bar
from surefoot.cli.sources import environment_from
from surefoot.methods.table import federated_method
from surefoot.verbs.names import method_from

_FEDERATING, _LOG, _READING, _OUTPUT = Federating(), LogReading(), Reading(), Output()


def federate(
    sites: list[str],
    /,
    *,
    federating: Federating = _FEDERATING,
    log_reading: LogReading = _LOG,
    reading: Reading = _READING,
    output: Output = _OUTPUT,
) -> None:
    """Learn one policy from sites that share only Q-tables and counts. --out holds the policy.

    Args:
        sites: A log, a model, a Gymnasium id or FILE.py:NAME for each. It is opened at its site.
    """
    check_targets(output, sites)
    check_fit(output)
    keywords = asdict(federating)
    keywords["method"] = federating.method and method_from(federating.method, federated_method)
    sources = [partial(_opened, site, log_reading, replace(reading, seed=None)) for site in sites]
    with progress_bar(None) as progress, redirect_stdout(sys.stderr):
        result = surefoot.learn_federated(sources, progress=progress, rng=reading.seed, **keywords)
    deliver(result, output, result.policy.to_frame)


def _opened(source: str, log_reading: LogReading, reading: Reading) -> Any:
    if is_log(source, log_reading, reading):
        return log_from([source], log_reading, reading, None)
    return environment_from(source, reading)

"""`study`: every method on every problem, under every setting and seed."""

from __future__ import annotations

import hashlib
import tomllib
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir
from functools import partial
from itertools import product
from math import prod
from types import CodeType
from typing import Any

import numpy as np

from surefoot.core.arguments import budget, whole_number
from surefoot.core.errors import InputError
from surefoot.core.game import Game
from surefoot.core.jobs import Executor
from surefoot.core.mdp import MDP
from surefoot.core.types import FilePath
from surefoot.formats.environments import GYMNASIUM_ID, from_gymnasium
from surefoot.formats.models import read_model
from surefoot.formats.paths import contents, path_of
from surefoot.methods.table import TABLE, named_method
from surefoot.studies.journal import Job, rows_of
from surefoot.studies.outcome import Study
from surefoot.studies.trials import BUDGETS, keywords_of, trial
from surefoot.verbs.names import (
    built_in,
    gymnasium_options,
    is_built_in,
    method_from,
    object_from,
    uncertainty_from,
)

MOST_JOBS = 1_000_000
MOST_FILE_BYTES = 2**24
_FILE_KEYS = "verb", "problems", "methods", "settings", "seeds", "checkpoints"
_RANGES = "reward_range", "return_range"


def study(
    problems: Any,
    methods: Any = None,
    settings: Mapping[str, Any] | None = None,
    *,
    verb: str = "simulate",
    seeds: int = 10,
    checkpoints: Iterable[int] | None = None,
    out: FilePath | None = None,
    workers: int = 1,
    cluster: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Run a grid, and score each policy in its true model.

    Args:
        problems: Names as on the command line, or models; or a mapping from labels to those.
        methods: Names, settings objects or your own functions; or a mapping from labels to those.
        settings: The verb's keywords. A list is an axis of the grid.
        verb: "simulate", "explore", "learn" (from a log of random play) or "solve".
        seeds: How many. Every method gets the same ones.
        checkpoints: Budgets, in samples or episodes, at which to record the tables and the policy.
        out: A `.parquet` file. A journal beside it lets a stopped study go on.
        workers: Local processes.
        cluster: A Dask scheduler's address, or a client, in their place.
        progress: Called with the jobs done and their total.
    """
    if not isinstance(verb, str) or verb not in BUDGETS:
        raise InputError(f"verb must be one of {', '.join(BUDGETS)}, not {verb!r}.")
    if not isinstance(settings, Mapping | None):
        raise InputError("settings must map keywords to values, or to lists of them.")
    axes = {name: _axis(name, value) for name, value in (settings or {}).items()}
    stops = (
        None
        if checkpoints is None
        else sorted({budget("A checkpoint", at, 10**15) for at in _axis("", checkpoints)})
    )
    if stops and BUDGETS[verb] in (None, *axes):
        raise InputError("checkpoints take the place of samples or episodes, and need a learner.")
    models = {label: _located(source) for label, source in _labelled(problems).items()}
    learners = _labelled([None] if methods is None else methods)
    count = prod(map(len, (models, learners, *axes.values()))) * whole_number("seeds", seeds)
    if not 0 < count <= MOST_JOBS:
        raise InputError(f"The study has {count:,} jobs. It may have 1 to {MOST_JOBS:,}.")

    jobs, prints = [], {label: _fingerprint(model) for label, model in models.items()}
    learners = {label: _method(given, verb) for label, given in learners.items()}
    unknown = axes.keys() - (known := keywords_of(verb))
    if unknown and not all(map(callable, learners.values())):
        raise InputError(f"{verb} has no setting {min(unknown)!r}. It has {', '.join(known)}.")
    for (name, model), values in product(models.items(), product(*axes.values())):
        chosen = dict(zip(axes, values, strict=True))
        labels = {
            key: value if isinstance(value, int | float) else str(value)
            for key, value in chosen.items()
        }
        if isinstance(chosen.get("uncertainty"), str):
            chosen["uncertainty"] = uncertainty_from(chosen["uncertainty"])
        build = partial(_model, model, chosen)
        for label, method in learners.items():
            facts = verb, prints[name], _fingerprint(method), sorted(chosen.items()), stops
            key = hashlib.sha256(repr(facts).encode()).hexdigest()[:20]
            for seed in range(seeds):
                run = partial(trial, verb, build, method, chosen, seed, stops)
                jobs.append(
                    Job(
                        f"{key}-{seed}",
                        {"problem": name, "method": label, **labels, "seed": seed},
                        run,
                    )
                )
    rows = rows_of(jobs, out, Executor(workers, cluster), progress)
    varied = [name for name, values in axes.items() if len(values) > 1]
    return Study.of(rows, varied + [str(BUDGETS[verb])] * bool(stops), out)


def study_from_file(path: FilePath, **options: Any) -> Study:
    """From a TOML file of the keywords up to `checkpoints`. Its paths start beside it."""
    from surefoot.formats.grids import decoded

    file = path_of(path).resolve()
    text = decoded(contents(path, MOST_FILE_BYTES), file.name)
    try:
        given = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name} is not valid TOML: {error}.") from None
    if (unknown := given.keys() - set(_FILE_KEYS)) or "problems" not in given:
        raise InputError(
            f"{file.name} needs problems, and may have {', '.join(_FILE_KEYS)}"
            + (f", but not {min(unknown)!r}. Keywords go under [settings]." if unknown else ".")
        )
    with chdir(file.parent):
        problems = {
            label: _located(source) for label, source in _labelled(given.pop("problems")).items()
        }
        methods = _labelled(given.pop("methods", [None]))
        methods = {
            label: (isinstance(m, str) and object_from(m)) or m for label, m in methods.items()
        }
    return study(problems, methods, **given, **options)


def _axis(name: str, value: Any) -> list[Any]:
    values = (
        list(value)
        if isinstance(value, list | range | np.ndarray) or (not name and isinstance(value, tuple))
        else [value]
    )
    if name in _RANGES and values and np.ndim(values[0]) == 0:
        return [tuple(values)]
    values = [v.item() if isinstance(v, np.generic) else v for v in values]
    is_count = name in ("samples", "episodes", "horizon", "length")
    return [int(v) if is_count and isinstance(v, float) and v.is_integer() else v for v in values]


def _labelled(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(label): item for label, item in given.items()}
    items = list(given) if isinstance(given, list | tuple) else [given]
    labels = ["default" if item is None else getattr(item, "__name__", str(item)) for item in items]
    if len(set(labels)) < len(labels):
        raise InputError(
            f"Two are called {max(labels, key=labels.count)!r}. Give a mapping from labels."
        )
    return dict(zip(labels, items, strict=True))


def _method(given: Any, verb: str) -> Any:
    """A name is checked now, but kept as it is where it has no settings: games have their own."""
    if not isinstance(given, str):
        return given
    given = object_from(given) or given
    verbs = [other for other in dict.fromkeys(e.verb for e in TABLE) if other.split()[-1] == verb]
    method = given if callable(given) else method_from(given, partial(named_method, verbs=verbs))
    return method if callable(given) or ":" in given else given


def _located(source: Any) -> Any:
    """A table is read here, so that workers need no access to it."""
    if not isinstance(source, str) or is_built_in(source) or GYMNASIUM_ID.fullmatch(source):
        return source
    return object_from(source) or read_model(source)


def _model(source: Any, settings: dict[str, Any]) -> MDP | Game:
    if not isinstance(source, str):
        return source  # type: ignore[no-any-return]
    if gymnasium := GYMNASIUM_ID.fullmatch(source):
        return from_gymnasium(gymnasium["id"], **gymnasium_options(gymnasium))
    return built_in(
        source, **{name: settings.get(name) for name in ("discount", "horizon", "episodes")}
    )


def _fingerprint(thing: Any) -> str:
    """A function is known by its code and the numbers that it names, not by those it calls."""
    if isinstance(thing, MDP | Game):
        mdp, digest = thing.joint if isinstance(thing, Game) else thing, hashlib.sha256()
        for stage in mdp.to("cpu").stages:
            for array in (
                *stage.rows[:5],
                stage.action,
                stage.outcome_rewards(),
                mdp.first_states(),
            ):
                digest.update(array.tobytes())
        return f"{digest.hexdigest()} {thing!r}"
    if isinstance(thing, partial):
        return repr((_fingerprint(thing.func), thing.args, thing.keywords))
    if isinstance(thing, CodeType):
        return repr((thing.co_code, thing.co_names, list(map(_fingerprint, thing.co_consts))))
    if hasattr(thing, "__code__"):
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        numbers = [
            cell
            for cell in cells + [thing.__globals__.get(n) for n in thing.__code__.co_names]
            if isinstance(cell, int | float | str)
        ]
        return repr(
            (_fingerprint(thing.__code__), thing.__defaults__, thing.__kwdefaults__, numbers)
        )
    return repr(sorted(thing) if isinstance(thing, frozenset) else thing)

"""A model from its name on the command line: a file, a built-in problem or a Gymnasium id."""

from typing import Any

from surefoot import problems
from surefoot.cli.options import Reading
from surefoot.core.errors import InputError
from surefoot.core.game import Game
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.formats.environments import GYMNASIUM_ID, from_gymnasium, made
from surefoot.formats.models import read_model
from surefoot.formats.paths import path_of
from surefoot.verbs.names import built_in, gymnasium_options, is_built_in, object_from


def model_from(source: str, reading: Reading) -> MDP | Game:
    gymnasium = GYMNASIUM_ID.fullmatch(source)
    if path_of(source).is_file() or not (gymnasium or is_built_in(source)):
        mdp = _from_file(source, reading)
    elif reading.minimize or reading.column or reading.sheet or reading.decimal:
        raise InputError("--minimize, --column, --sheet and --decimal apply only to tables.")
    elif gymnasium:
        mdp = from_gymnasium(gymnasium["id"], **gymnasium_options(gymnasium))
    else:
        mdp = built_in(source, rng=reading.seed)
    return mdp if reading.start is None else mdp.with_start(start_state(reading.start, mdp.states))


def environment_from(source: str, reading: Reading) -> Any:
    """A Gymnasium id gives the live environment, and never its table."""
    gymnasium = None if path_of(source).is_file() else GYMNASIUM_ID.fullmatch(source)
    env = made(gymnasium["id"], gymnasium_options(gymnasium)) if gymnasium else object_from(source)
    if env is not None and reading != Reading():
        raise InputError("An environment sets its own start and sign, and has no table to read.")
    return model_from(source, reading) if env is None else env


def start_state(text: str | None, states: Labels) -> Any:
    if text is None or not states.components:
        return text
    return tuple(part.strip() for part in text.strip("()").split(","))


def _from_file(source: str, reading: Reading) -> MDP | Game:
    if not path_of(source).exists():
        raise InputError(
            f"There is no file {source}. A source is a table, a Gymnasium id such as Taxi-v4, or "
            f"one of {', '.join(problems.BY_NAME)}."
        )
    return read_model(
        source,
        minimize=reading.minimize,
        columns=column_choices(reading.column),
        sheet=reading.sheet,
        decimal=reading.decimal,
        exact_labels=reading.exact_labels,
    )


def column_choices(entries: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for entry in entries:
        role, equals, header = entry.partition("=")
        if not equals:
            raise InputError(f"Name a column as ROLE=HEADER, such as state=from, not {entry!r}.")
        columns.setdefault(role.strip().replace("-", "_"), []).extend([header] if header else [])
    return columns

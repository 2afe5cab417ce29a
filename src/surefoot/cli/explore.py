"""`surefoot explore`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import surefoot
from surefoot.cli.delivery import check_fit, check_targets, deliver
from surefoot.cli.logs import judging_keywords
from surefoot.cli.options import Exploring, Judging, Output, Reading
from surefoot.cli.progress import progress_bar
from surefoot.cli.sources import environment_from
from surefoot.core.errors import InputError
from surefoot.core.game import MarkovGame
from surefoot.formats.paths import path_of
from surefoot.methods.table import game_explorer, online_method
from surefoot.verbs.agent import Agent
from surefoot.verbs.names import method_from

_EXPLORING, _JUDGING, _READING, _OUTPUT = Exploring(), Judging(), Reading(), Output()


def explore(
    source: str,
    /,
    *,
    exploring: Exploring = _EXPLORING,
    judging: Judging = _JUDGING,
    reading: Reading = _READING,
    output: Output = _OUTPUT,
) -> None:
    """Learn a policy by playing episodes. --out holds the policy.

    Args:
        source: A Gymnasium id, FILE.py:NAME for an environment of yours, or a model, as for solve.
    """
    check_targets(output, [source], exploring.agent)
    if exploring.episodes is None:
        raise InputError("Say how long to play, as in --episodes 3000.")
    env, path = environment_from(source, replace(reading, seed=None)), exploring.agent
    is_game = isinstance(env, MarkovGame) or hasattr(env, "possible_agents")
    check_fit(output, 1 + is_game)
    settings: dict[str, Any] = {
        "horizon": exploring.horizon,
        "discount": exploring.discount,
        "method": method_from(exploring.method, game_explorer if is_game else online_method),
        "certify": exploring.certify,
        "rng": reading.seed,
        **judging_keywords(judging),
    }
    if path is not None:
        if is_game:
            raise InputError("--agent does not apply to a game.")
        settings = {
            "agent": _agent(surefoot.Agent(env, episodes=exploring.episodes, **settings), path)
        }
    try:
        with progress_bar(None) as progress, redirect_stdout(sys.stderr):
            result = surefoot.learn_online(
                env, episodes=exploring.episodes, progress=progress, **settings
            )
    finally:
        if path is not None:
            settings["agent"].save(path)
    deliver(result, output, result.policy.to_frame)


def _agent(fresh: Agent, path: Path) -> Agent:
    if not path_of(path).exists():
        fresh.save(path)  # a bad path should fail before the run
        return fresh
    if (agent := Agent.load(path)).settings != fresh.settings:
        raise InputError(f"{path} was made with other options. Repeat them, or name a new file.")
    return agent

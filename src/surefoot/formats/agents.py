"""An online learner's whole state, as a file."""

from typing import Any

import numpy as np

from surefoot.core.criterion import Criterion
from surefoot.core.mdp import MDP
from surefoot.core.ranges import Range, Ranges
from surefoot.core.rows import NO_PAIR
from surefoot.core.setting import Setting
from surefoot.core.stage import Naming, outline_of
from surefoot.core.types import Array, FilePath
from surefoot.formats.archives import (
    Header,
    positions,
    read_archive,
    require,
    shaped,
    starts,
    typed,
    write_archive,
)
from surefoot.formats.checkpoints import require_cells
from surefoot.formats.saved_labels import labels_entry, labels_from

FORMAT_VERSION, KIND = 1, "an agent"


def write(path: FilePath, setting: Setting, facts: Header, state: dict[str, Array]) -> None:
    outline = setting.outline
    arrays: dict[str, Any] = {f"state_{name}": array for name, array in state.items()}
    arrays["start"] = outline.start
    arrays["first"] = np.array([stage.rows.pair_start[:-1] for stage in outline.stages])
    arrays["action"] = np.concatenate([stage.action for stage in outline.stages])
    header = {
        "kind": KIND,
        "facts": facts,
        "states": labels_entry("states", outline.states, arrays),
        "actions": labels_entry("actions", outline.actions, arrays),
        "has_log": setting.has_log,
        "minimize": outline.minimize,
        "by_step": not outline.stationary,
        "setting": [setting.criterion, setting.ranges, setting.confidence, setting.stationary],
    }
    write_archive(path, FORMAT_VERSION, header, arrays)


def read(path: FilePath, build: Any) -> Any:
    """`build` gets the setting, the facts and the state."""

    def assembled(header: Header, arrays: dict[str, Array]) -> Any:
        labels = (labels_from(name, header[name], arrays) for name in ("states", "actions"))
        naming = Naming(next(labels), next(labels), header["minimize"])
        actions = np.split(arrays["action"], arrays["first"][:-1, -1].cumsum())
        for first, action in zip(arrays["first"], actions, strict=True):
            starts(first, len(naming.states), len(positions(action, len(naming.actions), None)))
        stages = [
            outline_of(first, action, np.zeros(len(action)))
            for first, action in zip(arrays["first"], actions, strict=True)
        ]
        outline = MDP.from_stages(stages, naming, arrays.get("start"), not header["by_step"])
        criterion, ranges, confidence, stationary = header["setting"]
        require(0 < confidence < 1 and type(stationary) is bool)
        require(stationary <= outline.stationary and outline.stationary <= (len(stages) == 1))
        setting = Setting(
            outline,
            Criterion.of(outline, *typed(Criterion(*criterion))),
            Ranges(*(typed(Range._make(ends)) for ends in ranges)),
            confidence,
            stationary,
            has_log=header["has_log"],
        )
        state = {name[6:]: arrays[name] for name in arrays if name.startswith("state_")}
        _require_sound(setting, header["facts"], state)
        return build(setting, header["facts"], state)

    return read_archive(path, FORMAT_VERSION, KIND, assembled)


def _require_sound(setting: Setting, facts: Header, state: dict[str, Array]) -> None:
    steps, nodes = setting.steps, setting.nodes
    first = np.array([setting.outline.stage(step).rows.pair_start for step in range(steps)])
    low, high = first[:, :-1].astype(np.int64), first[:, 1:].astype(np.int64)
    idle, policy = low == high, state["policy"]
    positions(policy, np.where(idle, 0, high), steps, nodes, least=np.where(idle, NO_PAIR, low))
    require(policy.dtype == np.int32 and state["path"].dtype == state["clock"].dtype == np.int64)
    visited, played = shaped(state["path"], "i", 2, steps + 1)
    positions(visited, nodes, steps + 1)
    step = facts["step"]
    require(type(step) is int and 0 <= step < steps and type(facts["is_waiting"]) is bool)
    taken = np.arange(step + facts["is_waiting"])
    at = taken, visited[taken]
    positions(played[taken], high[at], len(taken), least=low[at])
    positions(state["clock"], 2**62, 3)
    for name in ("stream", "world"):
        require(shaped(state[name], "u", 1).dtype == np.uint64)
    sizes = {"dice": steps, "rewards": steps, "paid": 2, "starts": nodes - 1, "returns": None}
    require(all(np.isfinite(shaped(state[name], "f", n)).all() for name, n in sizes.items()))
    require(((state["dice"] >= 0) & (state["dice"] <= 1)).all() and np.diff(state["paid"]) >= 0)
    require_cells(state["keys"], state["sums"], len(setting.lines) * int(first.max()) * nodes)
    planned, counting = facts["engine"]
    require(type(planned) is int and planned > 0 and (counting or not len(state["keys"])))
    require(all(state[name].dtype == np.float64 for name in state if name.startswith("learner_")))

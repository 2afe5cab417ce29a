"""Pictures of a result. States are binned, so that none grows with the model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter, MaxNLocator

from surefoot.core.bins import Bins
from surefoot.core.findings import Findings
from surefoot.core.improvement import Evidence
from surefoot.core.labels import MISSING
from surefoot.core.types import Array, Indices
from surefoot.report import coverage, learning
from surefoot.report.style import BLUE, GREY, STYLE
from surefoot.report.summary import value_name
from surefoot.report.text import printable

MOST_BINS = 200
MOST_NAMED = 24  # labels along an axis
MOST_COMPONENTS = 6
MOST_COLOURS = 9  # rarer actions share one more


class Scale(NamedTuple):
    """One axis: each state's bin, and where the bins lie."""

    name: str
    bin: Indices
    edges: Array
    ticks: list[str] | None  # for labels that are not numbers

    @classmethod
    def of(cls, name: str, column: Array, cut: Bins | None = None) -> "Scale":
        numeric = column.dtype.kind in "iuf" and np.isfinite(column).all()
        if numeric:
            levels, level = np.unique(column, return_inverse=True)
        else:
            seen: dict[Any, int] = {}
            level = np.array([seen.setdefault(label, len(seen)) for label in column.tolist()])
            levels = np.arange(len(seen))
        bins = min(len(levels), MOST_BINS)
        between = (levels[1:] + levels[:-1]) / 2
        margin = (between[0] - levels[0], levels[-1] - between[-1]) if len(between) else (0.5, 0.5)
        edges = np.concatenate(([levels[0] - margin[0]], between, [levels[-1] + margin[1]]))
        if cut and numeric:  # a bin's label is its lower edge
            edges = np.append(levels, levels[-1] + (cut.width or 2 * margin[1]))
        edges = edges[-(-np.arange(bins + 1) * len(levels) // bins)]
        named = not numeric and len(levels) <= MOST_NAMED
        ticks = [printable(label, 14) for label in seen] if named else None
        suffix = "" if numeric or named else " (position)"
        return cls(printable(name) + suffix, level * bins // len(levels), edges, ticks)

    @property
    def size(self) -> int:
        return len(self.edges) - 1

    def label(self, axis: Any) -> None:
        axis.set_label_text(self.name)
        if self.ticks is not None:
            crowded = axis.axis_name == "x" and sum(map(len, self.ticks)) > 45
            axis.set_ticks(range(self.size), self.ticks, rotation=90 * crowded)
        elif self.edges[-1] - self.edges[0] >= self.size:
            ticks: Any = 4 if np.abs(self.edges).max() >= 1e4 else "auto"
            axis.set_major_locator(MaxNLocator(ticks, integer=True, min_n_ticks=1))


class Palette:
    """A colour for each action: a gradient for many numbers, else the commonest by name."""

    def __init__(self, found: Findings) -> None:
        actions, rules = found.actions, found.policy.rules
        sample = [rules[step] for step in _some_steps(len(rules))]
        played = np.concatenate([rule.entries()[1] for rule in sample])
        used, counts = np.unique(played, return_counts=True)
        column = actions.columns[0]
        self.graded = (
            len(used) > MOST_COLOURS and column.dtype.kind in "iuf" and not actions.components
        )
        self.graded &= found.evidence is None  # a log's numbered actions are usually codes
        self.number = column
        common = np.sort(used[np.argsort(-counts, kind="stable")[:MOST_COLOURS]])
        self.code = np.full(len(actions), len(common))
        self.code[common] = np.arange(len(common))
        self.names = [printable(actions[action], 20) for action in common]
        self.colours = [colormaps["tab10"](i) for i in (0, 1, 2, 3, 4, 5, 6, 8, 9)[: len(common)]]
        if len(used) > len(common):
            self.names.append("other")
            self.colours.append(colormaps["tab10"](7))

    def legend(self, axes: Axes) -> None:
        handles = [Patch(color=colour) for colour in self.colours]
        axes.legend(handles, self.names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def overview(found: Findings) -> Figure:
    states, by_step = found.states, len(found.policy.rules) > 1
    names = states.components[:MOST_COMPONENTS] or found.policy.columns or ["state"]
    names = [f"component {part}" if part.isdigit() else part for part in names]
    cuts = states.bins or [None] * len(names)
    scales = [Scale.of(*part) for part in zip(names, states.columns, cuts, strict=False)]
    palette, as_map = Palette(found), len(scales) == 2 and found.opponent_policy is None
    values, name = found.values, value_name(found)
    if found.bias is not None and np.ptp(values) == 0:  # one gain for all would be a flat line
        values, name = found.bias, "bias (relative value)"
    if found.evidence is not None:  # a state with no rows has no value to show
        values = np.where(found.evidence.state_rows > 0, values, np.nan)
    if found.values_kind != "solved":
        name += f" ({found.values_kind})"
    height = (1 if as_map else len(scales)) + 1
    with rc_context(STYLE):
        figure = Figure((10, 3.3 * height + as_map * 0.6), layout="constrained")
        panels = figure.subplots(height, 2, height_ratios=[1 + 0.3 * as_map] * (height - 1) + [0.8])
        if as_map:
            _heat_map(panels[0, 0], scales[0], scales[1], values, name)
            _action_map(
                panels[0, 1], scales[0], scales[1], found.policy.rule().likeliest(), palette
            )
        else:
            for (left, right), scale in zip(panels, scales, strict=False):
                _values_along(left, scale, values, name)
                _actions_along(right, scale, found, palette)
        at = " at step 0" if by_step else ""
        panels[0, 0].set_title(name.capitalize() + at)
        panels[0, 1].set_title("Policy" + at)
        if found.evidence is not None:
            coverage.rows_behind_decisions(panels[-1, 0], found, found.evidence)
        elif found.returns is not None:
            learning.curves(panels[-1, 0], found, found.returns)
        elif found.trace:
            _convergence(panels[-1, 0], found)
        else:
            panels[-1, 0].remove()
        if found.opponent_policy is not None:
            other = replace(found, policy=found.opponent_policy)
            _actions_along(panels[-1, 1], scales[0], other, Palette(other))
            panels[-1, 1].set_title("Opponent's policy" + at)
        elif by_step:
            _actions_by_step(panels[-1, 1], found, scales, palette)
        elif found.evidence is not None:
            _rows_along(panels[-1, 1], scales[0], found.evidence)
        else:
            panels[-1, 1].remove()
            if panels[-1, 0] in figure.axes:
                panels[-1, 0].set_subplotspec(panels[0, 0].get_gridspec()[-1, :])
    return figure


def _means(bins: Indices, size: int, numbers: Array, weights: Array | None = None) -> Array:
    weights = np.ones(len(bins)) if weights is None else weights
    with np.errstate(invalid="ignore"):  # an empty bin is NaN, and is not drawn
        means: Array = np.bincount(bins, numbers * weights, size) / np.bincount(bins, weights, size)
    return means


def _values_along(axes: Axes, scale: Scale, values: Array, name: str) -> None:
    centres = (scale.edges[1:] + scale.edges[:-1]) / 2
    low, high = np.full(scale.size, np.nan), np.full(scale.size, np.nan)
    np.fmin.at(low, scale.bin, values)
    np.fmax.at(high, scale.bin, values)
    if scale.size < len(values):
        axes.bar(centres, high - low, np.diff(scale.edges), low, color=BLUE, alpha=0.18)
        axes.use_sticky_edges = False
        name += " (mean and range)"
    line = "" if scale.ticks else "-"
    marker = "o" if scale.size <= 40 else ""
    known = np.isfinite(values)
    axes.plot(
        centres,
        _means(scale.bin[known], scale.size, values[known]),
        marker + line,
        color=BLUE,
        ms=4,
    )
    axes.set_ylabel(name)
    axes.set_xlim(scale.edges[0], scale.edges[-1])
    scale.label(axes.xaxis)


def _actions_along(axes: Axes, scale: Scale, found: Findings, palette: Palette) -> None:
    state, action, probability = found.policy.rule().entries()
    bins = scale.bin[state]
    if palette.graded:
        means = _means(bins, scale.size, palette.number[action], probability)
        axes.stairs(means, scale.edges, baseline=None, color=BLUE, linewidth=1.5)
        axes.set_ylabel("action" if scale.size == len(scale.bin) == len(state) else "mean action")
    else:
        below = np.zeros(scale.size)
        for code, colour in enumerate(palette.colours):
            share = np.nan_to_num(
                _means(bins, scale.size, palette.code[action] == code, probability)
            )
            axes.stairs(below + share, scale.edges, baseline=below, fill=True, color=colour, lw=0)
            below = below + share
        axes.set(ylabel="share of decisions", ylim=(0, 1))
        palette.legend(axes)
    axes.set_xlim(scale.edges[0], scale.edges[-1])
    scale.label(axes.xaxis)


def _rows_along(axes: Axes, scale: Scale, evidence: Evidence) -> None:
    rows = np.bincount(scale.bin, evidence.state_rows, scale.size)
    axes.stairs(rows, scale.edges, fill=True, color=GREY)
    axes.set(title="Rows in the log", ylabel="rows", xlim=scale.edges[[0, -1]])
    scale.label(axes.xaxis)


def _mesh(axes: Axes, across: Scale, up: Scale, cells: Array, **colouring: Any) -> Any:
    across.label(axes.xaxis)
    up.label(axes.yaxis)
    grid = cells.reshape(up.size, across.size)
    return axes.pcolormesh(across.edges, up.edges, grid, rasterized=True, **colouring)


def _heat_map(axes: Axes, across: Scale, up: Scale, numbers: Array, name: str) -> None:
    known = np.isfinite(numbers)
    cell = (up.bin * across.size + across.bin)[known]
    mesh = _mesh(axes, across, up, _means(cell, across.size * up.size, numbers[known]))
    axes.figure.colorbar(mesh, ax=axes, label=name)


def _action_map(axes: Axes, across: Scale, up: Scale, action: Indices, palette: Palette) -> None:
    acts = action != MISSING
    if palette.graded:
        _heat_map(axes, across, up, np.where(acts, palette.number[action], np.nan), "action")
        return
    kinds, cell = max(len(palette.names), 1), (up.bin * across.size + across.bin)[acts]
    votes = np.bincount(
        cell * kinds + palette.code[action[acts]], None, across.size * up.size * kinds
    )
    votes = votes.reshape(-1, kinds)
    commonest = np.where(votes.any(axis=1), votes.argmax(axis=1), np.nan)
    colours = ListedColormap(palette.colours or ["white"])
    _mesh(axes, across, up, commonest, cmap=colours, vmin=-0.5, vmax=kinds - 0.5)
    palette.legend(axes)


def _actions_by_step(axes: Axes, found: Findings, scales: list[Scale], palette: Palette) -> None:
    steps, count = _some_steps(len(found.policy.rules)), len(found.states)
    up = scales[0] if len(scales) == 1 else Scale.of("state (position)", np.arange(count))
    states = np.unique(np.linspace(0, count - 1, min(count, 10 * MOST_BINS)).astype(int))
    action = np.concatenate([found.policy.rules[step].likeliest()[states] for step in steps])
    across = Scale.of("step", np.repeat(steps, len(states)))
    _action_map(axes, across, up._replace(bin=np.tile(up.bin[states], len(steps))), action, palette)
    axes.set_title("Policy by step")


def _some_steps(count: int) -> Indices:
    return np.linspace(0, count - 1, min(count, 100)).round().astype(int)


def _convergence(axes: Axes, found: Findings) -> None:
    trace = np.array(found.trace, float).reshape(-1, 3)
    for column, name, colour in ((1, "Bellman residual", GREY), (2, "proved gap", BLUE)):
        points = trace[np.isfinite(trace[:, column]) & (trace[:, column] > 0)]
        points = points[np.linspace(0, len(points) - 1, min(len(points), 500)).astype(int)]
        if len(points):
            marker = "o" if len(points) <= 60 else ""
            axes.plot(points[:, 0], points[:, column], marker + "-", color=colour, ms=3, label=name)
    if axes.lines:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(LogFormatter())
        axes.yaxis.set_minor_formatter(LogFormatter())
        axes.legend(frameon=False)
    axes.xaxis.set_major_locator(
        MaxNLocator(5 if found.samples else "auto", integer=True, min_n_ticks=1)
    )
    along = "iteration" if found.criterion.horizon is None else "steps to go"
    axes.set(title="Convergence", xlabel="samples" if found.samples else along)

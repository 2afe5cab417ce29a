"""Curves over seeds, on logarithmic axes where they allow it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from surefoot.core.types import Floats
from surefoot.report.style import STYLE
from surefoot.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS, MOST_CURVES = 12, 10


class Curve(NamedTuple):
    panel: str
    name: str
    x: str
    y: str
    points: list[Any]
    mean: Floats
    low: Floats
    high: Floats
    slope: float
    slope_low: float
    slope_high: float


def figure(curves: Sequence[Curve], theory: Mapping[str, float]) -> Figure:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = list(dict.fromkeys(curve.panel for curve in curves))[:MOST_PANELS]
    columns = min(len(panels), 2) or 1
    rows = -(-len(panels) // columns) or 1
    with rc_context(STYLE):
        drawn = Figure((5.2 * columns, 3.4 * rows), layout="constrained")
        for number, panel in enumerate(panels, 1):
            axes = drawn.add_subplot(rows, columns, number)
            _draw(axes, [curve for curve in curves if curve.panel == panel][:MOST_CURVES], theory)
            axes.set_title(printable(panel))
    return drawn


def _draw(axes: Axes, curves: list[Curve], theory: Mapping[str, float]) -> None:
    from matplotlib.ticker import FuncFormatter, NullFormatter

    is_numeric = not isinstance(curves[0].points[0], str)
    plain = FuncFormatter(lambda v, _: f"{v:,.0f}" if 100 <= v < 1e7 else f"{v:.3g}")
    names = list(dict.fromkeys(point for curve in curves for point in curve.points))
    lines = []
    for curve in curves:
        label = printable(curve.name) + (
            f": slope {curve.slope:.2f}" if np.isfinite(curve.slope) else ""
        )
        points: Any = curve.points if is_numeric else list(map(names.index, curve.points))
        (line,) = axes.plot(points, curve.mean, "o-" if is_numeric else "o", ms=4, label=label)
        lines.append(line)
        band: Any = axes.fill_between if is_numeric else axes.vlines
        band(points, curve.low, curve.high, color=line.get_color(), alpha=0.2 if is_numeric else 1)
        if curve.name in theory and (curve.mean > 0).all():
            shape = np.array(points, float) ** theory[curve.name]
            axes.plot(
                points,
                shape * np.exp(np.log(curve.mean / shape).mean()),
                ":",
                color=line.get_color(),
            )
    if not is_numeric:  # ticks made later, outside the style, would read a label as a formula
        axes.set_xticks(range(len(names)), [printable(name, 24) for name in names])
    elif min(points) > 0:
        axes.set_xscale("log")
        axes.set_xticks(points[:: len(points) // 7 + 1])
        axes.xaxis.set_major_formatter(plain)
        axes.xaxis.set_minor_formatter(NullFormatter())
    means = np.concatenate([curve.mean for curve in curves])
    if (means > 0).all() and np.isfinite(means).all():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(plain)
        axes.yaxis.set_minor_formatter(plain if np.ptp(np.log10(means)) < 0.9 else NullFormatter())
    axes.set(xlabel=printable(curves[0].x), ylabel=printable(curves[0].y))
    if theory:
        lines += axes.plot([], [], ":", color="0.4", label="the theory's slope")
    if curves[0].name:
        # Left to find them itself, the legend skips names that begin with an underscore.
        axes.legend(lines, [str(line.get_label()) for line in lines], frameon=False, fontsize=8)

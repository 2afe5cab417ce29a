"""The HTML report: one file, with nothing to fetch."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader

from surefoot.core.findings import Findings
from surefoot.core.types import FilePath
from surefoot.formats.writing import replacing
from surefoot.report import summary

REPORT_ROWS = 200

_TEMPLATES = Environment(loader=PackageLoader("surefoot.report"), autoescape=True, trim_blocks=True)


def write(found: Findings, path: FilePath) -> None:
    from surefoot.report import plots

    html = _TEMPLATES.get_template("report.html").render(
        _fields(found, REPORT_ROWS),
        title="Best policy" if found.certificate.bounds_optimum else "Policy evaluation",
        promise=summary.promise(found),
        certificate=found.certificate,
        figure=_svg(lambda: plots.overview(found)),
        fragility=_fragility(found),
    )
    with replacing(path) as file:
        file.write(html.encode())


def fragment(found: Findings) -> str:
    """The summary alone, for a notebook."""
    return _TEMPLATES.get_template("notebook.html").render(_fields(found, summary.TERMINAL_ROWS))


def _fields(found: Findings, most_rows: int) -> dict[str, Any]:
    headers, rows, caption = summary.table(found, most_rows)
    return {"facts": summary.facts(found), "headers": headers, "rows": rows, "caption": caption}


def _fragility(found: Findings) -> dict[str, Any] | None:
    if found.robustness is None:
        return None
    from surefoot.report import fragility

    table = found.robustness.fragility(None)
    return {
        "figure": _svg(lambda: fragility.figure(found, table)),
        "headers": [table.columns[0], *(fragility.LINES[name][0] for name in table.columns[1:])],
        "rows": [["-" if cell is None else f"{cell:.6g}" for cell in row] for row in table.rows()],
    }


def _svg(draw: Callable[[], Any]) -> str:
    from matplotlib import rc_context

    from surefoot.report import plots

    svg = io.BytesIO()
    # The browser draws the text, so it does not matter which glyphs Matplotlib's font lacks.
    with rc_context({**plots.STYLE, "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw().savefig(svg, format="svg", dpi=120, metadata={"Date": None})
    return b64encode(svg.getvalue()).decode()

"""The result of every verb."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from surefoot.core.findings import Findings
from surefoot.core.types import FilePath
from surefoot.formats import saved
from surefoot.report import summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(Findings):
    """A policy, its values and its certificate, with ways to show and keep them."""

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return summary.as_dict(self)

    def plot(self) -> Figure:
        """The values, the policy and the convergence, by component where states have them."""
        from surefoot.report import plots

        return plots.overview(self)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page, whose size does not grow with the model."""
        from surefoot.report import page

        page.write(self, path)

    def save(self, path: FilePath) -> None:
        """Write an `.npz` file, for `surefoot.load`."""
        saved.write(self, path)

    def __repr__(self) -> str:
        return summary.as_text_block(self)

    def _repr_html_(self) -> str:
        from surefoot.report import page

        return page.fragment(self)


def load(path: FilePath) -> Result:
    """Open a result that `Result.save` wrote."""
    return saved.read(path, Result)

"""The result of every verb."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from surefoot.core.errors import InputError
from surefoot.core.findings import Findings, Robustness
from surefoot.core.mdp import MDP
from surefoot.core.types import FilePath
from surefoot.formats import saved
from surefoot.report import summary

if TYPE_CHECKING:
    import polars as pl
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

    def worst_case_model(self) -> MDP:
        """The plain model that the adversary picks (with `case="best"`, the best one)."""
        return self._robustness().chosen_model()

    def fragility(self, radii: Sequence[float] | None = None) -> pl.DataFrame:
        """The value at the start as the radius grows, by default from 0 to twice this result's.

        The columns are `nominal_policy` (the best at radius 0), `this_policy`, and `robust_policy`
        (the best at each radius). Without a single radius, `radii` multiply the sets' size.
        """
        return self._robustness().fragility(radii)

    def plot_fragility(self, radii: Sequence[float] | None = None) -> Figure:
        from surefoot.report import fragility

        return fragility.figure(self, self.fragility(radii))

    def _robustness(self) -> Robustness:
        if self.robustness is None:
            raise InputError("This needs a result from a call with uncertainty=, not from a file.")
        return self.robustness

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

"""The result of every verb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from surefoot.core.criterion import Criterion
from surefoot.core.errors import InputError
from surefoot.core.findings import Findings, Robustness
from surefoot.core.linear_policy import Estimate, LinearPolicy
from surefoot.core.mdp import MDP
from surefoot.core.types import FilePath, Floats
from surefoot.formats import linear, saved
from surefoot.report import summary
from surefoot.report.text import aligned, printable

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
        """A picture of `fragility(radii)`."""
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


@dataclass(eq=False, repr=False)
class LinearResult:
    """What is learned with features, where the states are not listed.

    Call `policy(state)` for an action. `rollouts` estimates its value at the start, and `returns`
    has each episode's if it learned online. There is no table of values, and no certificate.
    """

    policy: LinearPolicy
    criterion: Criterion
    minimize: bool
    method: str
    iterations: int
    samples: int
    notes: tuple[str, ...]
    rollouts: Estimate | None = None
    returns: Floats | None = None
    values = certificate = improvement = regret = None

    def value(self, state: Any) -> float:
        """The learner's own estimate, which is no forecast."""
        return float(self.policy.q([state]).max()) * (-1 if self.minimize else 1)

    def save(self, path: FilePath) -> None:
        """Write an `.npz` file, for `surefoot.load(path, features=...)`."""
        linear.write(self, path)

    def __repr__(self) -> str:
        facts = [
            ("Policy", repr(self.policy)),
            ("Goal", f"{'least cost' if self.minimize else 'most reward'}, {self.criterion}"),
            ("Method", f"{self.method}, {self.samples:,} samples"),
            *summary.rollout_facts(self.rollouts),
            *(("Note", printable(note, 600)) for note in self.notes),
        ]
        return "\n".join(aligned(facts, "<<"))


@overload
def load(path: FilePath) -> Result: ...
@overload
def load(path: FilePath, *, features: Any) -> LinearResult: ...
def load(path: FilePath, *, features: Any = None) -> Result | LinearResult:
    """Open a saved result. One whose states are not listed needs its `features` again."""
    if features is None:
        return saved.read(path, Result)
    return LinearResult(**linear.read(path, features))

"""How a policy's value falls as the model is trusted less."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from surefoot.core.arguments import float_array
from surefoot.core.errors import InputError, SurefootError
from surefoot.core.following import Following
from surefoot.core.policy import Policy
from surefoot.result import Result
from surefoot.verbs.problem import Problem

if TYPE_CHECKING:
    import polars as pl

SCALES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2)


def fragility_table(
    problem: Problem,
    run: Callable[[Problem], Result],
    policy: Policy,
    radii: Sequence[float] | None = None,
) -> pl.DataFrame:
    """See `Result.fragility`. `run` solves a problem to the accuracy of the original call."""
    import polars as pl

    mdp, criterion, uncertainty = problem.mdp, problem.criterion, problem.uncertainty
    unit = None if uncertainty is None else uncertainty.unit
    sizes = (
        np.array(SCALES) * (1 if unit is None else unit)
        if radii is None
        else float_array("radii", radii)
    )
    if sizes.ndim != 1 or not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise InputError(f"radii must be a list of finite numbers, 0 or more, not {radii!r}.")
    start = mdp.first_states()

    def worth(size: float, played: Policy | None) -> float:
        following = None if played is None else Following(mdp, played, criterion.horizon)
        try:
            result = run(Problem(mdp, criterion, uncertainty, following, size / (unit or 1)))
        except SurefootError:  # a larger set may hold a model that never ends; a smaller, none
            return np.nan
        return float((start * result.values).sum())

    policies = {"this_policy": policy, "robust_policy": None}
    with suppress(SurefootError):
        policies = {
            "nominal_policy": run(Problem(mdp, criterion, None, None, 0)).policy,
            **policies,
        }
    columns = {
        name: np.array([worth(size, played) for size in sizes]) for name, played in policies.items()
    }
    return pl.DataFrame({"scale" if unit is None else "radius": sizes, **columns}, nan_to_null=True)

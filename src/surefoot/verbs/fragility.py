"""How a policy's value falls as the model is trusted less."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from surefoot.core.arguments import float_array
from surefoot.core.errors import InfiniteValueError, InputError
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
    """See `Result.fragility`. `run` solves a problem as the original call did."""
    import polars as pl

    mdp, criterion, uncertainty = problem.mdp, problem.criterion, problem.uncertainty
    unit = None if uncertainty is None else uncertainty.single_radius
    if unit == 0 and radii is not None:
        raise InputError("To vary the radius, solve with one above 0.")
    sizes = (
        np.array(SCALES) * (1 if unit is None else unit)
        if radii is None
        else float_array("radii", radii)
    )
    if sizes.ndim != 1 or not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise InputError(f"radii must be a list of finite numbers, 0 or more, not {radii!r}.")
    start = mdp.first_states()

    def solved(size: float, played: Policy | None) -> Result:
        following = None if played is None else Following(mdp, played, criterion.horizon)
        return run(Problem(mdp, criterion, uncertainty, following, size / (unit or 1)))

    def worth(size: float, played: Policy | None) -> float:
        try:
            return float((start * solved(size, played).values).sum())
        except InfiniteValueError:  # at discount 1, a larger set may hold a model that never ends
            return np.nan

    policies = {
        "nominal_policy": solved(0, None).policy,
        "this_policy": policy,
        "robust_policy": None,
    }
    columns = {name: [worth(size, played) for size in sizes] for name, played in policies.items()}
    return pl.DataFrame({"scale" if unit is None else "radius": sizes, **columns}).fill_nan(None)

"""Names for the array and label types used throughout."""

from collections.abc import Hashable
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Label: TypeAlias = Hashable
FilePath: TypeAlias = str | PathLike[str]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None

UNIT_ROUNDOFF = 2.0**-53

"""Distributionally robust value iteration (Iyengar 2005; Nilim and El Ghaoui 2005)."""

from collections.abc import Iterator
from dataclasses import dataclass

from surefoot.core.types import Floats
from surefoot.planning.effort import Effort
from surefoot.planning.iterate import Iterate
from surefoot.planning.methods.base import RobustMethod


@dataclass(frozen=True)
class DRVI(RobustMethod):
    """V <- TV from V = 0, with the robust backup. It stops on the bounds, not after a set count."""

    def steps(self, iterate: Iterate, effort: Effort) -> Iterator[Floats]:
        while True:
            yield iterate.improved

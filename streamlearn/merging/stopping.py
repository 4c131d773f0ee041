"""When to stop merging.

A rule is any function of the cheapest merge's cost and the number of pieces that answers whether
to make that merge. Combine rules with `or` and `and` in a function of your own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from streamlearn.inputs.settings import amount, whole

Rule: TypeAlias = Callable[[float, int], bool]


@dataclass(frozen=True)
class ErrorLevel:
    """Merge while a merge costs no more than `level`."""

    level: float

    def __post_init__(self) -> None:
        amount("level", self.level)

    def __call__(self, cost: float, pieces: int) -> bool:
        return cost <= self.level


@dataclass(frozen=True)
class Budget:
    """Merge while there are more than `pieces`, and whenever a merge costs nothing."""

    pieces: int

    def __post_init__(self) -> None:
        whole("pieces", self.pieces)

    def __call__(self, cost: float, pieces: int) -> bool:
        return pieces > self.pieces or cost <= 0


@dataclass(frozen=True)
class Occam:
    """Merge while the rise in squared error is less than a piece's parameters are worth.

    This is the Bayesian information criterion: with `count` examples whose noise has `variance`,
    each of a piece's `parameters` must explain `variance * ln(count)`. A line has three, counting
    the place where it starts.
    """

    variance: float
    count: int
    parameters: int = 3

    def __post_init__(self) -> None:
        amount("variance", self.variance)
        whole("count", self.count)
        whole("parameters", self.parameters)

    def __call__(self, cost: float, pieces: int) -> bool:
        return cost <= self.parameters * self.variance * math.log(self.count)

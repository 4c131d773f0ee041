"""Checking that two models belong together, and lining up what each has seen."""

import inspect
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from streamlearn.inputs.features import Features
from streamlearn.numerics.compile import Array


def check_alike(model: Any, other: Any, free: Sequence[str] = ()) -> None:
    """Both must be of one class, with the same settings apart from the `free` ones."""
    if type(other) is not type(model):
        kinds = type(other).__name__, type(model).__name__
        raise TypeError("a {} cannot be merged into a {}".format(*kinds))
    for name in inspect.signature(type(model)).parameters:
        ours, theirs = getattr(model, name), getattr(other, name)
        if name not in free and ours != theirs:
            raise ValueError(f"the models cannot merge: {name} is {ours!r} and {theirs!r}")


def lacking(features: Features, other: Features) -> list[Hashable]:
    """The other's features that these lack. It raises if together they would be too many."""
    names = [name for name in other.names if name not in features.positions]
    features.check_count(len(features) + len(names))
    return names


def stand_ins(means: Array, variances: Array) -> Array:
    """What features were in a shard that never saw them: typical, or 0 if they are one-hot."""
    one_hot = (means > 0) & (means <= 1) & np.isclose(variances, means * (1 - means), rtol=0.02)
    return np.where(one_hot, 0.0, means)


def fair_sample(weights: Array, count: int) -> Array:
    """The positions of some examples, each chosen by its weight, in an order that mixes them."""
    return np.argsort(np.random.default_rng(len(weights)).exponential(size=len(weights)) / weights)[
        :count
    ]

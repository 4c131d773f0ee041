"""The one way to read an example: a dict of features as a row of numbers, NaN where missing."""

import math
import struct
from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from streamlearn.inputs.values import VALUE_LIMIT, as_value, is_missing
from streamlearn.numerics.compile import Array

Example: TypeAlias = Mapping[Any, Any]


def feature_value(name: Hashable, value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError(
            f"feature {name!r} is text ({value!r}), not a number: "
            "encode it first, with river's preprocessing.OneHotEncoder"
        )
    return as_value(value, f"feature {name!r}")


def check_example(x: Any) -> None:
    if not isinstance(x, Mapping):
        raise TypeError(f"an example must be a dict of features, not {type(x).__name__}")


def read_target(y: Any, name: str = "the target y") -> float:
    """A regression target, which must be a finite number."""
    if type(y) is float and abs(y) <= VALUE_LIMIT:
        return y
    if math.isnan(value := as_value(y, name)):
        raise ValueError(f"{name} is missing ({y!r})")
    return value


def read_label(y: Any, name: str = "the label y") -> Hashable:
    """A class, with numpy's scalars as Python's."""
    if type(y) is str or type(y) is int or type(y) is bool:
        return y
    if is_missing(y):
        raise ValueError(f"{name} is missing ({y!r})")
    if not isinstance(y, Hashable):
        raise TypeError(f"{name} must be hashable, such as a string or a number, not {y!r}")
    if isinstance(y, float | np.floating) and math.isinf(y):
        raise ValueError(f"{name} must be finite, not {y!r}")
    return y.item() if isinstance(y, np.generic) else y


def in_order(names: Iterable[Hashable]) -> list[Hashable]:
    """Names in an order that does not depend on the one they came in."""
    return sorted(names, key=lambda name: (str(name), type(name).__name__))


def past_values(first: Array) -> Array:
    """What to take new features to have been, from their first values.

    A new category arrives from an encoder as a 1, and had been 0 all along.
    """
    return np.where(first == 1, 0.0, first)


class Features:
    """The numeric features that a model knows, in a fixed order. Reading changes nothing.

    Parameters
    ----------
    limit
        The most features that the model can take.
    """

    def __init__(self, limit: int, names: Iterable[Hashable] = ()) -> None:
        self.limit = limit
        self.names: list[Hashable] = []
        self.adopt(names)

    def __getstate__(self) -> dict[str, Any]:
        return {"limit": self.limit, "names": self.names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**state)  # type: ignore[misc]

    def __len__(self) -> int:
        return len(self.names)

    def adopt(self, names: Iterable[Hashable]) -> None:
        """Append features that `read_new` found, once the whole example has been checked."""
        self.names = [*self.names, *names]
        self.positions = {name: at for at, name in enumerate(self.names)}
        self._pack: Callable[..., None] = struct.Struct(f"{len(self.names)}d").pack_into
        self._pick: Callable[[Any], Any] | None = None
        if len(self.names) > 1:
            self._pick = itemgetter(*self.names)

    def find(self, names: Iterable[Hashable]) -> Array:
        return np.array([self.positions[name] for name in names], int)

    def read(self, x: Example) -> Array:
        """The known features. Any others are checked, and left out."""
        row = self.read_plain(x)
        return self._read_slowly(x)[0][: len(self.names)] if row is None else row

    def read_new(self, x: Example) -> tuple[Array, list[Hashable]]:
        """The known features followed by any new ones that have a value, and the new names."""
        row = self.read_plain(x)
        if row is not None:
            return row, []
        row, new = self._read_slowly(x)
        self.check_count(len(row))
        return row, new

    def check_count(self, count: int) -> None:
        if count > self.limit:
            raise ValueError(f"this model takes at most {self.limit} features, not {count}")

    def read_plain(self, x: Example) -> Array | None:
        """The row, if the example is a dict of just the known features, all ordinary numbers."""
        if type(x) is not dict or len(x) != len(self.names) or not x:
            return None
        try:
            values = self._pick(x) if self._pick else (x[self.names[0]],)
            if math.hypot(*values) <= VALUE_LIMIT:
                row = np.empty(len(x))
                self._pack(row, 0, *values)
                return row
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        return None

    def _read_slowly(self, x: Example) -> tuple[Array, list[Hashable]]:
        check_example(x)
        row, new, positions = [math.nan] * len(self.names), {}, self.positions
        for name, value in x.items():
            if type(value) is not float or not abs(value) <= VALUE_LIMIT:
                value = feature_value(name, value)
            if name in positions:
                row[positions[name]] = value
            elif not math.isnan(value):
                new[name] = value
        names = in_order(new)
        return np.array(row + [new[name] for name in names]), names

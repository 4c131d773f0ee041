"""Tracked values: numbers, with NaN for a missing reading."""

import math
import sys
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array

# Squares of values, summed over any stream, must stay finite.
VALUE_LIMIT = 1e100
_SMALL = 4096  # elements below which a copy costs less than a second pass


def is_missing(value: Any) -> bool:
    """Whether it is `None`, NaN or pandas' `NA`."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def as_value(value: Any, name: str) -> float:
    """One value as a float, or NaN if it is missing."""
    if not isinstance(value, float | int | Real | Decimal | np.bool_):
        if is_missing(value):
            return math.nan
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = value if isinstance(value, int) else float(value)
    if abs(number) > VALUE_LIMIT:
        raise ValueError(f"{name} must be finite and at most {VALUE_LIMIT:g} in size, not {value}")
    return float(number)


def as_values(values: Any, name: str) -> Array:
    """An array of values as numbers, of any shape."""
    if type(values) is not np.ndarray and np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), math.nan)
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":
        array = np.asarray(values, dtype=object)
        checked = [as_value(value, _cell(name, at)) for at, value in np.ndenumerate(array)]
        return np.array(checked).reshape(array.shape)
    if array.dtype.kind == "f" and not within(array, VALUE_LIMIT):
        for at in np.argwhere(np.abs(array) > np.float64(VALUE_LIMIT))[:1]:
            as_value(array[tuple(at)], _cell(name, at))
    return array


def within(array: Array, limit: float) -> bool:
    """Whether every element is a number no larger in size than the limit."""
    if array.size < _SMALL and array.dtype.kind == "f":
        return array.size == 0 or bool(np.maximum.reduce(np.abs(array), None) <= np.float64(limit))
    return array.size == 0 or (-limit <= float(array.min()) and float(array.max()) <= limit)


def _cell(name: str, at: Any) -> str:
    return f"{name}[{', '.join(map(str, at))}]"

"""Plain values that JSON lacks, each as a tag and what it takes to make the value again."""

import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from streamlearn.numerics.compile import record

_TYPES = (
    int,
    float,
    date,
    datetime,
    timedelta,
    np.int64,
    np.float64,
    np.datetime64,
    np.timedelta64,
)
_PANDAS = ("Timestamp", "Timedelta")


def _pandas(name: str) -> Any:
    import pandas

    return {"Timestamp": pandas.Timestamp, "Timedelta": pandas.Timedelta, "NA": pandas.NA}[name]


def _stamp(instant: np.datetime64, zone: tzinfo | None) -> Any:
    return _pandas("Timestamp")(instant, tz="UTC").tz_convert(zone)


def _type(name: str) -> Any:
    return {kind.__name__: kind for kind in _TYPES}.get(name) or _pandas(name)


MAKERS: dict[str, Callable[..., Any]] = {
    "float": float,
    "complex": complex,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "scalar": lambda array: array[()],
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": lambda text, zone, fold: datetime.fromisoformat(text).replace(
        tzinfo=zone, fold=fold
    ),
    "timedelta": timedelta,
    "zone": ZoneInfo,
    "offset": timezone,
    "type": _type,
    "pandas": lambda name, *arguments: _pandas(name)(*arguments) if arguments else _pandas(name),
    "timestamp": _stamp,
}


def taken_apart(value: Any) -> tuple[Any, ...] | None:
    """A tag of `MAKERS` and its arguments, or None if the value is not plain."""
    kind, pandas = type(value), sys.modules.get("pandas")
    if kind is float or kind is Decimal:
        return kind.__name__.lower(), str(value)
    if kind is complex:
        return "complex", value.real, value.imag
    if kind is bytes:
        return "bytes", value.hex()
    if kind is tuple:
        return "tuple", *value
    if kind in (set, frozenset):
        return kind.__name__, *sorted(value, key=repr)
    if kind is dict:
        return "dict", list(value), list(value.values())
    if isinstance(value, np.generic):
        return "scalar", np.array(value)
    if kind in (date, time):
        return kind.__name__, value.isoformat()
    if kind is datetime:
        return "datetime", value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold
    if kind is timedelta:
        return "timedelta", value.days, value.seconds, value.microseconds
    if isinstance(value, tzinfo):
        if name := getattr(value, "key", None) or getattr(value, "zone", None):
            return "zone", name
        return None if (offset := value.utcoffset(None)) is None else ("offset", offset)
    if kind is type:
        known = value in _TYPES or any(value is getattr(pandas, name, None) for name in _PANDAS)
        return ("type", value.__name__) if known else None
    if pandas and kind is pandas.Timestamp:
        return "timestamp", value.to_numpy(), value.tzinfo
    if pandas and kind is pandas.Timedelta:
        return "pandas", "Timedelta", value.to_numpy()
    return ("pandas", "NA") if pandas and value is pandas.NA else None


@cache
def describe_dtype(dtype: np.dtype[Any]) -> Any:
    """A string; a list of a dtype and a shape; or for a record, its fields' dtypes by name."""
    if dtype.subdtype:
        return [describe_dtype(dtype.base), list(dtype.shape)]
    if dtype.names:
        return {name: describe_dtype(dtype[name]) for name in dtype.names}
    return dtype.str


def make_dtype(described: Any) -> np.dtype[Any]:
    if isinstance(described, list):
        return np.dtype((make_dtype(described[0]), tuple(described[1])))
    if isinstance(described, dict):
        return record(**{name: make_dtype(each) for name, each in described.items()})
    if (dtype := np.dtype(described)).kind not in "biufcmMU":
        raise ValueError(f"an array cannot hold {described!r}")
    return dtype

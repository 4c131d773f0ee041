"""Between the caller's times and the instants that kernels use.

A tick is one unit of a numeric time, or a nanosecond of a date or a duration.
"""

import math
import sys
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np

from streamlearn.inputs.settings import amount
from streamlearn.inputs.values import within
from streamlearn.numerics.compile import Array

Time: TypeAlias = Any
"""An int, float, datetime, date, timedelta, or numpy's or pandas' form of one."""
Duration: TypeAlias = float | timedelta | np.timedelta64

# Sixth powers of times, which cubic fits sum, must stay finite.
TIME_LIMIT = 1e30
# Floats hold every whole number below this.
EXACT = 2**53

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_TOO_COARSE = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s", "generic": "s"}


@dataclass(frozen=True, slots=True)
class Clock:
    """How a stream spells its times, so that they can be handed back the same way."""

    form: type[Any]
    unit: str = ""  # numpy's name for the resolution of a date or a duration
    zone: tzinfo | None = None

    @property
    def ticks_per_unit(self) -> float:
        """Ticks in the unit that slopes are given in: a second, or one of a numeric time."""
        return 1e9 if self.unit else 1.0

    @property
    def family(self) -> str:
        """Times can be compared only within a family."""
        if not self.unit:
            return "numbers"
        if issubclass(self.form, timedelta | np.timedelta64):
            return "durations"
        return "dates with a time zone" if self.zone else "dates without a time zone"

    def joined(self, other: "Clock") -> "Clock":
        """The clock that can spell the times of both."""
        if other is self or other == self:
            return self
        if other.family != self.family:
            raise TypeError(f"t must hold {self.family}, as it has so far, not {other.family}")
        if not self.unit:
            return FLOATS
        finer = min(self, other, key=lambda clock: _NANOSECONDS[clock.unit])
        return self if finer is self else replace(finer, zone=self.zone)

    def ticks(self, name: str, duration: Duration | None) -> float:
        """The length of a duration. A plain number counts seconds when the times are dates."""
        if duration is None:
            return math.inf
        if not isinstance(duration, timedelta | np.timedelta64):
            return float(round(duration * 1e9) if self.unit else duration)
        if not self.unit:
            raise TypeError(f"{name} is {duration!r} but t holds numbers: give it in units of t")
        return read_time(duration)[1].real

    def time(self, instant: complex) -> Time:
        """An instant as the caller would spell it."""
        if self.form is float:
            return float(instant.real + instant.imag)
        ticks = int(instant.real) + int(instant.imag)
        if self.form is int:
            return ticks
        count = ticks // _NANOSECONDS[self.unit]
        if self.form is date:
            return _EPOCH.date() + timedelta(days=count)
        if self.form is timedelta:
            return count * _MICROSECOND
        if self.form is datetime:
            if self.zone:
                return (_UTC_EPOCH + count * _MICROSECOND).astimezone(self.zone)
            return _EPOCH + count * _MICROSECOND
        if issubclass(self.form, datetime):
            stamp = sys.modules["pandas"].Timestamp(np.datetime64(count, self.unit), tz="UTC")  # type: ignore[call-overload]
            return stamp.tz_convert(self.zone)
        if issubclass(self.form, timedelta):
            return self.form(ticks)
        return self.form(count, self.unit)

    def times(self, instants: Array) -> Array:
        """Instants as a numpy array. Dates with a time zone are in UTC."""
        if self.form is float:
            return instants.real + instants.imag
        per_unit = _NANOSECONDS.get(self.unit, 1)
        if within(instants.real, 9e18):
            counts = (instants.real.astype(np.int64) + instants.imag.astype(np.int64)) // per_unit
        else:
            counts = np.array([(int(z.real) + int(z.imag)) // per_unit for z in instants.tolist()])
        if not self.unit:
            return counts
        return counts.astype(f"{'m8' if self.family == 'durations' else 'M8'}[{self.unit}]")


INTEGERS = Clock(int)
FLOATS = Clock(float)
_DATETIMES = Clock(datetime, "us")


def check_duration(name: str, duration: Duration | None) -> None:
    if isinstance(duration, timedelta | np.timedelta64):
        if read_time(duration, name)[1].real < 0:
            raise ValueError(f"{name} must not be negative, but is {duration!r}")
    elif duration is not None:
        amount(name, duration)


def read_time(t: Time, name: str = "t") -> tuple[Clock, complex]:
    """One time as an instant, with the clock that spells it."""
    if type(t) is datetime:
        clock = _DATETIMES if t.tzinfo is None else Clock(datetime, "us", t.tzinfo)
        return clock, _split((t - (_UTC_EPOCH if clock.zone else _EPOCH)) // _MICROSECOND * 1000)
    if t is None or t != t:
        raise ValueError(f"{name} is missing ({t!r}): every point needs a time")
    if isinstance(t, np.datetime64 | np.timedelta64):
        dtype, unit = _regular(t.dtype)
        return Clock(type(t), unit), _split(int(t.astype(dtype).view("i8")) * _NANOSECONDS[unit])
    if isinstance(t, float | int | Real | Decimal) and not isinstance(t, bool):
        number = int(t) if isinstance(t, int | Integral) else float(t)
        if abs(number) > TIME_LIMIT:
            raise ValueError(f"{name} must be finite and at most {TIME_LIMIT:g} in size, not {t}")
        return (INTEGERS, _split(number)) if isinstance(number, int) else (FLOATS, complex(number))
    if hasattr(t, "to_numpy") and isinstance(t, datetime | timedelta):  # pandas' scalars
        clock, instant = read_time(t.to_numpy())  # type: ignore[union-attr]
        return Clock(type(t), clock.unit, getattr(t, "tzinfo", None)), instant
    if isinstance(t, datetime):
        return read_time(datetime.combine(t.date(), t.timetz()))
    if isinstance(t, date):
        return Clock(date, "D"), _split((t - _EPOCH.date()).days * _NANOSECONDS["D"])
    if isinstance(t, timedelta):
        return Clock(timedelta, "us"), _split(t // _MICROSECOND * 1000)
    raise TypeError(f"{name} must be a number or a date, not {t!r}")


def read_times(times: Any, name: str = "t") -> tuple[Clock, Array]:
    """A column of times, with its clock, as an array that casts exactly to instants."""
    dtype = getattr(times, "dtype", None)
    zone = getattr(dtype, "tz", None)
    array = np.asarray(times, dtype=dtype.base if zone and dtype is not None else None)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not shape {array.shape}")
    kind = array.dtype.kind
    # numpy rounds a list's large integers to floats if it holds one float.
    if kind == "f" and within(array, EXACT if dtype is None else TIME_LIMIT):
        return FLOATS, array
    if kind in "iu":
        return INTEGERS, array if within(array, EXACT - 1) else _split_all(array)
    if kind in "Mm":
        regular, unit = _regular(array.dtype)
        clock = Clock(array.dtype.type, unit)
        if zone:
            clock = Clock(sys.modules["pandas"].Timestamp, unit, zone)
        elif named := getattr(dtype, "time_zone", None):  # a polars column
            clock = Clock(datetime, "us", ZoneInfo(named))
        counts = array.astype(regular, copy=False).view(np.int64)
        if within(counts, 9e18 / _NANOSECONDS[unit]):
            return clock, _split_all(counts * _NANOSECONDS[unit])
    read = [read_time(t, f"{name}[{at}]") for at, t in enumerate(times)]
    clock = read[0][0] if read else FLOATS
    for other, _ in read:
        clock = clock.joined(other)
    return clock, np.array([instant for _, instant in read], dtype=complex)


def instants_of(t: Any, clock: Clock | None) -> Any:
    """One time or many as instants, refusing those that the clock's times cannot be compared to."""
    if isinstance(t, np.ndarray) and t.ndim != 1:
        return instants_of(t.ravel(), clock).reshape(t.shape)
    many = hasattr(t, "__len__") and not isinstance(t, str)
    theirs, instants = read_times(t) if many else read_time(t)
    if clock is not None and (not many or len(t)):
        clock.joined(theirs)
    return np.array(instants, dtype=complex) if many else instants


def _regular(dtype: np.dtype[Any]) -> tuple[str, str]:
    """A dtype that holds the same times in a unit of fixed length, and that unit."""
    unit = np.datetime_data(dtype)[0]
    unit = _TOO_COARSE.get(unit, unit)
    if unit not in _NANOSECONDS:
        raise ValueError(f"times finer than a nanosecond ({dtype}) must be given as numbers")
    return f"{dtype.kind}8[{unit}]", unit


def _split(ticks: int) -> complex:
    return complex(ticks, ticks - int(float(ticks)))


def _split_all(ticks: Array) -> Array:
    low = np.where((ticks >= EXACT) | (ticks <= -EXACT), ticks & 2047, 0)
    instants = (ticks - low).astype(complex)
    instants.imag = low
    return instants

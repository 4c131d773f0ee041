"""`TrendFeatures`."""

import math
from collections.abc import Hashable, Iterator
from typing import Any, TypeAlias

import numpy as np
from river import base

from streamlearn.inputs.clock import INTEGERS, Clock, read_time
from streamlearn.inputs.features import Example, check_example, feature_value
from streamlearn.inputs.values import is_missing
from streamlearn.numerics.instants import elapsed
from streamlearn.storage.saving import Saved
from streamlearn.tracking.changes.follower import Follower

KEY_LIMIT = 10_000
_PARTS = "level", "slope", "age", "residual"
_COMPARABLE = (float, int, str, np.number, np.bool_)

Reading: TypeAlias = tuple[Clock, complex | None, float]
"""An example's clock, instant (`None` if its time is missing) and value (NaN if missing)."""


class _Signal:
    """One key's piece, and the answer for the example that it learnt last."""

    def __init__(self) -> None:
        self.follower = Follower()
        self.examples = 0
        self.mark: tuple[Any, ...] = ()
        self.answer: tuple[float, ...] = ()

    def describe(self, clock: Clock, instant: complex | None, value: float) -> tuple[float, ...]:
        piece, missing = self.follower, math.isnan(value)
        ahead = 0.0 if instant is None else elapsed(piece.end, instant)
        if not piece.count or ahead < 0:  # after a step back in time, the piece is the future
            return () if missing else (value, 0.0, 0.0, 0.0)
        span, unit = elapsed(piece.start, piece.end), clock.ticks_per_unit
        # With no value to bear it out, a line goes no further than it has already come.
        level = piece.level + piece.slope * (min(ahead, span) if missing else ahead)
        residual = 0.0 if missing else value - level
        if abs(residual) > piece.reach + 1e-12 * abs(level):  # more than noise and rounding
            return value, 0.0, 0.0, residual
        return level, piece.slope * unit, (span + ahead) / unit, residual


class TrendFeatures(Saved, base.Transformer):
    """Adds the level, slope, age and residual of the piece that a feature is on.

    They are named `{on}_level` and so on, and come from the examples learnt so far and this one.
    The other features pass through, except `time` and `by`, which few models could take.

    An example gives the same output before and after it is learnt. A copy of the example just
    learnt cannot be told from it, so the output stands still during a run of identical examples.

    Parameters
    ----------
    on
        The feature to follow. It may be absent, `None` or NaN.
    time
        The feature that holds the time, as a number or a date. Slopes and ages are in its units,
        or seconds for dates. Without it, each key's examples are one unit apart.
    by
        A feature, or a list of them. Each value has a signal of its own, for up to 10,000 keys.

    Examples
    --------
    >>> from streamlearn import TrendFeatures
    >>> trend = TrendFeatures("x")
    >>> for step in range(10):
    ...     trend.learn_one({"x": 2 * step})
    >>> {name: round(value) for name, value in trend.transform_one({"x": 20}).items()}
    {'x': 20, 'x_level': 20, 'x_slope': 2, 'x_age': 10, 'x_residual': 0}
    """

    def __init__(
        self, on: Hashable, time: Hashable = None, by: Hashable | list[Hashable] = None
    ) -> None:
        self.on = on
        self.time = time
        self.by = by
        self._by = list(by) if isinstance(by, list) else [] if by is None else [by]
        for name in (on, time, *self._by):
            if not isinstance(name, Hashable):
                raise TypeError(f"on, time and by must name features, which {name!r} cannot")
        self._names = [f"{on}_{part}" for part in _PARTS]
        self._signals: dict[tuple[Hashable, ...], _Signal] = {}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"on": "gallup"}
        yield {"on": "gallup", "time": "ordinal_date"}

    def learn_one(self, x: Example) -> None:
        key, signal, (clock, instant, value), mark = self._read(x)
        if key not in self._signals and len(self._signals) >= KEY_LIMIT:
            raise ValueError(f"TrendFeatures follows at most {KEY_LIMIT} keys of {self.by!r}")
        if mark != signal.mark:
            signal.mark, signal.answer = mark, signal.describe(clock, instant, value)
        if instant is not None and not math.isnan(value):
            signal.follower.follow(clock, instant, value)
        signal.examples += 1
        self._signals[key] = signal

    def transform_one(self, x: Example) -> dict[Any, Any]:
        _, signal, reading, mark = self._read(x)
        output = dict(x)
        for name in self._by if self.time is None else (self.time, *self._by):
            output.pop(name, None)
        if math.isnan(reading[2]):
            output.pop(self.on, None)  # one NaN would spoil most of river's models for good
        answer = signal.answer if mark == signal.mark else signal.describe(*reading)
        output.update(zip(self._names, answer, strict=False))
        return output

    def _read(self, x: Example) -> tuple[tuple[Hashable, ...], _Signal, Reading, tuple[Any, ...]]:
        """Check an example. Returns its key, signal and reading, and a mark to know it again by."""
        if type(x) is not dict:
            check_example(x)
        value = feature_value(self.on, x.get(self.on))
        key = tuple([_key_part(name, x.get(name)) for name in self._by])
        signal = self._signals.get(key) or _Signal()
        seen = None if math.isnan(value) else value
        if self.time is None:
            # Only the rest of the example can tell a repeated value from the one just learnt.
            rest = {k: v for k, v in x.items() if isinstance(v, _COMPARABLE) and v == v}
            return key, signal, (INTEGERS, complex(signal.examples), value), (seen, rest)
        if is_missing(time := x.get(self.time)):
            return key, signal, (signal.follower.clock, None, value), (seen, None)
        clock, instant = read_time(time, f"feature {self.time!r}")
        try:
            signal.follower.check(clock)
        except TypeError as error:
            raise TypeError(f"feature {self.time!r} is {time!r}: {error}") from None
        return key, signal, (clock, instant, value), (seen, instant.real, instant.imag)


def _key_part(name: Hashable, value: Any) -> Hashable:
    if type(value) is str or type(value) is int:
        return value
    if not isinstance(value, Hashable):
        raise TypeError(f"feature {name!r} is a key, so it must be hashable, not {value!r}")
    if is_missing(value):
        return None
    return value.item() if isinstance(value, np.number | np.str_ | np.bool_) else value

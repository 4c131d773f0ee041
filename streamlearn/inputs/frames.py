"""Data frames of examples, from pandas, polars or any library that river reads."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from streamlearn.inputs.features import Features, feature_value, in_order
from streamlearn.inputs.values import VALUE_LIMIT
from streamlearn.numerics.compile import Array

T = TypeVar("T")


def read_column(y: Any, count: int, read: Callable[[Any, str], T]) -> list[T]:
    """A series, array or list of targets, each checked by `read_target` or `read_label`."""
    values = y.to_list() if hasattr(y, "to_list") else y.tolist() if hasattr(y, "tolist") else y
    if len(values) != count:
        raise ValueError(f"y must have a value for each of {count} rows, not {len(values)}")
    return [read(value, f"y[{at}]") for at, value in enumerate(values)]


class Frame:
    """A caller's data frame, and results of the same kind with the same index."""

    def __init__(self, frame: Any) -> None:
        from river.utils import dataframe

        self._river = dataframe
        try:
            self._frame = dataframe.into_frame(frame)
        except TypeError:
            kind = type(frame).__name__
            raise TypeError(f"X must be a pandas or polars data frame, not {kind}") from None

    def __len__(self) -> int:
        return len(self._frame)

    def examples(self) -> list[dict[Any, Any]]:
        """The rows as dicts, unchecked."""
        return self._frame.rows(named=True)

    def numbers(self) -> tuple[list[Hashable], Array]:
        """The column names, and the checked values with NaN where missing."""
        names: list[Hashable] = list(self._frame.columns)
        if all(kind.is_numeric() or kind.is_boolean() for kind in self._frame.schema.dtypes()):
            values = self._river.to_numpy(self._frame)
            if not (np.abs(values) > VALUE_LIMIT).any():
                return names, values
        rows = [list(map(feature_value, names, row)) for row in self._frame.rows()]
        return names, np.array(rows).reshape(len(self), len(names))

    def rows(self, features: Features) -> Array:
        """`features.read` of each row."""
        return _arranged(*self.numbers(), features.names)

    def batches(self, features: Features) -> Iterator[tuple[slice, Array, list[Hashable]]]:
        """`features.read_new` of each row, in batches that start where a feature first has a value.

        Everything is checked before the first batch. Adopt each batch's new names before the next.
        """
        names, values = self.numbers()
        present = ~np.isnan(values)
        arrivals: dict[int, list[Hashable]] = {0: []}
        for at, name in enumerate(names):
            if name not in features.positions and present[:, at].any():
                arrivals.setdefault(int(present[:, at].argmax()), []).append(name)
        features.check_count(len(features) + sum(map(len, arrivals.values())))
        starts = sorted(arrivals)
        for start, stop in zip(starts, [*starts[1:], len(values)], strict=True):
            new, part = in_order(arrivals[start]), slice(start, stop)
            yield part, _arranged(names, values[part], features.names + new), new

    def series(self, values: Any) -> Any:
        return self._river.to_native_series(values, name=None, like=self._frame)

    def table(self, values: Array, columns: Sequence[Any]) -> Any:
        return self._river.to_native_frame(values, like=self._frame, columns=columns)


def _arranged(names: list[Hashable], values: Array, wanted: list[Hashable]) -> Array:
    positions = {name: at for at, name in enumerate(names)}
    padded = np.column_stack([values, np.full(len(values), np.nan)])
    return np.ascontiguousarray(padded[:, [positions.get(name, -1) for name in wanted]], float)

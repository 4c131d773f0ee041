"""From a detector's indexes back to the table's times and rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.int64]


class Timeline:
    """The index, time and row number of each of a signal's readings, until they are forgotten."""

    def __init__(self) -> None:
        self._parts: list[tuple[NDArray[Any], ...]] = []

    def extend(self, indexes: Indexes, times: NDArray[Any], rows: Indexes) -> int:
        """Add readings. Returns how many of them step back in time."""
        if not len(times):
            return 0
        back = bool(self._parts) and times[0] < self._parts[-1][1][-1]
        self._parts.append((indexes, times, rows))
        return int(back) + int(np.count_nonzero(times[1:] < times[:-1]))

    def find(self, wanted: Indexes) -> tuple[NDArray[Any], Indexes]:
        """The times and row numbers of the readings with these indexes."""
        if not self._parts:
            return wanted[:0], wanted[:0]
        indexes, times, rows = self._joined()
        places = np.searchsorted(indexes, wanted)
        return times[places], rows[places]

    def keep_last(self, count: int) -> None:
        if self._parts:
            # Copies, since a slice would keep its whole batch alive.
            self._parts = [tuple(each[-count:].copy() for each in self._joined())]

    def _joined(self) -> tuple[NDArray[Any], ...]:
        if len(self._parts) > 1:
            self._parts = [tuple(map(np.concatenate, zip(*self._parts, strict=True)))]
        return self._parts[0]


def rate(change: NDArray[np.float64], start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    """Change per unit of time, or per second for dates. NaN where time did not move forward."""
    elapsed = end - start
    if elapsed.dtype.kind == "m":
        elapsed = elapsed / np.timedelta64(1, "s")
    rates: NDArray[Any] = np.where(change == 0, 0.0, np.nan)
    np.divide(change, elapsed, rates, where=elapsed > 0)
    return rates

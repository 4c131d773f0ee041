"""A growing array of records, which kernels fill directly."""

from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array


def raw(records: Array) -> Array:
    """Records as plain bytes, which numpy copies many times faster than field by field."""
    return records.view(f"V{records.itemsize}")


def copied(records: Array) -> Array:
    return raw(records).copy().view(records.dtype)


def joined(first: Array, second: Array) -> Array:
    return np.concatenate([raw(first), raw(second)]).view(first.dtype)


class Shelf:
    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._records = np.empty(0, dtype)
        self.size = 0

    def __getstate__(self) -> dict[str, Any]:
        return {"_records": self.records, "size": self.size}

    @property
    def records(self) -> Array:
        return self._records[: self.size]

    def room(self, count: int) -> Array:
        """Space for `count` more records. Add to `size` the number written."""
        if self.size + count > len(self._records):
            held = self.records
            self._records = np.empty(2 * self.size + count, held.dtype)
            if self.size:
                raw(self.records)[:] = raw(held)
        return self._records[self.size : self.size + count]

    def extend(self, records: Array) -> None:
        raw(self.room(len(records)))[:] = raw(records)
        self.size += len(records)

    def take(self) -> Array:
        """Hand over the records, and forget them."""
        taken = copied(self.records) if self.size else self.records
        self.size = 0
        return taken

    def with_room(self, count: int) -> Array:
        """The records, and the first `count` that were written behind them."""
        return self._records[: self.size + count]

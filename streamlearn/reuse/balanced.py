"""A bounded memory of examples, shared evenly among the classes."""

import numpy as np

from streamlearn.numerics.compile import Array, kernel


@kernel
def _make_way(classes: Array, label: int, counts: Array) -> int:
    """Drop the oldest of the largest class and append the label. -1 if no class has two."""
    counts[label] += 1
    for each in classes:
        counts[each] += 1
    oldest, most = -1, 1
    for at in range(len(classes)):
        if counts[classes[at]] > most:
            oldest, most = at, counts[classes[at]]
    if oldest >= 0:
        for at in range(oldest, len(classes) - 1):
            classes[at] = classes[at + 1]
        classes[len(classes) - 1] = label
    return oldest


class BalancedRows:
    """Rows and their classes, oldest first. When full, the largest class gives up its oldest row.

    No class loses its last row, so with more classes than `size` there is one row for each.
    """

    def __init__(self, size: int, blank: Array) -> None:
        self.size = size
        self.blank = blank
        self.rows = np.empty((0, 0), blank.dtype)
        self.classes = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self.classes)

    def add(self, row: Array, label: int) -> int | None:
        """Remember a row, in O(size), and return the position of any that made way for it.

        If it is longer than the others, they are padded with `blank`.
        """
        if len(row) > self.rows.shape[1]:
            wider = np.full((len(self), len(row)), self.blank)
            wider[:, : self.rows.shape[1]] = self.rows
            self.rows = wider
        rows, classes = self.rows, self.classes
        if len(classes) >= self.size:
            # Labels count from 0 and no class loses its last row, so none exceeds the row count.
            oldest = _make_way(classes, label, np.zeros(len(classes) + 1, np.int64))
            if oldest >= 0:
                # numpy shifts a flat array in place, but copies a table first.
                flat, width = rows.reshape(-1), len(row)
                flat[oldest * width : len(flat) - width] = flat[(oldest + 1) * width :]
                rows[-1] = row
                return oldest
        self.rows = np.ascontiguousarray(np.concatenate((rows, row[None]), dtype=rows.dtype))
        self.classes = np.concatenate((classes, (label,)))
        return None

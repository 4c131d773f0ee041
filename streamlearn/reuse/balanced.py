"""A bounded memory of examples, shared evenly among the classes."""

import numpy as np

from streamlearn.numerics.compile import Array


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
        rows = np.full((len(self) + 1, len(row)), self.blank)
        rows[:-1, : self.rows.shape[1]], rows[-1] = self.rows, row
        classes, oldest = np.append(self.classes, label), None
        if len(classes) > self.size and (counts := np.bincount(classes)).max() > 1:
            oldest = int(counts[classes].argmax())
            rows, classes = np.delete(rows, oldest, axis=0), np.delete(classes, oldest)
        self.rows, self.classes = rows, classes
        return oldest

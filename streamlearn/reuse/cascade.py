"""The cascade of maximum posterior probabilities: a chain of small look-up tables."""

import numpy as np

from streamlearn.numerics.compile import Array, kernel


@kernel
def fit_stage(codes: Array, classes: Array, guesses: Array, table: Array, votes: Array) -> None:
    """Set `table[code, guess]` to the commonest class of the examples there; update the guesses.

    The examples are sorted by class, so one count a cell serves each class in turn. A tie keeps
    the guess. `votes` is zeroed working space: the running and the best count of each cell.
    """
    start = 0
    for stop in range(1, len(classes) + 1):
        if stop < len(classes) and classes[stop] == classes[start]:
            continue
        for at in range(start, stop):
            votes[codes[at], guesses[at], 0] += 1
        for at in range(start, stop):
            code, guess = codes[at], guesses[at]
            count, best = votes[code, guess, 0], votes[code, guess, 1]
            if count > best or (count == best and classes[at] == guess):
                table[code, guess], votes[code, guess, 1] = classes[at], count
            votes[code, guess, 0] = 0
        start = stop
    for at in range(len(classes)):
        votes[codes[at], guesses[at], 1] = 0
        guesses[at] = table[codes[at], guesses[at]]


@kernel
def fit_stages(
    columns: Array, classes: Array, guesses: Array, starts: Array, tables: Array, votes: Array
) -> None:
    for stage in range(len(columns)):
        fit_stage(columns[stage], classes, guesses, tables[starts[stage] :], votes)


@kernel
def descend(code: Array, guess: int, order: Array, starts: Array, tables: Array) -> int:
    """The last stage's guess. A label that no example had leaves the guess as it is."""
    for stage in range(len(order)):
        row = starts[stage] + code[order[stage]]
        if starts[stage] <= row < starts[stage + 1]:
            guess = tables[row, guess]
    return guess


class Cascade:
    """A cascade fitted to examples, in O(examples * stages).

    Parameters
    ----------
    codes
        A row of labels for each example, as integers from 0.
    classes, guesses
        Each example's class, and the guess at it that the cascade starts from.
    order
        The column of `codes` that each stage reads.
    count
        The number of classes.
    """

    def __init__(self, codes: Array, classes: Array, guesses: Array, order: Array, count: int):
        by_class = np.argsort(classes, kind="stable")
        columns = np.ascontiguousarray(codes[by_class][:, order].T)
        self.classes, self.guesses = classes[by_class], guesses[by_class]
        sizes = columns.max(axis=1).astype(np.int64) + 1
        self.order, self.starts = order, np.append(0, sizes.cumsum())
        self.tables = np.tile(np.arange(count), (self.starts[-1], 1))
        votes = np.zeros((sizes.max(initial=0), count, 2), np.int64)
        fit_stages(columns, self.classes, self.guesses, self.starts, self.tables, votes)

    def guess(self, code: Array, first: int) -> int:
        return int(descend(code, first, self.order, self.starts, self.tables))

    def probabilities(self, code: Array, first: int) -> Array:
        """The classes of the examples that ended at the same guess, smoothed towards it."""
        guess = self.guess(code, first)
        return smoothed(self.classes[self.guesses == guess], guess, self.tables.shape[1])


def smoothed(classes: Array, guess: int, count: int) -> Array:
    """The share of each of `count` classes, with a vote for the guess and one shared by all."""
    votes = np.bincount(classes, minlength=count) + 1 / count
    votes[guess] += 1
    return votes / (len(classes) + 2)

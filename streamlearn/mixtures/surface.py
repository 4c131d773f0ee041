"""A curve or surface that the data lies near, as merged flat patches."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example, Features, past_values
from streamlearn.inputs.frames import Frame
from streamlearn.inputs.settings import whole
from streamlearn.mixtures.surface_cells import Cells, together
from streamlearn.mixtures.surface_merge import patches_of
from streamlearn.mixtures.surface_patches import Patch, Patches
from streamlearn.numerics.compile import Array
from streamlearn.storage.saving import Saved

_MAX_FEATURES = 256
_GROWTH = 5  # patches are refitted when the stream has grown by one part in this: fresher or faster
_LONGEST_WAIT = 20_000  # examples between refits, at the most
_TRUST = 9  # partial examples for each whole one, beyond which they too shape the patches


class ConstraintSurface(Saved, base.Transformer):
    """Learns the curve or surface that the examples lie near, as flat patches.

    Examples gather in small cells, which merge best-first into patches for as long as those stay
    flat. Each patch finds its own dimension. Time and memory for an example do not grow with the
    stream. The patches are refitted at intervals, so answers may not reflect the latest sixth of
    the examples, or the latest 20,000 if that is fewer. It takes up to 256 features.

    Parameters
    ----------
    resolution
        How many cells to keep. More follow a more intricate surface, and take longer.
    standardize
        Whether "nearest" counts each feature in its own standard deviations, so that units do not
        matter. Turn it off for true Euclidean projections when all features share a unit.

    Examples
    --------
    >>> import math
    >>> from streamlearn import ConstraintSurface
    >>> circle = ConstraintSurface()
    >>> for t in range(2000):
    ...     circle.learn_one({"x": math.cos(t), "y": math.sin(t)})
    >>> foot = circle.transform_one({"x": 0.66, "y": 0.88})
    >>> round(foot["x"], 1), round(foot["y"], 1)
    (0.6, 0.8)
    >>> round(circle.distance_one({"x": 2, "y": 0}), 1)
    1.0
    >>> round(abs(circle.complete_one({"x": 0.6})["y"]), 1)
    0.8
    >>> {piece.dimension for piece in circle.pieces}
    {1}

    References
    ----------
    S. M. Omohundro, Best-first model merging for dynamic learning and recognition, 1992.
    """

    def __init__(self, resolution: int = 400, standardize: bool = True) -> None:
        self.resolution = whole("resolution", resolution)
        self.standardize = standardize
        self._features = Features(_MAX_FEATURES)
        self._whole = Cells(0)
        self._guessed = Cells(0)  # kept apart, so that an early wrong guess leaves no false branch
        self._patches: Patches | None = None
        self._seen = 0
        self._due = 1

    @property
    def pieces(self) -> list[Patch]:
        """The patches, each with its `center`, `spans`, `dimension` and `count`."""
        return self._patches.describe(self._features.names) if self._patches else []

    def learn_one(self, x: Example) -> None:
        row, new = self._features.read_new(x)
        if new:
            self._adopt(new, row)
        missing = sum(map(math.isnan, row.tolist()))
        if missing < len(row):
            self._learn(row[None], missing > 0)

    def learn_many(self, X: Any) -> None:
        """`learn_one` of each row of a data frame."""
        for _, rows, new in Frame(X).batches(self._features):
            if new:
                self._adopt(new, rows[0])
            rows = rows[~np.isnan(rows).all(axis=1)]
            partial = np.isnan(rows).any(axis=1)
            for run in np.split(rows, np.flatnonzero(np.diff(partial)) + 1):
                if len(run):
                    self._learn(run, bool(np.isnan(run[0]).any()))

    def transform_one(self, x: Example) -> dict[Any, Any]:
        """The nearest point of the surface. Features that were never learnt pass through."""
        row = self._features.read(x)
        return {**x, **dict(zip(self._features.names, self._answer(row, True), strict=True))}

    def transform_many(self, X: Any) -> Any:
        """`transform_one` of each row of a data frame."""
        frame, known = Frame(X), self._features.names
        names, values = frame.numbers()
        columns = dict(zip(names, values.T, strict=True))
        if self._patches:
            rows = self._patches.answer(frame.rows(self._features), True)
            columns.update(zip(known, rows.T, strict=True))
        return frame.table(np.column_stack([*columns.values()] or [values]), list(columns))

    def complete_one(self, partial: Example) -> dict[Any, Any]:
        """The example with its missing features filled in, and the others as they were.

        Where several places on the surface fit, it takes the likeliest, never their average.
        """
        row = self._features.read(partial)
        filled = zip(self._features.names, row.tolist(), self._answer(row, False), strict=True)
        return {**partial, **{name: value for name, given, value in filled if math.isnan(given)}}

    def distance_one(self, x: Example) -> float:
        """How far `transform_one` moves the features that are given, in their own units."""
        row = self._features.read(x)
        moves = (a - b for a, b in zip(row.tolist(), self._answer(row, True), strict=True))
        return math.hypot(*(move for move in moves if not math.isnan(move)))

    def _answer(self, row: Array, project: bool) -> list[float]:
        return self._patches.answer(row[None], project)[0].tolist() if self._patches else []

    def _adopt(self, names: list[Hashable], row: Array) -> None:
        """Earlier examples lack the new features, so all of them now count as guesses."""
        known = len(self._features)
        self._features.adopt(names)
        earlier = together(self._whole.live(), self._guessed.live())
        self._guessed.hold(earlier.with_axes(known, past_values(row[known:])))
        self._whole = Cells(len(row))
        if self._guessed.size:
            scales = self._refit().scales
            if self._guessed.size > self.resolution:
                self._guessed.merge_down(self.resolution, scales)
        self._seen, self._due = 0, 1

    def _learn(self, rows: Array, partial: bool) -> None:
        """Learn rows that are all whole, or all partial."""
        cells, start = self._guessed if partial else self._whole, 0
        limit = self.resolution + self.resolution // 2 + 1
        while start < len(rows):
            patches = self._patches
            scales = patches.scales if patches else np.ones(rows.shape[1])
            if partial and patches:
                filled = patches.answer(rows[start : start + 1], False)
                count = cells.absorb(filled, 0, 1, scales, limit)
            else:
                stop = min(len(rows), start + self._due - self._seen)
                count = cells.absorb(rows, start, stop, scales, limit) - start
            start += count
            self._seen += count
            if self._seen >= self._due:
                self._due = self._seen + min(self._seen // _GROWTH + 1, _LONGEST_WAIT)
                scales = self._refit().scales
            if cells.size >= limit:
                cells.merge_down(self.resolution, scales)

    def _refit(self) -> Patches:
        cells, guessed = self._whole.live(), self._guessed.live()
        if guessed.counts.sum() > _TRUST * cells.counts.sum():
            cells = together(cells, guessed)
        self._patches = patches_of(cells, self.standardize)
        return self._patches

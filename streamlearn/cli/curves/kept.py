"""Settled pieces, and the points that they keep."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.cells import DateStyle
from streamlearn.cli.curves.held import Rows
from streamlearn.cli.curves.layout import Layout
from streamlearn.cli.reader import Key

Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Identity:
    """Which curve this is. `origin` is the row that its points are counted from."""

    number: int
    key: Key
    label: str
    properties: Mapping[str, Any]
    timed: bool
    origin: int = 0


@dataclass(frozen=True)
class Settled:
    """Pieces of any curves, as `columns()` gives them but with row numbers for indexes.

    `owners` says which of `curves` each belongs to. `sequences` holds each curve's own pieces.
    """

    columns: Columns
    owners: NDArray[np.intp]
    curves: Sequence[Identity]
    sequences: Sequence[Sequence[Any]]
    held: Rows
    dates: DateStyle | None

    def vertices(self) -> "Kept":
        """Each piece's last point, and its first where no earlier piece has given it."""
        first, last, opens = (self.columns[name] for name in ("first", "last", "starts_run"))
        piece, end = np.nonzero(np.column_stack([opens, last != first]))
        numbers = np.array([curve.number for curve in self.curves])[self.owners[piece]]
        return Kept(self.held.numbered(np.where(end, last[piece], first[piece])), numbers, end == 0)


@dataclass(frozen=True)
class Kept:
    """Rows that are vertices, the number of the curve of each, and whether it opens a run."""

    rows: Rows
    curves: NDArray[np.int64]
    opens: NDArray[np.bool_]

    @classmethod
    def joined(cls, parts: Sequence["Kept"]) -> "Kept":
        return cls(
            Rows.joined([part.rows for part in parts]),
            np.concatenate([part.curves for part in parts]),
            np.concatenate([part.opens for part in parts]),
        )

    def detached(self) -> "Kept":
        return Kept(self.rows.detached(), self.curves, self.opens)

    def sorted_by(self, keys: NDArray[np.int64]) -> "Kept":
        order = np.argsort(keys, kind="stable")
        return Kept(self.rows[order], self.curves[order], self.opens[order])

    def spans(self) -> Iterator[tuple[int, slice, list[range]]]:
        """Each curve's number, its rows, and its runs within them. They must be sorted by curve."""
        edges = np.flatnonzero(np.diff(self.curves, prepend=-1, append=-1)).tolist()
        for start, stop in pairwise(edges):
            cuts = [*np.flatnonzero(self.opens[start:stop]).tolist(), stop - start]
            yield (
                int(self.curves[start]),
                slice(start, stop),
                [range(*run) for run in pairwise(cuts)],
            )


@dataclass(frozen=True)
class Trail:
    """One curve's kept points, ready for a new document. Each run is a range of them."""

    label: str
    properties: Mapping[str, Any]
    runs: Sequence[range]
    points: Sequence[Sequence[float]]
    times: Sequence[Any] | None
    fields: Mapping[str, Sequence[str | None]]


def spelled(times: NDArray[Any], dates: DateStyle | None) -> pl.Series:
    """Times as they are printed: numbers, or ISO 8601."""
    frame = pl.DataFrame({"time": times})
    return (frame.select(dates.spell("time")) if dates else frame).to_series()


def trails(
    kept: Kept, curves: Mapping[int, Identity], layout: Layout, dates: DateStyle | None
) -> Iterator[Trail]:
    """The curves of points that are sorted by curve."""
    text, points = kept.rows.text, kept.rows.points
    others = dict(
        zip(layout.labels(layout.others), map(text.to_series, layout.others), strict=True)
    )
    third = "ele" if layout.geographic else "z"
    if points.shape[1] == 2 and third in others:
        # A height that was not tracked is still part of the position.
        heights = others[third].cast(pl.Float64, strict=False)
        if heights.is_finite().sum() == others[third].count():
            points = np.column_stack([points, heights.to_numpy()])
            del others[third]
    times = spelled(kept.rows.times, dates).to_list()
    columns = {name: each.to_list() for name, each in others.items()}
    for number, rows, runs in kept.spans():
        curve = curves[number]
        fields = {name: each[rows] for name, each in columns.items() if any(each[rows])}
        own_times = times[rows] if curve.timed else None
        yield Trail(curve.label, curve.properties, runs, points[rows].tolist(), own_times, fields)

"""Settled pieces as JSON Lines, as CSV, or as a GPX or GeoJSON document."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import polars as pl

from streamlearn.cli.cells import DateStyle
from streamlearn.cli.curves.document import Document, Fields, Refit, Runs
from streamlearn.cli.curves.geojson import new_geojson
from streamlearn.cli.curves.gpx import new_gpx
from streamlearn.cli.curves.kept import Columns, Identity, Kept, Settled, spelled, trails
from streamlearn.cli.curves.layout import Points
from streamlearn.cli.curves.text import as_text
from streamlearn.cli.destination import Destination
from streamlearn.cli.options import CurveFormat, Format
from streamlearn.cli.writer import Writer


class Output(Protocol):
    def write(self, settled: Settled) -> None: ...

    def close(self) -> None: ...


class PieceLines:
    """A line of JSON for each piece, as it settles."""

    resumed = ("_writer",)

    def __init__(self, destination: Destination, points: Points) -> None:
        self._writer = Writer(destination, Format.JSONL)
        self._points = points
        self._properties = _properties(points)

    def write(self, settled: Settled) -> None:
        layout, pieces, owners = self._points.layout, settled.columns, settled.owners
        first, last = (settled.held.numbered(pieces[end]) for end in ("first", "last"))
        origins = np.array([curve.origin for curve in settled.curves])[owners]
        frame = pl.DataFrame({"first": first.numbers - origins, "last": last.numbers - origins})
        if by := layout.columns.by:
            keys = [pl.Series(each) for each in zip(*(c.key for c in settled.curves), strict=True)]
            key = keys[0] if len(by) == 1 else _struct(layout.labels(by), keys)
            frame.insert_column(0, key[owners].alias("key"))
        if layout.columns.time is not None:
            timed = pl.when(pl.Series([curve.timed for curve in settled.curves])[owners])
            frame = frame.with_columns(
                start=timed.then(spelled(first.times, settled.dates)),
                end=timed.then(spelled(last.times, settled.dates)),
            )
        frame = frame.with_columns(
            degree=pl.Series(pieces["degree"]),
            controls=_controls(pieces),
            max_error=pl.Series(pieces["max_error"]),
            starts_run=pl.Series(pieces["starts_run"]),
        )
        if others := layout.others:
            for name, rows in {"start_fields": first, "end_fields": last}.items():
                fields = _struct(layout.labels(others), [rows.text.to_series(i) for i in others])
                frame = frame.with_columns(fields.alias(name))
        if self._properties:
            numbers = np.array([curve.number for curve in settled.curves])[owners]
            shared = _struct(list(self._properties), list(self._properties.values()))[numbers]
            frame = frame.with_columns(properties=pl.when("starts_run").then(shared))
        self._writer.write(frame)

    def close(self) -> None:
        """Every line has been written."""


def _struct(names: Sequence[str], columns: Sequence[pl.Series]) -> pl.Series:
    return pl.DataFrame(dict(zip(names, columns, strict=True))).to_struct()


def _controls(pieces: Columns) -> pl.Expr:
    """Two points for a line and four for a cubic. An unknown elevation is written as null."""
    start, end, degree = pieces["start_point"], pieces["end_point"], pieces["degree"]
    nested = pl.List(pl.List(pl.Float64))
    lines = pl.Series(np.stack([start, end], axis=1)).cast(nested)
    if (degree == 1).all():
        return pl.lit(lines)
    cubics = pl.Series(np.concatenate([start[:, None], pieces["handles"], end[:, None]], axis=1))
    return pl.when(pl.Series(degree == 1)).then(lines).otherwise(cubics.cast(nested))


def _properties(points: Points) -> dict[str, pl.Series]:
    """The properties of a document's lines as columns of text, with a row for each line."""
    if not isinstance(points, Document):
        return {}
    fields = Fields()
    for number, line in enumerate(points.lines):
        fields.add_row(number, {as_text(k) or "": as_text(v) for k, v in line.properties.items()})
    return fields.columns(len(points.lines))


class KeptRows:
    """The rows that are vertices: as they settle, or else at the end, in the input's order."""

    resumed = ("_writer", "_waiting", "_headed")

    def __init__(self, destination: Destination, points: Points, at_end: bool) -> None:
        self._writer = Writer(destination, Format.CSV)
        self._points = points
        self._properties = _properties(points)
        self._at_end = at_end
        self._waiting: list[Kept] = []
        self._headed = False

    def write(self, settled: Settled) -> None:
        if self._at_end:
            self._waiting.append(settled.vertices().detached())
        else:
            self._write(settled.vertices())

    def close(self) -> None:
        self._head()
        if self._waiting:
            kept = Kept.joined(self._waiting)
            self._write(kept.sorted_by(kept.rows.numbers))

    def _head(self) -> None:
        if not self._headed:
            columns = self._points.layout.columns
            shared = [
                f"line_{name}" if name in columns.names else name for name in self._properties
            ]
            self._writer.head([*columns.names, *shared] if columns.headed else None)
        self._headed = True

    def _write(self, kept: Kept) -> None:
        self._head()
        shared = {f"p{n}": each[kept.curves] for n, each in enumerate(self._properties.values())}
        self._writer.write(kept.rows.text.with_columns(**shared))


class DocumentOutput:
    """GPX or GeoJSON, written at the end: the input itself, pruned, if it has that format."""

    resumed = ("_parts", "_curves", "_dates")

    def __init__(
        self, destination: Destination, points: Points, form: CurveFormat, refit: Refit
    ) -> None:
        self._destination = destination
        self._points = points
        self._form = form
        self._refit = refit
        self._parts: list[Kept] = []
        self._curves: dict[int, Identity] = {}
        self._dates: DateStyle | None = None

    def write(self, settled: Settled) -> None:
        self._parts.append(settled.vertices().detached())
        self._curves |= {curve.number: curve for curve in settled.curves}
        self._dates = settled.dates

    def close(self) -> None:
        kept = Kept.joined(self._parts) if self._parts else None
        kept = kept and kept.sorted_by(kept.curves)
        document = self._points if isinstance(self._points, Document) else None
        if document and document.form is self._form:
            runs = self._runs(kept) if kept else {}
            self._destination.write(document.pruned(runs, self._refit))
            return
        found = trails(kept, self._curves, self._points.layout, self._dates) if kept else ()
        new = new_gpx if self._form is CurveFormat.GPX else new_geojson
        self._destination.write(new(found, document.places if document else ()))

    def _runs(self, kept: Kept) -> dict[int, Runs]:
        return {
            number: [kept.rows.numbers[rows][run] - self._curves[number].origin for run in runs]
            for number, rows, runs in kept.spans()
        }

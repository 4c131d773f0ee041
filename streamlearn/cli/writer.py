"""Tables of results as JSON Lines or CSV."""

import io
from collections.abc import Sequence

import polars as pl

from streamlearn.cli.destination import Destination
from streamlearn.cli.options import Format

# What a spreadsheet would run as a formula, and the signed numbers that are exempt.
FORMULA = r"^[=+\-@\t\r]"
SIGNED_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


class Writer:
    """Writes frames of the same columns one after another, as one table."""

    resumed = ("_started",)

    def __init__(self, destination: Destination, form: Format) -> None:
        self._destination = destination
        self._form = form
        self._started = False

    def head(self, names: Sequence[str] | None) -> None:
        """Start a CSV with these names, which may repeat, or with none, in place of the frames'."""
        self._started = True
        if names is not None:
            self.write(pl.DataFrame([[name or None] for name in names], orient="col"))

    def write(self, frame: pl.DataFrame) -> None:
        text = io.BytesIO()
        if self._form is Format.CSV:
            _for_spreadsheets(frame).write_csv(text, include_header=not self._started)
        else:
            frame.write_ndjson(text)
        self._destination.write(text.getvalue())
        self._started = True


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Spread each array over numbered columns, and keep text from being taken for a formula."""
    columns = []
    for name, kind in frame.schema.items():
        column = pl.col(name)
        if isinstance(kind, pl.Array):
            columns += [column.arr.get(i).alias(f"{name}_{i}") for i in range(kind.size)]
        elif kind == pl.String:
            formula = column.str.contains(FORMULA) & ~column.str.contains(SIGNED_NUMBER)
            columns.append(pl.when(formula).then("'" + column).otherwise(column).alias(name))
        else:
            columns.append(column)
    return frame.select(columns)

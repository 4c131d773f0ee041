"""Times that only an option makes absolute: counts from 1970, and the clocks of a named zone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from streamlearn.cli.dialect import Epoch
from streamlearn.cli.reading.chunks import Cells, first_true

PER_SECOND = {Epoch.S: 1, Epoch.MS: 10**3, Epoch.US: 10**6, Epoch.NS: 10**9}
UTC_LAYOUT = "%Y-%m-%dT%H:%M:%S%.fZ"
HOUR = timedelta(hours=1)


def from_epoch(
    chunks: Iterable[Cells], names: Sequence[str], time: int, unit: Epoch
) -> Iterator[Cells]:
    """Decimals keep every digit, where floats would round the fractions of a second."""
    for cells in chunks:
        text = cells.column(time)
        billionths = text.cast(pl.Decimal(38, 9), strict=False).to_physical()
        dates = (
            (billionths // PER_SECOND[unit]).cast(pl.Int64, strict=False).cast(pl.Datetime("ns"))
        )
        spelled = cells.with_column(time, dates.dt.to_string(UTC_LAYOUT).fill_null(text))
        row = first_true(dates.is_null() & text.cast(pl.Float64, strict=False).is_not_nan())
        yield from _up_to(spelled, row, time, names, f"is outside the years of --epoch {unit}")


@dataclass
class _Clock:
    """One key's way through the hour that is repeated when the clocks go back."""

    wall: datetime
    frequent: bool = False
    turned: bool = False

    def advance(self, wall: datetime, repeated: bool) -> None:
        # The same time twice is the change itself only for readings an hour or more apart.
        if wall - self.wall >= HOUR:
            self.frequent = self.turned = False
        elif wall > self.wall:
            self.frequent = True
        elif repeated and (wall < self.wall or not self.frequent):
            self.turned = True
        self.wall = wall


def from_zone(
    chunks: Iterable[Cells], names: Sequence[str], time: int, by: Sequence[int], zone: str
) -> Iterator[Cells]:
    """A time in the repeated hour is the earlier one until its key's clock has stepped back."""
    clocks: dict[tuple[str | None, ...], _Clock] = {}

    def utc(wall: pl.Series, which: Literal["earliest", "latest"]) -> pl.Series:
        zoned = wall.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
        return zoned.dt.convert_time_zone("UTC")

    for cells in chunks:
        text = cells.column(time)
        full = text.str.replace(r"^(.{10})[ t]", "${1}T").str.replace(r"^.{10}$", "${0}T00:00")
        full = full.str.replace(r"^.{16}$", "${0}:00")
        wall = full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="ns", strict=False)
        early, late = utc(wall, "earliest"), utc(wall, "latest")
        repeated, soon = early != late, wall + HOUR
        second = []
        for row in (repeated | (utc(soon, "earliest") != utc(soon, "latest"))).arg_true():
            key = tuple(cells.column(index)[row] for index in by)
            if key in clocks:
                clocks[key].advance(wall[row], repeated[row])
            if clocks.setdefault(key, _Clock(wall[row])).turned:
                second.append(row)
        dates = early.dt.to_string(UTC_LAYOUT)
        if second:
            dates = dates.scatter(second, late[second].dt.to_string(UTC_LAYOUT))
        skipped = first_true(early.is_null() & wall.is_not_null())
        reason = f"never happened in --timezone {zone}, where the clocks went forward"
        yield from _up_to(
            cells.with_column(time, dates.fill_null(text)), skipped, time, names, reason
        )


def _up_to(
    cells: Cells, bad: int | None, column: int, names: Sequence[str], reason: str
) -> Iterator[Cells]:
    if bad != 0:
        yield cells[:bad]
    if bad is not None:
        raise cells.fault(bad, column, names, reason)

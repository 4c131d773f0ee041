"""Cells of text as numbers and times."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.reading.patterns import is_data as is_data

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none")
ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?:(?P<mark>[Tt ])\d\d:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d{1,9})?)?"
    r"(?P<zone> ?(?:[Zz]|UTC|(?P<offset>[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)))?)?",
    re.ASCII,
)
# The years that 64 bits of nanoseconds can hold; text in this range sorts between the two.
NANOSECOND_YEARS = ("1678", "2262")


class BadCell(Exception):
    """The first cell of a column that cannot be read. `reason` completes "the cell ..."."""

    def __init__(self, row: int, reason: str) -> None:
        self.row = row
        self.reason = reason


def refuse(bad: pl.Series | NDArray[np.bool_], reason: str) -> None:
    """Raise for the first of the marked rows, if there is one."""
    if bad.any():
        raise BadCell(int(np.argmax(np.asarray(bad))), reason)


def is_missing(text: pl.Series) -> pl.Series:
    return text.fill_null("").str.to_lowercase().is_in(MISSING)


def numbers(text: pl.Series, limit: float, expected: str = "a number") -> NDArray[np.float64]:
    """Floats, with NaN for a missing reading."""
    parsed = text.cast(pl.Float64, strict=False)
    if parsed.null_count() > text.null_count():
        refuse(parsed.is_null() & ~is_missing(text), f"is not {expected}")
    values = parsed.to_numpy()
    refuse(np.abs(values) > limit, f"is out of range: the limit is ±{limit:g}")
    return values


@dataclass(frozen=True)
class DateStyle:
    """How a column's dates are held and printed. Its first cell decides."""

    unit: Literal["ns", "us"]
    zoned: bool
    days_only: bool

    @classmethod
    def of(cls, cell: str) -> "DateStyle | None":
        """The style that this cell begins, or None if it is not a date."""
        parts = ISO_DATE.fullmatch(cell)
        if parts is None:
            return None
        # Calendars and old records need the range of microseconds; clocks may need nanoseconds.
        modern_clock = parts["mark"] and "1970" <= cell < NANOSECOND_YEARS[1]
        return cls("ns" if modern_clock else "us", bool(parts["zone"]), not parts["mark"])

    def parse(self, text: pl.Series) -> NDArray[np.datetime64]:
        """Dates, in UTC if they have a zone.

        Polars is several times faster with a fixed layout than with a flexible one, so each
        spelling in the column is parsed on its own. There is seldom more than one.
        """
        times = np.empty(len(text), f"datetime64[{self.unit}]")
        rows = np.arange(len(text))
        while len(rows):
            parsed = self._parse_like_first(text, int(rows[0]))
            times[rows] = parsed
            left = np.isnat(parsed)
            if left[0]:
                raise BadCell(int(rows[0]), "is not a date in the calendar")
            rows, text = rows[left], text.filter(left)
        return times

    def _parse_like_first(self, text: pl.Series, row: int) -> NDArray[np.datetime64]:
        """The cells that are spelled like the first; NaT for the others."""
        first = text[0]
        parts = ISO_DATE.fullmatch(first)
        if parts is None:
            raise BadCell(row, "is not a date written like those before it; see --date-order")
        if bool(parts["zone"]) != self.zoned:
            has = "has no time zone" if self.zoned else "has a time zone"
            raise BadCell(row, f"{has}, unlike the first row; see --timezone")
        digits = len((parts["fraction"] or ".")[1:])
        alike = text.str.len_bytes() == len(first)
        if self.unit == "ns":
            low, high = NANOSECOND_YEARS
            alike &= (text >= low) & (text < high)
            if not alike[0]:
                raise BadCell(row, "is outside the years 1678 to 2261")
        elif digits > 6:
            raise BadCell(row, "is finer than the microseconds that this column is read in")
        layout = "%Y-%m-%d"
        if parts["mark"]:
            layout += parts["mark"] + ("%H:%M:%S" if parts["seconds"] else "%H:%M")
        if digits:
            layout += f"%.{digits}f" if digits % 3 == 0 else "%.f"
        if not alike.all():
            text = text.set(~alike, None)
        parsed = text.str.to_datetime(
            layout + (parts["zone"] or ""), time_unit=self.unit, strict=False, cache=False
        )
        times = parsed.to_numpy()
        if parts["offset"]:
            offset = datetime.fromisoformat("2000-01-01T00:00" + parts["offset"]).utcoffset()
            times = times - np.timedelta64(offset)
        return times

    def spell(self, column: str) -> pl.Expr:
        """ISO 8601 text, each date with as much of a fraction as it needs."""
        date = pl.col(column)
        full = date.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + "Z" * self.zoned)
        if not self.days_only:
            return full
        midnight = date == date.dt.truncate("1d")
        return pl.when(midnight).then(date.dt.to_string("%Y-%m-%d")).otherwise(full)


class TimeParser:
    """Reads a time column, as dates or as numbers, whichever its first cell is."""

    def __init__(self, first: str, limit: float) -> None:
        self.dates = DateStyle.of(first)
        self._limit = limit
        self._whole = True

    def parse(self, text: pl.Series) -> list[NDArray[Any]]:
        """The times in order, in one array for each type.

        Numbers stay exact integers up to the first that is not one, wherever the chunks are cut.
        """
        if text.has_nulls():
            refuse(text.is_null(), "is empty, but the row has a reading")
        if self.dates:
            return [self.dates.parse(text)]
        runs: list[NDArray[Any]] = []
        whole = 0
        if self._whole:
            integers = text.cast(pl.Int64, strict=False)
            whole = int(integers.is_null().arg_true()[0]) if integers.has_nulls() else len(text)
            runs.append(integers[:whole].to_numpy())
        if whole < len(text):
            expected = "a time: use numbers throughout, or dates such as 2025-03-04T17:30:00"
            floats = numbers(text, self._limit, expected)
            refuse(np.isnan(floats), "is not a time, but the row has a reading")
            runs.append(floats[whole:])
            self._whole = False
        return [run for run in runs if len(run)]

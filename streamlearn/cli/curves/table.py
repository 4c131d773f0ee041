"""Points from a table: which columns are the coordinates, and which is the time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from streamlearn.cli.columns import TIME_NAME, Columns, Request, listing, named, plain
from streamlearn.cli.curves.layout import LATITUDE_LIMIT, LONGITUDE_LIMIT, Layout
from streamlearn.cli.errors import OptionError, quoted
from streamlearn.cli.reader import Reader
from streamlearn.cli.reading.patterns import date_parts
from streamlearn.cli.source import Source
from streamlearn.inputs.values import VALUE_LIMIT

PLANAR_NAMES = ("x", "y", "z")
GEOGRAPHIC_NAMES = ("lon|lng|long|longitude", "lat|latitude", "ele|elevation|alt|altitude")


@dataclass(frozen=True)
class Reading:
    """How to take the coordinates. `geographic` is None where the input is to decide."""

    geographic: bool | None = None
    third: str | None = None
    flat: bool = False
    timed: bool = True


class TablePoints(Reader):
    """Batches whose values are the coordinates, in order."""

    def __init__(self, source: Source, request: Request, reading: Reading) -> None:
        third = [] if reading.third is None else [reading.third]
        super().__init__(source, replace(request, values=[*request.values, *third]))
        self._reading = reading
        self._geographic = bool(reading.geographic)

    @property
    def layout(self) -> Layout:
        return Layout(self.columns or Columns((), None, (), (), False), self._geographic)

    def _choose(self, names: Sequence[str], first_row: Sequence[str]) -> Columns:
        columns, free = named(names, first_row, self._request)
        time, values = columns.time, list(columns.values)
        if time is None and self._reading.timed:
            time = _time_column(names, first_row, free)
        if len(values) < 2:
            free = [index for index in free if index != time]
            found = self._coordinates(names, free)
            values = found[:2] + (values or ([] if self._reading.flat else found[2:]))
        return replace(columns, time=time, values=values)

    def _coordinates(self, names: Sequence[str], free: Sequence[int]) -> list[int]:
        planar = _matching(PLANAR_NAMES, names, free)
        geographic = _matching(GEOGRAPHIC_NAMES, names, free)
        wanted = self._reading.geographic
        if geographic and (wanted or not planar):
            self._geographic = wanted is not False
            return geographic
        if planar and not wanted and (wanted is False or not geographic):
            return planar
        # Columns such as lat_deg, taken in order as x and y, would read metres as degrees.
        hinted = any(re.search("lat|lon|lng", plain(names[index])) for index in free)
        if len(free) == 2 and not wanted and not hinted:
            return list(free)
        raise OptionError(
            "say which columns are the coordinates with --x and --y, or with --lon and --lat; "
            f"there are {listing(names)}"
        )

    def _limit(self, position: int) -> float:
        limits = (LONGITUDE_LIMIT, LATITUDE_LIMIT, VALUE_LIMIT)
        return limits[position] if self._geographic else VALUE_LIMIT

    def _usable(self, values: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
        needed = values[:2] if self._geographic else values
        return ~np.logical_or.reduce([np.isnan(each) for each in needed])

    @property
    def _keeps_unusable(self) -> bool:
        """Without times, a row that has no position is what makes a gap."""
        return self.layout.columns.time is None


def _matching(patterns: Sequence[str], names: Sequence[str], free: Sequence[int]) -> list[int]:
    """The one column that each pattern matches, if at least the first two have one."""
    found = []
    for pattern in patterns:
        matches = [index for index in free if re.fullmatch(pattern, plain(names[index]))]
        if len(matches) != 1:
            break
        found += matches
    return found if len(found) >= 2 else []


def _time_column(names: Sequence[str], first_row: Sequence[str], free: Sequence[int]) -> int | None:
    """The column named as a time, or else the one that holds dates with a time of day."""
    clocks = [i for i in free if (date := date_parts(first_row[i])) and date["hour"]]
    likely = [index for index in free if TIME_NAME.fullmatch(plain(names[index]))] or clocks
    if len(likely) > 1:
        choices = " or ".join(quoted(names[index]) for index in likely)
        raise OptionError(f"the time may be {choices}; choose with --time, or give --no-time")
    return likely[0] if likely else None

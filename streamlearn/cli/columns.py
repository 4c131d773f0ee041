"""Which row is the header, and which columns hold the times, the values and the keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from streamlearn.cli.cells import MISSING
from streamlearn.cli.dialect import UNSTATED, Dialect
from streamlearn.cli.errors import OptionError, quoted
from streamlearn.cli.reading.patterns import date_parts, is_data

TIME_NAME = re.compile(r"t|ts|time|date|date[ _]?time|time[ _]?stamp|epoch")
CLOCK_NAME = re.compile(r"(?:time|hour|clock|heure|hora|uhrzeit|zeit)(?:[ _]of[ _]day| ?[(\[].*)?")
TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M|Z|[+-]\d\d:?\d\d)?", re.I)
NO_UNIT = ("", "-")
LISTED_COLUMNS = 40


@dataclass(frozen=True)
class Request:
    """What the user said about the table. Whatever is None or empty is worked out."""

    time: str | None = None
    values: Sequence[str] = ()
    by: Sequence[str] = ()
    row_numbers: bool = False
    dialect: Dialect = UNSTATED


@dataclass(frozen=True)
class Columns:
    """Positions in the table. With no time column, rows are numbered.

    `clock` holds the times of day, where `time` has only the dates.
    """

    names: Sequence[str]
    time: int | None
    values: Sequence[int]
    by: Sequence[int]
    headed: bool = True
    clock: int | None = None


def is_header(row: Sequence[str], request: Request) -> bool:
    """Whether the first row names the columns."""
    if request.dialect.header is not None:
        return request.dialect.header
    data = [is_data(cell) for cell in row]
    words = {
        plain(cell)
        for cell, is_datum in zip(row, data, strict=True)
        if not is_datum and cell.lower() not in MISSING
    }
    if not words or not any(data):
        return bool(words)
    given = [plain(name) for name in (request.time, *request.by, *request.values) if name]
    if words.intersection(given) or any(map(TIME_NAME.fullmatch, words)):
        return True
    if data[0] or any(map(date_parts, row)) or any(map(str.isdecimal, request.by)):
        return False
    raise OptionError(
        f"the first row ({listing(row)}) mixes text and numbers; say whether it names the "
        "columns with --header or --no-header"
    )


def find(name: str, names: Sequence[str]) -> int:
    """The column of that name, else of that name in another case, else of that number from 1."""
    for spelling in (str, plain):
        found = [index for index, each in enumerate(names) if spelling(each) == spelling(name)]
        if len(found) > 1:
            numbers = " or ".join(str(index + 1) for index in found)
            raise OptionError(f"several columns are named {quoted(name)}; choose {numbers}")
        if found:
            return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    raise OptionError(f"there is no column {quoted(name)}; the columns are {listing(names)}")


def named(
    names: Sequence[str], first_row: Sequence[str], request: Request
) -> tuple[Columns, list[int]]:
    """The columns that the user named, and those that are left."""
    time = None if request.time is None else find(request.time, names)
    by = [find(name, names) for name in request.by]
    values = [find(name, names) for name in request.values]
    taken = [index for index in (time, *by, *values) if index is not None]
    if len(set(taken)) < len(taken):
        twice = names[max(taken, key=taken.count)]
        raise OptionError(f"column {quoted(twice)} is given twice")
    # A separator at the end of each line makes a last column with no name and no cells.
    free = [i for i, name in enumerate(names) if i not in taken and (name or first_row[i])]
    return Columns(names, time, values, by), free


def choose(names: Sequence[str], first_row: Sequence[str], request: Request) -> Columns:
    """Find the named columns, and the others where only one reading makes sense."""
    if request.row_numbers and request.time is not None:
        raise OptionError("give either --time or --row-numbers")
    columns, free = named(names, first_row, request)
    time, values = columns.time, columns.values
    clock = None
    if not request.row_numbers and (pair := _date_and_clock(names, first_row, free, time)):
        time, clock = pair
        free = [index for index in free if index not in pair]
    if time is None and not request.row_numbers and len(free) + bool(values) > 1:
        time = _time_column(names, first_row, free, values)
        free.remove(time)
    if not values and len(free) != 1:
        raise OptionError(f"say which column to track with --value; there are {listing(names)}")
    return Columns(names, time, values or free, columns.by, clock=clock)


def _date_and_clock(
    names: Sequence[str], first_row: Sequence[str], free: Sequence[int], time: int | None
) -> tuple[int, int] | None:
    """The one column of bare dates and the one of times of day, if `time` is neither or either."""
    among = [*free] if time is None else [time, *free]
    dates = [i for i in among if date_parts(first_row[i]) and ":" not in first_row[i]]
    dates = [time] if time is not None and time in dates else dates
    # A lap or a duration is written like a time of day, so the name has to agree.
    clocks = [
        i
        for i in among
        if TIME_OF_DAY.fullmatch(first_row[i])
        and (i == time or CLOCK_NAME.fullmatch(plain(names[i])) or names[i] == str(i + 1))
    ]
    if len(dates) == len(clocks) == 1 and time in (None, *dates, *clocks):
        return dates[0], clocks[0]
    return None


def is_units(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row has only words, at least two cells wide, with numbers or dates under them."""
    if len(row) < 2 or any(map(is_data, row)):
        return False
    if any(cell.lower() in MISSING for cell in row if cell not in NO_UNIT):
        return False
    under = [cell for unit, cell in zip(row, below, strict=True) if unit not in NO_UNIT]
    filled = [cell for cell in under if cell.lower() not in MISSING]
    return bool(filled) and all(is_data(cell) or TIME_OF_DAY.fullmatch(cell) for cell in filled)


def likely_times(names: Sequence[str], first_row: Sequence[str], among: Sequence[int]) -> list[int]:
    """The columns that are named as times or hold dates."""
    return [i for i in among if TIME_NAME.fullmatch(plain(names[i])) or date_parts(first_row[i])]


def _time_column(
    names: Sequence[str], first_row: Sequence[str], free: Sequence[int], values: Sequence[int]
) -> int:
    likely = likely_times(names, first_row, free)
    if len(likely) == 1:
        return likely[0]
    if len(free) + bool(values) == 2 and all(free[0] < index for index in values):
        return free[0]
    raise OptionError(
        "say which column is the time with --time, or count rows with --row-numbers; "
        f"there are {listing(names)}"
    )


def plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def listing(names: Sequence[str]) -> str:
    more = len(names) - LISTED_COLUMNS
    return ", ".join(map(quoted, names[:LISTED_COLUMNS])) + f" and {more} more" * (more > 0)

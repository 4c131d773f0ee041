"""Dates as ISO 8601 and numbers with a decimal point, once the table shows how it writes them.

A question is settled by the first cell that can be read in only one way, wherever the chunks are
cut. A cell that is neither a date nor a number is left as it is, for its reader to refuse.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from streamlearn.cli.cells import ISO_DATE, is_missing
from streamlearn.cli.dialect import DateOrder, DecimalMark
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.reading import patterns
from streamlearn.cli.reading.chunks import Cells, first_true
from streamlearn.cli.reading.rows import Rows

# The rows of a live input that may wait for a question to be settled, and so take memory.
HOLD_ROWS = 100_000
# Most questions are settled within this many rows, which spares searching the rest of a chunk.
GLANCE_ROWS = 64
# Two-digit years from this one on are in the 1900s, as in POSIX.
CENTURY_PIVOT = 69
MONTHS = {name: str(number) for number, name in enumerate(patterns.MONTH_NAMES, 1)}


@dataclass
class Doubt:
    """The first cell that can be read in two ways, and its row's number."""

    row: int
    message: str


class Question:
    """Something about the way that some columns are written."""

    reason: str

    def __init__(self, columns: list[int], names: Sequence[str]) -> None:
        self.columns = columns
        self.names = names
        self.doubt: Doubt | None = None

    @property
    def settled(self) -> bool:
        raise NotImplementedError

    def see(self, cells: Cells, start: int, patience: int) -> None:
        """Weigh the rows numbered from `start`, up to `patience` of them past the first doubt."""
        for part in (cells[:GLANCE_ROWS], cells[GLANCE_ROWS:]):
            if self.settled or not len(part):
                return
            if self.doubt is None and (found := self._first_doubt(part)):
                fault = part.fault(*found, self.names, self.reason)
                self.doubt = Doubt(start + found[0], str(fault))
            self._learn(part[: max(self.doubt.row + patience - start, 0)] if self.doubt else part)
            start += len(part)

    def _first_doubt(self, cells: Cells) -> tuple[int, int] | None:
        """The row and the column."""
        raise NotImplementedError

    def _learn(self, cells: Cells) -> None:
        raise NotImplementedError


class Decimals(Question):
    """The decimal mark, which is the same throughout a table."""

    reason = "may have a decimal mark or a thousands mark; give --decimal point or --decimal comma"

    def __init__(self, names: Sequence[str], mark: DecimalMark | None, separator: str) -> None:
        super().__init__([], names)
        self._mark = mark
        # Semicolons come from the countries where 1.234 is over a thousand.
        marks = ".," if separator == ";" else ","
        self._either = rf"^[-+]?[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}$"

    @property
    def settled(self) -> bool:
        return self._mark is not None

    def _marked(self, cells: Cells) -> Iterator[tuple[int, pl.Series]]:
        for index in self.columns:
            if cells.column(index).str.contains("[.,]").any():
                yield index, cells.column(index)

    def _first_doubt(self, cells: Cells) -> tuple[int, int] | None:
        rows = [(first_true(text.str.contains(self._either)), i) for i, text in self._marked(cells)]
        return min(((row, index) for row, index in rows if row is not None), default=None)

    def _learn(self, cells: Cells) -> None:
        found = []
        for index, text in self._marked(cells):
            point = text.str.contains(patterns.POINT_NUMBER)
            number = point | text.str.contains(patterns.COMMA_NUMBER)
            row = first_true(number & text.str.contains("[.,]") & ~text.str.contains(self._either))
            if row is not None:
                found.append((row, index, DecimalMark.POINT if point[row] else DecimalMark.COMMA))
        self._mark = min(found)[2] if found else None

    def rewrite(self, cells: Cells) -> Iterator[Cells]:
        comma = self._mark is DecimalMark.COMMA
        pattern = patterns.COMMA_NUMBER if comma else patterns.POINT_NUMBER
        thousands = patterns.GROUPING + ("." if comma else ",")
        written = cells
        for index in self.columns:
            text = cells.column(index)
            if not comma and text.cast(pl.Float64, strict=False).null_count() == text.null_count():
                continue
            fits = text.str.contains(pattern)
            if (
                comma
                and (row := first_true(~fits & text.str.contains(patterns.POINT_NUMBER)))
                is not None
            ):
                yield from self.rewrite(cells[:row])
                reason = "has a decimal point, but the table is read with --decimal comma"
                raise cells.fault(row, index, self.names, reason)
            bare = text.str.replace_all(f"[{thousands}]", "").str.replace(",", ".", literal=True)
            written = written.with_column(index, bare.zip_with(fits.fill_null(False), text))
        if len(written):
            yield written


class Dates(Question):
    """The order of day, month and year in one column."""

    reason = "can be more than one date; give --date-order dmy, mdy or ymd"

    def __init__(self, index: int, names: Sequence[str], order: DateOrder | None) -> None:
        super().__init__([index], names)
        self._orders = [order] if order else list(DateOrder)
        self._stated = order is not None

    @property
    def settled(self) -> bool:
        return len(self._orders) == 1

    def _days(self, parts: pl.DataFrame) -> pl.DataFrame:
        """Each cell's day in each order that is still possible, or null."""
        return parts.select(**{order.value: _day(order, self._stated) for order in self._orders})

    def _parts(self, cells: Cells) -> pl.DataFrame:
        return cells.column(self.columns[0]).str.extract_groups(patterns.DATE).struct.unnest()

    def _first_doubt(self, cells: Cells) -> tuple[int, int] | None:
        days = self._days(self._parts(cells))
        row = first_true(days.min_horizontal() != days.max_horizontal())
        return None if row is None else (row, self.columns[0])

    def _learn(self, cells: Cells) -> None:
        fits = self._days(self._parts(cells)).select(pl.all().is_not_null())
        while (row := first_true(fits.max_horizontal() != fits.min_horizontal())) is not None:
            self._orders = [order for order in self._orders if fits[order.value][row]]
            fits = fits[row:].select(order.value for order in self._orders)

    def rewrite(self, cells: Cells) -> Cells:
        parts = self._parts(cells)
        day = self._days(parts).select(pl.coalesce(pl.all())).to_series().cast(pl.String)
        hour, half = pl.col("hour").cast(pl.Int32), pl.col("half").str.to_uppercase()
        noon = pl.when(hour <= 12).then(hour % 12 + 12 * (half == "PM"))
        clock = pl.concat_str(
            pl.lit("T"),
            pl.when(half.is_null()).then(hour).otherwise(noon).cast(pl.String).str.zfill(2),
            pl.lit(":"),
            "minute",
            pl.col("second").str.replace(",", ".", literal=True).fill_null(""),
            pl.col("zone").str.to_uppercase().str.replace("GMT", "Z").fill_null(""),
        )
        iso = day + parts.select(pl.when(hour.is_null()).then(pl.lit("")).otherwise(clock))[:, 0]
        return cells.with_column(self.columns[0], iso.fill_null(cells.column(self.columns[0])))


def _day(order: DateOrder, stated: bool) -> pl.Expr:
    """A year of four digits and the name of a month say where they are, whatever the order."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    a_named, b_named = (part.str.contains("^[A-Za-z]") for part in (a, b))
    year_first = a.str.contains("^[0-9]{4}")
    if order is DateOrder.YMD:
        # Unless it is stated, nobody means 2013 by 13.03.25 or 13-Mar-25.
        usual = pl.lit(stated) | ((pl.col("between") != ".") & ~b_named)
        year_first |= usual & ~a_named & (c.str.len_bytes() < 4)
    month_first = ~year_first & (a_named | (~b_named & (order is DateOrder.MDY)))
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(month_first).then(a).otherwise(b).str.to_lowercase().str.head(3).replace(MONTHS)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    century = pl.when(year >= str(CENTURY_PIVOT)).then(pl.lit("19")).otherwise(pl.lit("20"))
    year = pl.when(year.str.len_bytes() == 2).then(century + year).otherwise(year)
    possible = year.str.len_bytes() == 4
    if order is DateOrder.YMD:
        possible &= year_first | a_named | b_named
    text = pl.concat_str(year, month.str.zfill(2), day.str.zfill(2), separator="-")
    return pl.when(possible).then(text).str.to_date("%Y-%m-%d", strict=False)


class Spellings:
    """Rewrites some columns of the rows below the header. Each one's first cell says what it is."""

    def __init__(
        self, rows: Rows, names: Sequence[str], columns: Iterable[int], headed: bool
    ) -> None:
        self._rows = rows
        self._names = names
        self._headed = headed
        self._unseen = list(columns)
        self._decimals = Decimals(names, rows.dialect.decimal, rows.separator)
        self._dates: list[Dates] = []
        self._patience = HOLD_ROWS if rows.source.live else sys.maxsize // 2

    def rewrite(self, chunks: Iterable[Cells]) -> Iterator[Cells]:
        held: list[Cells] = []
        seen = released = 0
        for cells in chunks:
            waiting = self._doubt()
            self._see(cells, seen)
            seen += len(cells)
            held.append(cells)
            if self._doubt() and not self._rows.source.live:
                self._look_ahead(seen)
                if self._rows.source.interrupt:
                    return
            doubt = self._doubt()
            if ready := (doubt.row if doubt else seen) - released:
                cells = Cells.joined(held)
                held = [cells[ready:]] if doubt else []
                released += ready
                yield from self._rewritten(cells[:ready])
            if doubt and (not self._rows.source.live or seen >= doubt.row + self._patience):
                break
            if doubt and not waiting:
                print(f"Holding rows back until one settles this: {doubt.message}", file=sys.stderr)
        if doubt := self._doubt():
            raise OptionError(doubt.message)

    def _see(self, cells: Cells, start: int) -> None:
        for index in list(self._unseen):
            text = cells.column(index)
            row = first_true(~is_missing(text[:1]))
            if row is None and (row := first_true(~is_missing(text))) is None:
                continue
            self._unseen.remove(index)
            if not patterns.date_parts(text[row]):
                self._decimals.columns.append(index)
            elif not ISO_DATE.fullmatch(text[row]):
                self._dates.append(Dates(index, self._names, self._rows.dialect.date_order))
        for question in (self._decimals, *self._dates):
            question.see(cells, start, self._patience)

    def _doubt(self) -> Doubt | None:
        questions = (self._decimals, *self._dates)
        doubts = (each.doubt for each in questions if each.doubt and not each.settled)
        return min(doubts, key=lambda doubt: doubt.row, default=None)

    def _look_ahead(self, seen: int) -> None:
        """A finished file can be searched to its end without holding anything."""
        start = -int(self._headed) - (self._rows.units is not None)
        with suppress(CommandError):
            for cells in self._rows.again():
                if start + len(cells) > seen:
                    self._see(cells[max(seen - start, 0) :], max(seen, start))
                start += len(cells)
                if not self._doubt():
                    return

    def _rewritten(self, cells: Cells) -> Iterator[Cells]:
        for dates in self._dates:
            cells = dates.rewrite(cells)
        return self._decimals.rewrite(cells)

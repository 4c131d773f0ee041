"""Rows oldest first, from a file that may be sorted the other way."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.cells import BadCell, TimeParser, is_missing
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.reading.chunks import Cells
from streamlearn.cli.source import Source

# The rows that say which way a file runs. More would see past a longer stretch of disorder.
SAMPLE_ROWS = 1_000
# The share of steps that must go back. The rest allows for late rows and for changes of the clock.
BACKWARD_SHARE = 0.8
# A live input is refused if it starts with this many steps back and none forward.
LIVE_STEPS = 10


def oldest_first(
    chunks: Iterator[Cells],
    source: Source,
    time: int | None,
    by: Sequence[int],
    reverse: bool | None,
) -> Iterator[Cells]:
    if reverse and source.live:
        raise OptionError(f"--reverse needs a finished file, which {source.name} is not")
    if reverse:
        return _reversed(chunks, source)
    if reverse is False or time is None:
        return chunks
    return _watched(chunks, source, time) if source.live else _sorted(chunks, source, time, by)


def _sorted(
    chunks: Iterator[Cells], source: Source, time: int, by: Sequence[int]
) -> Iterator[Cells]:
    first: list[Cells] = []
    count = 0
    try:
        while count < SAMPLE_ROWS and (cells := next(chunks, None)):
            first.append(cells)
            count += len(cells)
    except CommandError:
        if first and not _runs_back(Cells.joined(first), time, by):
            yield from first
        raise
    if not first:
        return
    sample = Cells.joined(first)
    rows = chain([sample], chunks)
    yield from _reversed(rows, source) if _runs_back(sample[:SAMPLE_ROWS], time, by) else rows


def _runs_back(cells: Cells, time: int, by: Sequence[int]) -> bool:
    rows, times = _times(cells, time)
    steps = np.diff(times)
    if by:
        keys = pl.struct(pl.nth(list(by))).alias("key")
        frame = cells.frame[rows].select(keys, time=times)
        within = frame.select(pl.col("time").diff().over("key")).to_series().drop_nulls()
        steps = within.to_numpy() if (within != 0).any() else steps
    return bool(np.count_nonzero(steps < 0) > BACKWARD_SHARE * np.count_nonzero(steps))


def _times(cells: Cells, time: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows that have a time, up to the first bad one, and numbers in the order of the times."""
    rows = np.flatnonzero(~is_missing(cells.column(time)).to_numpy())
    while len(rows):
        text = cells.column(time)[rows]
        try:
            runs = TimeParser(text[0], np.inf).parse(text)
        except BadCell as bad:
            rows = rows[: bad.row]
        else:
            ranks = np.unique(np.concatenate(runs), return_inverse=True)[1]
            return rows, ranks.astype(np.float64)
    return rows, np.empty(0)


def _watched(chunks: Iterator[Cells], source: Source, time: int) -> Iterator[Cells]:
    """A live input cannot be turned round, and tracking it backwards would mean nothing."""
    start: list[Cells] = []
    for cells in chunks:
        seen = sum(map(len, start))
        start = [Cells.joined([*start, cells])[:SAMPLE_ROWS]]
        rows, times = _times(start[0], time)
        steps = np.diff(times)
        moves = np.flatnonzero(steps)[:LIVE_STEPS]
        backward = (steps[moves] < 0).all()
        if backward and len(moves) == LIVE_STEPS:
            if end := rows[moves[-1] + 1] - seen:
                yield cells[:end]
            raise OptionError(
                f"{source.name} runs newest first, and only a finished file can be reversed; "
                "give it as a file, or take it as it is with --no-reverse"
            )
        yield cells
        if not backward or len(start[0]) == SAMPLE_ROWS:
            break
    yield from chunks


def _reversed(chunks: Iterator[Cells], source: Source) -> Iterator[Cells]:
    """The chunks wait in a nameless temporary file, so memory does not grow with the input."""
    with tempfile.TemporaryFile() as spill:
        places = []
        for cells in chunks:
            places.append(spill.tell())
            pickle.dump(Cells(cells.frame.reverse(), cells.lines[::-1]), spill)
        for place in reversed(places):
            if source.interrupt:
                return
            spill.seek(place)
            yield pickle.load(spill)

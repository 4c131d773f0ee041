"""Where a table starts and what separates its cells, from the first lines of its text.

Lines are weighed in order until a run of them is surely data, so the answer does not depend on how
much more has arrived. The table starts at the top of the block of rows that holds that run.
`csv.Sniffer` cannot do this: it wants a sample with no titles, and takes decimal commas for
separators.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from streamlearn.cli.cells import MISSING
from streamlearn.cli.dialect import DecimalMark, Dialect
from streamlearn.cli.errors import OptionError, quoted
from streamlearn.cli.reading.patterns import date_parts, is_data

# Rarest in ordinary text first: a semicolon-separated header may well hold a comma.
SEPARATORS = "\t;,|"
ALIGNED = " "
# A table of one column. No line of text holds it.
UNSEPARATED = "\x1f"
# The most lines that are weighed, and so held back.
HEAD_LINES = 200
# How many like rows make a table. More would see past longer notes, and delay a live stream.
CLEAR_ROWS, BARE_ROWS, WORDY_ROWS = 1, 3, 12

RECORD = re.compile(r'(?:(?<![^\n\t;,| ])"(?:[^"]|"")*+(?:"|\Z)|[^\n])*+\n')
COMMENT = re.compile(r"\s*(?:#(?![,;\t|]|N/A)|//|%(?![,;\t|]))[#\s]*")
# Between aligned cells: any spaces but those before a time of day; two or more; any at all.
_CLOCK = r"(?: \d\d?:\d\d\S*(?: [AP]M\b)?(?: (?:UTC|[+-]\d\d:?\d\d(?=\s\s)))?)?"
ALIGNED_CELLS = [
    re.compile(rf'"[^"]*"|{cell}')
    for cell in (rf"\d+[-/.]\w+[-/.]\d+(?!\S){_CLOCK}|\S+", r"\S+(?: \S+)*", r"\S+")
]


@dataclass(frozen=True)
class Head:
    """`start` counts the characters above the table. Aligned rows are cut to `width` cells."""

    start: int
    separator: str
    width: int


@dataclass(frozen=True)
class _Shape:
    """How one line splits, and how many such lines it takes to be sure of a table."""

    separator: str
    width: int
    needed: int


def split(line: str, separator: str, width: int = 0) -> list[str]:
    """One row's cells. Aligned text is cut in the first way that gives `width` of them."""
    if separator != ALIGNED:
        try:
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            row = line.split(separator)
        return [cell.strip() for cell in row]
    ways = (pattern.findall(line) for pattern in ALIGNED_CELLS)
    first = next(ways)
    row = first if len(first) == width else next((w for w in ways if len(w) == width), first)
    return [cell.strip('"') for cell in row]


def find_head(text: str, ended: bool, dialect: Dialect) -> Head | None:
    """The layout, or None if it takes more lines to tell."""
    lines: list[str] = []
    shapes: dict[int, _Shape] = {}
    position, weight, last = 0, 0.0, None
    while len(lines) < HEAD_LINES and weight < 0.999 and (match := RECORD.match(text, position)):
        line, position = match[0], match.end()
        if line.strip(f'{SEPARATORS} "\n') and not COMMENT.match(line):
            above = lines[next(reversed(shapes))] if shapes else ""
            shape = shapes[len(lines)] = _shape(line, above, last[1] if last else 0, dialect)
            weight = weight * (last == (shape.separator, shape.width)) + 1 / shape.needed
            last = shape.separator, shape.width
        lines.append(line)
    if weight >= 0.999:
        anchor = len(lines) - 1
    elif not ended and len(lines) < HEAD_LINES:
        return None
    elif not shapes:
        return Head(position, dialect.separator or ",", 0)
    else:
        runs = [
            list(r) for _, r in groupby(shapes, lambda i: (shapes[i].separator, shapes[i].width))
        ]
        anchor = max(runs, key=lambda run: sum(1 / shapes[i].needed for i in run))[-1]
    shape = shapes[anchor]
    if dialect.skip_lines is not None:
        return Head(0, shape.separator, shape.width)
    top = _top(lines[: anchor + 1], shape)
    _check_not_one_column(lines, top, shape, dialect)
    mark = COMMENT.match(lines[top])
    start = sum(map(len, islice(lines, top))) + (mark.end() if mark else 0)
    return Head(start, shape.separator, shape.width)


def _shape(line: str, above: str, width: int, dialect: Dialect) -> _Shape:
    """The likeliest way to split a line, given the one above it and that one's width."""
    marks = dialect.separator or SEPARATORS + ALIGNED
    if not dialect.separator and _is_one_cell(line.strip(), above, dialect):
        return _Shape(UNSEPARATED, 1, BARE_ROWS)
    ranked = []
    for mark in marks:
        row = split(line, mark, width if width > 1 else 0)
        if mark == ALIGNED and len(split(above, mark, len(row))) != len(row):
            row = split(line, mark, len(above.split()))
        if len(row) < 2:
            continue
        data = [is_data(cell) for cell in row]
        clear = data[0] or sum(data) > 1
        needed = CLEAR_ROWS if clear else WORDY_ROWS
        if mark == ALIGNED and not dialect.separator:
            words = "".join(cell for cell, datum in zip(row, data, strict=True) if not datum)
            if not any(data) or set(words) & set(SEPARATORS):
                continue
            needed = BARE_ROWS if clear else WORDY_ROWS
        agrees = len(split(above, mark, len(row))) == len(row)
        ranked.append(((agrees, clear, sum(data) / len(row)), _Shape(mark, len(row), needed)))
    if ranked:
        return max(ranked, key=lambda each: each[0])[1]
    needed = BARE_ROWS if is_data(line.strip()) else HEAD_LINES
    return _Shape(dialect.separator or UNSEPARATED, 1, needed)


def _is_one_cell(line: str, above: str, dialect: Dialect) -> bool:
    """`1 234` is two cells, and so are `12,5` and a time with `,5` after it."""
    if not is_data(line.strip('"')):
        return False
    if line.startswith('"'):
        return True
    if "," not in line:
        return bool(date_parts(line)) or " " not in line
    if date_parts(line):
        return not is_data(line.partition(",")[0])
    return dialect.decimal is DecimalMark.COMMA and ("," not in above or is_data(above.strip()))


def _top(lines: Sequence[str], shape: _Shape) -> int:
    """The first line of the table that holds the last of these."""
    rows = [split(line, shape.separator, shape.width) for line in lines]
    has_data = any(map(is_data, rows[-1]))
    block: list[int] = []
    header = None
    for index in reversed(range(len(rows))):
        row = rows[index]
        if not any(row) or COMMENT.match(lines[index]):
            if header is not None and has_data:
                break
        elif shape.width in (len(row), _filled(row)) or _filled(row) < shape.width < len(row):
            block.append(index)
            if _are_names(row) and (header is None or _filled(row) >= _filled(rows[header])):
                header = index
                # With one column, or spaces between them, a title looks just like a header.
                whole = not any(cell.lower() in MISSING for cell in row)
                if has_data and whole and (shape.width == 1 or shape.separator == ALIGNED):
                    break
        else:
            break
    if header is not None:
        # A spreadsheet pads its titles with empty cells.
        return min(i for i in block if _filled(rows[i]) >= _filled(rows[header]))
    # What may be a header or a ragged row is kept, to be refused if it does not fit.
    for index in reversed(range(block[-1])):
        if mark := COMMENT.match(lines[index]):
            row = split(lines[index][mark.end() :], shape.separator, shape.width)
            if index + 1 == block[-1] and len(row) == shape.width > 1 and _are_names(row):
                return index
        elif _filled(rows[index]) > 1 or any(map(is_data, rows[index])):
            return index
    return block[-1]


def _check_not_one_column(lines: Sequence[str], top: int, shape: _Shape, dialect: Dialect) -> None:
    """One name above `12,5` is either a title or the header of a column with decimal commas."""
    if dialect.separator or dialect.decimal or dialect.header is False or shape.separator != ",":
        return
    titled = any(line.strip() and not COMMENT.match(line) for line in lines[:top])
    single = re.compile(r"-?[\d.]+(,\d+)?\s*")
    if titled and single.fullmatch(lines[top]) and single.fullmatch(lines[-1]):
        raise OptionError(
            f"{quoted(lines[-1].strip())} may be one number or two; give --decimal comma for "
            "one, or --separator , for two"
        )


def _filled(row: Sequence[str]) -> int:
    """The width without the empty cells at the end."""
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _are_names(row: Sequence[str]) -> bool:
    return not any(map(is_data, row)) and any(cell.lower() not in MISSING for cell in row)

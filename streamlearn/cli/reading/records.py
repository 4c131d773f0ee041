"""Tables that name their own columns, JSON Lines and Parquet, as a header and chunks of cells."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from streamlearn.cli.errors import CommandError, quoted
from streamlearn.cli.reading.chunks import ROW_LIMIT_BYTES, TOO_LONG, Cells, column_labels, tidied
from streamlearn.cli.source import Source

# The objects of a finished file whose fields are the columns. More would find rarer fields.
NAMING_RECORDS = 1_000
# Larger chunks of Parquet are read faster, and take more memory.
PARQUET_CELLS = 2_000_000

Record = tuple[int, dict[str, str | None]]

# Numbers keep their digits, so that long integers and fractions of a second stay exact.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def json_rows(blocks: Iterable[bytes], live: bool, closed: bool) -> Iterator[Cells]:
    """`closed` makes a field that is not one of the columns an error, instead of ignoring it."""
    chunks = _records(blocks)
    wanted = 1 if live else NAMING_RECORDS
    first: list[Record] = []
    rest: Iterator[list[Record]] = chunks
    try:
        while len(first) < wanted and (chunk := next(chunks, None)):
            first += chunk
    except CommandError as error:
        rest = _raising(error)
    names = dict.fromkeys(name for _, fields in islice(first, wanted) for name in fields)
    if names:
        yield Cells.of([list(names)], [first[0][0]])
    for chunk in chain([first], rest):
        strange = (at for at, (_, fields) in enumerate(chunk) if not fields.keys() <= names.keys())
        end = next(strange, len(chunk)) if closed or not names else len(chunk)
        if end and names:
            rows = [[fields.get(name) for name in names] for _, fields in chunk[:end]]
            yield from tidied(Cells.of(rows, [line for line, _ in chunk[:end]]))
        if end < len(chunk):
            line, fields = chunk[end]
            name = quoted(min(fields.keys() - names.keys()))
            raise CommandError(
                f"line {line}: the field {name} is new; name the columns to read, or put it in "
                "the first object, as null if need be"
            )


def _raising(error: CommandError) -> Iterator[list[Record]]:
    yield from ()
    raise error


def _records(blocks: Iterable[bytes]) -> Iterator[list[Record]]:
    pending, number = b"", 0
    for block in blocks:
        *lines, pending = (pending + block).split(b"\n")
        records, fault = [], None
        for line in lines:
            number += 1
            if len(line) > ROW_LIMIT_BYTES:
                fault = f"line {number}: {TOO_LONG}"
                break
            try:
                if line.strip() and not line.lstrip().startswith((b"#", b"//")):
                    records.append((number, _flat(_decode(line.decode()))))
            except (ValueError, AttributeError, RecursionError):
                fault = f"line {number}: {quoted(line.decode())} is not one JSON object"
                break
        if records:
            yield records
        if fault or len(pending) > ROW_LIMIT_BYTES:
            raise CommandError(fault or f"line {number + 1}: {TOO_LONG}")


def _flat(fields: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    """Nested objects give names such as `position.x`."""
    flat: dict[str, str | None] = {}
    for key, value in fields.items():
        name = prefix + _encodable(key.strip())
        if isinstance(value, dict):
            flat.update(_flat(value, name + "."))
        elif isinstance(value, str):
            flat[name] = _encodable(value)
        else:
            flat[name] = None if value is None else json.dumps(value)
    return flat


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which polars cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def parquet_rows(source: Source) -> Iterator[Cells]:
    """Rows are numbered from 1 in place of lines."""
    try:
        source.file.seek(0)
        table = pl.scan_parquet(source.file)
        schema, total = table.collect_schema(), table.select(pl.len()).collect().item()
        if not schema:
            return
        yield Cells.of([[name.strip() for name in schema]], [0])
        labels = zip(column_labels(len(schema)), schema.dtypes(), strict=True)
        text = [_as_text(pl.nth(i), kind).alias(label) for i, (label, kind) in enumerate(labels)]
        step = max(PARQUET_CELLS // len(schema), 1)
        for start in range(0, total, step):
            if source.interrupt:
                return
            frame = table.slice(start, step).collect().select(text)
            source.fraction_read = (start + len(frame)) / total
            yield from tidied(Cells(frame, np.arange(len(frame)) + start + 1))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise CommandError(f"{source.name} is not a whole Parquet file: {cause}") from error


def _as_text(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind == pl.Duration:
        return column.dt.total_seconds(fractional=True).cast(pl.String)
    if kind.is_nested() or kind == pl.Binary:
        return pl.when(column.is_not_null()).then(pl.lit(f"<{kind.base_type()}>"))
    return column.cast(pl.String)

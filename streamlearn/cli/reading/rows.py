"""A source's rows as they are written, whichever kind of table it holds."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from itertools import chain

from streamlearn.cli.columns import listing, plain
from streamlearn.cli.dialect import Dialect
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.reading.chunks import ROW_LIMIT_BYTES, Cells
from streamlearn.cli.reading.delimited import Delimited
from streamlearn.cli.reading.head import find_head
from streamlearn.cli.reading.patterns import is_data
from streamlearn.cli.reading.records import json_rows, parquet_rows
from streamlearn.cli.source import Source

# The most text that is searched for the start of the table.
HEAD_BYTES = 2 * ROW_LIMIT_BYTES
JSON_LINE = re.compile(r'\s*(?:(?:#|//).*\n\s*)*+\{[ \t]*["}]')
DOCUMENT = re.compile(r'\s*(?:<\?xml|<gpx|\[\s*\{|\{\s*\n|\{[^\n]*"(?:coordinates|features)"\s*:)')
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

# Bad bytes become a character that cannot be encoded, so the text before them is still read.
codecs.register_error("streamlearn.mark", lambda error: ("\udcff", error.end))


class Rows:
    """The header, if there is one, and then the rows, in chunks.

    After the first chunk, `named` says that the format itself makes the first row a header, and
    `separator` is known. `closed` refuses fields that appear late in JSON Lines. A row of `units`,
    once known, is left out when a rotated file repeats it.
    """

    def __init__(self, source: Source, dialect: Dialect, closed: bool = True) -> None:
        self.source = source
        self.dialect = dialect
        self.named = False
        self.separator = ","
        self.units: list[str] | None = None
        self._closed = closed
        self._restarted: bytes | None = None
        self._cut_short = False

    def again(self) -> "Rows":
        """A second reading of a finished file, which leaves this one where it is."""
        return Rows(self.source, self.dialect, self._closed)

    def __iter__(self) -> Iterator[Cells]:
        if self.source.name.lower().endswith(WORKBOOK_SUFFIXES):
            raise CommandError(f"{self.source.name} is a workbook; save the sheet as CSV")
        if self.source.is_parquet:
            self.named = True
            yield from parquet_rows(self.source)
            return
        blocks = self.source.blocks()
        first: list[str] | None = None
        while True:
            at_top = first is not None
            for index, cells in enumerate(self._file(self._text(blocks))):
                if first is None:
                    first = cells.first_row()
                elif index == 0:
                    cells = self._continuing(cells, first)
                if at_top and len(cells):
                    at_top = False
                    cells = cells[int(cells.first_row() == self.units) :]
                if len(cells):
                    yield cells
            if self._restarted is None:
                return

    def _continuing(self, cells: Cells, first: list[str]) -> Cells:
        """The first rows of a rotated file, without the header if it is repeated."""
        row = cells.first_row()
        headed = self.named or not any(map(is_data, row))
        if list(map(plain, row)) == list(map(plain, first)) and (headed or not is_data(row[0])):
            return cells[1:]
        if headed or len(row) != len(first):
            raise CommandError(
                f"{self.source.name} started again with other columns: {listing(row)}, after "
                f"{listing(first)}"
            )
        return cells

    def _text(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """One file as UTF-8 with LF line ends. Its last line is ended if it is finished."""
        encoding = self.dialect.encoding or "utf-8"
        decoder = codecs.getincrementaldecoder(encoding)("streamlearn.mark")
        newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        restarts, line, started = self.source.restarts, 1, False
        unfinished = False
        carried, self._restarted, self._cut_short = self._restarted, None, True
        for block in chain([carried] if carried else [], blocks, [None]):
            if self.source.restarts != restarts:
                self._restarted = block or b""
                if unfinished:
                    print(
                        f"Line {line} of the old {self.source.name} had no end, and is left out.",
                        file=sys.stderr,
                    )
                return
            if block is None and self.source.interrupt:
                return  # What is left is a half-written row.
            try:
                text = newlines.decode(block or b"", block is None) + "\n" * (block is None)
                if text and not started:
                    text, started = text.removeprefix("\ufeff"), True
                data = text.encode()
            except UnicodeError as error:
                if isinstance(error, UnicodeEncodeError):
                    yield text[: error.start].encode()
                    line += text.count("\n", 0, error.start)
                raise CommandError(
                    f"line {line} is not {encoding.upper()} text; name its encoding, as in "
                    "--encoding cp1252 or --encoding utf-16"
                ) from None
            line += data.count(b"\n")
            if data:
                unfinished = not data.endswith(b"\n")
            yield data
        self._cut_short = False

    def _file(self, blocks: Iterator[bytes]) -> Iterator[Cells]:
        data, skipped, head, fault = b"", 0, None, None
        while head is None:
            try:
                block = next(blocks, None)
            except CommandError as error:
                block, fault = None, error
            data += block or b""
            if wanted := (self.dialect.skip_lines or 0) - skipped:
                *above, data = data.split(b"\n", wanted)
                skipped += len(above)
                data = data if len(above) == wanted else b""
            ended = block is None or len(data) > HEAD_BYTES
            text = data[:HEAD_BYTES].decode(errors="ignore")
            if not ended:
                text = text[: text.rfind("\n") + 1]
            if DOCUMENT.match(text):
                raise OptionError(
                    f"{self.source.name} does not start like a table or JSON Lines; for a curve, "
                    "give --input-format gpx or --input-format geojson"
                )
            if JSON_LINE.match(text):
                self.named = True
                lines = chain([b"\n" * skipped + data], blocks)
                yield from json_rows(lines, self.source.live, self._closed)
                break
            head = find_head(text, ended, self.dialect)
        if head is not None:
            self.separator = head.separator
            titles = text[: head.start].encode()
            table = Delimited(head, 1 + skipped + titles.count(b"\n"))
            yield from table.read(chain([data[len(titles) :]], blocks))
            if not self._cut_short:
                table.check_ended()
        if fault:
            raise fault

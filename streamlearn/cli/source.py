"""Bytes as they arrive from a file, a gzipped file, a growing file or a pipe."""

import gzip
import os
import queue
import stat
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO, RawIOBase
from pathlib import Path

from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.interrupts import Interrupt

# Larger blocks spread the cost of visiting each key over more rows, and take more memory.
BLOCK_BYTES = 8 << 20
PIPE_BYTES = 64 << 10
# A parsed document takes 10 to 30 times its size in memory.
DOCUMENT_LIMIT_BYTES = 100_000_000
# How long a new row of a growing file, or a Ctrl-C, can go unnoticed.
POLL_SECONDS = 0.01
# The last bytes read, which are checked to notice a file that was truncated and has grown again.
TAIL_BYTES = 256
GZIP_START, PARQUET_START = b"\x1f\x8b", b"PAR1"


class _Cursor(RawIOBase):
    """Reads a file from a position of its own, so that two readings do not disturb each other."""

    def __init__(self, file: FileIO, position: int) -> None:
        self.file = file
        self.position = position

    def read(self, size: int = -1) -> bytes:
        self.file.seek(self.position)
        block = self.file.read(size)
        self.position += len(block)
        return block


class Source:
    """An open input. `live` says that it may have to be waited for.

    `restarts` counts the times that a followed file was rotated or truncated. Once it has gone up,
    the rows come from the start of the new file, which `status` then describes.
    """

    def __init__(self, file: FileIO, name: str, follow: bool, interrupt: Interrupt) -> None:
        self.name = name
        self.interrupt = interrupt
        self.status = os.fstat(file.fileno())
        self.restarts = 0
        self.file = file
        self._follow = follow
        self._regular = stat.S_ISREG(self.status.st_mode)
        self._origin = file.tell() if self._regular else 0
        start = _Cursor(file, self._origin).read(len(PARQUET_START)) if self._regular else b""
        self._gzipped = start.startswith(GZIP_START) or name.lower().endswith(".gz")
        self.is_parquet = name.lower().endswith(".parquet") or start == PARQUET_START
        self.live = follow or not self._regular
        self.fraction_read = 0.0
        if self._gzipped and self.live:
            raise OptionError(f"{name} is gzipped and unfinished; pipe it through zcat")
        if self.is_parquet and self.live:
            raise OptionError(f"{name} is Parquet, which can be read only from a finished file")

    def blocks(self) -> Iterator[bytes]:
        """Whatever has arrived since the last block, until the end or an interrupt."""
        if not self._regular:
            return self._pipe_blocks()
        return self._followed_blocks() if self._follow else self._file_blocks()

    def whole(self) -> bytes:
        """All of a document, which cannot be read in parts."""
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block)
            size += len(block)
            if max(size, self.status.st_size) > DOCUMENT_LIMIT_BYTES:
                raise CommandError(
                    f"{self.name} is larger than {DOCUMENT_LIMIT_BYTES / 1e6:g} MB, the limit for "
                    "GPX and GeoJSON; split it, or convert it to CSV, which has no limit"
                )
        if self.interrupt:
            error = CommandError(f"interrupted before the end of {self.name}; nothing was written")
            error.status = self.interrupt.status
            raise error
        return b"".join(blocks)

    def _file_blocks(self) -> Iterator[bytes]:
        cursor = _Cursor(self.file, self._origin)
        stream = gzip.GzipFile(fileobj=cursor, mode="rb") if self._gzipped else cursor
        while not self.interrupt:
            try:
                block = stream.read(BLOCK_BYTES)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise CommandError(f"{self.name} is not a whole gzip file: {error}") from error
            if not block:
                return
            self.fraction_read = cursor.position / max(self.status.st_size, 1)
            yield block

    def _followed_blocks(self) -> Iterator[bytes]:
        position, tail = self._origin, b""
        while not self.interrupt:
            # Asked before reading, so that the old file's last rows are not missed.
            rotated = self._is_rotated()
            data = _Cursor(self.file, position - len(tail)).read(len(tail) + BLOCK_BYTES)
            if not data.startswith(tail):
                self._restart("truncated")
                position, tail = 0, b""
            elif block := data[len(tail) :]:
                position, tail = position + len(block), data[-TAIL_BYTES:]
                self.fraction_read = position / max(self.status.st_size, 1)
                yield block
            elif rotated:
                with FileIO(self.file.name) as new:
                    os.dup2(new.fileno(), self.file.fileno(), inheritable=False)
                self._restart("replaced")
                position, tail = 0, b""
            else:
                time.sleep(POLL_SECONDS)

    def _is_rotated(self) -> bool:
        """Has another file the name? Until it has rows, the writer may be on the old one."""
        try:
            status = os.stat(self.file.name)
        except FileNotFoundError:
            return False
        return status.st_size > 0 and not os.path.samestat(status, self.status)

    def _restart(self, event: str) -> None:
        self.restarts += 1
        self.status = os.fstat(self.file.fileno())
        print(f"{self.name} was {event}; reading it from its start.", file=sys.stderr)

    def _pipe_blocks(self) -> Iterator[bytes]:
        """A thread empties the pipe, so that a fast writer's small writes make large blocks."""
        arrived: queue.Queue[bytes | OSError] = queue.Queue(max(BLOCK_BYTES // PIPE_BYTES, 1))
        descriptor = os.dup(self.file.fileno())
        threading.Thread(target=_pump, args=(descriptor, arrived), daemon=True).start()
        ended = False
        while not ended:
            ended = bool(self.interrupt)
            try:
                parts = [arrived.get(timeout=POLL_SECONDS)]
            except queue.Empty:
                continue
            parts += [arrived.get() for _ in range(arrived.qsize())]
            yield b"".join(part for part in parts if isinstance(part, bytes))
            if isinstance(parts[-1], OSError):
                raise parts[-1]
            ended = ended or not parts[-1]


def _pump(descriptor: int, arrived: queue.Queue[bytes | OSError]) -> None:
    try:
        while part := os.read(descriptor, PIPE_BYTES):
            arrived.put(part)
        arrived.put(b"")
    except OSError as error:
        arrived.put(error)
    finally:
        os.close(descriptor)


@contextmanager
def open_source(path: Path, follow: bool, interrupt: Interrupt) -> Iterator[Source]:
    """Open a file, or standard input for `-`."""
    standard = str(path) == "-"
    with FileIO(sys.stdin.fileno() if standard else str(path), closefd=not standard) as file:
        if standard and file.isatty():
            print("Reading rows from the keyboard; Ctrl-D ends them.", file=sys.stderr)
        yield Source(file, "standard input" if standard else path.name, follow, interrupt)

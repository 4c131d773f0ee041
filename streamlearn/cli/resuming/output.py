"""An output file that can be cut back to where it stood at a checkpoint."""

import os
import zlib
from pathlib import Path
from types import TracebackType
from typing import BinaryIO

from streamlearn.cli.destination import Destination
from streamlearn.cli.errors import CommandError

READ_BYTES = 1 << 20


class ResumableFile(Destination):
    """Written in place. It is left as it is until the first write, even of nothing."""

    resumed = ("_size", "_checksum")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._target = path
        self._size = self._checksum = 0

    def check(self, advice: str) -> None:
        """Refuse a file that does not start with what has been written."""
        if not self._size:
            return
        if not self._target.exists():
            raise CommandError(f"--output {self._target} is missing; {advice}")
        left, checksum = self._size, 0
        with self._target.open("rb") as file:
            while block := file.read(min(left, READ_BYTES)):
                left, checksum = left - len(block), zlib.crc32(block, checksum)
        if left or checksum != self._checksum:
            fault = "is shorter than" if left else "differs from"
            raise CommandError(f"--output {self._target} {fault} what was written; {advice}")

    def write(self, data: bytes) -> None:
        try:
            super().write(data)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._target)) from None
        self._size += len(data)
        self._checksum = zlib.crc32(data, self._checksum)

    def sync(self) -> None:
        """A state must never reach the disk ahead of the output that it counts on."""
        if self._file:
            os.fsync(self._file.fileno())

    def _open(self) -> BinaryIO:
        file = self._target.open("ab", buffering=0)
        file.truncate(self._size)
        return file

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._file:
            self._file.close()

"""Where results go, without harm to the input or to an earlier result."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self

from streamlearn.cli.errors import OptionError


def check_targets(source: os.stat_result, targets: Mapping[str, Path | None]) -> None:
    """Refuse, before any work, files that cannot be written or are in use as something else."""
    seen: dict[Path, str] = {}
    for option, path in targets.items():
        if path is None:
            continue
        exists = path.exists()
        if path.is_dir():
            raise OptionError(f"{option} {path} is a folder; name a file")
        if not path.parent.is_dir():
            raise OptionError(f"{option} {path}: there is no folder {path.parent}")
        if not os.access(path if exists else path.parent, os.W_OK):
            raise OptionError(f"{option} {path} cannot be written: permission denied")
        if exists and stat.S_ISREG(source.st_mode) and os.path.samestat(source, path.stat()):
            raise OptionError(f"{option} {path} is the input; choose another file")
        other = seen.setdefault(path.resolve(), option)
        if other != option:
            raise OptionError(f"{other} and {option} are the same file")


class Destination:
    """Standard output or a file, flushed at every write.

    A file that already holds something is replaced only when the run ends well. Until then the
    results go to a `.partial` file beside it, which a failed run leaves behind.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._partial: Path | None = None
        self._file: BinaryIO | None = None if path else sys.stdout.buffer

    def __enter__(self) -> Self:
        return self

    def write(self, data: bytes) -> None:
        self._file = self._file or self._open()
        view = memoryview(data)
        while view:  # Unbuffered output may take only a part.
            view = view[self._file.write(view) :]
        self._file.flush()

    def _open(self) -> BinaryIO:
        assert self._path is not None
        if not (self._path.is_file() and self._path.stat().st_size):
            return self._path.open("wb")
        self._path = self._path.resolve()
        descriptor, name = tempfile.mkstemp(".partial", f"{self._path.name}.", self._path.parent)
        self._partial = Path(name)
        shutil.copymode(self._path, self._partial)
        return os.fdopen(descriptor, "wb")

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._path is None:
            return
        if error is None:
            self.write(b"")
        if self._file:
            self._file.close()
        if self._partial and error is None:
            self._partial.replace(self._path)
        elif self._partial:
            print(f"{self._path} is unchanged; results so far: {self._partial}", file=sys.stderr)

"""One run of a job under `--state`.

A checkpoint holds the job with its pieces still open, its place in the input, and the length of the
output. A later run passes over the rows that are done, and cuts the output back to that length. So
nothing that `finish` writes to a file is ever part of a checkpoint, and the input may yet grow.
"""

import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from streamlearn.cli.columns import Columns
from streamlearn.cli.destination import Destination
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.reader import Batch
from streamlearn.cli.resuming.output import ResumableFile
from streamlearn.cli.resuming.place import OtherInput, Place, split
from streamlearn.cli.resuming.request import StateRequest
from streamlearn.cli.resuming.snapshot import decode, encode, restore, snapshot
from streamlearn.cli.source import Source
from streamlearn.storage.atomic import atomic_write
from streamlearn.storage.container import check_size, read_header

# More frequent checkpoints leave less to do again after a kill, and write more to the disk.
CHECKPOINT_SECONDS = 1.0
# Checkpoints of many keys are spaced out, so that they take no more than this share of the time.
CHECKPOINT_SHARE = 0.05


class Resumable(Protocol):
    """Its results must not depend on how the rows are batched. See `snapshot` for `resumed`."""

    @property
    def resumed(self) -> tuple[str, ...]: ...

    @property
    def columns(self) -> Columns | None:
        """Those of the input, by the time of its first batch."""

    def update(self, batch: Batch) -> None:
        """Track a batch, and write what it settles."""

    def finish(self) -> None:
        """Settle what is open, and write the rest."""


class Session:
    """Feeds a job the rows that it has not had, and saves it from time to time."""

    def __init__(
        self, request: StateRequest, source: Source, output: Path | None, prints: bool = True
    ) -> None:
        """`prints` is false for a job that writes nothing as it goes."""
        # Standard output, a named pipe or a device cannot take back what it was given.
        rewinds = output is not None and (output.is_file() or not output.exists())
        self._file = ResumableFile(output) if output and rewinds else None
        self.destination = self._file or Destination(output)
        self._request = replace(request, settings={**request.settings, "to_file": rewinds})
        self._may_grow = rewinds or not prints
        self._path = request.path
        self._source = source
        self._place = Place()
        self._followed = source.live and stat.S_ISREG(source.status.st_mode)
        self._same_name = False
        self._restarts = 0
        self._closed = False  # whether the last pieces have been printed for good
        self._unsaved = False
        self._due = 0.0
        self.paused: str | None = None
        """What to say in place of a summary, if the run was interrupted."""

    @contextmanager
    def holding(self, job: Resumable) -> Iterator[None]:
        """Lock the state, and bring the job to where it was saved."""
        if self._path.exists() and not self._path.is_file():
            raise OptionError(f"--state {self._path} is not an ordinary file")
        # The state itself is replaced at each checkpoint, so it cannot carry the lock.
        lock = FileLock(f"{self._path.resolve()}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise CommandError(f"{self._path} is in use by another process") from None
        try:
            self._job = job
            if self._path.exists() and self._path.stat().st_size:
                self._load()
            yield
        finally:
            lock.release()

    def run(self, batches: Iterable[Batch], advance: Callable[[], None]) -> None:
        """Go on until the input ends, is interrupted or turns out to be bad."""
        self._due = time.monotonic() + CHECKPOINT_SECONDS
        fault, last = None, None
        for batch in self._new_rows(batches, advance):
            if isinstance(batch, CommandError):
                fault = batch
                break
            if last:
                self._update(last)
            if self._may_grow and not self._source.live:
                # A file's last row may be half written, and so read differently next time.
                batch, last = split(batch, len(batch.times) - 1)
            self._update(batch)
            if time.monotonic() >= self._due:
                self._save()
        if self._source.interrupt:
            self._save()
            self.paused = f"Stopped; the same command carries on from {self._path}."
            return
        if not self._place.caught_up:
            raise fault or self._other(
                f"it ends before the {self._place.rows:,} rows that are done"
            )
        if self._may_grow:
            self._save()
            if last:
                self._job.update(last)
            if last or self._place.rows or not fault:
                self._job.finish()
                if self._file:
                    self._file.write(b"")
                    self._file.sync()
        else:
            if not fault and not self._closed:
                self._job.finish()
                self._closed = self._unsaved = bool(self._place.rows)
            self._save()
        if fault:
            raise fault

    def _new_rows(
        self, batches: Iterable[Batch], advance: Callable[[], None]
    ) -> Iterator[Batch | CommandError]:
        """A fault of the input is yielded: unlike one in `update`, it leaves the job whole."""
        try:
            for batch in batches:
                # What a reader gives up on being interrupted may not be what it would have given.
                if self._source.interrupt:
                    return
                self._place.numbered = bool(self._job.columns and self._job.columns.time is None)
                self._notice_rotation(batch)
                batch = self._place.new_part(batch)
                if len(batch.times):
                    if self._closed:
                        raise CommandError(
                            f"{self._source.name} has grown, but its last pieces have been printed "
                            f"and cannot be taken back; delete {self._path} and use --output"
                        )
                    yield batch
                advance()
        except OtherInput as difference:
            yield self._other(str(difference))
        except CommandError as fault:
            yield fault

    def _notice_rotation(self, batch: Batch) -> None:
        source = self._source
        if source.restarts == self._restarts:
            if not (self._followed and self._same_name and self._place.is_successor(batch)):
                return
            print(
                f"{source.name} was rotated while this command was not running; carrying on from "
                "its start, without any rows that the old file gained.",
                file=sys.stderr,
            )
        if not self._closed:
            self._place.next_file()
        # The old file cannot be read again, so its rows are saved without delay.
        self._restarts, self._due = source.restarts, 0.0

    def _update(self, batch: Batch) -> None:
        if len(batch.times):
            self._job.update(batch)
            self._place.add(batch)
            self._unsaved = True

    def _other(self, difference: str) -> CommandError:
        piped = self._source.live and not self._followed
        advice = "send the stream again from its start" if piped else "give the same file"
        return CommandError(
            f"{self._source.name} is not the input that {self._path} was saved from: "
            f"{difference}; {advice}, or delete {self._path} to start again"
        )

    def _load(self) -> None:
        advice = f"restore it, or delete {self._path} to start again"
        try:
            with self._path.open("rb") as file:
                check_size(self._path.stat().st_size)
                read_header(start := file.read(32))
                saved = decode(start + file.read())
        except ValueError as error:
            raise CommandError(f"cannot resume from {self._path}: {error}; {advice}") from error
        self._request.check(saved["settings"])
        if self._file:
            restore(self._file, saved["output"])
            self._file.check(advice)
        restore(self._job, saved["job"])
        restore(self._place, saved["place"])
        self._closed, self._same_name = saved["closed"], saved["input"] == self._source.name

    def _save(self) -> None:
        if not self._unsaved:
            return
        start = time.monotonic()
        state = {
            "settings": self._request.settings,
            "input": self._source.name,
            "place": snapshot(self._place),
            "output": self._file and snapshot(self._file),
            "closed": self._closed,
            "job": snapshot(self._job),
        }
        try:
            data = encode(state)
        except ValueError as error:
            raise CommandError(f"cannot save {self._path}: {error}") from error
        if self._file:
            self._file.sync()
        try:
            with atomic_write(self._path.resolve()) as file:
                file.write(data)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None
        end = time.monotonic()
        self._unsaved = False
        self._due = end + max(CHECKPOINT_SECONDS, (end - start) / CHECKPOINT_SHARE)

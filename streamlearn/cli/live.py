"""`--live`: a window, in a process of its own, on the sketches that `--plot` would save.

A command keeps its sketches up to date exactly as for `--plot`, and adds three lines::

    with LiveWindow(source.name, wanted=live) as window:   # OptionError if there is no display
        for batch in window.watching(reader):
            ...                                 # feed tracker and sketch; take what has settled
            window.show(sketch, tracker)        # for each pair that the batch fed
        ...                                     # finish the trackers; add their last pieces

With `wanted=False` all three do nothing. Each sketch is a panel; many trackers may share one. The
open pieces are read from `tracker.pieces`, so the settled ones must have been taken; leave the
tracker out if it has none to show. Alerts given to `SignalSketch.add_alerts` appear as well.
Leaving the block does not wait for the user: the window stays until it is closed.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Protocol, Self, TypeVar

from streamlearn.cli.errors import OptionError
from streamlearn.plotting.scene import Columns, Sketch

T = TypeVar("T")

FRAME_SECONDS = 0.05
# Frames are spaced out so that making them takes no more than this share of the time.
FRAME_SHARE = 0.1
# Only the trackers fed most recently have their open pieces drawn.
SHOWN_TRACKERS = 500
# How long a finished command waits for a stuck window to take the last frame.
LAST_FRAME_SECONDS = 3.0


class Tracking(Protocol):
    @property
    def pieces(self) -> Any: ...


class LiveWindow:
    """A thread sends whole frames, so a slow window skips some and the command never waits on it.

    The thread looks at sketches and trackers only while the command is fetching input, which also
    lets it show the last points before a pause.
    """

    def __init__(self, title: str, wanted: bool = True) -> None:
        self._title = title
        self._active = wanted
        self._sketches: dict[Sketch, None] = {}
        # Oldest first, each with its open pieces, or None if they have to be read again.
        self._open: dict[tuple[Sketch, Tracking], Columns | None] = {}
        self._busy = threading.Lock()
        self._changed = threading.Event()
        self._ended = False
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self._busy.acquire()
        if self._active:
            threading.Thread(target=self._serve, args=(_WindowProcess(),), daemon=True).start()
            self._changed.set()
        return self

    def watching(self, batches: Iterable[T]) -> Iterator[T]:
        """The same batches. The window is brought up to date while the next is awaited."""
        remaining = iter(batches)
        while True:
            self._busy.release()
            try:
                batch = next(remaining)
            except StopIteration:
                return
            finally:
                self._busy.acquire()
            yield batch

    def show(self, sketch: Sketch, tracker: Tracking | None = None) -> None:
        """Note that a sketch, and the tracker whose open pieces go with it, have changed."""
        if not self._active:
            return
        self._sketches[sketch] = None
        if tracker is not None:
            self._open.pop((sketch, tracker), None)
            self._open[sketch, tracker] = None
            if len(self._open) > SHOWN_TRACKERS:
                del self._open[next(iter(self._open))]
        self._changed.set()

    def __exit__(self, *_error: object) -> None:
        self._ended = True
        self._open = dict.fromkeys(self._open)
        self._changed.set()
        self._busy.release()
        if self._active:
            self._done.wait(LAST_FRAME_SECONDS)

    def _serve(self, window: "_WindowProcess") -> None:
        try:
            with suppress(OSError):  # The user closed the window.
                self._send_frames(window)
            if not self._sketches:
                window.close()  # Nothing came, so there is nothing to look at.
        finally:
            self._active = False
            self._done.set()
            if reason := window.wait():
                print(f"The live window failed: {reason}", file=sys.stderr)

    def _send_frames(self, window: "_WindowProcess") -> None:
        while self._changed.wait():
            with self._busy:
                start = time.thread_time()
                self._changed.clear()
                frame, last = self._frame(), self._ended
            window.send(frame)
            if last:
                return
            due = time.monotonic() + (time.thread_time() - start) / FRAME_SHARE
            time.sleep(FRAME_SECONDS)
            while not self._ended and time.monotonic() < due:
                time.sleep(FRAME_SECONDS)

    def _frame(self) -> bytes:
        unsettled: dict[Sketch, list[Columns]] = {sketch: [] for sketch in self._sketches}
        for (sketch, tracker), columns in self._open.items():
            if columns is None:
                columns = self._open[sketch, tracker] = tracker.pieces.columns()
            unsettled[sketch].append(columns)
        scenes = [sketch.scene(pieces, live=True) for sketch, pieces in unsettled.items()]
        state = " (ended)" if self._ended else "" if scenes else " (waiting for input)"
        return pickle.dumps((self._title + state, scenes), pickle.HIGHEST_PROTOCOL)


class _WindowProcess:
    """It shares none of the command's streams, so a pipeline ends though the window is open."""

    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "streamlearn.plotting.window"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert self._process.stdout
        if b"READY" not in map(bytes.strip, self._process.stdout):
            reason = self.wait() or "it was stopped"
            raise OptionError(f"--live cannot open a window: {reason}; use --plot FILE instead")

    def send(self, frame: bytes) -> None:
        assert self._process.stdin
        view = memoryview(frame)
        while view:  # Unbuffered, so that a stuck window cannot hold a lock at exit.
            view = view[os.write(self._process.stdin.fileno(), view) :]

    def close(self) -> None:
        self._process.terminate()

    def wait(self) -> str | None:
        """Wait until the window is gone. If it failed, say why."""
        self._process.communicate()
        with self._errors as errors:
            errors.seek(0)
            lines = errors.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines and self._process.returncode > 0 else None

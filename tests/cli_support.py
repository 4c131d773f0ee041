"""Running the command, in this process or in another."""

import io
import json
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from streamlearn.cli import run, source

# Only so that a broken command fails its test instead of hanging the suite.
PATIENCE_SECONDS = 120
STEP = "t,v\n0,1\n1,1\n2,1\n3,9\n4,9\n5,9\n"


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def pieces(self) -> list[dict]:
        return [json.loads(line) for line in self.out.splitlines()]

    def fields(self, *names: str) -> list[tuple]:
        return [tuple(piece[name] for name in names) for piece in self.pieces]


def command(*arguments: object, block_bytes: int = source.BLOCK_BYTES) -> Outcome:
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(source, "BLOCK_BYTES", block_bytes),
    ):
        status = run([str(argument) for argument in arguments])
    out.seek(0)
    lines = err.getvalue().splitlines(keepends=True)
    return Outcome(status, out.read(), "".join(x for x in lines if not x.startswith("Compiling")))


def track(folder: Path, table: str | bytes, *arguments: object, **keywords: int) -> Outcome:
    """Track a table with a tolerance of 0.5, unless the arguments give another."""
    path = folder / "input.csv"
    path.write_bytes(table.encode() if isinstance(table, str) else table)
    return command("track", path, "--tolerance", 0.5, *arguments, **keywords)


def curve(
    folder: Path, text: str | bytes, *arguments: object, name: str = "input.csv", **keywords: int
) -> Outcome:
    """Track a file's curves with a tolerance of 0.5, unless the arguments give another."""
    path = folder / name
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return command("curve", path, "--tolerance", 0.5, *arguments, **keywords)


def assert_refused(outcome: Outcome, status: int, message: str) -> None:
    """The command failed with one line that names the cause."""
    assert (outcome.status, outcome.err.count("\n")) == (status, 1), outcome.err
    assert message in outcome.err


@contextmanager
def started(*arguments: object) -> Iterator[subprocess.Popen]:
    """The command as a process of its own, with pipes on all three streams."""
    line = [sys.executable, "-m", "streamlearn", *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def next_piece(process: subprocess.Popen) -> dict:
    lines = queue.Queue()
    threading.Thread(target=lambda: lines.put(process.stdout.readline()), daemon=True).start()
    return json.loads(lines.get(timeout=PATIENCE_SECONDS))

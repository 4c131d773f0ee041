"""The loop of every tracking command: read a chunk, track it, write what has settled."""

import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from streamlearn.cli.destination import Destination, check_targets
from streamlearn.cli.errors import CommandError
from streamlearn.cli.live import LiveWindow
from streamlearn.cli.notices import compile_notice, progress_bar
from streamlearn.cli.reader import Batch
from streamlearn.cli.resuming.request import StateRequest
from streamlearn.cli.resuming.session import Resumable, Session
from streamlearn.cli.source import Source

# Enough for every stage of a tracker to run once.
WARM_UP_POINTS = 3_000


@dataclass(frozen=True)
class Results:
    """Where the results go."""

    output: Path | None
    plot: Path | None
    live: bool
    quiet: bool

    @property
    def drawn(self) -> bool:
        return self.live or self.plot is not None


class Job(Resumable, Protocol):
    """What one command does with its input."""

    def warm_up(self) -> None:
        """Load the kernels now, so that no piece of a live stream has to wait for one."""

    def batches(self) -> Iterable[Batch]: ...

    def plot(self, path: Path, title: str) -> None: ...

    def summary(self) -> str: ...


def run_job(
    source: Source,
    results: Results,
    state: StateRequest | None,
    new_job: Callable[[Destination, LiveWindow], Job],
) -> None:
    """Track a source until it ends, is interrupted or turns out to be bad."""
    targets = {"--output": results.output, "--plot": results.plot}
    check_targets(source.status, targets | {"--state": state.path if state else None})
    session = Session(state, source, results.output) if state else None
    destination = session.destination if session else Destination(results.output)
    window = LiveWindow(source.name, results.live)
    job = new_job(destination, window)
    # Pieces printed to the terminal would tear the bar, and show progress well enough.
    bar_wanted = not results.quiet and (results.output is not None or not sys.stdout.isatty())
    try:
        with (
            session.holding(job) if session else nullcontext(),
            compile_notice(),
            window,
            destination,
            progress_bar(source, bar_wanted) as advance,
        ):
            if source.live:
                job.warm_up()
            if session:
                session.run(window.watching(job.batches()), advance)
            else:
                _run(job, window, advance)
    except BrokenPipeError:
        return
    if results.plot:
        job.plot(results.plot, source.name)
    if not results.quiet:
        paused = session.paused if session else None
        print(paused or job.summary(), file=sys.stderr)


def _run(job: Job, window: LiveWindow, advance: Callable[[], None]) -> None:
    started = False
    try:
        for batch in window.watching(job.batches()):
            job.update(batch)
            started = True
            advance()
    except CommandError:
        if started:
            job.finish()
        raise
    job.finish()

"""Rows done and the running metric, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from streamlearn.cli.notices import PROGRESS_AFTER_SECONDS

# Between the lines of a log. A terminal has a bar instead.
LOG_SECONDS = 5.0
_BAR_SECONDS = 0.1


@contextmanager
def progress(
    state: Callable[[], tuple[str, float | None]], wanted: bool
) -> Iterator[Callable[[], None]]:
    """Gives a function to call often. `state` gives a line, and the share done if it is known."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + (PROGRESS_AFTER_SECONDS if terminal else LOG_SECONDS)
    bar = None
    with ExitStack() as stack:

        def advance() -> None:
            nonlocal bar, due
            if not wanted or time.monotonic() < due:
                return
            due = time.monotonic() + (_BAR_SECONDS if terminal else LOG_SECONDS)
            line, share = state()
            if not terminal:
                print(line if share is None else f"{share:.0%}: {line}", file=sys.stderr)
                return
            if bar is None:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bar.add_task(line, total=None if share is None else 1)
                stack.enter_context(bar)
            bar.update(bar.task_ids[0], description=line, completed=share)

        yield advance

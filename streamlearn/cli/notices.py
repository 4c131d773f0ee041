"""What a command says on standard error while it works."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from numba.core import event

from streamlearn.cli.source import Source

# A file that is done sooner than this needs no bar, nor the time that rich takes to import.
PROGRESS_AFTER_SECONDS = 0.5


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _event: object) -> None:
        if not self.said:
            print("Compiling for this machine; later runs start at once.", file=sys.stderr)
        self.said = True

    def on_end(self, _event: object) -> None:
        """Numba requires it; there is nothing to add."""


@contextmanager
def compile_notice() -> Iterator[None]:
    """Explain the wait, once, if a kernel is not in numba's cache."""
    with event.install_listener("numba:compile", _CompileNotice()):
        yield


@contextmanager
def progress_bar(source: Source, wanted: bool) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each chunk. Only a long file on a terminal shows a bar."""
    if not wanted or source.live or not sys.stderr.isatty():
        yield lambda: None
        return
    due = time.monotonic() + PROGRESS_AFTER_SECONDS
    bar = None
    with ExitStack() as stack:

        def advance() -> None:
            nonlocal bar
            if bar is None and time.monotonic() >= due and source.fraction_read < 1:
                from rich.console import Console
                from rich.markup import escape
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bar.add_task(escape(source.name), total=1)
                stack.enter_context(bar)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=source.fraction_read)

        yield advance


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

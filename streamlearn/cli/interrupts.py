"""Ctrl-C and SIGTERM as a request to stop, honoured between chunks."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType


@dataclass
class Interrupt:
    """The signal that asked the command to stop, or 0."""

    number: int = 0

    def __bool__(self) -> bool:
        return self.number != 0

    @property
    def status(self) -> int:
        """The exit status that shells expect."""
        return 128 + self.number if self else 0


@contextmanager
def deferred_interrupts() -> Iterator[Interrupt]:
    """Note the first signal instead of raising it mid-chunk. A second one ends the process."""
    interrupt = Interrupt()
    numbers = (signal.SIGINT, signal.SIGTERM)

    def note(number: int, _frame: FrameType | None) -> None:
        interrupt.number = number
        for each in numbers:
            signal.signal(each, signal.SIG_DFL)

    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield interrupt
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

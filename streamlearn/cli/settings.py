"""Options that become a tracker's arguments."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self, TypeVar

from streamlearn.cli.errors import OptionError
from streamlearn.cli.options import duration

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    """The arguments that all trackers take."""

    tolerance: float | None
    max_pieces: int | None
    max_delay: float | timedelta | None
    max_gap: float | timedelta | None

    @classmethod
    def of(
        cls, tolerance: float | None, max_pieces: int | None, delay: str | None, gap: str | None
    ) -> Self:
        return cls(
            tolerance, max_pieces, duration(delay, "--max-delay"), duration(gap, "--max-gap")
        )

    def build(self, kind: Callable[..., T], **more: Any) -> T:
        """A tracker. If it refuses an argument, the error names the option."""
        arguments = vars(self) | more
        try:
            return kind(**arguments)
        except ValueError as error:
            names = rf"\b({'|'.join(arguments)})\b"
            message = re.sub(names, lambda name: "--" + name[0].replace("_", "-"), str(error))
            raise OptionError(message) from error

    def check_units(self, dated: bool, timed: bool = True) -> None:
        """Refuse a duration with a unit unless the times are dates."""
        if dated or not any(isinstance(each, timedelta) for each in (self.max_delay, self.max_gap)):
            return
        if not timed:
            raise OptionError(
                "the points have no times, so --max-delay and --max-gap count points and take "
                "no unit"
            )
        raise OptionError(
            "the times are plain numbers, so --max-delay and --max-gap must be too, "
            "in the same units"
        )

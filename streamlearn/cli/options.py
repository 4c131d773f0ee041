"""Options that mean the same in every command."""

import re
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamlearn.cli.errors import OptionError, quoted

UNITS = {
    "microseconds": ("us",),
    "milliseconds": ("ms",),
    "seconds": ("s", "sec", "second", "seconds"),
    "minutes": ("m", "min", "minute", "minutes"),
    "hours": ("h", "hr", "hour", "hours"),
    "days": ("d", "day", "days"),
    "weeks": ("w", "week", "weeks"),
}
PICTURE_SUFFIXES = (".png", ".svg")


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


class CurveFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    GPX = "gpx"
    GEOJSON = "geojson"
    SVG = "svg"

    @classmethod
    def of(cls, path: Path | None) -> "CurveFormat":
        """The format that a file's suffix names, or else JSON Lines."""
        suffix = path.suffix.lower().lstrip(".") if path else ""
        return {**{form.value: form for form in cls}, "json": cls.GEOJSON}.get(suffix, cls.JSONL)


class InputFormat(StrEnum):
    CSV = "csv"
    GPX = "gpx"
    GEOJSON = "geojson"

    @classmethod
    def of(cls, path: Path) -> "InputFormat":
        """The format that a file's suffix names, gzipped or not, or else CSV."""
        form = CurveFormat.of(Path(path.name.lower().removesuffix(".gz")))
        return {each.value: each for each in cls}.get(form.value, cls.CSV)


Input = Annotated[Path, Argument(metavar="FILE", help="CSV, JSON Lines or Parquet; - is stdin.")]
Time = Annotated[str | None, Option(metavar="COL", help="The column of times.")]
Values = Annotated[
    list[str] | None, Option("--value", metavar="COL", help="A column to track; may be repeated.")
]
By = Annotated[str | None, Option(metavar="COL", help="Track each key in this column on its own.")]
RowNumbers = Annotated[bool, Option("--row-numbers", help="Use row numbers, from 0, as times.")]
MaxDelay = Annotated[
    str | None, Option(metavar="D", help="Settle each point within this time: 90, 30s, 5min, 2h.")
]
MaxGap = Annotated[str | None, Option(metavar="D", help="End a piece at a hole longer than this.")]
Follow = Annotated[bool, Option("--follow", "-f", help="Keep reading as the file grows.")]
Form = Annotated[
    Format | None, Option("--format", help="By default jsonl, or csv for an --output named .csv.")
]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here instead of to stdout.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the result to a .png or .svg.")]
Live = Annotated[bool, Option("--live", help="Watch the tracker at work in a window.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No progress bar and no summary.")]


def duration(text: str | None, option: str) -> int | float | timedelta | None:
    """A bare number, in the units of the times, or a number with a unit."""
    if text is None:
        return None
    try:
        for unit, spellings in UNITS.items():
            if match := re.fullmatch(rf"(.*[\d.]) ?(?:{'|'.join(spellings)})", text.strip()):
                return timedelta(**{unit: float(match[1])})
        return int(text) if text.isdecimal() else float(text)
    except (ValueError, OverflowError):
        raise OptionError(
            f"{option} {quoted(text)} is not a duration such as 90, 30s, 5min or 2h"
        ) from None


def output_format(form: Format | None, output: Path | None) -> Format:
    return form or (Format.CSV if output and output.suffix.lower() == ".csv" else Format.JSONL)


def check_picture(path: Path | None) -> None:
    if path is not None and path.suffix.lower() not in PICTURE_SUFFIXES:
        raise OptionError(f"--plot {path} must end in {' or '.join(PICTURE_SUFFIXES)}")

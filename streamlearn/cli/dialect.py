"""What the user says about how a table is written: the options of every command that reads one."""

import functools
import inspect
import re
import zoneinfo
from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from streamlearn.cli.errors import OptionError, quoted


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class Epoch(StrEnum):
    S = "s"
    MS = "ms"
    US = "us"
    NS = "ns"


@dataclass(frozen=True)
class Dialect:
    """Each field is an option. Whatever is None is worked out from the table, or asked for."""

    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether the first row names the columns."),
    ] = None
    separator: Annotated[
        str | None,
        Option(metavar="CHAR", help="Comma, semicolon, tab, | and space are found without it."),
    ] = None
    skip_lines: Annotated[
        int | None, Option(metavar="N", min=0, help="The table starts after this many lines.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For text that is not UTF-8: cp1252, utf-16.")
    ] = None
    decimal: Annotated[
        DecimalMark | None, Option(help="The decimal mark, for numbers such as 1,234.")
    ] = None
    date_order: Annotated[
        DateOrder | None, Option(help="Day, month and year, for dates such as 03/04/2025.")
    ] = None
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of dates that name none: Europe/Paris.")
    ] = None
    epoch: Annotated[
        Epoch | None, Option(help="Numeric times are dates, counted from 1970 in this unit.")
    ] = None
    reverse: Annotated[
        bool | None,
        Option("--reverse/--no-reverse", help="Whether to read a file from its last row up."),
    ] = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "separator", _separator(self.separator))
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise OptionError(
                f"--encoding {quoted(self.encoding or '')} is not one such as cp1252 or utf-16"
            ) from None
        if self.timezone is not None and self.timezone not in zoneinfo.available_timezones():
            raise OptionError(
                f"--timezone {quoted(self.timezone)} is not a zone such as Europe/Paris or UTC"
            )

    def given(self) -> list[str]:
        """The options that were given, without their leading dashes."""
        names = (field.name for field in fields(self))
        return [name.replace("_", "-") for name in names if getattr(self, name) is not None]


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `dialect` parameter to typer as one option for each of its fields."""
    options = inspect.signature(Dialect).parameters
    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for name, own in inspect.signature(command).parameters.items()
        for each in (options.values() if name == "dialect" else [own])
    ]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        dialect = Dialect(**{name: given.pop(name) for name in options if name in given})
        command(**given, dialect=dialect)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def _separator(text: str | None) -> str | None:
    if text is None or re.fullmatch(r'[^\w"\r\n\x80-\U0010ffff]', text):
        return text
    if mark := {"tab": "\t", r"\t": "\t", "space": " "}.get(text):
        return mark
    raise OptionError(f"--separator {quoted(text)} is not one punctuation mark, tab or space")


UNSTATED = Dialect()

"""The `--state` option, and the settings that every run on one state must share."""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Self

from typer import Option

from streamlearn.cli.errors import OptionError

State = Annotated[
    Path | None,
    Option(metavar="FILE", help="Keep progress here, so that the same command can carry on."),
]
# Fields that are not named as their options are.
OPTIONS = {
    "command": "the command",
    "values": "the choice of columns",
    "supported": "the use of --supports",
    "third": "--z or --ele",
    "geographic": "--planar or the kind of coordinates",
    "timed": "--no-time",
    "form": "--format",
    "input_form": "--input-format",
    "drawn": "the use of --plot or --live",
    "to_file": "the use of --output",
    "in_file_order": "whether the input is a finished file, which orders the rows of a CSV",
}


@dataclass(frozen=True)
class StateRequest:
    """A state file, and whatever besides the input decides the output."""

    path: Path
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, path: Path | None, **settings: Any) -> Self | None:
        """A dataclass among the settings stands for its fields."""
        return None if path is None else cls(path, _flat(settings))

    def check(self, saved: Mapping[str, Any]) -> None:
        for name in {**self.settings, **saved}:
            then, now = saved.get(name), self.settings.get(name)
            if then != now:
                option = OPTIONS.get(name, "--" + name.replace("_", "-"))
                shown = name == "command" or option == "--format" or name not in OPTIONS
                values = f" (then {_shown(then)}, now {_shown(now)})" * shown
                raise OptionError(
                    f"{self.path} was saved with other settings: {option} differs{values}; "
                    "use the same ones, or another --state"
                )


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if is_dataclass(value):
            flat |= _flat(vars(value))
        elif isinstance(value, list | tuple):
            flat[name] = list(value) or None
        else:
            flat[name] = value.value if isinstance(value, Enum) else value
    return flat


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "unset" if value is None else {"True": "on", "False": "off"}.get(str(value), str(value))

"""Errors that reach the user as one line, with no traceback."""

import json

# Enough of a cell to recognise it, without flooding the terminal.
SHOWN_CHARACTERS = 60


class CommandError(Exception):
    """The input cannot be read, or the result cannot be written."""

    status = 1


class OptionError(CommandError):
    """The options make no sense, alone or for this input."""

    status = 2


def quoted(text: str) -> str:
    """The user's text on one short line, with its control characters escaped."""
    if len(text) > SHOWN_CHARACTERS:
        text = text[:SHOWN_CHARACTERS] + "..."
    return json.dumps(text, ensure_ascii=not text.isprintable())

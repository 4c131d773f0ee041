"""Options that `learn` and `predict` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Supports = Annotated[
    Path | None, Option(metavar="FOLDER", help="A SupportLibrary of classifiers to reuse.")
]
Trusted = Annotated[
    bool, Option("--trusted", help="Load pickled supports, which can run any code.")
]

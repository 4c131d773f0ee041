"""The `streamlearn` command: one module a subcommand, over a shared reader and writer."""

import gc
import os
import sys
from collections.abc import Sequence

import typer

from streamlearn.cli.changes import changes
from streamlearn.cli.curve import curve
from streamlearn.cli.demo import demo
from streamlearn.cli.errors import CommandError
from streamlearn.cli.learn import learn
from streamlearn.cli.predict import predict
from streamlearn.cli.track import track

app = typer.Typer(
    help="Learn from streams by best-first merging of local models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(track)
app.command()(curve)
app.command()(changes)
app.command()(learn)
app.command()(predict)
app.command()(demo)


def run(arguments: Sequence[str]) -> int:
    """Run one command line in this process and return its exit status."""
    try:
        app(list(arguments), prog_name="streamlearn")
    except SystemExit as ending:
        return int(ending.code or 0)
    except CommandError as error:
        print(f"streamlearn: {error}", file=sys.stderr)
        return error.status
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"streamlearn: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    return 0


def main() -> None:
    """The console script."""
    # Importing numba and polars makes a great many lasting objects. Searching them for cycles,
    # at start-up and again at exit, would take longer than tracking most files.
    gc.set_threshold(500_000)
    status = run(sys.argv[1:])
    gc.freeze()
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more at exit, and would complain of a closed pipe or a full disk.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)

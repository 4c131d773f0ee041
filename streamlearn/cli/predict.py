"""`streamlearn predict`: its options. The work is in `learning`, which is slow to import."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamlearn.cli import options
from streamlearn.cli.destination import Destination, check_targets
from streamlearn.cli.dialect import UNSTATED, Dialect, reads_tables
from streamlearn.cli.errors import OptionError
from streamlearn.cli.interrupts import deferred_interrupts
from streamlearn.cli.learning.models import read_supports
from streamlearn.cli.learning.options import Supports, Trusted
from streamlearn.cli.source import open_source


@reads_tables
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="From learn --save, or from Python.")],
    file: options.Input = Path("-"),
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy to the results; may be repeated.")
    ] = None,
    coverage: Annotated[
        float, Option(metavar="P", help="The share of targets that intervals should hold.")
    ] = 0.9,
    supports: Supports = None,
    trusted: Trusted = False,
    follow: options.Follow = False,
    form: options.Form = None,
    output: options.Output = None,
    dialect: Dialect = UNSTATED,
    quiet: options.Quiet = False,
) -> None:
    """Print a saved model's prediction for each row, with probabilities or an interval.

    Columns are matched by name, in any order. Extra ones are ignored, and some may be missing.
    """
    if not 0 < coverage < 1:
        raise OptionError(f"--coverage must be between 0 and 1, such as 0.9, not {coverage:g}")
    if output and output.exists() and output.samefile(model):
        raise OptionError(f"--output {output} is the model; choose another file")
    form = options.output_format(form, output)
    with deferred_interrupts() as interrupt, open_source(file, follow, interrupt) as source:
        from streamlearn.cli.learning.predicting import Predictor, run_predictions
        from streamlearn.cli.notices import compile_notice
        from streamlearn.cli.writer import Writer

        check_targets(source.status, {"--output": output})
        flat = form is options.Format.CSV
        with suppress(BrokenPipeError), compile_notice(), Destination(output) as destination:
            predictor = Predictor(model, read_supports(supports, trusted), coverage, flat)
            writer = Writer(destination, form)
            run_predictions(predictor, source, dialect, keep or (), writer, quiet)
    if interrupt:
        raise typer.Exit(interrupt.status)

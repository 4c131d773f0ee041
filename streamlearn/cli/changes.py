"""`streamlearn changes`: its options. The work is in `detectors`, which is slow to import."""

from pathlib import Path
from typing import Annotated

import typer

from streamlearn.cli import options
from streamlearn.cli.dialect import UNSTATED, Dialect, reads_tables
from streamlearn.cli.errors import OptionError
from streamlearn.cli.interrupts import deferred_interrupts
from streamlearn.cli.resuming.request import State, StateRequest
from streamlearn.cli.source import open_source


@reads_tables
def changes(
    file: options.Input = Path("-"),
    time: options.Time = None,
    values: options.Values = None,
    by: options.By = None,
    segments: Annotated[
        bool, typer.Option("--segments", help="Print the segmentation at the end, not alerts.")
    ] = False,
    follow: options.Follow = False,
    form: options.Form = None,
    output: options.Output = None,
    state: State = None,
    plot: options.Plot = None,
    live: options.Live = False,
    row_numbers: options.RowNumbers = False,
    dialect: Dialect = UNSTATED,
    quiet: options.Quiet = False,
) -> None:
    """Print each change in a signal's level or slope as soon as it is certain.

    There is nothing to tune. Columns are given by name, or by number from 1; of two columns, the
    first is the time.
    """
    options.check_picture(plot)
    if segments and follow:
        raise OptionError("--segments needs an input that ends, so it cannot be used with --follow")
    form = options.output_format(form, output)
    with deferred_interrupts() as interrupt, open_source(file, follow, interrupt) as source:
        from streamlearn.cli.columns import Request
        from streamlearn.cli.detectors import Alerts, Segments
        from streamlearn.cli.loop import Results, run_job
        from streamlearn.cli.writer import Writer

        keys = () if by is None else (by,)
        request = Request(time, values or (), keys, row_numbers, dialect)
        results = Results(output, plot, live, quiet)
        resumable = StateRequest.of(
            state,
            command="changes",
            request=request,
            segments=segments,
            form=form,
            drawn=results.drawn,
        )
        job = Segments if segments else Alerts
        run_job(
            source,
            results,
            resumable,
            lambda out, window: job(
                source, request, Writer(out, form), window if results.drawn else None
            ),
        )
    if interrupt:
        raise typer.Exit(interrupt.status)

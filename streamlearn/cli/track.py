"""`streamlearn track`: its options. The work is in `signals`, which is slow to import."""

from pathlib import Path
from typing import Annotated

import typer

from streamlearn.cli import options
from streamlearn.cli.dialect import UNSTATED, Dialect, reads_tables
from streamlearn.cli.errors import OptionError
from streamlearn.cli.interrupts import deferred_interrupts
from streamlearn.cli.resuming.request import State, StateRequest
from streamlearn.cli.settings import Settings
from streamlearn.cli.source import open_source


@reads_tables
def track(
    file: options.Input = Path("-"),
    time: options.Time = None,
    values: options.Values = None,
    by: options.By = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="X", help="No point is farther from its piece.")
    ] = None,
    max_pieces: Annotated[
        int | None, typer.Option(metavar="N", help="Summarise each signal in this many pieces.")
    ] = None,
    max_degree: Annotated[
        int, typer.Option(metavar="N", help="0: constants, 1: lines, 2: quadratics, 3: cubics.")
    ] = 1,
    joined: Annotated[
        bool, typer.Option("--joined", help="Lines that meet end to end, at points of the signal.")
    ] = False,
    max_delay: options.MaxDelay = None,
    max_gap: options.MaxGap = None,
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
    """Print each piece of a signal as soon as it is final.

    With neither --tolerance nor --max-pieces, the signal is followed down to its noise.
    Columns are given by name, or by number from 1; of two columns, the first is the time.
    """
    options.check_picture(plot)
    if joined and max_degree != 1:
        raise OptionError("--joined makes lines, so it cannot be used with --max-degree")
    settings = Settings.of(tolerance, max_pieces, max_delay, max_gap)
    form = options.output_format(form, output)
    with deferred_interrupts() as interrupt, open_source(file, follow, interrupt) as source:
        from streamlearn.cli.columns import Request
        from streamlearn.cli.loop import Results, run_job
        from streamlearn.cli.signals import JoinedSignals, Signals
        from streamlearn.cli.writer import Writer

        keys = () if by is None else (by,)
        request = Request(time, values or (), keys, row_numbers, dialect)
        results = Results(output, plot, live, quiet)
        resumable = StateRequest.of(
            state,
            command="track",
            request=request,
            settings=settings,
            joined=joined,
            max_degree=max_degree,
            form=form,
            drawn=results.drawn,
        )
        run_job(
            source,
            results,
            resumable,
            lambda destination, window: (JoinedSignals if joined else Signals)(
                source,
                request,
                settings,
                max_degree,
                Writer(destination, form),
                window if results.drawn else None,
            ),
        )
    if interrupt:
        raise typer.Exit(interrupt.status)

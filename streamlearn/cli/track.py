"""`streamlearn track`: its options. The work is in `tracking`, which is slow to import."""

from pathlib import Path
from typing import Annotated

import typer

from streamlearn.cli import options
from streamlearn.cli.interrupts import deferred_interrupts
from streamlearn.cli.source import open_source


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
    max_delay: options.MaxDelay = None,
    max_gap: options.MaxGap = None,
    follow: options.Follow = False,
    form: options.Form = None,
    output: options.Output = None,
    plot: options.Plot = None,
    row_numbers: options.RowNumbers = False,
    header: options.Header = None,
    separator: options.Separator = None,
    quiet: options.Quiet = False,
) -> None:
    """Print each piece of a signal as soon as it is final.

    With neither --tolerance nor --max-pieces, the signal is followed down to its noise.
    Columns are given by name, or by number from 1; of two columns, the first is the time.
    """
    options.check_picture(plot)
    with deferred_interrupts() as interrupt, open_source(file, follow, interrupt) as source:
        from streamlearn.cli.columns import Request
        from streamlearn.cli.tracking import Results, Settings, track_source

        track_source(
            source,
            Request(
                time, values or (), by, row_numbers, header, options.separator_character(separator)
            ),
            Settings(
                tolerance,
                max_pieces,
                max_degree,
                options.duration(max_delay, "--max-delay"),
                options.duration(max_gap, "--max-gap"),
            ),
            Results(options.output_format(form, output), output, plot, quiet),
        )
    if interrupt:
        raise typer.Exit(interrupt.status)

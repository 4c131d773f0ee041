"""`streamlearn learn`: its options. The work is in `learning`, which is slow to import."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from streamlearn.cli import options
from streamlearn.cli.destination import check_targets
from streamlearn.cli.dialect import UNSTATED, Dialect, reads_tables
from streamlearn.cli.errors import OptionError
from streamlearn.cli.interrupts import deferred_interrupts
from streamlearn.cli.learning.cluster import Cluster
from streamlearn.cli.learning.models import MODELS, Task, read_supports
from streamlearn.cli.learning.options import Supports, Trusted
from streamlearn.cli.resuming.request import State, StateRequest
from streamlearn.cli.source import open_source


@reads_tables
def learn(
    file: options.Input = Path("-"),
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help=f"{', '.join(MODELS)}.")] = None,
    task: Annotated[
        Task | None,
        Option("--task", metavar="TASK", help="regression or classification; else by the target."),
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="Read as categories; may be repeated.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to leave out; may be repeated.")
    ] = None,
    supports: Supports = None,
    trusted: Trusted = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the model here.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the learning curve to a .png or .svg.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Learn in N local processes, with Dask.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Learn on a running Dask cluster.")
    ] = None,
    state: State = None,
    follow: options.Follow = False,
    dialect: Dialect = UNSTATED,
    quiet: options.Quiet = False,
) -> None:
    """Learn to predict a column, testing on each row before learning it.

    Numbers, categories and dates are told apart and encoded. Ctrl-C stops, and saves what has
    been learnt. Columns are given by name, or by number from 1.
    """
    options.check_picture(plot)
    cluster = Cluster.of(workers, scheduler, state=state, follow=follow, plot=plot)
    with deferred_interrupts() as interrupt, open_source(file, follow, interrupt) as source:
        from streamlearn.cli.learning.plan import Wishes
        from streamlearn.cli.learning.training import run_learning

        wishes = Wishes(target, model, task, bool(supports), categorical or (), ignore or ())
        if wishes.settled()[1] is Task.CLUSTERING and plot:
            raise OptionError("clusters have no metric, so there is no learning curve to --plot")
        check_targets(source.status, {"--save": save, "--plot": plot, "--state": state})
        resumable = StateRequest.of(state, command="learn", wishes=wishes, dialect=dialect)
        library = read_supports(supports, trusted)
        run_learning(source, dialect, wishes, library, save, plot, resumable, quiet, cluster)
    if interrupt:
        raise typer.Exit(interrupt.status)

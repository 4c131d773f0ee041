"""`streamlearn curve`: its options. The work is in `curves`, which is slow to import."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from streamlearn.cli import options
from streamlearn.cli.dialect import UNSTATED, Dialect, reads_tables
from streamlearn.cli.errors import OptionError
from streamlearn.cli.interrupts import deferred_interrupts
from streamlearn.cli.options import CurveFormat, InputFormat
from streamlearn.cli.resuming.request import State, StateRequest
from streamlearn.cli.settings import Settings
from streamlearn.cli.source import open_source

Axes = tuple[str | None, str | None, str | None]


@reads_tables
def curve(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="CSV, GPX or GeoJSON, gzipped or not; - is stdin."),
    ] = Path("-"),
    x: Annotated[str | None, Option("--x", metavar="COL", help="The column of x.")] = None,
    y: Annotated[str | None, Option("--y", metavar="COL", help="The column of y.")] = None,
    z: Annotated[str | None, Option("--z", metavar="COL", help="The column of z.")] = None,
    lon: Annotated[str | None, Option(metavar="COL", help="Longitudes, in degrees.")] = None,
    lat: Annotated[str | None, Option(metavar="COL", help="Latitudes, in degrees.")] = None,
    ele: Annotated[str | None, Option(metavar="COL", help="Elevations, in metres.")] = None,
    time: options.Time = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Each key in this column is a curve; may be repeated."),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="X", help="No point is farther from its piece; in metres on the Earth."),
    ] = None,
    max_pieces: Annotated[
        int | None, Option(metavar="N", help="Summarise each curve in this many pieces.")
    ] = None,
    bezier: Annotated[bool, Option("--bezier", help="Use cubics where they save pieces.")] = False,
    max_delay: options.MaxDelay = None,
    max_gap: options.MaxGap = None,
    no_time: Annotated[bool, Option("--no-time", help="Track the shape, ignoring times.")] = False,
    flat: Annotated[bool, Option("--flat", help="Ignore elevation or z.")] = False,
    planar: Annotated[
        bool, Option("--planar", help="Take the coordinates as plain numbers, not degrees.")
    ] = False,
    follow: options.Follow = False,
    input_form: Annotated[
        InputFormat | None, Option("--input-format", help="By default from FILE's suffix, or csv.")
    ] = None,
    form: Annotated[
        CurveFormat | None, Option("--format", help="By default from --output's suffix, or jsonl.")
    ] = None,
    output: options.Output = None,
    state: State = None,
    plot: options.Plot = None,
    live: options.Live = False,
    dialect: Dialect = UNSTATED,
    quiet: options.Quiet = False,
) -> None:
    """Track a pen stroke, an outline or a GPS trace as lines and Bezier curves.

    With neither --tolerance nor --max-pieces, the curve is followed down to its noise. Columns
    named x, y, z, or lon, lat, ele, and time need not be given. With times, the tolerance holds
    for the position at each point's own time.
    """
    options.check_picture(plot)
    form, input_form = form or CurveFormat.of(output), input_form or InputFormat.of(file)
    geographic, pair, third = _coordinates((x, y, z), (lon, lat, ele), planar)
    _exclusive({"--time": time is not None, "--no-time": no_time})
    _exclusive({"--z" if z else "--ele": third is not None, "--flat": flat})
    if bezier and form not in (CurveFormat.JSONL, CurveFormat.SVG):
        raise OptionError(
            f"{form} holds only straight lines, so --bezier would break the tolerance; "
            "leave it out, or use --format jsonl or svg"
        )
    if input_form is not InputFormat.CSV:
        for_tables = {"x": x, "y": y, "z": z, "lon": lon, "lat": lat, "ele": ele, "time": time}
        others = {
            "by": by,
            "follow": follow,
            "state": state,
            **dict.fromkeys(dialect.given(), True),
        }
        if wrong := [name for name, value in {**for_tables, **others}.items() if value]:
            raise OptionError(f"--{wrong[0]} is for CSV input, and this is {input_form}")
    settings = Settings.of(tolerance, max_pieces, max_delay, max_gap)
    with deferred_interrupts() as interrupt, open_source(file, follow, interrupt) as source:
        from streamlearn.cli.columns import Request
        from streamlearn.cli.curves.job import Curves, Plan
        from streamlearn.cli.curves.table import Reading
        from streamlearn.cli.loop import Results, run_job

        request = Request(time, pair, by or (), False, dialect)
        reading = Reading(geographic, third, flat, not no_time)
        plan = Plan(input_form, request, reading, settings, bezier, form)
        results = Results(output, plot, live, quiet)
        resumable = StateRequest.of(
            state,
            command="curve",
            plan=plan,
            drawn=results.drawn,
            in_file_order=plan.in_file_order(source),
        )
        run_job(
            source,
            results,
            resumable,
            lambda out, window: Curves(source, plan, out, window if results.drawn else None),
        )
    if interrupt:
        raise typer.Exit(interrupt.status)


def _coordinates(
    plane: Axes, earth: Axes, planar: bool
) -> tuple[bool | None, list[str], str | None]:
    """Whether they are geographic, if that was said; the first two columns; and the third."""
    on_plane, on_earth = (any(name is not None for name in axes) for axes in (plane, earth))
    _exclusive({"--planar": planar, "--lon and --lat": on_earth})
    _exclusive({"--x, --y and --z": on_plane, "--lon, --lat and --ele": on_earth})
    *first_two, third = earth if on_earth else plane
    pair = [name for name in first_two if name is not None]
    if len(pair) == 1:
        raise OptionError(f"give both {'--lon and --lat' if on_earth else '--x and --y'}")
    return on_earth if on_earth or on_plane or planar else None, pair, third


def _exclusive(given: dict[str, bool]) -> None:
    if all(given.values()):
        raise OptionError(f"give either {' or '.join(given)}")

"""The loop of `streamlearn track`: read a chunk, track it, write what has settled."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from streamlearn import SignalTracker
from streamlearn.cli.columns import Request
from streamlearn.cli.destination import Destination, check_targets
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.notices import compile_notice, counted, progress_bar
from streamlearn.cli.options import Format
from streamlearn.cli.reader import Reader
from streamlearn.cli.signals import Signals
from streamlearn.cli.source import Source
from streamlearn.cli.writer import Writer

# Enough for every stage of the tracker to run once.
WARM_UP_POINTS = 3_000


@dataclass(frozen=True)
class Settings:
    """The arguments of `SignalTracker`."""

    tolerance: float | None
    max_pieces: int | None
    max_degree: int
    max_delay: float | timedelta | None
    max_gap: float | timedelta | None

    def tracker(self) -> SignalTracker:
        try:
            return SignalTracker(**vars(self))
        except ValueError as error:
            names = rf"\b({'|'.join(vars(self))})\b"
            message = re.sub(names, lambda name: "--" + name[0].replace("_", "-"), str(error))
            raise OptionError(message) from error

    @property
    def needs_dates(self) -> bool:
        return any(isinstance(each, timedelta) for each in (self.max_delay, self.max_gap))


@dataclass(frozen=True)
class Results:
    """What to write, and where."""

    form: Format
    output: Path | None
    plot: Path | None
    quiet: bool


def track_source(source: Source, request: Request, settings: Settings, results: Results) -> None:
    """Track a source until it ends, is interrupted or turns out to be bad."""
    check_targets(source.status, {"--output": results.output, "--plot": results.plot})
    settings.tracker()  # Bad settings are refused before any input is awaited.
    labels = ["key"] * (request.by is not None) + ["column"] * (len(request.values) > 1)
    signals = Signals(settings.tracker, labels, settings.max_degree, results.plot is not None)
    reader = Reader(source, request)
    # Pieces printed to the terminal would tear the bar, and show progress well enough.
    bar_wanted = not results.quiet and (results.output is not None or not sys.stdout.isatty())
    try:
        with (
            compile_notice(),
            Destination(results.output) as destination,
            progress_bar(source, bar_wanted) as advance,
        ):
            if source.live:
                _warm_up(settings)
            _run(reader, signals, Writer(destination, results.form), settings, advance)
    except BrokenPipeError:
        return
    if results.plot:
        _plot(signals, results.plot, source.name)
    if not results.quiet:
        print(_summary(reader, signals), file=sys.stderr)


def _run(
    reader: Reader,
    signals: Signals,
    writer: Writer,
    settings: Settings,
    advance: Callable[[], None],
) -> None:
    try:
        for batch in reader:
            if settings.needs_dates and batch.dates is None:
                raise OptionError(
                    "the times are plain numbers, so --max-delay and --max-gap must be too, "
                    "in the same units"
                )
            if (pieces := signals.update(batch)) is not None:
                writer.write(pieces)
            advance()
    except CommandError:
        if signals.all:
            writer.write(signals.finish())
        raise
    writer.write(signals.finish())


def _warm_up(settings: Settings) -> None:
    """Load the kernels now, so that no piece of a live stream has to wait for one."""
    tracker = replace(settings, max_delay=None, max_gap=None).tracker()
    t = np.arange(WARM_UP_POINTS)
    y = np.sin(t / 50) * 10 * (settings.tolerance or 1.0)
    tracker.update_many(t, y)
    tracker.finish()
    tracker.take_settled().columns()


def _plot(signals: Signals, path: Path, name: str) -> None:
    from streamlearn.plotting.signals import save_signals

    sketches = [signal.sketch for signal in signals.all.values() if signal.sketch]
    if len(sketches) < len(signals.all):
        name += f": the first {len(sketches)} of {len(signals.all):,} signals"
    save_signals(sketches, path, name)


def _summary(reader: Reader, signals: Signals) -> str:
    trackers = [signal.tracker for signal in signals.all.values()]
    parts = [counted(reader.rows, "row"), f"{reader.rows_skipped:,} skipped"]
    if len(trackers) > 1:
        parts.append(counted(len(trackers), "signal"))
    parts.append(counted(signals.n_pieces, "piece"))
    if signals.n_pieces:
        ratio = sum(tracker.n_points for tracker in trackers) / signals.n_pieces
        parts += [f"compression {ratio:,.1f}:1", f"worst error {signals.worst_error:.6g}"]
    events = {
        "missing value": sum(tracker.n_missing for tracker in trackers),
        "gap": sum(tracker.n_gaps for tracker in trackers),
        "backward time step": sum(tracker.n_steps_back for tracker in trackers),
    }
    return ", ".join(parts + [counted(number, noun) for noun, number in events.items() if number])

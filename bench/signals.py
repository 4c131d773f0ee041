"""SignalTracker beside RDP, ruptures, ADWIN and the exact optima."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import ruptures
from river.drift import ADWIN
from simplification.cutil import simplify_coords_idx

from bench.oracles import fewest_lines, least_squared_error
from bench.table import Row, ratio_row, seconds, speed_row
from streamlearn import SignalTracker

SHAPES = {
    "random walk": lambda n: np.random.default_rng(n).normal(size=n).cumsum(),
    "straight line": lambda n: 0.37 * np.arange(n),
    "square root": lambda n: np.sqrt(np.arange(n)),
}


def noisy_wave(n):
    return np.sin(np.sqrt(np.arange(n)) / 3) + np.random.default_rng(n).normal(0, 0.01, n)


def track(y, t=None, **settings):
    tracker = SignalTracker(**settings)
    tracker.update_many(np.arange(len(y)) if t is None else t, y)
    tracker.finish()
    return tracker


def rows(data: Path) -> Iterator[Row]:
    files = sorted((data / "signals").glob("*.csv*"))
    real = [pl.read_csv(file)[:, 1].cast(float).to_numpy() for file in files]
    made = [make(10**k) for make in (SHAPES["random walk"], noisy_wave) for k in (3, 4, 5)]
    huge = [SHAPES["random walk"](10**k) for k in (6, 7)]
    for settings in ({}, {"tolerance": 1}, {"max_pieces": 9}):
        track(real[0], **settings)
    yield from with_tolerance(real + made + huge)
    yield from least_squares(real, made)
    yield from one_at_a_time(real)
    yield from growth()


def with_tolerance(series):
    worst, fewest, to_rdp, curves, times = 0.0, [], [], [], []
    for y in series:
        for share in (0.01, 0.05):
            t, tolerance = np.arange(len(y), dtype=float), share * np.ptp(y)
            tracker = track(y, t, tolerance=tolerance)
            worst = max(worst, np.abs(tracker.predict(t) - y).max() / tolerance)
            fewest.append(len(tracker.pieces) / fewest_lines(t, y, tolerance))
            cubics = track(y, t, tolerance=tolerance, max_degree=3)
            curves.append(len(cubics.pieces) / len(tracker.pieces))
            rdp = partial(simplify_coords_idx, np.c_[t * 1e3 * np.ptp(y), y], tolerance)
            to_rdp.append(len(tracker.pieces) / (len(rdp()) - 1))
            ours = seconds(partial(track, y, t, tolerance=tolerance))
            times.append((ours / len(y), seconds(rdp) / len(y)))
    yield Row("worst error, in tolerances", f"{worst:.10f}", "", "1", worst <= 1)
    yield ratio_row("lines within a tolerance", "the fewest possible", fewest, 1.02)
    yield ratio_row("the same", "RDP's segments, which are joined", to_rdp, None)
    yield ratio_row("pieces with `max_degree=3`", "our lines", curves, None)
    yield speed_row("`update_many`, tolerance", "Rust RDP", times, 5)


def least_squares(real, made):
    t = np.arange(1500.0)

    def over_optimum(y, **settings):
        tracker = track(y, **settings)
        error = np.sum((tracker.predict(t[: len(y)]) - y) ** 2)
        return error / least_squared_error(t, y, len(tracker.pieces))

    for name, series in (("real", real), ("generated", made)):
        ratios = [over_optimum(y[:1500]) for y in series]
        yield ratio_row(f"squared error, default mode, {name}", "the optimum", ratios, 1.08)
    ratios = [over_optimum(y[:1500], max_pieces=k) for y in real + made for k in (5, 30)]
    yield ratio_row("squared error, `max_pieces` 5 and 30", "the optimum", ratios, None)

    times, budgets = [], []
    for y in real + made:
        columns = np.c_[y, np.arange(len(y)), np.ones(len(y))]
        cuts = min(len(track(y).pieces) - 1, len(y) // 11)
        peer = seconds(lambda: ruptures.BottomUp(model="linear").fit(columns).predict(cuts))  # noqa: B023
        times.append((seconds(partial(track, y)) / len(y), peer / len(y)))
        budgets.append((seconds(partial(track, y, max_pieces=20)) / len(y), peer / len(y)))
    yield speed_row("`update_many`, default mode", "ruptures `BottomUp`", times, 50)
    yield speed_row("`update_many`, `max_pieces=20`", "ruptures `BottomUp`", budgets, None)


def one_at_a_time(real):
    def ours(values, tolerance, taking):
        tracker = SignalTracker(tolerance)
        for t, y in enumerate(values):
            tracker.update(t, y)
            if taking:
                tracker.take_settled()
        tracker.finish()

    def adwin(values):
        detector = ADWIN()
        for _, y in enumerate(values):
            detector.update(y)

    for what, share, taking, target in [
        ("`update`, tolerance", 0.01, False, 1 / 1.5),
        ("`update`, default mode", None, False, None),
        ("`update` and `take_settled` at every point, tolerance", 0.01, True, None),
    ]:
        times = []
        for y in real:
            run = partial(ours, y.tolist(), share and share * np.ptp(y), taking)
            times.append((seconds(run) / len(y), seconds(partial(adwin, y.tolist())) / len(y)))
        yield speed_row(what, "`ADWIN.update`", times, target)


def stream(tracker, columns):
    """Feed a tracker in chunks, taking what settles."""
    for start in range(0, len(columns[0]), 50_000):
        tracker.update_many(*(column[start : start + 50_000] for column in columns))
        tracker.take_settled()
    tracker.finish()


def growth_row(what, runs):
    """From pairs of calls, the second on ten times the points of the first."""
    ratios, peaks = [], []
    for small, large in runs:
        small()
        ratios.append(seconds(large) / seconds(small))
        for run in (small, large):
            tracemalloc.start()
            run()
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
    ours = (
        f"at most {max(ratios):.1f}x the time; {max(peaks[::2]):.1f} to {max(peaks[1::2]):.1f} MB"
    )
    return Row(what, ours, "", "15x; flat", max(ratios) <= 15)


def growth():
    def run(y, mode):
        t, settings = np.arange(len(y)), {"tolerance": 0.01 * np.ptp(y)} if mode is None else mode
        return lambda: stream(SignalTracker(**settings), (t, y))

    for name, mode in (("tolerance", None), ("default mode", {}), ("budget", {"max_pieces": 20})):
        runs = ([run(make(n), mode) for n in (10**6, 10**7)] for make in SHAPES.values())
        yield growth_row(f"1e6 to 1e7 points, {name}", runs)

"""TrendForecaster and TrendFeatures beside the last value, Holt-Winters and a rolling mean."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl
from river import feature_extraction, stats, time_series, utils

from bench.table import Row, seconds, speed_row
from streamlearn.tracking.changes.features import TrendFeatures
from streamlearn.tracking.changes.forecast import TrendForecaster

HORIZONS = 1, 10
GRACE = 3  # values that Holt-Winters needs before it can forecast
# Holt-Winters has no defaults, so it gets the best of these for each series and horizon.
SMOOTHING = (0.3, None), (0.9, None), (0.5, 0.1), (0.9, 0.5)


def scaled_errors(model, y):
    """Mean absolute errors, test-then-train, over those of repeating the last value."""
    most, forecasts = max(HORIZONS), []
    for at, value in enumerate(y.tolist()):
        model.learn_one(value)
        if at >= GRACE:
            forecasts.append(model.forecast(most))
    made, y = np.array(forecasts), y[GRACE:]
    return [
        np.abs(made[:-h, h - 1] - y[h:]).mean() / np.abs(y[:-h] - y[h:]).mean() for h in HORIZONS
    ]


def signals(data):
    files = sorted((data / "signals").glob("*.csv*"))
    return {f.name.split(".")[0]: pl.read_csv(f)[:, 1].cast(float).to_numpy() for f in files}


def annotated(data):
    folder, found = data / "changepoints", {}
    for name in json.loads((folder / "annotations.json").read_text()):
        series = json.loads((folder / f"{name}.json").read_text())["series"]
        if len(series) == 1:
            y = np.array(series[0]["raw"], float)
            found[name] = y[~np.isnan(y)]  # Holt-Winters cannot take a missing value
    return found


def holt_winters(y):
    return np.min([scaled_errors(time_series.HoltWinters(*each), y) for each in SMOOTHING], axis=0)


def accuracy(group, series, each):
    ours = np.array([scaled_errors(TrendForecaster(), y) for y in series.values()])
    theirs = np.array([holt_winters(y) for y in series.values()])
    for k, h in enumerate(HORIZONS):
        mean, wins = fmean(ours[:, k]), (ours[:, k] < 1).sum()
        text = f"{mean:.3f} (worst {ours[:, k].max():.3f}, {wins} of {len(ours)} below 1)"
        peer = f"Holt-Winters {fmean(theirs[:, k]):.3f}"
        yield Row(f"scaled error {h} ahead, {group}", text, peer, "below 1", mean < 1)
    for name, a, b in zip(series, ours, theirs, strict=True) if each else ():
        cells = f"{a[0]:.3f}, {a[1]:.3f}", f"Holt-Winters {b[0]:.3f}, {b[1]:.3f}"
        yield Row(f"1 and 10 ahead, {name}", *cells, "", None)


def forecasting(make, values):
    model = make()
    for at, value in enumerate(values):
        model.learn_one(value)
        if at >= GRACE:
            model.forecast(10)


def transforming(make, values):
    model = make()
    for value in values:
        x = {"x": value}
        model.learn_one(x)
        model.transform_one(x)


def rolling_mean():
    return feature_extraction.Agg("x", None, utils.Rolling(stats.Mean, window_size=50))


def rows(data: Path) -> Iterator[Row]:
    real = signals(data)
    yield from accuracy("real signals", real, True)
    yield from accuracy("change-point series", annotated(data), False)
    parts = [y[:4000].tolist() for y in real.values()]
    holt = partial(time_series.HoltWinters, 0.5, 0.1)
    for what, run, ours, peer, theirs in (
        ("learn, forecast 10", forecasting, TrendForecaster, "Holt-Winters", holt),
        ("learn, transform", transforming, partial(TrendFeatures, "x"), "`Agg`", rolling_mean),
    ):
        times = [[seconds(partial(run, m, y)) / len(y) for m in (ours, theirs)] for y in parts]
        yield speed_row(what, peer, times, None)

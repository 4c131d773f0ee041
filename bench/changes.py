"""ChangeDetector beside ruptures, ADWIN and FOCuS."""

import json
import math
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import ruptures
from changepoint_online import Focus, Gaussian
from river.drift import ADWIN

from bench.table import Row, seconds, speed_row
from streamlearn import ChangeDetector


def covering(marks, found, size):
    """As van den Burg and Williams (2020) define it, averaged over the annotators."""

    def cover(truth):
        spans = list(pairwise([0, *found, size]))
        return sum(
            (b - a) * max((min(b, d) - max(a, c)) / (max(b, d) - min(a, c)) for c, d in spans)
            for a, b in pairwise([0, *truth, size])
            if b > a
        )

    return np.mean([cover(truth) / size for truth in marks])


def f1(marks, found, margin=5):
    def hits(truth):
        free, count = {0, *found}, 0
        for mark in sorted(truth):
            near = min(free, key=lambda at: (abs(at - mark), at), default=math.inf)
            count += abs(near - mark) <= margin
            free -= {near} if abs(near - mark) <= margin else set()
        return count

    marks = [{0, *truth} for truth in marks]
    precision = hits(set().union(*marks)) / (len(found) + 1)
    recall = np.mean([hits(truth) / len(truth) for truth in marks])
    return 2 * precision * recall / (precision + recall)


def alerts(detector, values):
    found = []
    for at, value in enumerate(values):
        detector.update(value)
        if detector.drift_detected:
            found.append(at)
    return found


def ours(y):
    detector = ChangeDetector()
    alerts(detector, y.tolist())
    return detector.change_points


def by_ruptures(search):
    def segment(y):
        standard = (y - y.mean()) / y.std()
        return search(jump=1).fit(standard).predict(pen=3 * math.log(len(y)))[:-1]

    return segment


def scores(folder, segment):
    table = {}
    for name, marks in json.loads((folder / "annotations.json").read_text()).items():
        series = json.loads((folder / f"{name}.json").read_text())["series"]
        if len(series) == 1:
            y = np.array(series[0]["raw"], float)
            found = segment(y)
            table[name] = covering(marks.values(), found, len(y)), f1(marks.values(), found)
    return table


def rows(data: Path) -> Iterator[Row]:
    for name, segment in {
        "`change_points`": ours,
        "ruptures' PELT": by_ruptures(ruptures.Pelt),
        "ruptures' binary segmentation": by_ruptures(ruptures.Binseg),
        "no change": lambda y: [],
    }.items():
        cover, f = np.mean(list(scores(data / "changepoints", segment).values()), axis=0)
        cells = f"{cover:.3f}, {f:.3f}", ""
        if segment is ours:
            yield Row(f"covering and F1: {name}", *cells, "0.75, 0.75", min(cover, f) >= 0.75)
        else:
            yield Row(name, *cells[::-1], "", None)
    yield from generated()
    yield from real(data / "signals")


def generated():
    random, delays = np.random.default_rng(0), {ChangeDetector: [], ADWIN: []}
    for step in np.repeat([2, 3, 4, 5], 25):
        onset = random.integers(500, 1500)
        y = random.normal(size=onset + 500) + step * (np.arange(onset + 500) >= onset)
        for kind, found in delays.items():
            found.append(
                min([at - onset for at in alerts(kind(), y.tolist()) if at >= onset] or [500])
            )
    mine, theirs = map(np.mean, delays.values())
    yield Row(
        "delay, steps of 2 to 5 deviations",
        f"{mine:.1f} points",
        f"ADWIN {theirs:.1f}",
        "a third",
        3 * mine <= theirs,
    )
    for name, draw in {
        "normal": random.normal,
        "Student-t(3)": lambda size: random.standard_t(3, size),
        **{f"Bernoulli({p})": lambda size, p=p: random.random(size) < p for p in (0.01, 0.1, 0.5)},
    }.items():
        counts = [len(ChangeDetector().update_many(draw(size=100_000))) for _ in range(20)]
        mine = f"{np.mean(counts):.2f} (most {max(counts)})"
        yield Row(f"false alarms in 100,000, {name}", mine, "", "2", max(counts) <= 2)


def real(folder):
    windows, times = json.loads((folder / "anomaly_windows.json").read_text()), []
    for name, spans in windows.items():
        table = pl.read_csv(folder / f"{name}.csv.gz", try_parse_dates=True)
        values = table[:, 1].cast(float).to_list()
        mine, theirs = alerts(ChangeDetector(), values), alerts(ADWIN(), values)
        when = table[:, 0][mine]
        hits = sum(when.is_between(*map(datetime.fromisoformat, span)).any() for span in spans)
        machine, text = "machine" in name, f"{len(mine)}, in {hits} of {len(spans)} windows"
        met = 5 * len(mine) <= len(theirs) and hits >= 3 * machine
        yield Row(
            f"alerts on {name}", text, f"ADWIN {len(theirs)}", "a fifth" + ", in 3" * machine, met
        )
        times.append(both_times(values))
    values = np.random.default_rng(0).normal(size=100_000).tolist()
    times.append(both_times(values))
    yield speed_row("`update`", "ADWIN", times, 1 / 3)

    def focus():
        detector = Focus(Gaussian())
        for value in values[:20_000]:
            detector.update(value)
            detector.statistic()

    yield speed_row("`update`", "FOCuS", [(times[-1][0], seconds(focus) / 20_000)], 10)


def both_times(values):
    runs = (partial(feed, kind, values) for kind in (ChangeDetector, ADWIN))
    return [seconds(run) / len(values) for run in runs]


def feed(kind, values):
    detector = kind()
    for value in values:
        detector.update(value)

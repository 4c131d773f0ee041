"""CurveTracker beside RDP and Schneider's algorithm."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import shapely
from simplification.cutil import simplify_coords_idx

from bench.signals import growth_row, stream
from bench.table import Row, ratio_row, seconds, speed_row
from streamlearn import CurveTracker


def polar(radius, angle):
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)]


SHAPES = {
    "line": lambda n: np.outer(np.arange(n), [0.3, 0.7]),
    "circle": lambda n: polar(1, np.linspace(0, 2 * np.pi, n)),
    "spiral": lambda n: polar(np.linspace(0, 1, n), np.linspace(0, 40 * np.pi, n)),
    "random walk": lambda n: np.random.default_rng(n).normal(size=(n, 2)).cumsum(axis=0),
}


def drive(n):
    """A vehicle that turns smoothly at random, recorded with noise."""
    random = np.random.default_rng(n)
    turns = np.convolve(random.normal(0, 0.3, n), np.hanning(30) / 15, "same")
    return polar(1, turns.cumsum()).cumsum(axis=0) + random.normal(0, 0.05, (n, 2))


def track(curves, t=None, **settings):
    tracker = CurveTracker(**settings)
    for curve in curves:
        tracker.update_many(curve, t)
        tracker.finish()
    return tracker


def inputs(folder):
    """Each input's curves, and its tolerances."""
    read = lambda name: pl.read_csv(next(folder.glob(f"{name}*")))  # noqa: E731
    plane = lambda table, *axes: np.ascontiguousarray(table.select(axes).to_numpy(), float)  # noqa: E731
    for name in ("coast_great_britain", "coast_australia"):
        yield name, [plane(read(name), "lon", "lat")], (0.02, 0.05, 0.1)
    stork = plane(read("gps_stork"), "lon", "lat")
    yield "stork", [(stork - stork[0]) * (75_800, 111_200)], (5, 10, 30)
    strokes = read("pen_").partition_by("character", "drawer", "stroke")
    yield "pen", [plane(each, "x", "y") for each in strokes if len(each) > 1], (1, 2)
    yield "spiral", [SHAPES["spiral"](20_000)], (0.001, 0.01)
    yield "random walk", [SHAPES["random walk"](100_000)], (2, 8)
    yield "drive", [drive(50_000)], (0.3, 2)


def worst_error(curves, tracker):
    points, pieces = np.concatenate(curves), tracker.pieces
    shapes = [
        shapely.LineString(piece.at(np.linspace(0, 1, 2 if piece.degree == 1 else 400)))
        for piece in pieces
    ]
    owners = np.searchsorted([piece.last for piece in pieces], np.arange(len(points)))
    return shapely.distance(shapely.points(points), np.array(shapes)[owners]).max()


def schneider_counts(cases):
    """From npm's fit-curve, whose error is a squared distance. None without Node.js."""
    script = """const fit = require("fit-curve");
    const cases = JSON.parse(require("fs").readFileSync(0));
    const count = ([curves, e]) => curves.reduce((sum, c) => sum + fit(c, e * e).length, 0);
    console.log(JSON.stringify(cases.map(count)));"""
    if not shutil.which("npm"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, text=True, capture_output=True)
        run(["npm", "install", "--prefix", folder, "fit-curve"])
        given = json.dumps([([curve.tolist() for curve in curves], e) for curves, e in cases])
        return json.loads(run(["node", "-e", script], input=given).stdout)


def rows(data: Path, show=lambda *cells: None) -> Iterator[Row]:
    cases = [
        (n, curves, e) for n, curves, tolerances in inputs(data / "curves") for e in tolerances
    ]
    track(cases[0][1], tolerance=1, bezier=True)
    track(cases[0][1], tolerance=1)
    worst, lines, cubics, counts, rust, geos, rates = 0.0, [], [], [], [], [], []
    for name, curves, e in cases:
        size = sum(map(len, curves))
        rdp = lambda: sum(len(simplify_coords_idx(curve, e)) - 1 for curve in curves)  # noqa: B023, E731
        shapes = [shapely.LineString(curve) for curve in curves]
        straight, bent = (partial(track, curves, tolerance=e, bezier=b) for b in (False, True))
        worst = max(worst, worst_error(curves, straight()) / e, worst_error(curves, bent()) / e)
        counts.append(len(bent().pieces))
        lines.append(len(straight().pieces) / rdp())
        cubics.append(counts[-1] / rdp())
        ours = seconds(straight) / size
        rust.append((ours, seconds(rdp) / size))
        geos.append((ours, seconds(partial(shapely.simplify, shapes, e, False)) / size))
        rates.append(size / seconds(bent))
        show(name, e, rdp(), lines[-1], cubics[-1], ours * 1e9, rust[-1][1] / ours, rates[-1])
    yield Row("worst error, in tolerances", f"{worst:.10f}", "", "1", worst <= 1)
    yield ratio_row("lines", "RDP's", lines, 0.8)
    yield speed_row("`update_many`, lines", "Rust RDP", rust, 2)
    yield speed_row("the same", "shapely", geos, None)
    yield ratio_row("pieces with `bezier=True`", "RDP's", cubics, 0.45)
    if theirs := schneider_counts([case[1:] for case in cases]):
        yield ratio_row("the same", "Schneider's", list(np.divide(counts, theirs)), 0.6)
    yield Row(
        "their speed, slowest input", f"{min(rates):,.0f} points/s", "", "50,000", min(rates) >= 5e4
    )
    yield corners()
    yield from other_ways(data / "curves")
    yield from growth()


def noisy_polygon(random):
    """Its points, and the indexes of its corners. Edges have 30 to 120 samples, one unit apart."""
    sides = random.integers(4, 9)
    turns = random.uniform(0.6, 2.2, sides) * random.choice([-1, 1], sides)
    lengths = random.integers(30, 120, sides)
    points = np.vstack([[0, 0], polar(1, np.repeat(turns.cumsum(), lengths)).cumsum(axis=0)])
    return points + random.normal(0, 0.3, points.shape), np.r_[0, lengths.cumsum()]


def corners(draws=200):
    found = 0
    for points, truth in (noisy_polygon(np.random.default_rng(seed)) for seed in range(draws)):
        vertices = np.r_[0, track([points]).pieces.columns()["last"]]
        found += len(vertices) == len(truth) and abs(vertices - truth).max() <= 2
    share = found / draws
    return Row("noisy polygons with every corner found", f"{share:.0%}", "", "90%", share >= 0.9)


def other_ways(folder):
    points = drive(50_000)
    peer = seconds(partial(simplify_coords_idx, points, 0.3)) / len(points)
    fixes, listed = points / 1e5 + (8, 47), list(map(tuple, points.tolist()))

    def one_at_a_time():
        tracker = CurveTracker(0.3)
        for point in listed:
            tracker.update(point)
        tracker.finish()

    for what, run in {
        "`update`, lines": one_at_a_time,
        "lines with times": partial(track, [points], np.arange(len(points)), tolerance=0.3),
        "geographic lines": partial(track, [fixes], tolerance=0.3, geographic=True),
        "default mode": partial(track, [points]),
        "`max_pieces=50`": partial(track, [points], max_pieces=50),
    }.items():
        run()
        yield speed_row(
            f"{what}, on the drive", "Rust RDP", [(seconds(run) / len(points), peer)], None
        )


def growth():
    def run(points, mode):
        settings = mode | ({"tolerance": 0.001 * np.ptp(points)} if "tolerance" in mode else {})
        return lambda: stream(CurveTracker(**settings), (points,))

    for name, mode in {
        "lines": {"tolerance": None},
        "cubics": {"tolerance": None, "bezier": True},
        "default mode": {},
        "budget": {"max_pieces": 20},
    }.items():
        runs = ([run(make(n), mode) for n in (10**5, 10**6)] for make in SHAPES.values())
        yield growth_row(f"1e5 to 1e6 points, {name}", runs)

"""`streamlearn curve` from outside: a long table, its memory, and whole documents."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from bench.command import cached_bytecode
from bench.table import Row

CURVE = (sys.executable, "-m", "streamlearn", "curve", "--quiet")
ROWS = 1_000_000
DOCUMENT_POINTS = 100_000
METRES = ("--tolerance", "10")
# A child's peak memory starts from its parent's, so a small process stands between the two.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def rows(data: Path) -> Iterator[Row]:
    """The rows of the table."""
    with tempfile.TemporaryDirectory() as name, cached_bytecode(Path(name)):
        folder = Path(name)
        pens = data / "curves" / "pen_omniglot_latin.csv.gz"
        strokes = ("--by", "character", "--by", "drawer", "--by", "stroke", "--tolerance", "2")
        seconds = min(_run(pens, *strokes)[0] for _ in range(2))
        yield Row("curve, the pen file's strokes, tolerance 2", f"{seconds:.1f} s", "", "", None)
        yield from _tables(folder)
        yield from _documents(folder)


def _run(*arguments: str | Path) -> tuple[float, float]:
    """The seconds that the command takes, and its peak memory in MB."""
    line = (sys.executable, "-c", PEAK, *CURVE, *arguments, "--output", os.devnull)
    start = time.perf_counter()
    peak = int(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)


def _drive(size: int) -> pl.DataFrame:
    """A fix a second from a wandering vehicle, with about a metre of noise."""
    random = np.random.default_rng(0)
    heading = random.normal(scale=0.1, size=size).cumsum()
    lon, lat = (
        (1e-4 * along(heading).cumsum() + random.normal(scale=1e-5, size=size)).round(7)
        for along in (np.cos, np.sin)
    )
    times = pl.Series(np.datetime64("2025-01-01", "ms") + 1000 * np.arange(size))
    return pl.DataFrame({"time": times.dt.to_string("%FT%TZ"), "lon": lon, "lat": lat})


def _tables(folder: Path) -> Iterator[Row]:
    short, long = folder / "short.csv", folder / "long.csv"
    drive = _drive(4 * ROWS)
    drive.head(ROWS).write_csv(short)
    drive.write_csv(long)
    (_, before), (seconds, after) = (_run(path, *METRES) for path in (short, long))
    rate = f"{len(drive) / seconds / 1e6:.2f} M rows/s"
    yield Row("curve, 4 million timed fixes in CSV, 10 m", rate, "", "", None)
    yield Row(
        "curve, peak memory for 1 and 4 million rows",
        f"{before:.0f} MB, {after:.0f} MB",
        "",
        "within 20%",
        after <= 1.2 * before,
    )


def _documents(folder: Path) -> Iterator[Row]:
    drive = _drive(DOCUMENT_POINTS)
    fixes = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>{when}</time></trkpt>\n'
        for when, lon, lat in drive.rows()
    )
    line = {"type": "LineString", "coordinates": drive.select("lon", "lat").rows()}
    times = {"coordTimes": drive["time"].to_list()}
    texts = {
        "gpx": f'<gpx version="1.1"><trk><trkseg>{fixes}</trkseg></trk></gpx>',
        "geojson": json.dumps({"type": "Feature", "geometry": line, "properties": times}),
    }
    for form, text in texts.items():
        (path := folder / f"drive.{form}").write_text(text)
        seconds, peak = _run(path, *METRES, "--format", form)
        what = f"curve, 100,000 timed fixes, {form} to {form}"
        yield Row(what, f"{seconds:.1f} s, {peak:.0f} MB", "", "", None)

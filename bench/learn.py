"""`streamlearn learn` beside the same model in a plain Python loop."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import polars as pl

import streamlearn
from bench.command import cached_bytecode
from bench.table import Row, seconds
from streamlearn.cli import run

SETS = {
    "regression/bike_hourly.csv.gz": ("cnt", "AffineRegressor", ["dteday"]),
    "regression/kin8nm.csv.gz": (None, "AffineRegressor", []),
    "classification/letter.csv.gz": ("letter", "MixtureClassifier", []),
}
TARGET = 1.3
REPEATS = 3
SCRIPT = """
import csv, sys, streamlearn
path, target, name = sys.argv[1:]
model, read = getattr(streamlearn, name)(), float if "Regressor" in name else str
for row in csv.DictReader(open(path)):
    y = read(row.pop(target))
    x = {name: float(cell) for name, cell in row.items()}
    model.predict_one(x)
    model.learn_one(x, y)
"""


def rows(data: Path) -> Iterator[Row]:
    """Both sides get the same numeric columns, since a plain loop has no encoder."""
    with tempfile.TemporaryDirectory() as folder, cached_bytecode(Path(folder)):
        path = str(Path(folder) / "table.csv")
        for file, (target, name, dropped) in SETS.items():
            frame = pl.read_csv(data / file, infer_schema_length=None).drop(dropped)
            frame.write_csv(path)
            target = target or frame.columns[-1]
            line = ["learn", path, "--target", target, "--quiet"]
            examples = frame.drop(target).cast(pl.Float64).rows(named=True)
            what = f"learn, {Path(file).name.partition('.')[0]}"
            yield _compared(
                f"{what}, after start-up",
                partial(_quietly, line),
                "a loop over dicts in memory",
                partial(_loop, name, examples, frame[target].to_list()),
            )
            yield _compared(
                f"{what}, whole process",
                partial(_python, "-m", "streamlearn", *line),
                "a script with csv.DictReader",
                partial(_python, "-c", SCRIPT, path, target, name),
            )


def _compared(what: str, ours: Callable[[], None], peer: str, theirs: Callable[[], None]) -> Row:
    ours()
    pairs = [(seconds(ours, most=1), seconds(theirs, most=1)) for _ in range(REPEATS)]
    a, b = map(min, zip(*pairs, strict=True))
    return Row(what, f"{a:.2f} s: {a / b:.2f}", f"{peer} {b:.2f} s", f"{TARGET}", a / b <= TARGET)


def _loop(name: str, examples: list[dict[str, float]], targets: list[object]) -> None:
    model = getattr(streamlearn, name)()
    for x, y in zip(examples, targets, strict=True):
        model.predict_one(x)
        model.learn_one(x, y)


def _quietly(line: list[str]) -> None:
    with redirect_stdout(io.StringIO()):
        assert run(line) == 0


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

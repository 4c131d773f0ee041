"""Dask's speed-up, and Spark's throughput. It needs the extras `dask` and `spark`."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from bench.spark_job import write_batch
from bench.table import Row, seconds
from streamlearn import AffineRegressor, ChangeDetector, SignalTracker
from streamlearn.distributed.dask import learn
from streamlearn.distributed.keyed import Key


def on_workers(count, frame):
    settings = {"n_workers": count, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster):
        learn(AffineRegressor(), frame.sample(frac=0.02), "y")
        return seconds(lambda: learn(AffineRegressor(), frame, "y"))


def spark_rates(keys=100, length=2000, batches=8):
    walks = np.random.default_rng(0).normal(size=(batches * length, keys)).cumsum(axis=0)
    with tempfile.TemporaryDirectory() as folder:
        for number, values in enumerate(np.split(walks, batches)):
            times = 1_800_000_000 + number * length + np.repeat(range(length), keys)
            sensors = np.tile(np.arange(keys).astype(str), length)
            write_batch(
                folder,
                number,
                pd.DataFrame({"sensor": sensors, "time": times, "value": values.ravel()}),
            )
        for kind in ("pieces", "nothing"):
            line = [sys.executable, "-m", "bench.spark_job", folder, kind]
            done = subprocess.run(line, check=True, capture_output=True)
            yield keys * length / np.median(json.loads(done.stdout.splitlines()[-1])[2][2:])


def state_size(model):
    key, values = Key(model, 10**12, None), np.random.default_rng(0).normal(size=30_000).cumsum()
    key.advance(np.arange(30_000) * 10**6, values, 29_940 * 10**6)
    return f"{len(key.saved()) / 1000:.1f}"


def rows(data: Path) -> Iterator[Row]:
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(10**6, 8))).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        dd.from_pandas(X.assign(y=np.sin(X.x0) * X.x1), npartitions=8).to_parquet(folder)
        one, two = (
            on_workers(count, dd.read_parquet(folder, split_row_groups=False)) for count in (1, 2)
        )
    ours, peer = f"{two:.1f} s: {one / two:.2f}x", f"one worker {one:.1f} s"
    yield Row("Dask, a million rows, two workers", ours, peer, "1.6x", one >= 1.6 * two)
    ours, idle = spark_rates()
    cells = f"{ours:,.0f} rows/s: {ours / idle:.2f}x", f"doing nothing {idle:,.0f}"
    yield Row("Spark, 100 keys, 200,000 rows a batch", *cells, "0.5x", 2 * ours >= idle)
    sizes = ", ".join(map(state_size, (SignalTracker(2), SignalTracker(), ChangeDetector())))
    yield Row("state of a key: tolerance, default mode, alerts", f"{sizes} kB", "", "", None)

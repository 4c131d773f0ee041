import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bench.spark_job import TOLERANCE, write_batch
from streamlearn import SignalTracker

START = 1_800_000_000


def job(folder, kind):
    line = [sys.executable, "-m", "bench.spark_job", folder, kind]
    root = Path(__file__).parents[2]
    return subprocess.Popen(line, cwd=root, stdout=subprocess.PIPE, start_new_session=True)


def finished(folder, kind):
    with job(folder, kind) as process:
        late, held, _ = json.loads(process.communicate(timeout=600)[0].splitlines()[-1])
    return pd.read_parquet(folder / f"{kind}-result"), late, held


def write_stream(folder, values, batches):
    """Rows are up to 8 s out of order. One is far too late, and the last makes all keys idle."""
    keys, length = values.shape
    sensors = np.repeat([f"s{key}" for key in range(keys)], length)
    table = pd.DataFrame(
        {"sensor": sensors, "time": START + np.tile(range(length), keys), "value": values.ravel()}
    )
    order = np.argsort(table.time + np.random.default_rng(0).uniform(0, 8, len(table)))
    for number, part in enumerate(np.array_split(order.to_numpy(), batches)):
        write_batch(folder, number, table.iloc[part])
    last = pd.DataFrame({"sensor": ["s0", "clock"], "time": [START, START + 10**5], "value": 1e3})
    write_batch(folder, batches, last)


def test_killed_and_restarted_it_gives_the_pieces_of_a_single_process(tmp_path):
    values = np.random.default_rng(0).normal(size=(100, 600)).cumsum(axis=1)
    write_stream(tmp_path, values, 8)
    with job(tmp_path, "pieces") as process:
        while not (tmp_path / "pieces-checkpoint" / "offsets" / "3").exists():
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    found, late, held = finished(tmp_path, "pieces")
    assert (late, held) == (1, 1)
    for key, own in enumerate(values):
        tracker = SignalTracker(TOLERANCE)
        tracker.update_many((START + np.arange(600)).astype("M8[s]"), own)
        wanted, got = (
            tracker.pieces.columns(),
            found[found.sensor == f"s{key}"].sort_values("start"),
        )
        for name in ("start", "end", "count", "start_value", "slope"):
            assert np.array_equal(got[name], wanted[name])


def test_alerts(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 400))
    values[1, 250:] += 20
    write_stream(tmp_path, values, 3)
    found, _, _ = finished(tmp_path, "alerts")
    assert found[["sensor", "onset", "kind"]].to_numpy().tolist() == [
        ["s1", pd.Timestamp(START + 250, unit="s"), "level"]
    ]

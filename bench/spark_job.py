"""A Spark job over a folder of Parquet files, one a batch: `python -m bench.spark_job FOLDER KIND`.

It prints the rows that came late, the keys that still have state, and the seconds of each batch.
"""

import json
import os
import sys
from datetime import timedelta
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

from streamlearn import ChangeDetector, SignalTracker
from streamlearn.distributed.spark import late_rows, track

SCHEMA = "sensor string, time timestamp, value double"
TOLERANCE, LATENESS, IDLE = 2.0, timedelta(seconds=10), timedelta(hours=1)


def write_batch(folder, number, table):
    path = Path(folder, "input", f"{number:04}.parquet")
    path.parent.mkdir(exist_ok=True)
    table.assign(time=pd.to_datetime(table.time, unit="s", utc=True).dt.as_unit("us")).to_parquet(
        path
    )
    os.utime(path, (1e9 + number, 1e9 + number))  # Spark takes the files in this order


def nothing(key, parts, state):
    state.update((sum(map(len, parts)),))
    yield from ()


def run(folder, kind):
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {"spark.sql.shuffle.partitions": 2, "spark.ui.enabled": False}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    rows = (
        spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1).parquet(f"{folder}/input")
    )
    if kind == "nothing":
        grouped = rows.withWatermark("time", "10 seconds").groupBy("sensor")
        found = grouped.applyInPandasWithState(nothing, SCHEMA, "n long", "append", "NoTimeout")
    else:
        model = ChangeDetector() if kind == "alerts" else SignalTracker(TOLERANCE)
        found = track(rows, model, key="sensor", lateness=LATENESS, idle=IDLE)
    writer = found.writeStream.option("checkpointLocation", f"{folder}/{kind}-checkpoint")
    query = writer.trigger(availableNow=True).format("parquet").start(f"{folder}/{kind}")
    query.awaitTermination()
    spark.read.parquet(f"{folder}/{kind}").write.parquet(f"{folder}/{kind}-result")
    batches = query.recentProgress
    seconds = [
        each["durationMs"]["triggerExecution"] / 1000 for each in batches if each["numInputRows"]
    ]
    print(json.dumps([late_rows(query), batches[-1]["stateOperators"][0]["numRowsTotal"], seconds]))


if __name__ == "__main__":
    run(*sys.argv[1:])

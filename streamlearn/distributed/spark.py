"""Tracking many keys with Spark Structured Streaming."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, functions
from pyspark.sql.streaming.state import GroupStateTimeout

from streamlearn.distributed.keyed import Key, fields_of
from streamlearn.inputs.values import VALUE_LIMIT
from streamlearn.tracking.changes.detector import ChangeDetector
from streamlearn.tracking.signal.tracker import SignalTracker

_MICROSECOND = timedelta(microseconds=1)


def track(
    frame: DataFrame,
    model: SignalTracker | ChangeDetector,
    key: str = "key",
    time: str = "time",
    value: str = "value",
    lateness: timedelta = timedelta(minutes=1),
    idle: timedelta = timedelta(hours=1),
) -> DataFrame:
    """A stream of each key's settled pieces, or of its alerts, to be written in append mode.

    Parameters
    ----------
    frame
        A streaming data frame. A null or NaN value is a missing reading. An infinite one, or a row
        with no time, fails the query with a message that names the key.
    model
        A `SignalTracker` or a `ChangeDetector` that has seen nothing. Each key gets a copy.
    key, time, value
        The columns. Times are timestamps, or numbers of seconds since 1970.
    lateness
        Rows up to this far behind the latest time in the stream are put in order. Spark drops
        later ones, and `late_rows` counts them.
    idle
        A key with no row for this long, in the stream's time, settles and frees its state.
    """
    if not isinstance(model, SignalTracker | ChangeDetector):
        raise TypeError(f"model must be a SignalTracker or a ChangeDetector, not {model!r}")
    if model.n_points:
        raise ValueError("the model has seen points already: give a new one")
    for name, duration in {"lateness": lateness, "idle": idle}.items():
        if not isinstance(duration, timedelta) or duration < timedelta(0):
            raise ValueError(f"{name} must be a timedelta, 0 or more, not {duration!r}")
    if not frame.isStreaming:
        raise ValueError("the frame must be a stream: read it with spark.readStream")

    fields, stamp = fields_of(model), frame[time].cast("timestamp")
    rows = frame.select(
        frame[key].alias("key"),
        stamp.alias("stamp"),
        # Timestamps reach pandas in the session's zone, where an hour can repeat.
        functions.unix_micros(stamp).alias("time"),
        frame[value].cast("double").alias("value"),
    )
    kinds = {"key": rows.schema["key"].dataType.simpleString(), **fields}
    schema = ", ".join(
        f"`{n}` {'long' if kind == 'timestamp' else kind}" for n, kind in kinds.items()
    )
    found = (
        rows.withWatermark("stamp", f"{lateness // _MICROSECOND} microseconds")
        .groupBy("key")
        .applyInPandasWithState(
            partial(_advance, model, idle // _MICROSECOND),
            schema,
            "saved binary",
            "append",
            GroupStateTimeout.EventTimeTimeout,
        )
    )
    columns = (
        functions.timestamp_micros(name).alias(name) if kind == "timestamp" else found[name]
        for name, kind in fields.items()
    )
    return found.select(found["key"].alias(key), *columns)


def late_rows(query: Any) -> int:
    """How many rows came too late to be tracked, in the batches of `query.recentProgress`."""
    operators = (each for batch in query.recentProgress for each in batch["stateOperators"])
    return sum(operator["numRowsDroppedByWatermark"] for operator in operators)


def _advance(
    model: Any, idle: int, key: Any, parts: Iterator[pd.DataFrame], state: Any
) -> Iterator[pd.DataFrame]:
    # Floats hold microseconds exactly until the year 2255.
    arrays = [[part[name].to_numpy(float) for name in ("time", "value")] for part in parts]
    times, values = np.hstack([np.zeros((2, 0)), *arrays])
    if np.isnan(times).any() or (np.abs(values) > VALUE_LIMIT).any():
        raise ValueError(f"key {key[0]!r} has a row with no time, or an infinite value")
    held = Key(model, idle, bytes(state.get[0]) if state.exists else None)
    watermark = state.getCurrentWatermarkMs()
    found = held.advance(times.astype(np.int64), values, 1000 * watermark)
    if held.deadline is None:
        state.remove()
    else:
        state.update((held.saved(),))
        state.setTimeoutTimestamp(max(held.deadline // 1000, watermark + 1))
    for columns in found:
        yield pd.DataFrame({"key": key[0], **columns})

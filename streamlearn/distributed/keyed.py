"""One key of an event-time stream: rows held until the watermark passes them, then tracked.

Times are microseconds since 1970. Nothing here needs Spark.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array
from streamlearn.storage.saving import dumps, loads
from streamlearn.tracking.changes.detector import ChangeDetector
from streamlearn.tracking.changes.regime import RING

PIECE_FIELDS = {
    **{"start": "timestamp", "end": "timestamp", "count": "long", "degree": "long"},
    **dict.fromkeys(["start_value", "end_value", "slope", "rmse", "max_error"], "double"),
}
ALERT_FIELDS = {
    "onset": "timestamp",
    "detected_at": "timestamp",
    "kind": "string",
    "size": "double",
}

Columns = dict[str, Any]


def fields_of(model: Any) -> dict[str, str]:
    if isinstance(model, ChangeDetector):
        return ALERT_FIELDS
    return PIECE_FIELDS | ({"coefficients": "array<double>"} if model.max_degree > 1 else {})


class Key:
    """A hole longer than `idle` ends the key's model, whether or not a batch ends in the hole."""

    def __init__(self, blank: Any, idle: int, saved: bytes | None) -> None:
        self._blank, self._idle = blank, idle
        nothing = np.zeros(0, np.int64)
        state: Any = loads(saved) if saved else [None, 0, nothing, nothing, np.zeros(0)]
        # `recent` holds the times of the latest rows tracked, of which there have been `count`.
        self._model, self._count, self._recent, self._times, self._values = state

    def saved(self) -> bytes:
        return dumps([self._model, self._count, self._recent, self._times, self._values])

    @property
    def deadline(self) -> int | None:
        """The watermark at which there is next something to do. None if nothing is held."""
        if len(self._times):
            return int(self._times[0])
        return None if self._model is None else int(self._recent[-1]) + self._idle

    def advance(self, times: Array, values: Array, watermark: int) -> list[Columns]:
        """Take rows in any order, and return what those up to the watermark settle."""
        times, values = np.append(self._times, times), np.append(self._values, values)
        order = np.lexsort((values, times))
        times, values = times[order], values[order]
        ready = int(np.searchsorted(times, watermark, "right"))
        self._times, self._values, found = times[ready:], values[ready:], []
        holes = np.flatnonzero(np.diff(times[:ready]) > self._idle) + 1
        for start, stop in zip([0, *holes], [*holes, ready], strict=True):
            if start < stop:
                found += self._end_before(times[start])
                found += self._track(times[start:stop], values[start:stop])
        return found + self._end_before(watermark + 1)

    def _end_before(self, time: int) -> list[Columns]:
        if self._model is None or time - self._recent[-1] <= self._idle:
            return []
        found = []
        if not isinstance(self._model, ChangeDetector):
            self._model.finish()
            found = self._pieces()
        self._model, self._count, self._recent = None, 0, self._recent[:0]
        return found

    def _track(self, times: Array, values: Array) -> list[Columns]:
        if self._model is None:
            alerts = isinstance(self._blank, ChangeDetector)
            self._model = ChangeDetector(history=False) if alerts else deepcopy(self._blank)
        if not isinstance(self._model, ChangeDetector):
            self._recent = times[-1:]
            self._model.update_many(times.view("M8[us]"), values)
            return self._pieces()
        there = ~np.isnan(values)
        first, known = self._count - len(self._recent), np.append(self._recent, times[there])
        changes = self._model.update_many(values[there])
        self._count, self._recent = first + len(known), known[-RING:]
        if not self._count:
            self._model = None
        if not changes:
            return []
        onsets, ends = np.array([(each.onset, each.detected_at) for each in changes]).T - first
        steps = (known[ends] - known[onsets - 1]) / (ends - onsets + 1) / 1e6
        sizes = [
            each.size if each.kind == "level" else each.size / step if step else None
            for each, step in zip(changes, steps.tolist(), strict=True)
        ]
        kinds = [each.kind for each in changes]
        return [{"onset": known[onsets], "detected_at": known[ends], "kind": kinds, "size": sizes}]

    def _pieces(self) -> list[Columns]:
        if not len(pieces := self._model.take_settled()):
            return []
        columns = pieces.columns()
        columns |= {
            name: columns[name].astype("M8[us]").view(np.int64) for name in ("start", "end")
        }
        columns["coefficients"] = list(columns["coefficients"][:, : self._model.max_degree + 1])
        return [{name: columns[name] for name in fields_of(self._model)}]

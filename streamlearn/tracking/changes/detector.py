"""`ChangeDetector`."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.clock import INTEGERS
from streamlearn.inputs.values import VALUE_LIMIT, as_value, as_values
from streamlearn.numerics.compile import Array, Steady, kernel
from streamlearn.storage.saving import Saved
from streamlearn.tracking.changes.history import History
from streamlearn.tracking.changes.regime import FULL, REGIME, RING, SLOPE, watch
from streamlearn.tracking.signal.pieces import Pieces

_WATCH = Steady(watch)
_LEAST = -VALUE_LIMIT


@dataclass(frozen=True)
class Change:
    """An alert. Indexes count every value given, from 0, missing ones included.

    Attributes
    ----------
    onset, detected_at
        The indexes of the first value of the new regime, and of the one that made it certain.
    kind
        "level" or "slope".
    size
        The step, or the change in slope for one value, as far as it could be told at detection.
    """

    onset: int
    detected_at: int
    kind: str
    size: float


@kernel
def _watch_many(regimes: Array, values: Array) -> tuple[int, int]:
    """Watch until something happens. Returns how many values that took, and the status."""
    for i in range(len(values)):
        status = watch(regimes, values[i])
        if status:
            return i + 1, status
    return len(values), 0


class ChangeDetector(Saved, base.DriftDetector):
    """Says that a signal has changed, when, and how, whatever its units.

    A steady trend, a lone outlier and the signal's usual wandering are not changes. A stream of 0
    and 1, such as a classifier's errors, is a signal like any other.

    Parameters
    ----------
    history
        Keep the summary that `change_points` needs. Alerts alone take only 42 kB.

    Attributes
    ----------
    last_change
        The latest `Change`, or `None`.

    Examples
    --------
    >>> from streamlearn import ChangeDetector
    >>> detector = ChangeDetector()
    >>> for value in [0] * 100 + [5] * 100:
    ...     detector.update(value)
    ...     if detector.drift_detected:
    ...         print(detector.last_change)
    Change(onset=100, detected_at=103, kind='level', size=5.0)
    >>> detector.change_points
    [100]
    """

    def __init__(self, history: bool = True) -> None:
        super().__init__()
        self.history = bool(history)
        self.last_change: Change | None = None
        self._regimes = np.zeros(1, REGIME)
        self._history: History | None = None

    def update(self, x: Any) -> None:
        """Take a value. NaN or `None` is a missing reading."""
        if not (type(x) is float and x >= _LEAST and x <= VALUE_LIMIT):
            x = float(x) if type(x) in (int, bool) and abs(x) < 2 else as_value(x, "x")
        self._drift_detected = False
        if status := _WATCH.call(self._regimes, x):
            self._handle(status)

    def update_many(self, values: Any) -> list[Change]:
        """`update` on each of an array, list or column of values. Returns the alerts."""
        rest, changes = np.array(as_values(values, "values"), float), []
        if rest.ndim != 1:
            raise ValueError(f"values must have one dimension, not shape {rest.shape}")
        while len(rest):
            taken, status = _watch_many(self._regimes, rest)
            rest, self._drift_detected = rest[taken:], False
            if change := self._handle(status):
                changes.append(change)
        return changes

    @property
    def n_points(self) -> int:
        """Values so far, not counting missing readings."""
        return int(self._regimes["seen"][0])

    @property
    def regimes(self) -> Pieces:
        """The best segmentation of everything so far, with indexes for times."""
        if not self.history:
            raise ValueError("change points need a detector that was made with history=True")
        history, regime = deepcopy(self._history) or History(), self._regimes[0]
        held = int(regime.given) % RING
        history.extend(regime.given - held, regime.inputs[:held], last=True)
        return Pieces(history.regimes(), INTEGERS)

    @property
    def change_points(self) -> list[int]:
        """The index of the first value of each regime after the first, on all the evidence so far.

        It need not agree with the alerts, which had only the evidence of their time.
        """
        return self.regimes.columns()["start"][1:].tolist()

    def _handle(self, status: int) -> Change | None:
        given = int(self._regimes["given"][0])
        if status & FULL and self.history:
            self._history = self._history or History()
            self._history.extend(given - RING, self._regimes["inputs"][0])
        if not status & ~FULL:
            return None
        regime, kind = self._regimes[0], "slope" if status & SLOPE else "level"
        self.last_change = Change(int(regime.onset), given - 1, kind, float(regime.jump))
        self._drift_detected = True
        return self.last_change

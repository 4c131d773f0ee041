import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamlearn import ChangeDetector, SignalTracker
from streamlearn.distributed.keyed import Key

SECOND = 10**6


def through_batches(blank, times, values, batch, seed):
    """Rows arrive up to 5 s late, and the key is saved between batches."""
    arrivals = times + np.random.default_rng(seed).integers(0, 5 * SECOND, len(times))
    order, saved, found = np.argsort(arrivals), None, []
    for start in range(0, len(order), batch):
        part, key = order[start : start + batch], Key(blank, 60 * SECOND, saved)
        found += key.advance(times[part], values[part], arrivals[part[-1]] - 5 * SECOND)
        saved = key.saved()
    key = Key(blank, 60 * SECOND, saved)
    found += key.advance(times[:0], values[:0], times[-1] + 60 * SECOND)
    assert key.deadline is None
    return {name: np.concatenate([each[name] for each in found]).tolist() for name in found[0]}


@given(st.integers(0, 99), st.sampled_from([7, 100, 1000]))
def test_late_rows_and_batches_give_the_pieces_of_one_tracker(seed, batch):
    random = np.random.default_rng(seed)
    times = SECOND * np.cumsum(random.choice([1, 2, 60, 61], 300, p=[0.8, 0.16, 0.02, 0.02]))
    values, tracker = random.normal(size=300).cumsum(), SignalTracker(1, max_gap=60)
    tracker.update_many(times.view("M8[us]"), values)
    found, wanted = (
        through_batches(SignalTracker(1), times, values, batch, seed),
        tracker.pieces.columns(),
    )
    assert found["end"] == wanted["end"].view("i8").tolist()
    assert found["slope"] == wanted["slope"].tolist()


def test_alerts_are_in_the_streams_own_time():
    t = np.arange(3000)
    values = np.where(t == 50, np.nan, 5.0 * (t >= 1500) + np.maximum(t - 2500, 0))
    found = through_batches(ChangeDetector(), t * 2 * SECOND, values, 64, 0)
    assert (found["onset"], found["kind"]) == ([3000 * SECOND, 5002 * SECOND], ["level", "slope"])
    assert found["size"] == pytest.approx([5, 0.5])

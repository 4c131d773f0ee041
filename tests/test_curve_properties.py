import pickle
from itertools import pairwise

import numpy as np
import pytest
from curve_support import piece_error, track
from hypothesis import given, settings
from hypothesis import strategies as st

from streamlearn import CurveTracker

MODES = [
    {"tolerance": 1.5},
    {"tolerance": 1.5, "bezier": True},
    {"tolerance": 3, "max_delay": 9, "max_gap": 4},
    {"tolerance": 3, "max_delay": 9, "bezier": True},
    {},
    {"bezier": True, "max_gap": 4},
    {"max_delay": 9},
    {"max_delay": 30, "bezier": True},
    {"max_pieces": 4},
    {"max_pieces": 4, "bezier": True, "max_gap": 4},
]


@st.composite
def curves(draw):
    """Walks on a grid, which repeat, double back and loop, and smooth ones; timed or not."""
    dims, random = (
        draw(st.sampled_from([1, 2, 2, 3, 5])),
        np.random.default_rng(draw(st.integers(0, 99))),
    )
    if draw(st.booleans()):
        step = st.lists(st.integers(-4, 4), min_size=dims, max_size=dims)
        points = np.cumsum(draw(st.lists(step, min_size=1, max_size=50)), axis=0).astype(float)
    else:
        size = draw(st.integers(1, 400))
        points = random.normal(0, 0.1, (size, dims)).cumsum(axis=0).cumsum(axis=0)
        points += random.normal(0, draw(st.sampled_from([0, 0.3])), points.shape)
    steps = random.choice([1, 2, 0, 7, -3], len(points), p=[0.7, 0.2, 0.06, 0.02, 0.02])
    return points, steps.cumsum() if draw(st.booleans()) else None


@settings(max_examples=300)
@given(curves(), st.sampled_from([0, 0.3, 1, 2, 5, 20]), st.booleans())
def test_no_point_is_farther_than_the_tolerance(curve, tolerance, bezier):
    for piece in track(*curve, tolerance=tolerance, bezier=bezier).pieces:
        assert piece.max_error <= tolerance
        assert piece_error(piece, *curve) <= piece.max_error + 1e-9


@settings(max_examples=200)
@given(curves(), st.sampled_from(MODES))
def test_pieces_join_at_input_points_and_cover_the_curve(curve, mode):
    points, t = curve
    pieces = track(points, t, **mode).pieces
    steps = np.ones(len(points) - 1) if t is None else np.diff(t)
    breaks = set(np.flatnonzero((steps < 0) | (steps > mode.get("max_gap", np.inf))))
    assert (pieces[0].first, pieces[-1].last) == (0, len(points) - 1)
    for before, after in pairwise(pieces):
        assert after.first == before.last + (before.last in breaks)
    for piece in pieces:
        assert breaks.isdisjoint(range(piece.first, piece.last))
        assert np.array_equal(piece.controls[[0, -1]], points[[piece.first, piece.last]])
        assert piece_error(piece, *curve) <= piece.max_error + 1e-9
    assert len(pieces) <= max(mode.get("max_pieces", np.inf), len(breaks) + 1)


@settings(max_examples=200)
@given(curves(), st.sampled_from(MODES), st.sampled_from([1, 7, 100]))
def test_chunking_reading_and_pickling_change_nothing(curve, mode, chunk):
    points, t = curve
    tracker, taken, moments = CurveTracker(**mode), [], []
    for start in range(0, len(points), chunk):
        part = slice(start, start + chunk)
        if chunk == 1:
            tracker.update(points[start], None if t is None else t[start])
        else:
            tracker.update_many(points[part], None if t is None else t[part])
        if start % 35 == 0:
            assert tracker.pieces[-1].last == min(part.stop, len(points)) - 1
            tracker = pickle.loads(pickle.dumps(tracker))
        settled = tracker.take_settled()
        taken += settled
        moments += settled.columns()["settled_at"].tolist()
        assert all(start <= at < part.stop for at in settled.columns()["settled_at"])
    tracker.finish()
    whole = track(points, t, **mode).pieces
    assert taken + tracker.pieces == whole
    assert moments == whole.columns()["settled_at"][: len(moments)].tolist()


@given(curves(), st.sampled_from([mode for mode in MODES if "max_delay" in mode]))
def test_no_point_waits_longer_than_max_delay(curve, mode):
    points, t = curve
    times, tracker, settled = np.arange(len(points)) if t is None else t, CurveTracker(**mode), -1
    for i, point in enumerate(points):
        tracker.update(point, None if t is None else t[i])
        settled = max([settled, *(piece.last for piece in tracker.take_settled())])
        assert all(times[i] - times[settled + 1 : i] <= mode["max_delay"])


@given(curves(), st.sampled_from(MODES), st.sampled_from([2.0**-30, 2.0**30]))
def test_an_exact_scaling_and_a_shift_in_time_change_nothing(curve, mode, scale):
    points, t = curve
    scaled = {name: value * scale if name == "tolerance" else value for name, value in mode.items()}
    moved = track(points * scale, None if t is None else t + 1_800_000_000 * 10**9, **scaled)
    ends = [(piece.first, piece.last) for piece in track(points, t, **mode).pieces]
    assert [(piece.first, piece.last) for piece in moved.pieces] == ends


def long_curves():
    n, random = 70_000, np.random.default_rng(0)
    line = np.outer(np.arange(n), [0.3, 0.7])
    bent = np.c_[np.arange(n), 2e-8 * np.arange(n) ** 2]
    return line, line + random.normal(0, 0.05, (n, 2)), line + random.uniform(-1, 1, (n, 2)), bent


@pytest.mark.parametrize("points", long_curves())
@pytest.mark.parametrize("mode", [{"tolerance": 3}, {}, {"max_pieces": 3}])
def test_pieces_too_long_to_keep_are_still_bounded(points, mode):
    tracker = CurveTracker(**mode)
    for start in range(0, len(points), 999):
        tracker.update_many(points[start : start + 999])
        assert len(tracker.pending) < 30_000
    assert tracker.pieces == track(points, **mode).pieces
    for piece in tracker.pieces:
        assert piece_error(piece, points) <= piece.max_error + 1e-9 <= mode.get("tolerance", np.inf)

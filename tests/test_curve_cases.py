from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from curve_support import arc, indexes, piece_error, polygon, track
from pyproj import Geod

from streamlearn import CurveTracker

WGS84 = Geod(ellps="WGS84")
CORNERS = [(0, 0), (50, 0), (60, 45), (20, 60), (25, 25), (-20, 30)]


def test_a_turning_point_is_kept():
    assert track([(0, 0), (12, 0), (4, 0)], tolerance=1).vertices.tolist() == [
        [0, 0],
        [12, 0],
        [4, 0],
    ]
    assert indexes(track([(0, 0), (12, 0), (4, 0), (20, 0)], tolerance=1)) == [0, 1, 2, 3]


@pytest.mark.parametrize("mode", [{"tolerance": 0.05}, {"tolerance": 0.05, "bezier": True}, {}])
def test_a_closed_ring_stays_closed(mode):
    ring = np.vstack([arc(100)[:-1], [(1, 0)]])
    tracker = track(ring, **mode)
    assert tracker.vertices[0].tolist() == tracker.vertices[-1].tolist() == [1, 0]
    assert max(piece_error(piece, ring) for piece in tracker.pieces) <= 0.05


@pytest.mark.parametrize("mode", [{"tolerance": 1}, {}, {"max_pieces": 2}, {"bezier": True}])
def test_no_points_one_point_and_one_place(mode):
    assert len(track([], **mode).vertices) == 0
    assert track([(3, 4)], **mode).vertices.tolist() == [[3, 4]]
    assert indexes(track([(3, 4)] * 300, **mode)) == [0, 299]


def test_a_few_points_are_corners_and_not_noise():
    assert indexes(track([(0, 0), (1, 0), (2, 0), (2, 2), (0, 2), (0, 0)])) == [0, 2, 3, 4, 5]


@pytest.mark.parametrize("samples", [12, 50, 400])
@pytest.mark.parametrize("bezier", [False, True])
@pytest.mark.parametrize(
    "mode", [{"tolerance": 0.5}, {"tolerance": 3}, {}, {"max_pieces": 5}, {"max_pieces": 9}]
)
def test_vertices_land_on_the_corners(mode, bezier, samples):
    tracker = track(polygon(CORNERS, samples), bezier=bezier, **mode)
    assert indexes(tracker) == list(range(0, 6 * samples, samples))
    assert {piece.degree for piece in tracker.pieces} == {1}


@pytest.mark.parametrize("mode", [{}, {"max_pieces": 5}])
@pytest.mark.parametrize("timed", [False, True])
def test_the_corners_of_noisy_polygons_are_found(mode, timed):
    found = 0
    for seed in range(20):
        points = polygon(CORNERS, 60) + np.random.default_rng(seed).normal(0, 0.3, (301, 2))
        ends = indexes(track(points, np.arange(301) if timed else None, **mode))
        found += len(ends) == 6 and np.abs(ends - np.arange(0, 301, 60)).max() <= 2
    assert found >= 18


@pytest.mark.parametrize("mode", [{"tolerance": 0.05}, {}, {"max_pieces": 4}])
def test_a_shape_is_straight_in_some_parts_and_curved_in_others(mode):
    bow = arc(300, np.pi, 10)
    points = np.vstack(
        [polygon([(10, -40), (10, 0)], 400)[:-1], bow, polygon([(-10, 0), (-50, 0)], 400)[1:]]
    )
    points += np.random.default_rng(0).normal(0, 0.005, points.shape)
    degrees = [piece.degree for piece in track(points, bezier=True, **mode).pieces]
    assert degrees[0] == degrees[-1] == 1
    assert 3 in degrees
    assert len(degrees) <= 6


@pytest.mark.parametrize("mode", [{"tolerance": 1}, {}, {"tolerance": 1, "bezier": True}])
def test_a_long_straight_line_is_one_piece(mode):
    line = np.outer(np.arange(200_000), [0.3, 0.7])
    assert (
        len(track(line + np.random.default_rng(0).normal(0, 0.02, line.shape), **mode).pieces) == 1
    )


def test_times_keep_a_stop_on_a_straight_road():
    road = np.c_[np.r_[0:10, np.full(10, 10), 10:20], np.zeros(30)]
    assert indexes(track(road, tolerance=0.5)) == [0, 29]
    assert indexes(track(road, np.arange(30), tolerance=0.5)) == [0, 10, 20, 29]


def test_a_repeated_time_takes_a_piece_of_no_duration():
    pieces = track([0, 0, 0, 5, 5, 5], [0, 1, 2, 2, 3, 4], tolerance=0.1).pieces
    assert [(piece.start, piece.end) for piece in pieces] == [(0, 2), (2, 2), (2, 4)]


def test_a_geographic_tolerance_is_in_metres():
    fixes = [(0, 60), (0.001, 60.001), (0.002, 60)]
    assert indexes(track(fixes, tolerance=10, geographic=True)) == [0, 1, 2]
    assert indexes(track(fixes, tolerance=120, geographic=True)) == [0, 2]


@pytest.mark.parametrize("mode", [{"tolerance": 1}, {}, {"max_pieces": 1}])
@pytest.mark.parametrize(("a", "b"), [((179.9, 0), (-179.9, 0)), ((10, 89.7), (-170, 89.8))])
def test_the_180th_meridian_and_the_poles_are_ordinary_places(a, b, mode):
    fixes = np.array([a, *WGS84.npts(*a, *b, 99), b])
    (piece,) = track(fixes, geographic=True, **mode).pieces
    assert WGS84.inv(*piece.at(0.5), *fixes[50])[2] < 0.01


@pytest.mark.parametrize("bezier", [False, True])
@pytest.mark.parametrize("start", [(8, 47), (179.99, -30), (0, 89.99)])
@pytest.mark.parametrize(("speed", "tolerance"), [(10, 10), (20_000, 3_000)])
def test_a_flight_is_within_the_tolerance_at_each_fixs_own_time(start, speed, tolerance, bezier):
    random = np.random.default_rng(0)
    fixes, bearing = [start], 0.0
    for turn in random.normal(0, 4, 600):
        *fix, back = WGS84.fwd(*fixes[-1], bearing + turn, speed)
        fixes, bearing = [*fixes, fix], back + 180
    fixes = np.c_[fixes, random.normal(0, 1, 601).cumsum()]
    t = np.datetime64("2025-01-01T00:00:00") + np.cumsum(
        np.where(random.random(601) < 0.01, 900, 1)
    )
    settings = {"geographic": True, "max_gap": timedelta(seconds=60), "bezier": bezier}
    pieces = track(fixes, t, tolerance=tolerance, **settings).pieces
    assert len(pieces) < 200
    for piece in pieces:
        own = slice(piece.first, piece.last + 1)
        at = piece(t[own])
        across = WGS84.inv(*at.T[:2], *fixes[own].T[:2])[2]
        assert np.hypot(across, at[:, 2] - fixes[own, 2]).max() <= tolerance
        assert all(np.diff(t[own]) <= np.timedelta64(60, "s"))


def test_a_missing_elevation_does_not_lose_the_fix():
    fixes = [(0, 0, None), (0, 0.001, 50), (0.001, 0.001, np.nan), (0.001, 0.002, 50)]
    tracker = track(fixes, tolerance=1, geographic=True)
    assert (indexes(tracker), tracker.n_missing) == ([0, 1, 2, 3], 0)
    assert np.array_equal(tracker.vertices[:, 2], [np.nan, 50, 50, 50], equal_nan=True)
    assert np.isfinite(tracker.pieces[0].at(0.5)[:2]).all()


def test_a_missing_point_is_counted_and_keeps_its_index():
    tracker = track([(None, 0), (0, 0), (1, np.nan), (2, 0), (2, 5)], tolerance=0.1)
    assert (indexes(tracker), tracker.n_missing, tracker.n_points) == ([1, 3, 4], 2, 3)


def test_data_frames_and_dates_come_back_as_they_went_in():
    frame = pd.DataFrame({"x": [0, 1, 2], "y": [0.0, 1.0, 2.0]})
    times = [datetime(2025, 1, day) for day in (1, 2, 3)]
    (piece,) = track(frame, times, tolerance=0.1).pieces
    assert (piece.start, piece.end, piece(times[1]).tolist()) == (times[0], times[2], [1, 1])


@pytest.mark.parametrize(
    ("point", "t", "error", "words"),
    [
        ((1, np.inf), 2, ValueError, "inf"),
        ((1, 10**400), 2, ValueError, "finite"),
        ((1, "2"), 2, TypeError, "'2'"),
        ((1, 2, 3), 2, ValueError, "2 coordinates"),
        ((1, 2), None, ValueError, "have had times"),
        ((1, 2), datetime(2025, 1, 1), TypeError, "numbers"),
        ((47, 95), 2, ValueError, "latitude 95"),
        ((400, 0), 2, ValueError, "longitude 400"),
    ],
)
def test_a_bad_point_is_named_and_changes_nothing(point, t, error, words):
    tracker = CurveTracker(tolerance=1, geographic=True)
    tracker.update((0, 0), 0)
    with pytest.raises(error, match=words):
        tracker.update(point, t)
    with pytest.raises(error, match=words):
        tracker.update_many([point, point], t and [t, t])
    tracker.update((1, 1), 1)
    assert tracker.pieces == track([(0, 0), (1, 1)], [0, 1], tolerance=1, geographic=True).pieces


def test_points_given_the_wrong_way_round_are_refused():
    with pytest.raises(ValueError, match="1 to 512 coordinates, not 1000"):
        track(np.zeros((2, 1000)))

"""Kinds of time, missing readings and bad input."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamlearn import SignalTracker

BERLIN = ZoneInfo("Europe/Berlin")
CLOCKS = [
    (0, 2, 2),
    (0.1, 0.25, 0.25),
    (1_800_000_000_000_000_001, 3, 3),
    (1, 2**60 + 1, 2**60),
    (datetime(2025, 1, 1, microsecond=7), timedelta(minutes=1), 60),
    (datetime(1500, 1, 1, microsecond=7), timedelta(minutes=1), 60),
    (datetime(2025, 1, 1, tzinfo=BERLIN), timedelta(hours=1), 3600),
    (date(1871, 1, 1), timedelta(days=1), 86_400),
    (timedelta(0), timedelta(seconds=2), 2),
    (np.datetime64("2025-01-01T00:00:00.000000001"), np.timedelta64(5, "ns"), 5e-9),
    (np.datetime64("1400-01-01"), np.timedelta64(1, "D"), 86_400),
    (pd.Timestamp("2025-01-01 00:00:00.000000001", tz=BERLIN), pd.Timedelta(seconds=1), 1),
]


@pytest.mark.parametrize(("start", "step", "seconds"), CLOCKS)
def test_times_come_back_exactly_and_in_the_callers_type(start, step, seconds):
    times = [start + i * step for i in range(5)]
    one, many = SignalTracker(tolerance=0.01), SignalTracker(tolerance=0.01)
    for i, time in enumerate(times):
        one.update(time, i)
    many.update_many(times, range(5))
    assert one.pieces == many.pieces
    (piece,) = one.pieces
    assert (piece.start, piece.end) == (times[0], times[-1])
    assert type(piece.start) is type(start)
    assert piece.slope == pytest.approx(1 / seconds, rel=1e-9, abs=0)
    assert piece(times[2]) == one.predict(times[2]) == pytest.approx(2)


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_data_frame_columns_keep_their_zone_across_a_clock_change(series):
    start = datetime(2025, 10, 25, 22, tzinfo=UTC)
    times = [(start + timedelta(hours=i)).astimezone(BERLIN) for i in range(6)]
    column = series([t.astimezone(UTC) for t in times])
    column = (
        column.dt.tz_convert(BERLIN)
        if series is pd.Series
        else column.dt.convert_time_zone(BERLIN.key)
    )
    tracker = SignalTracker(tolerance=0.01, max_gap=timedelta(hours=2))
    tracker.update_many(
        column,
        series([0.0, 1, None, 3, 4, 5], **({"strict": False} if series is pl.Series else {})),
    )
    (piece,) = tracker.pieces
    assert piece.end.isoformat() == "2025-10-26T04:00:00+01:00"
    assert (piece.count, tracker.n_missing) == (5, 1)


def test_whole_times_may_be_followed_by_fractions():
    tracker = SignalTracker(tolerance=0.1)
    for t in (0, 0.5, 1, 1.5):
        tracker.update(t, t)
    assert [(piece.start, piece.end) for piece in tracker.pieces] == [(0, 1.5)]


def test_missing_readings_are_skipped_and_counted():
    tracker = SignalTracker()
    tracker.update(0, None)
    tracker.update(1, float("nan"))
    tracker.update_many([2, 3, 4, 5], [1, None, pd.NA, 1])
    tracker.update_many([6, 7], np.ma.array([1, 99], mask=[0, 1]))
    assert [(p.start, p.end, p.count) for p in tracker.pieces] == [(2, 6, 3)]
    assert tracker.n_missing == 5


@pytest.mark.parametrize(
    ("t", "y", "error", "message"),
    [
        (9.5, np.inf, ValueError, "y.* must be finite.*inf"),
        (9, -1e200, ValueError, "at most 1e.100"),
        (9, "7", TypeError, "y.* must be a number, not '7'"),
        (np.nan, 1, ValueError, "t.* is missing"),
        (None, 1, ValueError, "t.* is missing"),
        (np.inf, 1, ValueError, "t.* must be finite"),
        ("noon", 1, TypeError, "number or a date, not 'noon'"),
        (datetime(2025, 1, 1), 1, TypeError, "must hold numbers"),
    ],
)
def test_a_bad_point_is_named_and_changes_nothing(t, y, error, message):
    tracker = SignalTracker(tolerance=1)
    tracker.update_many([0, 1], [5, 5])
    before = repr(tracker.pieces)
    with pytest.raises(error, match=message):
        tracker.update(t, y)
    with pytest.raises(error, match=message):
        tracker.update_many([2, t], [5, y])
    assert (repr(tracker.pieces), tracker.n_points) == (before, 2)


def test_mismatched_input_is_refused():
    tracker = SignalTracker(max_gap=timedelta(seconds=1))
    with pytest.raises(ValueError, match="shape"):
        tracker.update_many([1, 2], [1])
    with pytest.raises(TypeError, match="max_gap"):
        tracker.update(1, 1)
    tracker.update(datetime(2025, 1, 1), 1)
    with pytest.raises(TypeError, match="time zone"):
        tracker.update(datetime(2025, 1, 1, tzinfo=UTC), 1)
    with pytest.raises(ValueError, match=r"t\[1\] is missing"):
        tracker.update_many(np.array(["2025-01-02", "NaT"], "M8[s]"), [1, 1])
    with pytest.raises(TypeError, match="must hold dates"):
        tracker.predict(3)


@pytest.mark.parametrize(
    "settings",
    [
        {"tolerance": -1},
        {"tolerance": float("nan")},
        {"max_pieces": 0},
        {"max_pieces": 2.5},
        {"max_degree": 4},
        {"max_gap": -1},
        {"max_delay": timedelta(seconds=-1)},
        {"max_delay": 5, "max_pieces": 3},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        SignalTracker(**settings)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_columns_go_in_and_a_data_frame_comes_out(zone):
    times = pd.Series(pd.date_range("2025-03-30", periods=6, freq="h", tz=zone, unit="s"))
    tracker = SignalTracker(0.1)
    tracker.update_many(times, pd.Series([0, 1, 2, 9, 9, 9]))
    for frame in (tracker.pieces.to_pandas(), tracker.pieces.to_polars()):
        assert frame["start"].to_list() == [times[0], times[3]]
        assert frame["coefficients_0"].to_list() == pytest.approx([0, 9], abs=0.1)
    assert repr(tracker) == "<SignalTracker(tolerance=0.1) of 6 points>"
    assert "<table" in tracker.pieces._repr_html_()

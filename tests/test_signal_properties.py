"""What holds for every stream, in every mode."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamlearn import SignalTracker
from streamlearn.tracking.window import WINDOW


@st.composite
def streams(draw, steps=(0, 1, 1, 1, 1, 2, 3, 40, -7)):
    """Whole-number times, and values in 64ths so that shifts and scalings are exact."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([0, 1, 2, 3, 5, 9, 30, 100, 400, 1500]))
    t = np.arange(n) if draw(st.booleans()) else random.choice(steps, n).cumsum()
    y = draw(
        st.sampled_from(
            [
                random.normal(size=n).cumsum(),
                5 * np.sin(t / 20),
                np.repeat(random.integers(0, 5, n), 7)[:n],
                np.abs(t % 50 - 20),
                random.standard_cauchy(n),
            ]
        )
    )
    noise = draw(st.sampled_from([0, 0.3]))
    return t, np.round(64 * (y + random.normal(0, noise, n))) / 64


@st.composite
def modes(draw):
    settings = draw(
        st.sampled_from(
            [{}, {"tolerance": 0.5}, {"tolerance": 2.0}, {"max_pieces": 1}, {"max_pieces": 6}]
        )
    )
    delay = None if "max_pieces" in settings else draw(st.sampled_from([None, None, 0, 9, 200]))
    gap = draw(st.sampled_from([None, 10]))
    return settings | {"max_degree": draw(st.integers(0, 3)), "max_delay": delay, "max_gap": gap}


def pieces_of(t, y, **settings):
    tracker = SignalTracker(**settings)
    tracker.update_many(t, y)
    tracker.finish()
    return tracker.pieces


def with_points(pieces, t, y):
    start = 0
    for piece in pieces:
        yield piece, t[start : start + piece.count], y[start : start + piece.count]
        start += piece.count
    assert start == len(t)


@given(streams(), modes())
def test_every_point_is_in_one_piece_that_describes_it(stream, settings):
    for piece, t, y in with_points(pieces_of(*stream, **settings), *stream):
        assert (piece.start, piece.end) == (t[0], t[-1])
        assert piece.degree <= settings["max_degree"]
        assert np.all(np.diff(t) >= 0)
        assert np.all(np.diff(t) <= (settings["max_gap"] or np.inf))
        errors = np.abs(piece(t) - y)
        assert piece.max_error == pytest.approx(errors.max(), abs=1e-6)
        assert piece.rmse == pytest.approx(np.sqrt(np.mean(errors**2)), abs=1e-5)
        assert errors.max() <= settings.get("tolerance", np.inf)


@given(
    st.lists(st.tuples(st.floats(-1, 1e3), st.floats(-1e6, 1e6) | st.integers(-3, 3)), max_size=60),
    st.floats(1e-6, 1e3) | st.sampled_from([0.5, 1]),
    st.integers(0, 3),
    st.sampled_from([0, 1e9]),
)
def test_no_point_is_farther_than_the_tolerance(rows, tolerance, degree, shift):
    steps, values = np.array(rows, float).reshape(-1, 2).T
    stream = steps.cumsum(), values + shift
    pieces = pieces_of(*stream, tolerance=tolerance, max_degree=degree)
    for piece, t, y in with_points(pieces, *stream):
        assert np.abs(piece(t) - y).max() <= tolerance


@given(streams(), modes(), st.integers(0, 2**32))
def test_batching_reading_and_pickling_do_not_change_the_pieces(stream, settings, seed):
    t, y = stream
    random = np.random.default_rng(seed)
    tracker, taken = SignalTracker(**settings), []
    for part in np.split(np.arange(len(t)), np.sort(random.integers(0, len(t) + 1, 8))):
        if random.random() < 0.5:
            tracker.update_many(t[part], y[part])
        else:
            for i in part:
                tracker.update(t[i], y[i])
        assert sum(piece.count for piece in taken + tracker.pieces) == tracker.n_points
        taken += tracker.take_settled()
        tracker = pickle.loads(pickle.dumps(tracker))
    preview = tracker.pieces
    tracker.finish()
    assert preview == tracker.pieces
    assert taken + tracker.take_settled() == pieces_of(t, y, **settings)


@pytest.mark.parametrize("settings", [{}, {"max_pieces": 9}, {"tolerance": 3, "max_degree": 3}])
def test_batching_does_not_change_long_streams(settings):
    random = np.random.default_rng(0)
    y = np.r_[random.normal(size=WINDOW).cumsum(), random.normal(0, 0.5, 3 * WINDOW)]
    t = np.arange(len(y))
    tracker = SignalTracker(**settings)
    for part in np.array_split(t, 77):
        tracker.update_many(part, y[part])
    assert tracker.pieces == pieces_of(t, y, **settings)
    for piece, times, values in with_points(tracker.pieces, t, y):
        worst = np.abs(piece(times) - values).max()
        assert worst - 1e-9 <= piece.max_error <= 2 * worst + 1e-9


@given(streams(), modes())
def test_exact_shifts_and_scalings_do_not_change_the_pieces(stream, settings):
    t, y = stream

    def shape(t, y, time_scale=1, value_scale=1):
        scales = {"tolerance": value_scale, "max_delay": time_scale, "max_gap": time_scale}
        scaled = {k: v and v * scales.get(k, 1) for k, v in settings.items()}
        return [(piece.count, piece.degree) for piece in pieces_of(t, y, **scaled)]

    expected = shape(t, y)
    assert shape(t + 1_800_000_000_000_000_001, y) == expected
    assert shape(t, y + 2.0**30) == expected
    assert shape(t / 1024, y * 2.0**-30, 1 / 1024, 2.0**-30) == expected


@given(streams(steps=(0, 1, 2, 5)), modes(), st.sampled_from([0, 3, 50]))
def test_no_point_waits_longer_than_max_delay(stream, settings, delay):
    t, y = stream[0][:200], stream[1][:200]
    tracker, settled = SignalTracker(**settings | {"max_delay": delay, "max_pieces": None}), 0
    for time, value in zip(t, y, strict=True):
        tracker.update(time, value)
        settled += sum(piece.count for piece in tracker.take_settled())
        assert settled >= np.sum(t < time - delay)


@given(streams(steps=(0, 1, 2)), st.integers(1, 30), st.integers(0, 3))
def test_the_budget_is_kept(stream, budget, degree):
    assert len(pieces_of(*stream, max_pieces=budget, max_degree=degree)) <= budget


@pytest.mark.parametrize("shape", [np.zeros_like, np.sqrt, np.sin, lambda t: 0.1 * t])
@pytest.mark.parametrize(
    "settings", [{}, {"tolerance": 9}, {"tolerance": 9, "max_degree": 2}, {"max_pieces": 5}]
)
def test_memory_is_bounded(shape, settings):
    tracker, sizes = SignalTracker(**settings), []
    for t in np.arange(1.2e6).reshape(12, -1):
        tracker.update_many(t, shape(t))
        tracker.take_settled()
        sizes.append(len(pickle.dumps(tracker)))
    assert max(sizes) < (4e6 if "max_degree" in settings else 1e6)


@given(streams(), modes())
def test_lag_names_the_point_that_settled_a_piece(stream, settings):
    tracker, settled = SignalTracker(**settings), 0
    for i, point in enumerate(zip(stream[0][:300], stream[1][:300], strict=True)):
        tracker.update(*point)
        columns = tracker.take_settled().columns()
        for count, lag in zip(columns["count"], columns["lag"], strict=True):
            settled += count
            assert settled - 1 + lag == i

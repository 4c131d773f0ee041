"""Particular signals, and what the tracker should make of them."""

import numpy as np
import pytest

from streamlearn import SignalTracker

MODES = [{}, {"tolerance": 0.5}, {"max_pieces": 3}]


def track(y, t=None, **settings):
    tracker = SignalTracker(**settings)
    tracker.update_many(np.arange(len(y)) if t is None else t, y)
    tracker.finish()
    return tracker


def outline(y, **settings):
    return [(piece.start, piece.degree) for piece in track(y, **settings).pieces]


def noise(n, deviation=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, n)


@pytest.mark.parametrize("degree", [0, 1, 2, 3])
@pytest.mark.parametrize("settings", MODES)
def test_a_step_is_found_exactly(settings, degree):
    assert outline([0] * 13 + [4] * 14, max_degree=degree, **settings) == [(0, 0), (13, 0)]
    assert outline([0] * 4 + [5] * 4, max_degree=min(degree, 1), **settings) == [(0, 0), (4, 0)]


@pytest.mark.parametrize("settings", MODES)
def test_trivial_streams_get_the_obvious_answer(settings):
    assert track([], **settings).pieces == []
    assert outline([3.0], **settings) == [(0, 0)]
    assert outline([3.0, 9.0], **settings) == [(0, 1)]
    assert outline(np.full(50_000, 0.1), **settings) == [(0, 0)]
    assert outline(0.3 * np.arange(200_000), **settings) == [(0, 1)]
    assert track([2.0] * 9, t=[5] * 9, **settings).pieces[0].count == 9


@pytest.mark.parametrize("settings", [{}, {"tolerance": 0.5}, {"max_pieces": 1}])
@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_a_piece_is_promoted_as_far_as_its_data_supports(settings, degree):
    x = np.linspace(-1, 1, 400)
    assert outline(20 * x**degree + noise(400, 0.1), max_degree=3, **settings) == [(0, degree)]


def test_curves_save_pieces():
    y = np.sin(np.arange(3000) / 40)
    counts = [len(outline(y, tolerance=0.01, max_degree=degree)) for degree in range(4)]
    assert counts == sorted(counts, reverse=True)
    assert counts[3] < counts[1] / 3


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_noisy_corners_are_found_in_any_units(scale):
    y = np.interp(np.arange(1200), [0, 300, 600, 900, 1200], [0, 0, 60, 10, 10]) + noise(1200)
    starts = [start for start, _ in outline(scale * y)]
    assert starts == pytest.approx([0, 300, 600, 900], abs=15)


def test_noise_is_one_piece():
    assert [len(outline(noise(20_000, seed=seed))) for seed in range(5)] == [1] * 5


def test_a_sensor_that_wakes_up_is_not_chopped_to_bits():
    assert len(outline(np.r_[np.zeros(2000), 9 + noise(2000)])) < 30


def test_quantisation_is_noise_but_a_square_wave_is_not():
    assert len(outline(np.round(0.2 + noise(5000, 0.2)))) < 20
    assert len(outline(np.round(np.arange(5000) / 4.3))) < 10
    assert len(outline(np.arange(1000) // 10 % 2)) == 100


def test_a_wild_reading_is_set_apart():
    y = noise(3000)
    y[1500] = 3.4e38
    assert [start for start, _ in outline(y)] == [0, 1500, 1501]


def test_a_flicker_of_exactly_the_tolerance_is_one_piece():
    assert outline([0, 1] * 50, tolerance=0.5) == [(0, 0)]


def test_no_tolerance_at_all_keeps_exact_lines():
    assert outline([0, 1, 2, 3, 7, 7, 7], tolerance=0) == [(0, 1), (4, 0)]


def test_quantised_data_gives_the_same_pieces_in_samples_and_seconds():
    samples = np.arange(30_000)
    y = np.round(200 * np.sin(samples / 30) ** 9 + noise(30_000, 4)) * 0.005
    first, second = (track(y, t, tolerance=0.05) for t in (samples, samples / 360))
    assert [p.count for p in first.pieces] == [p.count for p in second.pieces]
    assert np.abs(second.predict(samples / 360) - y).max() <= 0.05


def test_the_tolerance_wins_over_the_budget():
    y = noise(200)
    assert track(y, tolerance=1, max_pieces=2).pieces == track(y, tolerance=1).pieces


def test_a_budget_places_steps_exactly_on_a_long_stream():
    y = np.repeat([0, 9, 3, 14.0], [30_001, 20_002, 40_003, 9_000])
    y += noise(len(y)) + np.sin(np.arange(len(y)) / 9)
    tracker = SignalTracker(max_pieces=4)
    tracker.update_many(np.arange(len(y)), y)
    assert tracker.take_settled() == []
    assert [piece.start for piece in tracker.pieces] == [0, 30_001, 50_003, 90_006]


@pytest.mark.parametrize("settings", [{}, {"tolerance": 1}, {"max_pieces": 1}])
def test_gaps_and_steps_back_start_new_runs(settings):
    tracker = track([1.0] * 9, [0, 1, 2, 50, 51, 52, 51, 52, 53], max_gap=5, **settings)
    assert [(p.start, p.end) for p in tracker.pieces] == [(0, 2), (50, 52), (51, 53)]
    assert (tracker.n_gaps, tracker.n_steps_back, tracker.n_points) == (1, 1, 9)


def test_rounded_times_are_not_gaps():
    assert track(np.zeros(99), 1.8e9 + 0.1 * np.arange(99), max_gap=0.1).n_gaps == 0


def test_a_piece_settles_soon_after_a_plain_step():
    tracker = SignalTracker()
    tracker.update_many(np.arange(580), np.repeat([0, 20], [500, 80]) + noise(580))
    assert [piece.count for piece in tracker.take_settled()] == [500]


def test_points_after_finish_start_a_new_run():
    tracker = track([1, 1], tolerance=1)
    tracker.update(2, 1)
    assert [piece.count for piece in tracker.pieces] == [2, 1]


def test_predict_uses_the_latest_piece_for_a_time():
    tracker = track([0, 0, 0, 0, 7, 7, 7], [0, 1, 2, 3, 2, 3, 4], tolerance=0.1)
    assert tracker.predict([-5, 1, 2, 3, 9]).tolist() == [0, 0, 7, 7, 7]
    assert track([0, 0, 5, 5], [0, 1, 1, 2], tolerance=0.1).predict(1) == 5


def test_predict_joins_pieces_and_knows_what_it_has_forgotten():
    tracker = SignalTracker(tolerance=0.1)
    assert tracker.predict(3) == 0
    tracker.update_many([0, 1, 2, 12, 13, 14], [0, 5, 10, 0, 1, 2])
    assert tracker.predict([7, 20]) == pytest.approx([5, 8])
    tracker.take_settled()
    assert tracker.predict([1, 13]) == pytest.approx([np.nan, 1], nan_ok=True)


def test_columns_agree_with_the_objects():
    pieces = track(noise(300).cumsum(), tolerance=2, max_degree=3).pieces
    for name, column in pieces.columns().items():
        if name not in ("coefficients", "lag"):
            assert column.tolist() == [getattr(piece, name) for piece in pieces]

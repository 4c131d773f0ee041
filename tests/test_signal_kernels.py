"""The kernels against slow, obvious versions."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bench.oracles import fewest_lines, least_squared_error
from streamlearn import Budget, Merger, SignalTracker
from streamlearn.numerics import fits
from streamlearn.numerics.medians import lower_median
from streamlearn.tracking.signal.noise import noise_variance

seeds = st.integers(0, 2**32)


def track(t, y, **settings):
    tracker = SignalTracker(**settings)
    tracker.update_many(t, y)
    return tracker


def least_worst_error(t, y, degree):
    powers = np.vander((t - t[0]) / max(np.ptp(t), 1e-9), degree + 1)
    ones = np.ones((len(t), 1))
    rows = np.block([[powers, -ones], [-powers, -ones]])
    return linprog([0] * (degree + 1) + [1], rows, np.r_[y, -y], bounds=(None, None)).fun


@given(seeds, st.integers(0, 3), st.integers(1, 19))
def test_merged_fits_equal_least_squares_on_all_their_points(seed, degree, cut):
    random = np.random.default_rng(seed)
    t, y = np.sort(random.uniform(0, 10, 20)), random.normal(size=20)
    left, right = fits.empty_fit(), fits.empty_fit()
    for i in range(20):
        fits.add_point(left if i < cut else right, 4, complex(t[i]), y[i])
    fits.add_fit(left, 4, right)
    ours = np.empty(4)
    error = fits.solve(left, degree, ours)
    theirs, (squares, *_) = np.polynomial.polynomial.polyfit(t - t[0], y, degree, full=True)
    assert ours[: degree + 1] == pytest.approx(theirs, abs=1e-8)
    assert error == pytest.approx(squares[0])


@given(st.lists(st.integers(0, 6), min_size=1))
def test_selection_finds_thelower_median(values):
    assert lower_median(np.array(values, float)) == sorted(values)[(len(values) - 1) // 2]


def test_noise_is_estimated_through_trend_steps_and_irregular_times():
    random = np.random.default_rng(0)
    t = random.exponential(size=3000).cumsum()
    y = 50 * t + 100 * (t // 300) + random.normal(0, 2, 3000)
    variance = noise_variance(t + 0j, y, np.zeros(3000, bool), np.ptp(y), np.empty(3000))
    assert variance == pytest.approx(4, rel=0.15)


@given(seeds, st.floats(0.1, 5))
def test_lines_are_the_fewest_possible(seed, tolerance):
    random = np.random.default_rng(seed)
    t, y = random.exponential(size=300).cumsum(), random.normal(size=300).cumsum()
    assert len(track(t, y, tolerance=tolerance).pieces) == fewest_lines(t, y, tolerance)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_no_piece_could_take_another_point(seed, degree):
    random = np.random.default_rng(seed)
    t = random.integers(0, 3, 200).cumsum().astype(float)  # a third of the times repeat
    y = 6 * np.sin(t / 9) + random.normal(0, 0.2, 200)
    start = 0
    for piece in track(t, y, tolerance=0.6, max_degree=degree).pieces[:-1]:
        longer = slice(start, start + piece.count + 1)
        assert least_worst_error(t[longer], y[longer], piece.degree) > 0.6 - 1e-7
        start += piece.count


def test_a_thinned_hull_keeps_the_bound_and_the_count():
    t = np.arange(60_000.0)
    y = np.sqrt(t)
    tracker = track(t, y, tolerance=0.4)
    assert np.abs(tracker.predict(t) - y).max() <= 0.4
    assert len(tracker.pieces) == fewest_lines(t, y, 0.4)


@pytest.mark.parametrize("settings", [{}, {"max_pieces": 4}, {"max_pieces": 25}])
def test_squared_error_is_near_the_optimum(settings):
    ratios = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        t, y = np.arange(500.0), random.normal(size=500).cumsum() + random.normal(size=500)
        tracker = track(t, y, **settings)
        error = np.sum((tracker.predict(t) - y) ** 2)
        ratios.append(error / least_squared_error(t, y, len(tracker.pieces)))
    assert min(ratios) >= 1 - 1e-9
    assert np.mean(ratios) < 1.06


def test_absorbing_loses_nothing_to_plain_best_first_merging():
    random = np.random.default_rng(1)
    t = np.arange(600.0)
    y = 4 * np.sin(t / 25) + random.normal(0, 0.5, 600)

    def error(span):
        return np.polyfit(t[span], y[span], 1, full=True)[1].sum() if len(span) > 2 else 0.0

    tracker = track(t, y)
    plain = Merger(
        lambda a, b: error(a + b) - error(a) - error(b),
        lambda a, b: list(itertools.chain(a, b)),
        Budget(len(tracker.pieces)),
    )
    plain.extend([i] for i in range(600))
    plain.run()
    assert np.sum((tracker.predict(t) - y) ** 2) <= sum(map(error, plain.pieces))

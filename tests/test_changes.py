import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import datasets, drift, evaluate, forest, metrics, naive_bayes
from scipy.signal import lfilter

from streamlearn import ChangeDetector


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def watched(values):
    detector = ChangeDetector()
    return detector, detector.update_many(values)


def test_one_missing_value_does_not_silence_it():
    detector, (change,) = watched([0] * 500 + [math.nan] + [5] * 500)
    assert (change.onset, change.kind, change.size, detector.change_points) == (
        501,
        "level",
        5,
        [501],
    )


@pytest.mark.parametrize("step", [2, -3, 5, 1000])
def test_one_step_gives_one_prompt_alert(step):
    for seed in range(10):
        _, (change,) = watched(noise(1500, seed) + step * (np.arange(1500) >= 700))
        assert abs(change.onset - 700) <= 6
        assert 700 < change.detected_at < 725
        assert change.size == pytest.approx(step, abs=2)


def test_a_bend_is_a_change_of_slope():
    t = np.arange(1200)
    changes = [watched(noise(1200, seed) + 0.1 * np.maximum(t - 600, 0))[1] for seed in range(20)]
    assert {len(each) for each in changes} == {1}
    slopes = [change.size for (change,) in changes if change.kind == "slope"]
    assert len(slopes) >= 10
    assert np.median(slopes) == pytest.approx(0.1, rel=0.5)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(5000) * 0.01 + noise(5000) / 10,
        np.arange(5000) * 0.1 + 1e9,
        noise(3000) + 1000 * np.isin(np.arange(3000), [3, 1023, 1500]),
        np.arange(3000) == 1500,
        np.zeros(3000),
        np.random.default_rng(0).random(50_000) < 0.02,
        np.random.default_rng(0).exponential(size=50_000),
        [],
        [4],
    ],
)
def test_trends_outliers_and_noise_are_not_changes(values):
    detector, changes = watched(values)
    assert changes == detector.change_points == []


def test_it_gets_used_to_wandering_and_to_seasons():
    assert len(watched(lfilter([1], [1, -0.9], noise(50_000)))[1]) <= 1
    assert len(watched(np.sin(np.arange(50_000) / 20) + noise(50_000) / 10)[1]) <= 4


def test_every_one_of_many_steps_is_found():
    levels = np.repeat(np.arange(40) % 3 * 6, 150)
    detector, changes = watched(levels + noise(6000))
    assert [change.onset for change in changes] == pytest.approx(range(150, 6000, 150), abs=1)
    assert detector.change_points == pytest.approx(range(150, 6000, 150), abs=1)


def test_change_points_of_a_long_stream_come_from_bounded_memory():
    levels = np.repeat([0, 3, 40, 37], [100_000, 777, 150_000, 50_000])
    detector, _ = watched(levels + noise(len(levels)))
    assert detector.change_points == pytest.approx([100_000, 100_777, 250_777], abs=3)
    assert len(pickle.dumps(detector)) < 2e6


@given(st.integers(0, 99), st.sampled_from([0.01, 2.0**-40, 1e9]))
def test_units_and_batching_change_nothing(seed, scale):
    values = noise(2500, seed).cumsum() / 5 + noise(2500, seed + 1) + np.repeat([0, 9], 1250)
    whole, changes = watched(values)
    detector, found = ChangeDetector(), []
    for value in values * scale:
        detector.update(value)
        found += [detector.last_change] * detector.drift_detected
    assert [(c.onset, c.detected_at, c.kind) for c in found] == [
        (c.onset, c.detected_at, c.kind) for c in changes
    ]
    assert detector.change_points == whole.change_points


@pytest.mark.parametrize(("value", "error"), [(math.inf, ValueError), ("3", TypeError)])
def test_a_bad_value_is_named_and_changes_nothing(value, error):
    detector, _ = watched(noise(50))
    before = pickle.dumps(detector)
    with pytest.raises(error, match=str(value)):
        detector.update(value)
    assert pickle.dumps(detector) == before


def test_a_rise_in_the_error_rate_is_found():
    errors = np.random.default_rng(0).random(4000) < np.repeat([0.05, 0.4], 2000)
    (change,) = watched(errors)[1]
    assert 2000 < change.detected_at < 2060


@pytest.mark.parametrize(
    "model",
    [
        drift.DriftRetrainingClassifier(naive_bayes.GaussianNB(), ChangeDetector(), False),
        forest.ARFClassifier(
            3, drift_detector=ChangeDetector(), warning_detector=ChangeDetector(), seed=0
        ),
    ],
)
def test_it_serves_in_rivers_adaptive_models(model):
    examples = list(datasets.synth.SEA(seed=0).take(3000))
    stream = examples[:1500] + [(x, not y) for x, y in examples[1500:]]
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.85

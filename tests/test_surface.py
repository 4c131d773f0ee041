"""ConstraintSurface finds curves and sheets, and answers from them."""

import math
import pickle
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.image import imread
from scipy.spatial import cKDTree

from streamlearn import ConstraintSurface


def sphere(size, dims=3, seed=0):
    points = np.random.default_rng(seed).normal(size=(size, dims))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def circle(size, seed=0):
    return sphere(size, 2, seed)


def helix(size, seed=0):
    t = np.random.default_rng(seed).uniform(-6, 6, size)
    return np.column_stack([np.cos(t), np.sin(t), t / 5])


def noisy(points, noise):
    return points + np.random.default_rng(9).normal(0, noise, points.shape)


def frame(points):
    return pd.DataFrame(points, columns=list("xyz")[: points.shape[1]])


def learnt(points, **settings):
    model = ConstraintSurface(**settings)
    model.learn_many(frame(points))
    return model


def projected(model, points):
    return model.transform_many(frame(points)).to_numpy()


def circle_error(model):
    return abs(np.hypot(*projected(model, noisy(circle(300, 1), 0.2)).T) - 1).mean()


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize(("shape", "dimension"), [(circle, 1), (sphere, 2), (helix, 1)])
def test_it_finds_the_dimension_and_projects_onto_the_shape(shape, dimension, noise):
    model = learnt(noisy(shape(4000), noise))
    assert np.mean([piece.dimension == dimension for piece in model.pieces]) > 0.9
    feet = projected(model, noisy(shape(200, seed=1), 0.08))
    assert cKDTree(shape(200_000, seed=2)).query(feet)[0].mean() < 0.025


def test_a_curve_joined_to_a_sheet_keeps_both_dimensions():
    points = np.random.default_rng(0).uniform([-1, -1, 0], [1, 1, 2], (4000, 3))
    points[:, 2][np.arange(4000) % 3 > 0] = 0
    points[::3, :2] = 0
    pieces = learnt(noisy(points, 0.02)).pieces
    assert len(pieces) < 8
    assert all(piece.dimension == (1 if piece.center["z"] > 0.2 else 2) for piece in pieces)
    assert {piece.dimension for piece in pieces} == {1, 2}


def test_a_projection_is_the_nearest_point_of_the_listed_patches():
    model = learnt(noisy(helix(2000), 0.02), standardize=False)
    steps = np.linspace(-1, 1, 2001)[:, None]
    ends = [(piece.center.values(), piece.spans[0].values()) for piece in model.pieces]
    tree = cKDTree(np.vstack([list(centre) + steps * list(span) for centre, span in ends]))
    asked = noisy(helix(100, 1), 0.5)
    distances = [model.distance_one(x) for x in frame(asked).to_dict("records")]
    assert distances == pytest.approx(tree.query(asked)[0], abs=1e-3)


def test_completion_picks_a_branch_and_keeps_what_was_given():
    model = learnt(noisy(circle(3000), 0.01))
    for x in np.linspace(-0.95, 0.95, 30):
        full = model.complete_one({"x": x, "y": None, "other": 7})
        assert (full["x"], full["other"]) == (x, 7)
        assert math.hypot(x, full["y"]) == pytest.approx(1, abs=0.03)
    assert model.distance_one({"x": 1.5}) == pytest.approx(0.5, abs=0.05)


def test_units_do_not_matter():
    points, asked, scales = noisy(circle(2000), 0.02), noisy(circle(50, 1), 0.1), [2**30, 2**-30]
    feet = projected(learnt(points * scales), asked * scales) / scales
    assert feet == pytest.approx(projected(learnt(points), asked), abs=1e-6)
    shifted = projected(learnt(points + 1e9), asked + 1e9) - 1e9
    assert abs(np.hypot(*shifted.T) - 1).mean() < 0.02


def test_stray_points_leave_the_surface_alone():
    points = noisy(circle(5000), 0.01)
    points[::100] = np.random.default_rng(0).uniform(-2, 2, (50, 2))
    points[700, 0] = 1e9
    assert circle_error(learnt(points)) < 0.02


def test_a_path_walked_once_is_learnt():
    t = np.linspace(0, 2.6 * np.pi, 6000)
    assert circle_error(learnt(np.column_stack([np.cos(t), np.sin(t)]))) < 0.02


def test_missing_and_late_features_leave_no_false_branch():
    points = noisy(circle(4000), 0.01)
    points[:500, 1] = np.nan
    points[np.random.default_rng(0).random(points.shape) < 0.2] = np.nan
    assert circle_error(learnt(points)) < 0.02


def test_nothing_one_point_and_a_constant_stream_give_the_obvious_answer():
    model, x = ConstraintSurface(), {"x": 4.0, "y": 6.0}
    model.learn_one({})
    assert model.transform_one(x) == model.complete_one(x) == x
    assert (model.distance_one(x), model.pieces) == (0, [])
    for _ in range(50):
        model.learn_one({"x": 1, "y": 2})
        assert model.distance_one(x) == pytest.approx(5)
        assert model.complete_one({"x": 3}) == {"x": 3, "y": 2}
        assert [piece.dimension for piece in model.pieces] == [0]


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_pickles_and_questions_change_nothing(library):
    points = noisy(sphere(500), 0.02)
    points[:40, 2] = points[200:210, 0] = points[300] = np.nan
    examples = frame(points).to_dict("records")
    one, many = ConstraintSurface(40), ConstraintSurface(40)
    for x in examples:
        one.distance_one(x)
        one = pickle.loads(pickle.dumps(one))
        one.learn_one(x)
    many.learn_many(library.DataFrame(examples))
    expected = [list(one.transform_one(x).values()) for x in examples]
    assert many.transform_many(library.DataFrame(examples)).to_numpy().tolist() == expected


@pytest.mark.parametrize(("value", "error"), [(math.inf, ValueError), ("red", TypeError)])
def test_a_bad_example_changes_nothing(value, error):
    model = learnt(circle(50))
    before = pickle.dumps(model)
    with pytest.raises(error, match="'x'"):
        model.learn_one({"new": 1.0, "x": value})
    with pytest.raises(error, match="'x'"):
        model.learn_many(pd.DataFrame({"x": [1.0, value]}))
    assert pickle.dumps(model) == before


def test_memory_is_bounded():
    small, large = (learnt(noisy(sphere(size), 0.02), resolution=60) for size in (5000, 100_000))
    assert len(pickle.dumps(large)) < 2 * len(pickle.dumps(small))


def test_the_arm_reaches_goals_that_a_regressor_misses(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(sys, "argv", ["arm.py", str(tmp_path / "arm.png")])
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "arm.py"), run_name="__main__")
    ours, averaged = map(float, re.findall(r"misses by ([\d.]+)", capsys.readouterr().out))
    assert ours < 0.02 < 0.2 < averaged
    assert imread(tmp_path / "arm.png").std() > 0

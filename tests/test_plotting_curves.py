"""Pictures of curves: true to the pieces, anywhere on Earth, in bounded memory."""

from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from streamlearn import CurveTracker
from streamlearn.plotting.curve_sketch import SHAPE_LIMIT, CurveSketch
from streamlearn.plotting.curves import save_curves
from streamlearn.plotting.panel import Panel


def sketched(*strokes, geographic=False, **settings):
    sketch = CurveSketch(geographic)
    for stroke in strokes:
        tracker = CurveTracker(geographic=geographic, **settings)
        tracker.update_many(stroke)
        tracker.finish()
        sketch.add_points(np.array(stroke, float))
        sketch.add_pieces(tracker.take_settled().columns())
    return sketch


def drawn(path):
    return path[~np.isnan(path[:, 0])]


def test_strokes_are_drawn_along_their_beziers_and_not_joined_to_each_other():
    a = np.linspace(0, 5, 500)
    arc = np.column_stack([np.cos(a), np.sin(a)])
    path = sketched(arc, 2 * arc, tolerance=0.01, bezier=True).scene().settled.path
    (lift,) = np.flatnonzero(np.isnan(path[:, 0]))
    assert np.hypot(*path[:lift].T) == pytest.approx(1, abs=0.011)
    assert np.hypot(*path[lift + 1 :].T) == pytest.approx(2, abs=0.011)
    assert np.hypot(*np.diff(path[:lift], axis=0).T).max() < 0.2


def test_a_long_curve_is_thinned_but_leaves_no_visible_hole():
    random, sketch = np.random.default_rng(0), CurveSketch()
    walk = random.normal(size=(300_000, 2)).cumsum(axis=0)
    for part in np.split(walk, 30):
        sketch.add_points(part)
        ends = {"start_point": part[:-1], "end_point": part[1:]}
        handles = np.full((len(part) - 1, 2, 2), np.nan)
        sketch.add_pieces({**ends, "handles": handles, "degree": np.ones(len(handles), int)})
    scene = sketch.scene()
    assert scene.n_points == len(walk)
    for kept, limit in ((scene.points, SHAPE_LIMIT), (drawn(scene.settled.path), 2 * SHAPE_LIMIT)):
        assert len(kept) <= limit
        assert KDTree(kept).query(walk[::7])[0].max() < np.ptp(walk, axis=0).max() / 100


def test_one_point_repeated_stays_one_point():
    sketch = CurveSketch()
    sketch.add_points(np.ones((SHAPE_LIMIT + 1, 3)))
    assert sketch.scene().points.tolist() == [[1, 1]]


@pytest.mark.parametrize(("west", "east"), [(179, 181), (-1, 1), (100, 350), (-100, 150)])
def test_a_track_is_drawn_in_one_part_whatever_meridians_it_crosses(west, east):
    lon = np.linspace(west, east, 200)
    track = np.column_stack([(lon + 180) % 360 - 180, 60 + np.sin(lon) / 100])
    scene = sketched(track, geographic=True, tolerance=5_000).scene()
    for layer in (scene.points, drawn(scene.settled.path)):
        assert np.ptp(layer[:, 0]) == pytest.approx(east - west)
    assert scene.aspect == pytest.approx(2, abs=0.01)
    figure = Figure()
    Panel(axes := figure.subplots()).show(scene)
    figure.draw_without_rendering()
    labels = [
        float(text.get_text().replace("\N{MINUS SIGN}", "-")) for text in axes.get_xticklabels()
    ]
    assert max(map(abs, labels)) <= 180


def test_a_long_flight_is_drawn_along_the_great_circle():
    scene = sketched([(-60, 60), (60, 60)], geographic=True, tolerance=1).scene()
    assert scene.settled.path[:, 1].max() == pytest.approx(73.9, abs=0.1)


@pytest.mark.parametrize("geographic", [False, True])
@pytest.mark.parametrize("strokes", [[], [[(0, 90)]], [[(0, 89, 5), (180, 89, 6)]]])
def test_any_curve_can_be_saved_and_its_labels_stay_text(tmp_path, strokes, geographic):
    sketch = sketched(*strokes, geographic=geographic, tolerance=1)
    sketch.axis_names = (r"$\bad{$", "<b>&\x01y")
    save_curves(sketch, tmp_path / "a.svg", "$1 and $2")
    text = "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    for expected in (r"$\bad{$", "<b>& y", "$1 and $2"):
        assert expected in text

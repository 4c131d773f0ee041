"""Pictures show what was tracked, in bounded memory."""

from xml.etree import ElementTree

import numpy as np
import pytest
from cli_support import command, track
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.image import imread

from streamlearn import CurveTracker, SignalTracker
from streamlearn.plotting.panel import Panel
from streamlearn.plotting.sketch import POINT_LIMIT, RECENT_PIECES, SignalSketch


def test_a_long_stream_is_thinned_but_keeps_its_spikes():
    sketch, random = SignalSketch("v"), np.random.default_rng(0)
    for start in range(0, 500_000, 10_000):
        y = random.normal(size=10_000)
        y[17] = {0: 99, 250_000: -99}.get(start, 0)
        sketch.add_points(np.arange(start, start + 10_000), y)
        assert sketch.points.points().shape[1] <= POINT_LIMIT
    t, y, _ = sketch.points.points()
    assert (t[y.argmax()], t[y.argmin()]) == (17, 250_017)


def test_the_drawn_pieces_follow_the_signal():
    t = np.arange(400)
    tracker = SignalTracker(tolerance=0.01, max_degree=3)
    tracker.update_many(t, np.sin(t / 40))
    tracker.finish()
    sketch, axes = SignalSketch("v"), Figure().subplots()
    sketch.add_pieces(tracker.pieces.columns())
    Panel(axes).show(sketch.scene())
    x, y = axes.lines[1].get_data()
    drawn = ~np.isnan(y)
    assert (~drawn).sum() == len(tracker.pieces) - 1
    assert y[drawn] == pytest.approx(np.sin(x[drawn] / 40), abs=0.011)


def test_joined_pieces_and_alerts_are_drawn_at_their_dates():
    t = np.datetime64("2025-01-01", "s") + np.arange(5) * 3600
    tracker = CurveTracker(tolerance=0.1)
    tracker.update_many([[0], [1], [2], [1], [0]], t)
    sketch, panel = SignalSketch("v"), Panel(Figure().subplots())
    sketch.add_points(t, np.array([0.0, 1, 2, 1, 0]))
    sketch.add_pieces(tracker.pieces.columns())
    sketch.add_alerts(t[3:4])
    panel.show(sketch.scene())
    expected = np.column_stack([date2num(t[::2]), [0, 2, 0]])
    assert panel.settled[1].get_xydata() == pytest.approx(expected, abs=1e-6)
    assert panel.alerts.get_xdata() == pytest.approx([date2num(t[3])] * 3, abs=1e-6)


def test_a_live_scene_scrolls_with_the_latest_pieces():
    t = np.arange(100_005)
    y = t // 10 % 2 * 9.0
    tracker, sketch = SignalTracker(tolerance=0.1), SignalSketch("v")
    tracker.update_many(t, y)
    sketch.add_points(t, y)
    sketch.add_pieces(tracker.take_settled().columns())
    scene = sketch.scene([tracker.pieces.columns()], live=True)
    assert scene.points[:, 0].tolist() == t[-10 * RECENT_PIECES - 5 :].tolist()
    assert scene.open.path[:, 0].tolist() == [100_000, 100_004]


def test_labels_stay_text_and_panels_are_limited(tmp_path):
    keys = [r"$\bad{$", "<b>&\x01", *"cdefghij"]
    table = "id,t,v\n" + "".join(f"{key},0,1\n" for key in keys)
    assert track(tmp_path, table, "--by", "id", "--plot", tmp_path / "a.svg").status == 0
    text = "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    for expected in (r"$\bad{$: v", "<b>& : v", "the first 8 of 10 signals"):
        assert expected in text


@pytest.mark.parametrize("table", ["t,v\n", "2025-01-01,1\n", "0001-01-01,1\n9999-12-31,2\n"])
def test_any_table_can_be_drawn(tmp_path, table):
    assert track(tmp_path, table, "--plot", tmp_path / "a.png").status == 0


def test_the_demo_draws_the_water_flow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = command("demo")
    assert "1,268 rows, 0 skipped" in outcome.err
    red, green = imread(tmp_path / "streamlearn-demo.png")[..., :2].transpose(2, 0, 1)
    assert (red - green > 0.4).sum() > 1_000

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import pytest
from cli_support import PATIENCE_SECONDS
from matplotlib.image import imread
from window_support import close_window, eventually, needs_screen, pixels, xdotool

from bench.screen import virtual_screen
from streamlearn.plotting.panel import OPEN_COLOUR, PIECE_COLOUR

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_own_piece_finds_the_three_sessions(run):
    counts = [int(line.split()[0]) for line in run("own_piece.py").splitlines()]
    assert counts == pytest.approx([200, 200, 200], abs=10)


def test_figure3_needs_no_more_segments_merged_than_split(run):
    counts = re.findall(r"merging (\d+) segments, splitting (\d+)", run("figure3.py"))
    assert len(counts) == 5
    assert all(int(merged) <= int(split) for merged, split in counts)
    assert imread("figure3.png").std() > 0


def test_track_curve_draws_a_picture_when_there_is_no_display(run):
    mpl.use("agg")
    pieces = re.search(r"(\d+) pieces. Wrote track_curve.png", run("track_curve.py"))
    assert 10 < int(pieces[1]) < 40
    assert imread("track_curve.png").std() > 0


@needs_screen
def test_track_curve_replays_and_then_follows_the_mouse():
    line, pad = [sys.executable, EXAMPLES / "track_curve.py", "--lines"], slice(30, 320)
    with virtual_screen(), subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert eventually(lambda: pixels(PIECE_COLOUR, pad) > 100)
            xdotool("mousemove", 600, 80, "mousedown", 1)
            assert eventually(lambda: pixels(PIECE_COLOUR, pad) == 0)
            for step in [(10, 0)] * 15 + [(0, 10)] * 15:
                xdotool("mousemove_relative", *step, "sleep", 0.02)
            # Tk merges the moves that come while it is busy, so wait for the pen to be seen.
            assert eventually(lambda: pixels(OPEN_COLOUR, slice(215, 240)) > 10)
            xdotool("mouseup", 1)
            assert eventually(lambda: pixels(OPEN_COLOUR, pad) == 0 < pixels(PIECE_COLOUR, pad))
            close_window()
            assert re.fullmatch(
                r"\d+ points, [1-3] pieces\n", process.communicate(timeout=PATIENCE_SECONDS)[0]
            )
        finally:
            process.kill()


def test_knowledge_reuse_draws_both_figures_and_reuse_beats_the_nearest_neighbour(run):
    lines = run("knowledge_reuse.py", "--quick").splitlines()
    columns = re.split(r"\s{2,}", lines[1].strip())
    at_20 = next(line.split()[1:] for line in lines if line.startswith("20 "))
    accuracy = dict(zip(columns, map(float, at_20), strict=True))
    assert min(accuracy["HNN"], accuracy["WHNN"]) > accuracy["1-NN"]
    assert imread("reuse_letters.png").std() > 0 < imread("reuse_vowels.png").std()


def test_new_digit_is_learnt_in_mid_stream(run):
    scores = re.findall(r"Accuracy: ([\d.]+)%", run("new_digit.py"))
    assert len(scores) == 2
    assert min(map(float, scores)) > 65


def test_figure2_has_lower_errors_with_merged_centres_than_with_k_means(run):
    ratios = re.findall(r"\(([\d.]+) times as much", run("figure2.py", "--draws", "15"))
    assert len(ratios) == 2
    assert min(map(float, ratios)) > 1
    assert imread("figure2.png").std() > 0


def test_the_pipeline_beats_a_line(run):
    ours, line = map(float, re.findall(r"RMSE: ([\d.]+)", run("pipeline.py")))
    assert ours < 0.6 * line


def test_pieces_coalesce(run):
    counts = [int(count) for count in re.findall(r"(\d+) pieces", run("coalescing.py"))]
    assert counts[-1] < counts[1] / 4
    assert imread("coalescing.png").std() > 0


def test_promotion_improves_the_density_along_a_curve(run):
    fits = [float(fit) for fit in re.findall(r"likelihood (\S+)", run("curve_density.py"))]
    assert fits[0] + 3 < fits[-1]
    assert imread("curve_density.png").std() > 0

"""`--live` in a real window."""

import json
import signal
import subprocess

import numpy as np
import pytest
from cli_support import PATIENCE_SECONDS, STEP, command, started, track
from window_support import close_window, eventually, needs_screen, pixels, window_named

from bench.screen import virtual_screen
from streamlearn.cli import live
from streamlearn.plotting.panel import ALERT_COLOUR, OPEN_COLOUR, PIECE_COLOUR
from streamlearn.plotting.sketch import SignalSketch

CURVE = ("curve", "--x", "t", "--y", "v", "--max-delay", 3)
MORE = "".join(f"{t},{t % 7}\n" for t in range(6, 500))


@pytest.fixture
def screen():
    with virtual_screen():
        yield


@pytest.fixture
def windows(monkeypatch):
    """The window processes that this process starts."""
    processes, popen = [], subprocess.Popen

    def noted(line, **keywords):
        process = popen(line, **keywords)
        if "streamlearn.plotting.window" in line:
            processes.append(process)
        return process

    monkeypatch.setattr(subprocess, "Popen", noted)
    yield processes
    for process in processes:
        process.kill()


@pytest.mark.parametrize("backend", ["agg", "module://missing"])
def test_with_no_window_the_error_points_to_plot(tmp_path, monkeypatch, backend):
    monkeypatch.setenv("MPLBACKEND", backend)
    outcome = track(tmp_path, STEP, "--live")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "use --plot" in outcome.err


@needs_screen
@pytest.mark.usefixtures("screen")
class TestOnAScreen:
    @pytest.mark.parametrize("line", [("track",), CURVE], ids=["track", "curve"])
    def test_open_pieces_show_during_a_pause_and_the_window_outlasts_the_command(self, line):
        with started(*line, "--tolerance", 0.5, "--live") as process:
            process.stdin.write(STEP.encode())
            assert eventually(lambda: min(pixels(OPEN_COLOUR), pixels(PIECE_COLOUR)) > 100)
            process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == 0
        assert eventually(lambda: pixels(OPEN_COLOUR) == 0 and pixels(PIECE_COLOUR) > 200)
        assert window_named("standard input .ended")

    def test_closing_the_window_loses_no_output(self, tmp_path):
        with started("track", "--tolerance", 0.5, "--live", "--quiet") as process:
            process.stdin.write(STEP.encode())
            assert eventually(lambda: pixels(OPEN_COLOUR) > 100)
            close_window()
            assert eventually(lambda: not window_named("streamlearn"))
            out, err = process.communicate(MORE.encode(), PATIENCE_SECONDS)
        assert process.returncode == 0
        assert [*map(json.loads, out.splitlines())] == track(tmp_path, STEP + MORE).pieces
        assert all(line.startswith(b"Compiling") for line in err.splitlines())

    def test_a_frozen_window_holds_nothing_up(self, windows, monkeypatch):
        monkeypatch.setattr(live, "LAST_FRAME_SECONDS", 0.1)
        sketch, t = SignalSketch("v"), np.arange(20_000)
        with live.LiveWindow("frozen") as window:
            windows[0].send_signal(signal.SIGSTOP)
            for batch in window.watching(t + len(t) * i for i in range(20)):
                sketch.add_points(batch, np.sin(batch / 999))
                window.show(sketch)
            sketch.add_alerts(batch[-500:-499])
        assert sketch.n_points == 400_000
        windows[0].send_signal(signal.SIGCONT)
        assert eventually(lambda: pixels(ALERT_COLOUR) > 300)

    def test_a_command_that_shows_nothing_leaves_no_window(self, tmp_path, windows):
        (tmp_path / "a.csv").write_text(STEP)
        assert command("track", tmp_path / "a.csv", "--value", "absent", "--live").status == 2
        assert eventually(lambda: windows[0].poll() is not None)

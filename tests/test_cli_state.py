"""`--state`: a run that is broken off and run again writes what an unbroken one does."""

import errno
import itertools
import os
import signal
import time
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import streamlearn
from streamlearn.cli import source
from streamlearn.cli.destination import Destination
from streamlearn.cli.learning import course
from streamlearn.cli.resuming import session
from streamlearn.cli.resuming.place import split
from tests.cli_support import PATIENCE_SECONDS, assert_refused, command, started

TRACK = ("track", "--time", "t", "--value", "x", "--tolerance", 1)
CURVE = ("curve", "--by", "id", "--tolerance", 1)
LINES = {
    "track": TRACK,
    "noise": ("track", "--row-numbers", "--value", "x", "--value", "y", "--format", "csv"),
    "joined": (*TRACK, "--joined", "--by", "id", "--max-delay", "5min"),
    "alerts": ("changes", "--time", "t", "--value", "x", "--by", "id", "--format", "csv"),
    "segments": ("changes", "--time", "t", "--value", "x", "--segments"),
    **{f"curve {form}": (*CURVE, "--format", form) for form in ("jsonl", "csv", "svg", "geojson")},
}


def table(seed=0, size=900):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(2, size)) + np.arange(size) // 150 % 2 * 12
    t = np.datetime64("2025-01-01T00:00:00") + np.arange(size)
    rows = [f"{t[i]},{'ab'[i % 2]},{x[i]:.3f},{y[i]:.3f}\n" for i in range(size)]
    rows[40] = f"{t[40]},a,,\n"
    return ["t,id,x,y\n", *rows]


ROWS = table()


class Files:
    def __init__(self, folder):
        self.folder = folder
        self.input, self.output, self.state = (folder / name for name in ("in.csv", "out", "state"))
        self.kept = ("--state", self.state, "-o", self.output)

    def run(self, rows, line=TRACK):
        self.input.write_text("".join(rows))
        return command(*line, self.input, *self.kept, block_bytes=4_000)

    def unbroken(self, rows, line=TRACK):
        (whole := self.folder / "whole.csv").write_text("".join(rows))
        return command(*line, whole)

    def assert_completes(self, rows, line=TRACK):
        outcome, expected = self.run(rows, line), self.unbroken(rows, line)
        assert (outcome.status, outcome.err) == (0, expected.err)
        assert self.output.read_text() == expected.out

    def await_checkpoint(self, process):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.state.exists():
            assert process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline
            yield
            time.sleep(0.05)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@contextmanager
def after_updates(count, event, rows=50):
    """Call `event` once the job has had that many batches, with a checkpoint after each."""
    update, run, calls = session.Session._update, session.Session.run, itertools.count(1)

    def counting(self, batch):
        update(self, batch)
        if next(calls) == count:
            event()

    def small(batches):
        for rest in batches:
            while len(rest.times):
                batch, rest = split(rest, rows)
                yield batch

    with (
        mock.patch.multiple(session, CHECKPOINT_SECONDS=0, CHECKPOINT_SHARE=1e9),
        mock.patch.multiple(
            session.Session,
            _update=counting,
            run=lambda self, batches, advance: run(self, small(batches), advance),
        ),
    ):
        yield


def terminate():
    signal.raise_signal(signal.SIGTERM)


def die():
    raise SystemExit(137)


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_a_run_that_is_stopped_killed_and_repeated_writes_the_same_bytes(files, line):
    for event, status in ((terminate, 143), (die, 137), (terminate, 143)):
        with after_updates(7, event):
            assert files.run(ROWS, line).status == status
    files.assert_completes(ROWS, line)
    files.assert_completes(ROWS, line)


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_a_file_may_grow_even_from_a_half_written_row(files, line):
    assert files.run([*ROWS[:400], ROWS[400][:-3]], line).status == 0
    files.assert_completes(ROWS, line)


@pytest.mark.parametrize("line", [TRACK, ("curve", "--tolerance", 1)])
def test_a_plot_shows_the_rows_of_earlier_runs(files, line):
    plots = files.folder / "resumed.png", files.folder / "unbroken.png"
    files.run(ROWS[:400], (*line, "--plot", plots[0]))
    files.run(ROWS, (*line, "--plot", plots[0]))
    command(*line, files.input, "--plot", plots[1])
    assert plots[0].read_bytes() == plots[1].read_bytes()


@pytest.mark.parametrize("full", ["output", "state"])
def test_a_full_disk_loses_nothing(files, full):
    files.run(ROWS[:300])
    write = Destination.write

    def refuse(*arguments):
        if full == "output":
            write(arguments[0], arguments[1][:17])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with mock.patch.object(
        *((Destination, "write") if full == "output" else (os, "fsync")), refuse
    ):
        assert_refused(files.run(ROWS), 1, "No space left")
    files.assert_completes(ROWS)


def test_a_bad_row_can_be_mended(files):
    bad = [*ROWS[:500], "2025-01-02T00:00:00,a,oops,1\n", *ROWS[500:]]
    for _ in range(2):
        assert_refused(files.run(bad), 1, "oops")
        assert files.output.read_text() == files.unbroken(bad).out
    files.assert_completes(ROWS)


@pytest.mark.parametrize(
    ("rows", "line", "status", "message"),
    [
        (table(seed=1), TRACK, 1, "its first row differs"),
        (ROWS[:300] + table(seed=1)[300:], TRACK, 1, "rows differ"),
        (ROWS[:300], TRACK, 1, "it ends before"),
        (ROWS, (*TRACK, "--tolerance", 2), 2, "--tolerance differs (then 1.0, now 2.0)"),
        (ROWS, (*TRACK, "--format", "csv"), 2, "--format differs"),
        (ROWS, LINES["segments"], 2, "the command differs"),
    ],
)
def test_another_input_or_setting_is_refused_and_harms_nothing(files, rows, line, status, message):
    files.run(ROWS[:600])
    before = files.output.read_bytes(), files.state.read_bytes()
    assert_refused(files.run(rows, line), status, message)
    assert (files.output.read_bytes(), files.state.read_bytes()) == before


@pytest.mark.parametrize(
    ("name", "harm", "message"),
    [
        ("output", lambda path: path.unlink(), "is missing"),
        ("output", lambda path: os.truncate(path, 99), "is shorter"),
        ("output", lambda path: path.write_bytes(path.read_bytes().upper()), "differs from"),
        ("state", lambda path: os.truncate(path, 99), "damaged"),
        ("state", lambda path: path.write_text("notes"), "cannot resume"),
        ("state", lambda path: streamlearn.save(streamlearn.SignalTracker(), path), "saved model"),
    ],
)
def test_a_harmed_output_or_state_is_refused(files, name, harm, message):
    files.run(ROWS[:600])
    harm(getattr(files, name))
    assert_refused(files.run(ROWS), 1, message)


def test_state_is_refused_where_it_cannot_apply(files):
    files.input.write_text("".join(ROWS))
    assert_refused(command(*TRACK, files.input, "--state", files.input), 2, "is the input")
    assert_refused(command(*TRACK, files.input, *files.kept, "-o", files.state), 2, "same file")
    assert_refused(command("curve", "ride.gpx", "--state", files.state), 2, "--state is for")


def test_standard_output_gets_each_piece_once(files):
    line = (*TRACK, "--format", "csv", files.input, "--state", files.state)
    files.input.write_text("".join(ROWS[:600]))
    with after_updates(2, terminate):
        parts = [command(*line, block_bytes=4_000)]
    parts += [command(*line), command(*line)]
    assert [part.status for part in parts] == [143, 0, 0]
    assert "".join(part.out for part in parts) == files.unbroken(ROWS[:600], line[:-3]).out
    files.input.write_text("".join(ROWS))
    assert_refused(command(*line), 1, "has grown")


def test_a_killed_pipe_is_sent_again_and_holds_its_state_alone(files):
    with started(*TRACK, *files.kept) as process:
        rows = iter(ROWS)
        for _ in files.await_checkpoint(process):
            process.stdin.write(next(rows).encode())
        assert_refused(files.run(ROWS), 1, "in use by another process")
    with started(*TRACK, *files.kept) as process:
        process.communicate("".join(ROWS).encode(), PATIENCE_SECONDS)
    assert files.output.read_text() == files.unbroken(ROWS).out


@pytest.mark.parametrize("line", [TRACK, LINES["noise"]])
def test_a_followed_file_may_be_rotated_between_runs(files, line):
    def follow(rows):
        files.input.write_text("".join([ROWS[0], *rows]))
        with after_updates(1, terminate, len(ROWS)):
            return command(*line, files.input, "--follow", *files.kept)

    assert "rotated" not in follow(ROWS[1:300]).err
    assert "rotated" in follow(ROWS[300:500]).err
    assert "rotated" not in follow(ROWS[300:700]).err
    assert files.run([ROWS[0], *ROWS[300:]], line).status == 0
    assert files.output.read_text() == files.unbroken(ROWS, line).out


@pytest.mark.parametrize("target", ["x", "id"])
def test_learning_carries_on_to_the_same_model(files, target):
    models = files.folder / "resumed.sl", files.folder / "unbroken.sl"
    line = ("learn", files.input, "--target", target)
    resumable = (*line, "--state", files.state, "--save", models[0])
    files.input.write_text("".join(ROWS[:800]))
    with mock.patch.object(course, "BATCH_ROWS", 100):
        for event, status in ((terminate, 143), (die, 137)):
            with after_updates(3, event):
                assert command(*resumable).status == status
        assert command(*resumable).status == 0
    files.input.write_text("".join(ROWS))
    assert command(*resumable).out == command(*line, "--save", models[1]).out
    assert command("predict", models[0], files.input) == command("predict", models[1], files.input)
    assert_refused(command(*resumable, "--ignore", "y"), 2, "--ignore differs")
    files.input.write_text("".join(ROWS[:500] + table(seed=1)[500:]))
    assert_refused(command(*resumable), 1, "rows differ")


@pytest.mark.parametrize("line", [TRACK, LINES["noise"]])
def test_after_a_rotation_only_the_new_file_is_needed(files, line):
    def rotate():
        files.input.rename(files.folder / "old.csv")
        files.input.write_text("".join([ROWS[0], *ROWS[300:600]]))

    files.input.write_text("".join(ROWS[:300]))
    events = iter([rotate, terminate])
    with mock.patch.object(source.time, "sleep", side_effect=lambda _: next(events)()):
        assert command(*line, files.input, "--follow", *files.kept).status == 143
    assert files.run([ROWS[0], *ROWS[300:]], line).status == 0
    assert files.output.read_text() == files.unbroken(ROWS, line).out


def test_a_file_sorted_newest_first_may_grow_at_its_top(files):
    assert files.run([ROWS[0], *ROWS[400:0:-1]]).status == 0
    files.assert_completes([ROWS[0], *ROWS[:0:-1]])

"""What `streamlearn track` writes."""

import csv
import io
from datetime import timedelta

import numpy as np
import pytest
from cli_support import STEP, command, track
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamlearn import SignalTracker
from streamlearn.cli.options import duration

WALK = np.random.default_rng(0).normal(size=(900, 2)).cumsum(axis=0).round(3)
SENSORS = "id,t,a,b\n" + "".join(
    f"{'xyz'[i * i % 7 % 3]},{i if i < 500 else i + 0.5},{a},{b if i % 11 else 'NA'}\n"
    for i, (a, b) in enumerate(WALK)
)
SEVERAL = ("--by", "id", "--value", "a", "--value", "b")


@pytest.mark.parametrize("given", [{}, {"tolerance": 2.0}, {"max_pieces": 7}])
def test_the_command_gives_the_pieces_of_the_library(tmp_path, given):
    path = tmp_path / "walk.csv"
    np.savetxt(path, WALK[:, 0])
    tracker = SignalTracker(**given)
    tracker.update_many(np.arange(len(WALK)), WALK[:, 0])
    tracker.finish()
    outcome = command("track", path, *(f"--{k.replace('_', '-')}={v}" for k, v in given.items()))
    expected = [(piece.start, piece.end, piece.slope) for piece in tracker.pieces]
    assert outcome.fields("start", "end", "slope") == expected


@pytest.mark.parametrize(
    "mode",
    [
        "--tolerance=1",
        "--tolerance=3 --max-delay=40",
        "--max-pieces=5",
        "--max-degree=1",
        "--max-delay=40",
        "--tolerance=1 --max-degree=3",
    ],
)
@settings(max_examples=3, deadline=None, derandomize=True)
@example(block_bytes=150)
@given(block_bytes=st.integers(200, 9000))
def test_output_is_the_same_however_the_input_is_chunked(tmp_path_factory, mode, block_bytes):
    path = tmp_path_factory.mktemp("chunks") / "sensors.csv"
    path.write_text(SENSORS)
    line = ("track", path, *SEVERAL, *mode.split())
    whole = command(*line)
    assert sum(piece["count"] for piece in whole.pieces) == 900 + 818
    chunked = command(*line, block_bytes=block_bytes)
    assert chunked == whole


def test_printed_pieces_can_be_rebuilt_within_the_tolerance(tmp_path):
    t = np.arange(300)
    y = 20 * np.sin(t / 30)
    table = "".join(f"{a},{b}\n" for a, b in zip(t, y, strict=True))
    pieces = track(tmp_path, table, "--max-degree", 3).pieces
    assert max(piece["degree"] for piece in pieces) > 1
    rebuilt = [np.polyval(p["coefficients"][::-1], np.arange(p["count"])) for p in pieces]
    assert np.abs(np.concatenate(rebuilt) - y).max() <= 0.5


def test_csv_has_one_header_and_no_formulas(tmp_path):
    table = "id,t,@a,b\n=1+1,0,-1,2\n-5,0,3,4\n"
    arguments = ("--by", "id", "--value", "@a", "--value", "b", "--max-degree", 2)
    outcome = track(tmp_path, table, *arguments, "--format", "csv", block_bytes=4)
    rows = csv.DictReader(io.StringIO(outcome.out))
    assert [(row["key"], row["column"], row["coefficients_0"]) for row in rows] == [
        ("'=1+1", "'@a", "-1.0"),
        ("'=1+1", "b", "2.0"),
        ("-5", "'@a", "3.0"),
        ("-5", "b", "4.0"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("90", 90), ("1e-3", 0.001), ("30s", 30), ("5min", 300), ("1.5 h", 5400), ("20ms", 0.02)],
)
def test_durations(text, expected):
    has_unit = text[-1].isalpha()
    assert duration(text, "") == (timedelta(seconds=expected) if has_unit else expected)


@pytest.mark.parametrize("gap", ["5min", "300"])
def test_a_gap_ends_a_piece_and_is_reported(tmp_path, gap):
    table = "2025-01-01 00:00,1\n2025-01-01 00:04,1\n2025-01-01 00:10,1\n2025-01-01 00:09,1\n"
    outcome = track(tmp_path, table, "--max-gap", gap)
    assert outcome.fields("count") == [(2,), (1,), (1,)]
    assert outcome.err.endswith("1 gap, 1 backward time step\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tolerance", "-1"], "--tolerance"),
        (["--max-pieces", "0"], "--max-pieces"),
        (["--max-gap", "soon"], "not a duration"),
        (["--max-gap", "5s"], "plain numbers"),
        (["--plot", "a.doc"], ".png or .svg"),
        (["--value", "w"], "no column"),
    ],
)
def test_bad_options_leave_the_output_alone(tmp_path, arguments, message):
    output = tmp_path / "out.jsonl"
    output.write_text("earlier")
    outcome = track(tmp_path, STEP, "--output", output, *arguments)
    assert (outcome.status, output.read_text()) == (2, "earlier")
    assert message in outcome.err
    assert not list(tmp_path.glob("*.partial"))


def test_an_earlier_output_is_replaced_only_by_a_good_run(tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    assert track(tmp_path, STEP + "6,x\n", "--output", output).status == 1
    assert output.read_text() == "earlier"
    [partial] = tmp_path.glob("*.partial")
    assert track(tmp_path, STEP, "--output", output).status == 0
    assert output.read_text() == partial.read_text()
    assert output.read_text().splitlines()[1].startswith("0,2,3,")


def test_the_input_is_never_the_output(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "input.csv")
    assert "is the input" in track(tmp_path, STEP, "--output", tmp_path / "link.csv").err
    assert (tmp_path / "input.csv").read_text() == STEP


def test_a_missing_file_is_one_line(tmp_path):
    outcome = command("track", tmp_path / "absent.csv")
    assert outcome.err == f"streamlearn: {tmp_path / 'absent.csv'}: No such file or directory\n"

"""`streamlearn curve` on tables."""

import csv
import gzip
import io
import json
import signal
from unittest import mock

import numpy as np
import pytest
from cli_support import PATIENCE_SECONDS, assert_refused, command, curve, next_piece, started

from streamlearn import CurveTracker
from streamlearn.cli.curves import job

WALK = np.random.default_rng(0).normal(size=(900, 2)).cumsum(axis=0).round(3)
PENS = "pen,hand,t,x,y,note\n" + "".join(
    f"{'abc'[i * i % 7 % 3]},{i % 2},{i},{x},{y if i % 11 else 'NA'},row number {i} of the table\n"
    for i, (x, y) in enumerate(WALK)
)
BY = ("--by", "pen", "--by", "hand")
CORNER = "0,0\n1,0\n2,0\n2,1\n2,2\n"
APEX = "0,60\n0.001,60.001\n0.002,60\n"
PAUSE = "0,0,0\n1,1,0\n9,1,0\n10,10,0\n"


def table(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    "given", [{}, {"tolerance": 2.0}, {"max_pieces": 7}, {"tolerance": 2.0, "bezier": True}]
)
def test_the_command_gives_the_pieces_of_the_library(tmp_path, given):
    path = tmp_path / "walk.csv.gz"
    np.savetxt(path, WALK, delimiter=",")
    tracker = CurveTracker(**given)
    tracker.update_many(WALK)
    options = [f"--{k.replace('_', '-')}={v}".removesuffix("=True") for k, v in given.items()]
    expected = [(piece.first, piece.last, piece.controls.tolist()) for piece in tracker.pieces]
    assert command("curve", path, *options).fields("first", "last", "controls") == expected


@pytest.mark.parametrize("form", ["jsonl", "csv", "geojson", "svg"])
@pytest.mark.parametrize(
    "mode", ["--tolerance=1", "--tolerance=3 --max-delay=40", "--max-pieces=5", "--no-time"]
)
def test_output_is_the_same_however_the_input_is_chunked(tmp_path, mode, form):
    path = tmp_path / "pens.csv"
    path.write_text(PENS)
    line = ("curve", path, *BY, "--format", form, *mode.split())
    whole = command(*line)
    assert whole.status == 0
    with mock.patch.object(job, "SPARE_ROWS", -(10**6)):
        assert command(*line, block_bytes=1500) == whole


def test_pieces_name_their_curve_their_rows_and_their_fields(tmp_path):
    rows = table(PENS)[1:]
    outcome = curve(tmp_path, PENS, *BY)
    for piece in outcome.pieces:
        pen, hand, t, x, y, note = rows[piece["last"]]
        assert piece["key"] == {"pen": pen, "hand": hand}
        assert (piece["end"], piece["controls"][-1]) == (int(t), [float(x), float(y)])
        assert piece["end_fields"] == {"note": note}
    assert outcome.err.startswith("900 rows, 82 skipped, 6 curves")
    assert curve(tmp_path, PENS, "--by", "pen").pieces[0]["key"] in "abc"


def test_csv_is_the_kept_rows_in_their_order_and_keeps_the_bound(tmp_path):
    header, *rows = table(PENS)
    kept = table(curve(tmp_path, PENS, *BY, "--tolerance", 3, "--format", "csv").out)
    assert kept == [header, *(row for row in rows if row in kept)]
    assert len(kept) < len(rows) * 0.7
    for key in {tuple(row[:2]) for row in rows}:
        every, few = (
            np.array([row[2:5] for row in each if tuple(row[:2]) == key and row[4] != "NA"], float)
            for each in (rows, kept)
        )
        errors = [np.interp(every[:, 0], few[:, 0], few[:, i]) - every[:, i] for i in (1, 2)]
        assert np.hypot(*errors).max() <= 3


def test_csv_keeps_text_as_text(tmp_path):
    text = 'x,y,=a,b,b,\n0.50,-1e-3,=1+1,007,"p,""q""\nr",\n'
    assert table(curve(tmp_path, text, "--format", "csv").out) == [
        ["x", "y", "'=a", "b", "b", ""],
        ["0.50", "-1e-3", "'=1+1", "007", 'p,"q"\nr', ""],
    ]
    assert curve(tmp_path, CORNER, "--format", "csv").out == "0,0\n2,0\n2,2\n"


@pytest.mark.parametrize(
    ("header", "options", "pieces"),
    [
        ("lon,lat", "", 2),
        ("Longitude,LATITUDE", "", 2),
        ("a,b", "--lon a --lat b", 2),
        ("lon,lat", "--x lon --y lat", 1),
        ("lon,lat", "--planar", 1),
        ("x,y", "", 1),
        ("east,north", "", 1),
    ],
)
def test_longitudes_and_latitudes_have_a_tolerance_in_metres(tmp_path, header, options, pieces):
    outcome = curve(tmp_path, f"{header}\n{APEX}", "--tolerance", 10, *options.split())
    assert len(outcome.pieces) == pieces


def test_latitude_may_come_first_and_a_missing_elevation_keeps_the_fix(tmp_path):
    text = "lat,lon,ele\n60,0,5\n60.001,0.001,\n60,0.002,5\n"
    outcome = curve(tmp_path, text)
    assert outcome.pieces[0]["controls"] == [[0, 60, 5], [0.001, 60.001, 5]]
    assert outcome.err.endswith(' m; tracked "lon", "lat", "ele"\n')
    assert curve(tmp_path, text, "--flat").pieces[0]["start_fields"] == {"ele": "5"}


@pytest.mark.parametrize(
    ("header", "options", "pieces"),
    [("time", "", 2), ("time", "--no-time", 1), ("n", "", 1), ("n", "--time n", 2)],
)
def test_times_are_used_where_the_file_clearly_has_them(tmp_path, header, options, pieces):
    text = f"{header},x,y\n0,0,0\n9,1,0\n10,10,0\n"
    assert len(curve(tmp_path, text, *options.split()).pieces) == pieces


def test_no_piece_spans_a_gap(tmp_path):
    text = "when,x,y\n" + "".join(f"2025-01-01 00:{m:02}+01:00,{m},0\n" for m in (0, 1, 2, 30))
    outcome = curve(tmp_path, text, "--max-gap", "5min")
    assert outcome.fields("end", "starts_run") == [
        ("2024-12-31T23:02:00Z", True),
        ("2024-12-31T23:30:00Z", True),
    ]
    assert "1 gap" in outcome.err
    lifted = curve(tmp_path, "x,y\n0,0\n1,0\nNA,NA\n2,0\n3,0\n", "--max-gap", 1)
    assert lifted.fields("first", "last") == [(0, 1), (3, 4)]


@pytest.mark.parametrize("form", ["jsonl", "csv", "gpx", "geojson", "svg"])
@pytest.mark.parametrize("text", ["", "lon,lat\n", "lon,lat\nNA,NA\n", "lon,lat\n3,4\n"])
def test_no_points_and_one_point_are_not_errors(tmp_path, text, form):
    picture = tmp_path / "plot.png"
    plot = ["--plot", picture] if form == "csv" else []
    assert curve(tmp_path, text, "--format", form, *plot).status == 0
    assert picture.exists() == bool(plot)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n" + CORNER, "--bezier --format csv", "only straight lines"),
        ("lon,lat\n" + APEX, "--bezier --format gpx", "only straight lines"),
        ("lon,lat\n" + APEX, "--bezier --format geojson", "only straight lines"),
        ("x,y\n" + CORNER, "--format gpx", "these points are x and y"),
        ("x,y\n" + CORNER, "--x x", "both --x and --y"),
        ("x,y\n" + CORNER, "--x x --lat y", "give either"),
        ("x,y\n" + CORNER, "--tolerance -1", "--tolerance"),
        ("x,y\n" + CORNER, "--max-gap 5s", "no times"),
        ("t,x,y\n" + PAUSE, "--time t --no-time", "give either"),
        ("t,x,y\n" + PAUSE, "--by id", "no column"),
        ("a,b,c\n" + PAUSE, "", "which columns are the coordinates"),
        ("lat_deg,lon_deg\n" + APEX, "", "which columns are the coordinates"),
        ("x,y,lon,lat\n1,2,3,4\n", "", "which columns are the coordinates"),
        ("date,time,x,y\n1,2,3,4\n", "", "--no-time"),
        ('<?xml version="1.0"?>\n<gpx/>', "", "--input-format gpx"),
    ],
)
def test_unclear_or_impossible_requests_leave_the_output_alone(tmp_path, text, options, message):
    output = tmp_path / "out"
    output.write_text("earlier")
    assert_refused(curve(tmp_path, text, "-o", output, *options.split()), 2, message)
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(("cell", "message"), [("91", "the limit is ±90"), ("N", "not a number")])
def test_a_bad_cell_is_named_after_the_rows_before_it_are_written(tmp_path, cell, message):
    outcome = curve(tmp_path, f"lon,lat\n{APEX}0,{cell}\n", "--format", "geojson")
    assert_refused(outcome, 1, f'line 5: "{cell}" in column "lat"')
    assert message in outcome.err
    assert len(json.loads(outcome.out)["features"][0]["geometry"]["coordinates"]) == 3


def test_the_rows_held_do_not_grow_with_the_stream(tmp_path):
    t = np.arange(300_000)
    text = "".join(f"{i},{np.sin(i / 300):.3f}\n" for i in t)
    sizes = []
    write = job.PieceLines.write

    def watched(self, settled):
        sizes.append(len(settled.held))
        write(self, settled)

    with mock.patch.object(job.PieceLines, "write", watched):
        curve(tmp_path, gzip.compress(text.encode(), 1), name="long.csv.gz", block_bytes=50_000)
    assert max(sizes) < len(t) / 5


def test_a_pipe_gets_pieces_as_they_settle_and_the_rest_on_a_signal():
    with started("curve", "--tolerance", 0.5, "--max-delay", 3) as process:
        process.stdin.write(CORNER.encode() + b"2,")
        last = next_piece(process)["last"]
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130
        assert [last, *(json.loads(line)["last"] for line in process.stdout)][-1] == 4

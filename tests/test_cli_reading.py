"""Tables as people save them are read rightly, or refused in one line."""

import gzip

import pytest
from cli_support import STEP, command, track

from streamlearn.cli import reader

STEP_PIECES = [(0, 2, 3), (3, 5, 3)]
BLOCKS = pytest.mark.parametrize("block_bytes", [3, 1 << 20])


@BLOCKS
@pytest.mark.parametrize(
    "table",
    [
        STEP,
        "\ufeff" + STEP,
        STEP.replace("\n", "\r\n"),
        STEP.rstrip(),
        "\n" + STEP.replace("\n", "\n\n,\n"),
        STEP.replace(",", ";").replace("v", "v, in l/s"),
        STEP.replace(",", "\t"),
        STEP.replace(",", " , "),
        STEP.replace("\n", ",\n"),
        STEP.replace("t,v", '"the\ntime","a;b"').replace("4,9", '"4","9"'),
        STEP.removeprefix("t,v\n"),
        "v\n1\n1\n1\n9\n9\n9\n",
        "1\n1\n1\n9\n9\n9\n",
        "v,Time\n1,0\n1,1\n1,2\n9,3\n9,4\n9,5\n",
        STEP + "6,NA\n7,null\n8,\n9,NaN\nNA,NA\n",
    ],
)
def test_every_form_of_a_table_gives_the_same_pieces(tmp_path, table, block_bytes):
    outcome = track(tmp_path, table, block_bytes=block_bytes)
    assert outcome.fields("start", "end", "count") == STEP_PIECES
    assert [piece["start_value"] for piece in outcome.pieces] == pytest.approx([1, 9])


def test_gzip_is_read_and_a_truncated_one_is_refused(tmp_path):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(STEP.encode()))
    assert command("track", path, "--tolerance", 0.5).fields("start", "end", "count") == STEP_PIECES
    path.write_bytes(path.read_bytes()[:-9])
    assert "not a whole gzip file" in command("track", path).err


@pytest.mark.parametrize("names", [("T ", "FLOW"), ("1", "3")])
def test_columns_are_found_in_any_case_or_by_number(tmp_path, names):
    outcome = track(tmp_path, " t ,x, Flow\n5,a,2\n", "--time", names[0], "--value", names[1])
    assert outcome.fields("start", "start_value") == [(5, 2.0)]


def test_a_missing_value_still_takes_a_row_number(tmp_path):
    outcome = track(tmp_path, "v\nNA\n1\nNA\n1\n")
    assert outcome.fields("start", "end", "count") == [(1, 3, 2)]
    assert outcome.err.startswith("4 rows, 2 skipped, 1 piece, compression 2.0:1")


@BLOCKS
@pytest.mark.parametrize(
    ("first", "last", "start", "end"),
    [
        ("1800000000000000001", "1800000000000000003", 1800000000000000001, 1800000000000000003),
        ("1", "2.5", 1.0, 2.5),
        ("1500-03-04", "2500-03-05", "1500-03-04", "2500-03-05"),
        ("2025-03-04", "2025-03-04 06:00", "2025-03-04", "2025-03-04T06:00:00"),
        (
            *("2025-03-04 01:02:03", "2025-03-04T01:02:03.123456789"),
            *("2025-03-04T01:02:03", "2025-03-04T01:02:03.123456789"),
        ),
        (
            *("2025-10-26T02:30:00+02:00", "2025-10-26T02:10:00.5+0100"),
            *("2025-10-26T00:30:00Z", "2025-10-26T01:10:00.500Z"),
        ),
        (
            *("2025-03-04T01:00:00Z", "2025-03-04 01:00:00-03"),
            *("2025-03-04T01:00:00Z", "2025-03-04T04:00:00Z"),
        ),
        (
            *("2025-03-04T01:00:00.250+01:00", "2025-03-04T01:00:00.250-01:00"),
            *("2025-03-04T00:00:00.250Z", "2025-03-04T02:00:00.250Z"),
        ),
    ],
)
def test_times_come_out_exactly(tmp_path, first, last, start, end, block_bytes):
    outcome = track(tmp_path, f"t,v\n{first},1\n{last},1\n", block_bytes=block_bytes)
    assert outcome.fields("start", "end") == [(start, end)]


def test_keys_stay_text(tmp_path):
    table = 'id,t,v\n007,0,1\n7,0,2\n"a,\nb",0,3\nNA,0,4\n,0,5\n'
    keys = [piece["key"] for piece in track(tmp_path, table, "--by", "id").pieces]
    assert keys == ["007", "7", "a,\nb", "NA", ""]


@BLOCKS
@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"6,n/a%", '"n/a%" in column "v" is not a number'),
        (b"6,inf", '"inf" in column "v" is out of range'),
        (b"6,1e200", '"1e200" in column "v" is out of range'),
        (b"1e40,1", '"1e40" in column "t" is out of range'),
        (b"noon,1", '"noon" in column "t" is not a time'),
        (b",1", 'in column "t" is empty'),
        (b"NaN,1", '"NaN" in column "t" is not a time'),
        (b"6", '"6" has 1 cell, but'),
        (b"6,1,5\n7", '"6,1,5" has 3 cells'),
        (b'6,"1', "never closed"),
        (b'6,"1"2', "badly quoted"),
        (b"6,\xb5", "not UTF-8"),
    ],
)
def test_a_bad_row_is_named_after_the_pieces_before_it(tmp_path, row, message, block_bytes):
    outcome = track(tmp_path, STEP.encode() + b"\n" + row + b"\n8,x\n", block_bytes=block_bytes)
    assert outcome.status == 1
    assert outcome.fields("start", "end", "count") == STEP_PIECES
    assert outcome.err.startswith("streamlearn: line 9")
    assert message in outcome.err
    assert outcome.err.count("\n") == 1


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ("2025-02-30 00:00:00", "not a date in the calendar"),
        ("03/04/2025 00:00:00", "not a date written like those before it"),
        ("2025-03-04 00:00:00Z", "has a time zone"),
        ("1500-03-04 00:00:00", "outside the years"),
    ],
)
def test_a_date_that_cannot_be_trusted_is_refused(tmp_path, time, message):
    outcome = track(tmp_path, f"t,v\n2025-01-01 00:00:00,1\n{time},1\n")
    assert f'line 3: "{time}" in column "t"' in outcome.err
    assert message in outcome.err


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (STEP, ["--value", "w"], 'no column "w"; the columns are "t", "v"'),
        ("t,v\n", ["--value", "w"], 'no column "w"'),
        ("t,a,b\n0,1,2\n", [], "--value"),
        ("a,b\n1,2\n", ["--value", "a"], "--row-numbers"),
        ("t,v,v\n0,1,2\n", ["--value", "v"], "choose 2 or 3"),
        ("depth,101\n0,1\n", [], "--header or --no-header"),
        (STEP, ["--time", "t", "--value", "t"], "given twice"),
    ],
)
def test_unclear_columns_are_not_guessed(tmp_path, table, arguments, message):
    outcome = track(tmp_path, table, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_options_settle_an_unclear_layout(tmp_path):
    arguments = ["--header", "--separator", "|", "--row-numbers", "--value", "101"]
    outcome = track(tmp_path, "depth|101\n7|3\n", *arguments)
    assert outcome.fields("start", "start_value") == [(0, 3.0)]


@pytest.mark.parametrize(
    "row",
    ["1" * 1_100_000, "1" * 1_100_000 + "\n", '1,"' + "x\n" * 600_000],
    ids=["unended", "ended", "open quote"],
)
def test_a_huge_row_is_refused(tmp_path, row):
    outcome = track(tmp_path, STEP + row)
    assert "line 8" in outcome.err
    assert "longer than 1 MB" in outcome.err


def test_too_many_keys_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "KEY_LIMIT", 2)
    outcome = track(tmp_path, "id,t,v\na,0,1\nb,0,1\nc,0,1\n", "--by", "id")
    assert 'column "id" has more than 2 different keys' in outcome.err


@pytest.mark.parametrize("table", ["", "t,v\n", "t,v\n0,NA\n"])
def test_no_readings_give_no_pieces(tmp_path, table):
    outcome = track(tmp_path, table)
    assert (outcome.status, outcome.out) == (0, "")

"""A table gives the same result however it was saved, or a message naming the option it needs."""

import gzip
import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from cli_support import STEP, assert_refused, command, track

from streamlearn.cli import source
from streamlearn.cli.dialect import Dialect
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.interrupts import Interrupt
from streamlearn.cli.reading import spellings
from streamlearn.cli.table import Table

BLOCKS = pytest.mark.parametrize("block_bytes", [7, 1 << 20])
TIMES = [datetime(2025, 3, 11, 9) + timedelta(hours=13 * step) for step in range(6)]
VALUES = [1.5, 1.5, 1.5, 1234.25, 1234.25, 1234.25]


def table(date="%Y-%m-%d %H:%M:%S", mark=",", number=str, step=1):
    rows = [f"{t:{date}}{mark}{number(v)}\n" for t, v in zip(TIMES, VALUES, strict=True)]
    return f"time{mark}flow\n" + "".join(rows[::step])


def rows_of(path, follow=False, **dialect):
    with source.open_source(path, follow, Interrupt()) as opened:
        for cells in Table(opened, Dialect(**dialect)):
            yield from cells.frame.rows()


CLEAN = table()
BODY = CLEAN.partition("\n")[2]
FORMS = {
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Flow at the weir, March\n\n" + CLEAN,
    "dated title": "2025-03-20\n" + CLEAN,
    "padded title": "Flow,\n,\n" + CLEAN,
    "details": "Station,12\nExported,2025-03-20\n\n" + CLEAN,
    "comments": "# one, two\n# 1,2\n" + CLEAN + "# the end\n",
    "commented header": "# " + CLEAN,
    "separator line": "sep=;\n" + table(mark=";"),
    "title and no header": "Flow\n" + BODY,
    "bars": table(mark="|"),
    "aligned": "Flow report\n" + table(mark="    "),
    "aligned with spaced names": table(mark="   ").replace("flow", "flow rate"),
    "one space": table(mark=" "),
    "decimal commas": table(mark=";", number=lambda v: str(v).replace(".", ",")),
    "aligned decimal commas": table(mark="  ", number=lambda v: str(v).replace(".", ",")),
    "quoted decimal commas": table(number=lambda v: f'"{v}"'.replace(".", ",")),
    "thousands": table(number=lambda v: f'"{v:,}"'),
    "day first": table("%d/%m/%Y %H:%M"),
    "month first": table("%m/%d/%Y %I:%M:%S %p"),
    "dots": table("%d.%m.%y %H:%M"),
    "year first": table("%Y/%m/%d %H:%M"),
    "month name": table("%d %b %Y %H:%M"),
    "long month name": table('"%B %d, %Y %H:%M"'),
    "newest first": table(step=-1),
    "newest and day first": table("%d/%m/%Y %H:%M", step=-1),
    "JSON Lines": "".join(
        json.dumps({"time": str(t), "flow": v}) + "\n" for t, v in zip(TIMES, VALUES, strict=True)
    ),
    "commented JSON Lines": "// flow\n"
    + "".join(f'{{"t": "{t}", "v": {v}}}\n' for t, v in zip(TIMES, VALUES, strict=True)),
    "gzip by content": gzip.compress(CLEAN.encode(), mtime=0),
}


@BLOCKS
@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_result(tmp_path, form, block_bytes):
    outcome = track(tmp_path, FORMS[form], block_bytes=block_bytes)
    assert outcome.fields("start", "end", "count") == [
        (TIMES[0].isoformat(), TIMES[2].isoformat(), 3),
        (TIMES[3].isoformat(), TIMES[5].isoformat(), 3),
    ], outcome.err
    assert [piece["end_value"] for piece in outcome.pieces] == pytest.approx([1.5, 1234.25])


def test_parquet_is_read_and_a_damaged_one_is_refused(tmp_path):
    path = tmp_path / "a.parquet"
    pl.DataFrame({"time": TIMES, "flow": VALUES, "tags": [[1]] * 6}).write_parquet(path)
    line = ("track", path, "--tolerance", 0.5, "--value", "flow")
    assert command(*line).pieces == track(tmp_path, CLEAN).pieces
    path.write_bytes(path.read_bytes()[:-20])
    assert_refused(command(*line), 1, "not a whole Parquet file")


@BLOCKS
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_has_to_be_named(tmp_path, encoding, block_bytes):
    data = CLEAN.replace("flow", "°C").encode(encoding)
    assert_refused(track(tmp_path, data), 1, "--encoding")
    named = track(tmp_path, data, "--encoding", encoding, "--value", "°C", block_bytes=block_bytes)
    assert named.pieces == track(tmp_path, CLEAN).pieces


@BLOCKS
@pytest.mark.parametrize(
    ("text", "option", "choice", "field", "expected"),
    [
        ("t,v\n03/04/2025,1\n", "--date-order", "dmy", "start", "2025-04-03"),
        ("t,v\n03/04/2025,1\n", "--date-order", "mdy", "start", "2025-03-04"),
        ("t,v\n25/03/14,1\n", "--date-order", "ymd", "start", "2025-03-14"),
        ('t,v\n0,"1,234"\n', "--decimal", "point", "start_value", 1234),
        ("t;v\n0;1,234\n", "--decimal", "comma", "start_value", 1.234),
        ("t;v\n0;1.234\n", "--decimal", "comma", "start_value", 1234),
        ("flow\n12,5\n", "--decimal", "comma", "start_value", 12.5),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(
    tmp_path, text, option, choice, field, expected, block_bytes
):
    assert_refused(track(tmp_path, text, block_bytes=block_bytes), 2, option)
    outcome = track(tmp_path, text, option, choice, block_bytes=block_bytes)
    assert outcome.fields(field) == [(expected,)]


@BLOCKS
@pytest.mark.parametrize(
    "text",
    [
        "t,v\n13/04/2025,1\n04/14/2025,1\n",
        "t;v\n0;1,5\n1;2.5\n",
        "t;v\n0;1.5\n1;2,5\n",
        "t,v\n0,1\n1,2,5\n",
    ],
)
def test_a_change_of_spelling_is_refused(tmp_path, text, block_bytes):
    assert_refused(track(tmp_path, text, block_bytes=block_bytes), 1, "line 3")


def test_keys_and_unused_columns_raise_no_questions(tmp_path):
    text = "id;t;v;made\n1,234;0;1;03/04/2025\n"
    outcome = track(tmp_path, text, "--by", "id", "--time", "t", "--value", "v")
    assert outcome.fields("key") == [("1,234",)]


@BLOCKS
def test_live_rows_are_held_up_to_the_limit_and_a_file_has_none(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    path = tmp_path / "a.csv"
    path.write_text("t,v\n" + "".join(f"{day}/04/2025,1\n" for day in range(10, 14)))
    start = [("t", "v"), ("2025-04-10", "1")]
    monkeypatch.setattr(spellings, "HOLD_ROWS", 4)
    rows = rows_of(path, follow=True)
    assert [next(rows), next(rows)] == start
    monkeypatch.setattr(spellings, "HOLD_ROWS", 3)
    with pytest.raises(OptionError, match="--date-order"):
        list(rows_of(path, follow=True))
    assert list(rows_of(path))[:2] == start


@pytest.mark.parametrize(("time", "unit"), [("1741683600.25", "s"), ("1741683600250", "ms")])
def test_epoch_times_become_dates(tmp_path, time, unit):
    outcome = track(tmp_path, f"t,v\n{time},1\n", "--epoch", unit)
    assert outcome.fields("start") == [("2025-03-11T09:00:00.250Z",)]


@BLOCKS
@pytest.mark.parametrize("minutes", [20, 60])
@pytest.mark.parametrize("day", ["2025-03-29", "2025-10-25"])
def test_local_times_stay_even_when_the_clocks_change(tmp_path, day, minutes, block_bytes):
    start, paris = datetime.fromisoformat(f"{day}T22:00Z"), ZoneInfo("Europe/Paris")
    times = [(start + timedelta(minutes=minutes * i)).astimezone(paris) for i in range(18)]
    rows = [f"{key},{t:%d.%m.%Y %H:%M},{9 * i}\n" for i, t in enumerate(times) for key in "ab"]
    options = ("--by", "id", "--timezone", "Europe/Paris")
    outcome = track(tmp_path, "id,t,v\n" + "".join(rows), *options, block_bytes=block_bytes)
    assert outcome.fields("start", "count") == [(f"{day}T22:00:00Z", 18)] * 2


def test_a_time_that_the_clocks_skipped_is_refused(tmp_path):
    outcome = track(tmp_path, "t,v\n2025-03-30 02:30,1\n", "--timezone", "Europe/Paris")
    assert_refused(outcome, 1, "never happened")


def test_each_key_newest_first_is_reversed_unless_the_user_objects(tmp_path):
    text = "id,t,v\na,2,1\na,1,1\nb,4,1\nb,3,1\n"
    assert track(tmp_path, text, "--by", "id").fields("start", "end") == [(3, 4), (1, 2)]
    assert "back" in track(tmp_path, text, "--by", "id", "--no-reverse").err


def test_an_unfinished_file_is_never_reversed(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("t,v\n" + "".join(f"{20 - i},1\n" for i in range(20)))
    with pytest.raises(OptionError, match="--no-reverse"):
        list(rows_of(path, follow=True))


def test_a_field_that_json_lines_gains_late_is_not_lost_silently(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"t": 0}\n{"t": 1, "at": {"x": 2}}\n')
    assert list(rows_of(path)) == [("t", "at.x"), ("0", None), ("1", "2")]
    with pytest.raises(CommandError, match=r'"at\.x" is new'):
        list(rows_of(path, follow=True))


@pytest.mark.parametrize("first", ["a NA NA", "2025-01-01 09:00 1"])
def test_an_aligned_table_is_as_wide_as_its_header(tmp_path, first):
    path = tmp_path / "a.txt"
    lines = ["day time v", first, *["2025-01-01 10:00 1"] * 4]
    path.write_text("\n".join(lines))
    assert list(rows_of(path)) == [tuple(line.split()) for line in lines]


def test_a_table_of_words_keeps_every_row(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Mushrooms\n\ncap,smell\n" + "red,none\n" * 30)
    assert list(rows_of(path)) == [("cap", "smell")] + [("red", "none")] * 30


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("top", ["", "T,V\n", "\ufeffLog\nt,v\n"])
def test_a_followed_file_is_picked_up_when_it_starts_again(tmp_path, rotated, top):
    path = tmp_path / "a.csv"
    path.write_text(STEP + "6,")
    rows = rows_of(path, follow=True)
    assert [next(rows) for _ in range(7)][-1] == ("5", "9")
    if rotated:
        path.rename(tmp_path / "a.csv.1")
    path.write_text(top + "".join(f"{t},2\n" for t in range(7, 30)), encoding="utf-8")
    assert next(rows) == ("7", "2")


def test_a_followed_file_with_new_columns_is_refused(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(STEP)
    rows = rows_of(path, follow=True)
    next(rows)
    path.write_text("v,t\n1,7\n")
    with pytest.raises(CommandError, match="other columns"):
        list(rows)

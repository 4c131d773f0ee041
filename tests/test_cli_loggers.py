"""Tables as data loggers write them: units, dates apart from times of day, and rotation."""

from itertools import islice
from unittest import mock

import pytest
from cli_support import STEP, command, track

from streamlearn import ChangeDetector
from streamlearn.cli import detectors
from streamlearn.cli.interrupts import Interrupt
from streamlearn.cli.source import open_source
from streamlearn.cli.table import Table

ROWS = ["12/03/2025,23:58,1", "12/03/2025,23:59,1", "13/03/2025,00:00,1"]
SPAN = [("2025-03-12T23:58:00", "2025-03-13T00:00:00", 3)]


def rows_of(path, follow=False):
    with open_source(path, follow, Interrupt()) as source:
        for cells in Table(source):
            yield from cells.frame.rows()


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
@pytest.mark.parametrize("top", ["", "Date,Time,T\n", "Date,Time,Temp\ndd/mm/yyyy,hh:mm,°C\n"])
def test_a_date_and_a_time_of_day_make_one_time(tmp_path, top, block_bytes):
    outcome = track(tmp_path, top + "\n".join(ROWS), block_bytes=block_bytes)
    assert outcome.fields("start", "end", "count") == SPAN, outcome.err
    assert ("units" in outcome.err) == ("°C" in top)


@pytest.mark.parametrize("time", ["Date", "Time"])
def test_either_half_names_the_time_even_newest_first(tmp_path, time):
    outcome = track(tmp_path, "Date,Time,v\n" + "\n".join(ROWS[::-1]), "--time", time, "--reverse")
    assert outcome.fields("start", "end", "count") == SPAN, outcome.err


def test_a_duration_is_not_added_to_the_date(tmp_path):
    outcome = track(tmp_path, "Date,Lap,v\n" + "\n".join(ROWS), "--value", "v")
    assert outcome.pieces[0]["start"].removesuffix("T00:00:00") == "2025-03-12"


@pytest.mark.parametrize("first", ["red,NA", "red,big", "NA,NA"])
def test_a_first_row_of_categories_is_not_taken_for_units(tmp_path, first):
    path = tmp_path / "a.csv"
    path.write_text(f"colour,size\n{first}\nblue,3\n")
    assert len(list(rows_of(path))) == 3


@pytest.mark.parametrize("end", ["", "6,"])
def test_rotation_reports_an_unfinished_line_and_passes_the_units(tmp_path, capsys, end):
    path = tmp_path / "a.csv"
    path.write_text(STEP.replace("t,v\n", "t,v\ns,V\n") + end)
    rows = rows_of(path, follow=True)
    assert list(islice(rows, 7))[-1] == ("5", "9")
    path.rename(tmp_path / "a.csv.1")
    path.write_text("t,v\ns,V\n7,2\n")
    assert next(rows) == ("7", "2")
    assert ("Line 9 of the old a.csv had no end" in capsys.readouterr().err) == bool(end)


def test_alerts_keep_no_history(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(STEP)
    with mock.patch.object(detectors, "ChangeDetector", wraps=ChangeDetector) as made:
        assert command("changes", path).status == 0
    assert {call.kwargs["history"] for call in made.call_args_list} == {False}

"""`streamlearn changes`."""

import signal
from datetime import datetime, timedelta

import numpy as np
import pytest
from cli_support import PATIENCE_SECONDS, assert_refused, command, next_piece, started

from streamlearn import ChangeDetector
from streamlearn.cli.timeline import Timeline

STEP = [0] * 100 + [5] * 100
BEND = np.maximum(np.arange(900) - 600, 0) * 0.05 + np.random.default_rng(0).normal(size=900) * 0.3


def table(*columns, header="t,v"):
    return header + "\n" + "".join(",".join(map(str, x)) + "\n" for x in zip(*columns, strict=True))


def changes(folder, text, *arguments, **keywords):
    path = folder / "input.csv"
    path.write_text(text)
    return command("changes", path, *arguments, **keywords)


def steps(seed, count=3000):
    noise = np.random.default_rng(seed).normal(size=count)
    return (np.arange(count) // 700 % 2 * 8 + noise).round(3)


def test_an_alert_has_the_tables_times_and_rows(tmp_path):
    outcome = changes(tmp_path, table(2**60 + np.arange(200) * 10, STEP))
    (change,) = ChangeDetector().update_many(STEP)
    times = {"onset": 2**60 + 1000, "detected_at": 2**60 + 10 * change.detected_at}
    rows = {"onset_row": 100, "detected_row": change.detected_at}
    assert outcome.pieces == [{**times, **rows, "kind": "level", "size": 5}]
    assert outcome.err == "200 rows, 0 skipped, 1 alert\n"


def test_a_slope_is_per_unit_of_time_or_per_second(tmp_path):
    (change,) = ChangeDetector().update_many(BEND)
    assert change.kind == "slope"
    dates = [(datetime(2025, 1, 1) + timedelta(minutes=i)).isoformat() for i in range(900)]
    for times, step in ((np.arange(900) / 4, 0.25), (dates, 60)):
        (alert,) = changes(tmp_path, table(times, BEND)).pieces
        assert alert["onset"] == times[change.onset]
        assert alert["size"] == pytest.approx(change.size / step)
    assert changes(tmp_path, table([7] * 900, BEND)).fields("size") == [(None,)]


def test_alerts_are_the_detectors_across_a_long_hole(tmp_path):
    values = np.insert(steps(0), 701, np.full(2000, np.nan))
    expected = [(x.onset, x.detected_at, x.kind) for x in ChangeDetector().update_many(values)]
    outcome = changes(tmp_path, table(range(5000), values), block_bytes=500)
    assert outcome.fields("onset", "detected_row", "kind") == expected
    assert "2,000 skipped" in outcome.err


def test_missing_readings_make_no_step_in_a_trend(tmp_path):
    values = np.arange(600) + np.random.default_rng(0).normal(size=600)
    values[300:350] = np.nan
    outcome = changes(tmp_path, table(range(600), values) + "NA,NA\n")
    assert (outcome.status, outcome.out) == (0, "")


@pytest.mark.parametrize("mode", [(), ("--segments",), ("--format", "csv")])
def test_the_output_is_the_same_however_the_input_is_cut(tmp_path, mode):
    keys = np.random.default_rng(0).choice(["a", "b"], 3000)
    first, second = steps(1), steps(2)
    first[::17] = second[::13] = np.nan
    times = [*range(1401), *np.arange(1401, 3000) - 2.5]
    text = table(times, keys, first, second, header="t,k,x,y")
    arguments = ("--by", "k", "--value", "x", "--value", "y", *mode)
    whole = changes(tmp_path, text, *arguments)
    assert whole.out.count("\n") >= 12
    for size in (211, 9000):
        assert changes(tmp_path, text, *arguments, block_bytes=size) == whole


def test_segments_are_the_detectors_regimes(tmp_path):
    detector = ChangeDetector()
    detector.update_many(steps(0))
    outcome = changes(tmp_path, table(np.arange(3000) * 2, steps(0)), "--segments", block_bytes=999)
    assert outcome.fields("start", "start_row") == [
        (2 * i, i) for i in [0, *detector.change_points]
    ]
    assert_refused(changes(tmp_path, "", "--segments", "--follow"), 2, "--follow")


@pytest.mark.parametrize("text", ["", "t,v\n", "t,v\n2025-01-01,\n", "t,v\n1,NA\n"])
@pytest.mark.parametrize("mode", [(), ("--segments",)])
def test_no_readings_give_only_a_header(tmp_path, text, mode):
    outcome = changes(tmp_path, text, "--format", "csv", *mode)
    assert (outcome.status, outcome.out.count("\n")) == (0, 1)


def test_a_bad_row_comes_after_the_alerts_before_it(tmp_path):
    outcome = changes(tmp_path, table(range(201), [*STEP, "oops"]))
    assert outcome.fields("onset") == [(100,)]
    assert_refused(outcome, 1, "line 202")


def test_only_recent_times_are_kept(tmp_path, monkeypatch):
    sizes, extend = [], Timeline.extend

    def measured(self, *readings):
        sizes.append(sum(len(part[0]) for part in self._parts))
        return extend(self, *readings)

    monkeypatch.setattr(Timeline, "extend", measured)
    changes(tmp_path, table(range(3000), steps(0)), block_bytes=999)
    assert max(sizes) == 1024


@pytest.mark.parametrize(("mode", "caption"), [((), "alerts: 1"), (("--segments",), "pieces: 2")])
def test_the_plot_shows_what_was_printed(tmp_path, mode, caption):
    changes(tmp_path, table(range(200), STEP), "--plot", tmp_path / "a.svg", *mode)
    assert caption in (tmp_path / "a.svg").read_text()


def test_an_alert_is_printed_while_the_pipe_is_open():
    (change,) = ChangeDetector().update_many(STEP)
    with started("changes") as process:
        process.stdin.write(table(STEP[: change.detected_at + 1], header="v").encode())
        assert next_piece(process)["detected_at"] == change.detected_at
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130


def test_follow_prints_an_alert_from_appended_rows(tmp_path):
    path = tmp_path / "growing.csv"
    path.write_text(table(STEP, header="v"))
    with started("changes", path, "--follow") as process:
        assert next_piece(process)["onset"] == 100
        with path.open("a") as file:
            file.write("50\n" * 50)
        assert next_piece(process)["onset"] == 200

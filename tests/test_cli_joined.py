"""`streamlearn track --joined`."""

import numpy as np
import pytest
from cli_support import assert_refused, track

WALK = np.random.default_rng(0).normal(size=600).cumsum().round(3)
SENSORS = "id,t,v\n" + "".join(
    f"{'xy'[i * i % 7 % 2]},{i},{v if i % 11 else 'NA'}\n" for i, v in enumerate(WALK)
)


def test_lines_meet_at_points_and_keep_the_bound(tmp_path):
    picture = tmp_path / "joined.png"
    table = "".join(f"{v}\n" for v in WALK)
    outcome = track(tmp_path, table, "--joined", "--tolerance", 2, "--plot", picture)
    start, end, first, last, count, slope = np.array(
        outcome.fields("start", "end", "start_value", "end_value", "count", "slope")
    ).T
    assert (start[1:] == end[:-1]).all()
    assert (last == WALK[end.astype(int)]).all()
    assert (count == end - start + 1).all()
    assert first + slope * (end - start) == pytest.approx(last)
    rebuilt = np.interp(np.arange(len(WALK)), [0, *end], [first[0], *last])
    assert np.abs(rebuilt - WALK).max() <= 2
    assert picture.stat().st_size


def test_output_is_the_same_however_the_input_is_chunked(tmp_path):
    line = (tmp_path, SENSORS, "--joined", "--by", "id", "--max-delay", 40)
    assert track(*line, block_bytes=200) == track(*line)


def test_slopes_are_per_second_and_a_jump_has_none(tmp_path):
    table = "2025-01-01 00:00,0\n2025-01-01 00:01,30\n2025-01-01 00:01,90\n"
    assert track(tmp_path, table, "--joined").fields("end", "slope") == [
        ("2025-01-01T00:01:00", 0.5),
        ("2025-01-01T00:01:00", None),
    ]


def test_no_rows_give_only_a_header(tmp_path):
    assert track(tmp_path, "t,v\n", "--joined", "--format", "csv").out.startswith("start,end,")


def test_only_lines_can_be_joined(tmp_path):
    assert_refused(track(tmp_path, SENSORS, "--joined", "--max-degree", 2), 2, "--max-degree")

"""The command as a process: pipes, growing files and signals."""

import json
import signal

import numba
import pytest
from cli_support import PATIENCE_SECONDS, STEP, next_piece, started

from streamlearn.cli.notices import compile_notice


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_settles_what_is_open_and_drops_half_a_row(number):
    with started("track", "--tolerance", 0.5) as process:
        process.stdin.write(STEP.encode() + b"6,9")
        assert next_piece(process)["end"] == 2
        process.send_signal(number)
        assert process.wait(PATIENCE_SECONDS) == 128 + number
        assert json.loads(process.stdout.read())["end"] == 5
        assert b"6 rows, 0 skipped, 2 pieces" in process.stderr.read()


def test_follow_waits_for_the_rest_of_a_line(tmp_path):
    path = tmp_path / "growing.csv"
    path.write_text(STEP + "6,9")
    with started("track", path, "--follow", "--tolerance", 0.5) as process:
        assert next_piece(process)["end"] == 2
        with path.open("a") as file:
            file.write("0\n")
        assert next_piece(process)["end"] == 5
        path.write_text("t,v\n7,90\n8,0\n")
        assert next_piece(process)["start_value"] == pytest.approx(90)
        process.terminate()
        process.wait(PATIENCE_SECONDS)
        assert b"truncated" in process.stderr.read()


def test_a_closed_pipe_ends_quietly():
    with started("track", "--tolerance", 0.5) as process:
        process.stdout.close()
        process.stdin.write(STEP.encode())
        assert process.wait(PATIENCE_SECONDS) == 0
        assert all(line.startswith(b"Compiling") for line in process.stderr)


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    with compile_notice():
        first(), second()
    assert capsys.readouterr().err.count("Compiling") == 1
    with compile_notice():
        first()
    assert capsys.readouterr().err == ""

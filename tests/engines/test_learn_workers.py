"""`streamlearn learn --workers` and `--scheduler`, on real clusters."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

import streamlearn
from streamlearn.cli.learning import cluster, partitions, training
from streamlearn.storage.saving import load_with_table
from tests.cli_support import PATIENCE_SECONDS, assert_refused, command

LEARN = "learn", "t.csv", "--target", "y", "--quiet"


def table(count):
    """Blue arrives in the last third."""
    sizes = np.random.default_rng(0).uniform(0, 5, count).round(3)
    kinds = [i % (3 if 3 * i > 2 * count else 2) for i in range(count)]
    names = "red", "green", "blue"
    rows = (f"{x},{names[k]},{2 * x + 10 * k:.3f}\n" for x, k in zip(sizes, kinds, strict=True))
    return "x,colour,y\n" + "".join(rows)


@pytest.fixture(autouse=True)
def _small_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 700)
    monkeypatch.setattr(training, "SAMPLE_ROWS", 500)
    Path("t.csv").write_text(table(3000) + "1,red,\n")


@pytest.fixture(scope="module")
def address():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as running:
        yield running.scheduler_address


def test_partitions_share_the_plan_and_the_saved_model_predicts(address):
    (result,) = command(*LEARN, "--scheduler", address, "--save", "m.sl").pieces
    assert (result["rows"], result["skipped"], result["partitions"]) == (3000, 1, 5)
    assert result["scoring"] == "test-then-train within each partition"
    command(*LEARN, "--save", "one.sl")
    model, encoding = load_with_table("m.sl", None)
    assert (model.n_examples, encoding) == (3000, load_with_table("one.sl", None)[1])
    Path("new.csv").write_text("x,colour\n2,red\n2,green\n2,blue\n")
    said = [row["prediction"] for row in command("predict", "m.sl", "new.csv").pieces]
    assert said == pytest.approx([4, 14, 24], abs=0.5)


def test_one_partition_scores_as_a_plain_run(address, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 3000)
    (apart,), (plain,) = command(*LEARN, "--scheduler", address).pieces, command(*LEARN).pieces
    assert plain.items() <= apart.items()


def test_a_bad_cell_names_its_line_and_saves_nothing(address):
    Path("t.csv").write_text(table(3000) + "oops,red,1\n")
    outcome = command(*LEARN, "--scheduler", address, "--save", "m.sl")
    assert_refused(outcome, 1, 'line 3002: "oops" in column "x"')
    assert not Path("m.sl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--state", "s"], "--state cannot go with --workers"),
        (["--follow"], "--follow cannot go with --workers"),
        (["--plot", "p.png"], "--plot cannot go with --workers"),
        (["--scheduler", "unused"], "give only one"),
        (["--model", "rbf"], "rbf cannot merge"),
        (["--workers", 0], "at least 1"),
    ],
)
def test_what_cannot_go_with_workers_is_refused(arguments, message):
    assert_refused(command(*LEARN, "--workers", 2, *arguments), 2, message)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_refused(command(*LEARN, "--workers", 2), 1, 'pip install ".[dask]"')


def test_a_silent_scheduler_is_given_up_on(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        outcome = command(*LEARN, "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
    assert_refused(outcome, 1, "no scheduler answered")


def test_ctrl_c_saves_and_leaves_no_process():
    line = [sys.executable, "-m", "streamlearn", "learn", "--target", "y", "--quiet"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    line += ["--workers", "2", "--save", "m.sl"]
    with psutil.Popen(line, start_new_session=True, **pipes) as process:
        try:
            rows = table(20_000).encode()
            process.stdin.write(rows)
            while len(children := process.children()) < 3:  # two workers and Python's tracker
                with pytest.raises(psutil.TimeoutExpired):
                    process.wait(0.1)
            ports = [c for each in (process, *children) for c in each.net_connections()]
            assert {c.laddr.ip for c in ports if c.status == "LISTEN"} == {"127.0.0.1"}
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            assert process.wait(PATIENCE_SECONDS) == 130
            out, err = process.stdout.read(), process.stderr.read()
        finally:
            if process.is_running():
                process.kill()
    assert b"Traceback" not in err
    assert streamlearn.load("m.sl").n_examples == json.loads(out)["rows"] >= 10_000
    _, left = psutil.wait_procs(children, 3)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in left)

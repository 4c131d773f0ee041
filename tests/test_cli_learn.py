"""`streamlearn learn` and `streamlearn predict`."""

import csv
import io
import json
import math
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from river import linear_model, tree

import streamlearn
from streamlearn.cli.learning import plan, scores, trainer, training
from streamlearn.cli.learning.models import MODELS
from streamlearn.storage.saving import load_with_table
from tests.cli_support import assert_refused, command, next_piece, started

COLOURS = {"red": 0, "green": 10, "none": 20}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [[header], *rows])


def shop(count=300):
    random, names = np.random.default_rng(0), list(COLOURS)
    sizes = random.uniform(0, 5, count).round(2).tolist()
    rows = [(x, names[i % 3], round(2 * x + 10 * (i % 3), 2)) for i, x in enumerate(sizes)]
    return table("size,colour,price", rows)


def learn(text, *arguments, **keywords):
    Path("train.csv").write_text(text)
    return command("learn", "train.csv", "--save", "m.sl", *arguments, **keywords)


def predict(text, *arguments, **keywords):
    Path("new.csv").write_text(text)
    return command("predict", "m.sl", "new.csv", *arguments, **keywords)


def kinds():
    return {each["name"]: each["kind"] for each in load_with_table("m.sl")[1]["columns"]}


def test_the_saved_model_and_the_metric_are_those_of_a_plain_loop():
    rows = np.random.default_rng(0).normal(size=(700, 3)).tolist()
    (result,) = learn(table("a,b,y", rows), "--target", "y").pieces
    model, errors = streamlearn.AffineRegressor(), []
    for a, b, y in rows:
        errors.append(model.predict_one({"a": a, "b": b}) - y)
        model.learn_one({"a": a, "b": b}, y)
    assert streamlearn.load("m.sl").pieces == model.pieces
    assert result["rmse"] == pytest.approx(math.sqrt(np.mean(np.square(errors[1:]))))
    y = np.array(rows)[:, 2]
    guesses = y.cumsum()[:-1] / np.arange(1, len(y))
    assert result["baseline_rmse"] == pytest.approx(math.sqrt(np.mean((guesses - y[1:]) ** 2)))


@pytest.mark.parametrize(
    ("targets", "task"),
    [
        (["a", "b"] * 20, "classification"),
        ([0, 1, 2, 3] * 10, "classification"),
        ([0.5, 1.5] * 20, "regression"),
        (list(range(40)), "regression"),
    ],
)
def test_the_target_chooses_the_task_and_the_user_is_told(targets, task):
    outcome = learn(table("x,y", enumerate(targets)), "--target", "y")
    assert outcome.fields("task") == [(task,)]
    assert outcome.err.startswith(task.capitalize())
    assert "--task" in outcome.err


@pytest.mark.parametrize("choice", [("--task", "regression"), ("--model", "RBFRegressor")])
def test_the_task_can_be_overridden(choice):
    outcome = learn(table("x,y", enumerate([0, 1] * 9)), "--target", "y", *choice)
    assert outcome.fields("task") == [("regression",)]


def test_nothing_depends_on_the_chunks_even_with_late_categories_and_columns(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 30)
    rows = [(i % 7, f"k{i // 25}", "" if i < 60 else "uv"[i % 2], i * 7 % 50) for i in range(120)]
    runs = []
    for size in 13, 200, 10**6:
        outcome = learn(table("x,key,late,y", rows), "--target", "y", block_bytes=size)
        runs.append((outcome, load_with_table("m.sl")[1], streamlearn.load("m.sl").pieces))
    assert runs[0] == runs[1] == runs[2]
    assert {"key=k4", "late=u", "late=v"} <= set(runs[0][2][0].center)


def test_ids_and_prose_are_left_out_and_categories_are_bounded():
    rows = [(i, f"u{i}", f"note {i * i}", f"c{i % 60}", i % 5, i % 2) for i in range(400)]
    outcome = learn(table("order_id,user,note,city,x,y", rows), "--target", "y")
    assert kinds() == {"city": "category", "x": "number"}
    assert '"order_id", "user", "note"' in outcome.err
    assert len(streamlearn.load("m.sl")._features) == plan.CATEGORY_LIMIT + 1


def test_many_wide_categories_fit_the_model():
    rows = [[f"v{(i + j) % 30}" for j in range(12)] + [i / 2] for i in range(90)]
    assert learn(table(",".join("abcdefghijkly"), rows), "--target", "y").status == 0
    assert len(streamlearn.load("m.sl")._features) == plan.FEATURE_BUDGET


def test_columns_can_be_forced_to_be_categories_or_left_out():
    learn(shop(), "--target", "price", "--categorical", "size", "--ignore", "colour")
    assert kinds() == {"size": "category"}


def test_dates_give_the_hour_and_the_weekday():
    times = np.datetime64("2025-01-06T00:00") + np.arange(1000).astype("timedelta64[h]")
    rows = [(t, i % 24 + 50.5 * (i // 24 % 7 > 4)) for i, t in enumerate(times)]
    learn(table("when,y", rows), "--target", "y")
    outcome = predict("when,n\n2025-02-09T12:00,1\n2025-02-11T03:00,2\nNA,3\n")
    assert [each["prediction"] for each in outcome.pieces[:2]] == pytest.approx([62.5, 3], abs=5)
    assert len(outcome.pieces) == 3


@pytest.mark.parametrize("size", [16, 10**6])
@pytest.mark.parametrize(
    ("line", "row", "message"),
    [(2, "big,red,1", '"big" in column "size"'), (90, "1,red,?", '"?" in column "price"')],
)
def test_a_stray_cell_is_an_error_that_names_its_line(line, row, message, size):
    lines = shop(120).splitlines()
    lines[line - 1], lines[100] = row, "x,red,1"
    outcome = learn("\n".join(lines), "--target", "price", "-q", block_bytes=size)
    assert_refused(outcome, 1, f"line {line}: {message} is not a number")
    assert not Path("m.sl").exists()


def test_rows_without_a_target_are_skipped_and_missing_features_are_not():
    outcome = learn(shop(50) + "1,red,\n2,red,NA\nNA,,3\n", "--target", "price")
    assert outcome.fields("rows", "skipped") == [(51, 2)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), 'with --target; there are "size"'),
        (("--target", "cost"), 'the columns are "size"'),
        (("--model", "forest"), "the models are affine"),
        (("--model", "affine", "--task", "classification"), "is for regression"),
        (("--model", "density", "--target", "price"), "takes no --target"),
        (("--target", "price", "--supports", "nowhere"), "SupportLibrary"),
        (("--target", "price", "--save", "train.csv"), "is the input"),
    ],
)
def test_senseless_options_are_refused(arguments, message):
    assert_refused(learn(shop(20), *arguments), 2, message)


@pytest.mark.parametrize("text", ["", "x,y\n", "y\n1\n2\n", "x,y\n1,\n2,\n"])
def test_a_table_with_nothing_to_learn_is_refused(text):
    assert_refused(learn(text, "--target", "y"), 1, "streamlearn: ")


@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_and_predicts(name):
    full, task = MODELS[name]
    target = {"regression": ("--target", "price"), "classification": ("--target", "colour")}
    outcome = learn(shop(60), "--model", name, *target.get(task, ()))
    assert json.loads(outcome.out, parse_constant=pytest.fail)["model"] == full
    assert type(streamlearn.load("m.sl")).__name__ == full
    assert len(predict(shop(5)).pieces) == 5


def test_supports_come_from_a_library():
    dear = linear_model.Perceptron()
    dear.learn_one({"price": 30.0}, True)
    dear.learn_one({"price": 0.0}, False)
    streamlearn.SupportLibrary("library").add("dear", dear)
    learn(shop(40), "--target", "colour", "--supports", "library")
    assert list(streamlearn.load("m.sl").relevance) == ["dear"]
    assert predict("size,price\n1,12\n").fields("prediction") == [("green",)]


def test_the_learning_curve_is_drawn():
    learn(shop(), "--target", "price", "--plot", "curve.svg")
    assert "guessing the mean" in Path("curve.svg").read_text()
    assert learn("x,y\n1,a\n", "--target", "y", "--plot", "curve.png").status == 0


def test_the_curve_stays_small_and_exact():
    score, values = scores.Score("mean"), np.random.default_rng(0).normal(size=30_000)
    for part in np.array_split(values, 71):
        score.add(part.tolist(), [])
    counts, lines = score.curves()
    assert len(counts) <= scores.CURVE_POINTS
    assert lines["all rows so far"] == pytest.approx(values.cumsum()[counts - 1] / counts)


def test_an_interrupt_saves_what_was_learnt(monkeypatch):
    monkeypatch.setattr(scores.Errors, "start", _interrupting(scores.Errors.start))
    outcome = learn(shop(2000), "--target", "price")
    assert (outcome.status, outcome.fields("rows")) == (130, [(trainer.STEP_ROWS,)])
    assert streamlearn.load("m.sl").pieces


def _interrupting(method):
    return lambda *arguments: (os.kill(os.getpid(), signal.SIGINT), method(*arguments))


def test_columns_may_be_in_another_order_extra_or_missing():
    learn(shop(), "--target", "price")
    (plain,) = predict("size,colour\n2,none\n").pieces
    assert plain["low"] <= plain["prediction"] <= plain["high"]
    assert plain["prediction"] == pytest.approx(24, abs=0.5)
    assert predict("who, Colour ,SIZE,price\nme,none,2,oops\n").pieces == [plain]
    assert predict("2,none\n").pieces == [plain]
    lacking = predict("size\n2\n")
    assert 'without "colour"' in lacking.err
    assert lacking.pieces == predict("size,colour\n2,\n").pieces
    assert predict("size,colour\n2,mauve\n").status == 0
    assert_refused(predict("a,b\n1,2\n"), 1, "none of the model's columns")


def test_a_table_without_a_header_is_matched_by_place():
    learn(table("0,0,0.5", [(i % 9, i % 4, i % 9 + 0.5) for i in range(200)]), "--target", "3")
    assert predict("4,1\n").pieces == predict("4,1,99\n").pieces != []


def test_rows_before_a_bad_one_are_answered():
    learn(shop(), "--target", "price")
    outcome = predict("size,colour\n1,red\n2,red\nhuge,red\n")
    assert (outcome.status, len(outcome.pieces)) == (1, 2)
    assert 'line 4: "huge"' in outcome.err


def test_labels_and_kept_cells_stay_text():
    learn(
        table("x,y", [(i % 3, ["007", "=1+1", "^a.*$"][i % 3]) for i in range(30)]), "--target", "y"
    )
    first = predict("x\n0\n").pieces[0]
    assert first["prediction"] == "007"
    assert sum(first["probabilities"].values()) == pytest.approx(1)
    text = predict("x,=n\n0,01\n1,@me\n", "--format", "csv", "--keep", "=n").out
    rows = list(csv.reader(io.StringIO(text)))
    assert rows[0] == ["'=n", "prediction", "probability", "p_007", "p_=1+1", "p_^a.*$"]
    assert [row[:2] for row in rows[1:]] == [["01", "007"], ["'@me", "'=1+1"]]


def test_a_model_from_python_predicts_as_it_does_there():
    model = streamlearn.MixtureClassifier()
    for i in range(40):
        model.learn_one({"kg": i % 10, "tame": i % 3 == 0}, int(i % 10 > 4))
    streamlearn.save(model, "m.sl")
    (row,) = predict("name,tame,kg\nRex,true,8\n").pieces
    assert row["prediction"] == 1
    assert row["probability"] == model.predict_proba_one({"kg": 8, "tame": True})[1]


@pytest.mark.parametrize("kind", ["HNNClassifier", "CMAPClassifier", "SupraClassifier"])
def test_a_support_that_names_no_features_still_gets_them(kind):
    examples = [{"kg": i % 10, "legs": i % 7} for i in range(400)]
    line, bushy = linear_model.LogisticRegression(), tree.HoeffdingTreeClassifier()
    for x in examples:
        line.learn_one({"legs": x["legs"]}, x["legs"] > 3)
        bushy.learn_one({"kg": x["kg"]}, x["kg"] > 4)
    library = streamlearn.SupportLibrary("library", trusted=True)
    library.add("line", line)
    library.add("bushy", bushy)
    model = getattr(streamlearn, kind)(library.load())
    for x in examples:
        model.learn_one(x, "big" if x["kg"] > 4 else "small")
    streamlearn.save(model, "m.sl")
    text = "name,legs,kg\nRex,4,9\nTom,4,1\n"
    outcome = predict(text, "--supports", "library", "--trusted")
    assert outcome.fields("prediction") == [("big",), ("small",)], outcome.err


def test_files_that_cannot_predict_are_refused():
    streamlearn.save(streamlearn.SignalTracker(), "m.sl")
    assert_refused(predict("x\n1\n"), 1, "holds a SignalTracker")
    assert_refused(predict("x\n1\n", "--output", "m.sl"), 2, "is the model")
    Path("m.sl").write_text("x\n1\n")
    assert_refused(predict("x\n1\n"), 1, "not a saved streamlearn model")


def test_a_pipe_is_answered_row_by_row():
    learn(shop(), "--target", "price")
    with started("predict", "m.sl") as process:
        process.stdin.write(b"size,colour\n")
        for colour, extra in COLOURS.items():
            process.stdin.write(f"2,{colour}\n".encode())
            assert next_piece(process)["prediction"] == pytest.approx(4 + extra, abs=0.5)


def test_a_spreadsheet_export_is_learnt_like_the_clean_table():
    rows = [(day, day % 5 + 0.25, day + 0.5) for day in range(1, 29)]
    clean = learn(
        table("day,x,y", [(f"2025-02-{d:02}", x, y) for d, x, y in rows]), "--target", "y"
    )
    pieces = streamlearn.load("m.sl").pieces
    lines = [f"{d:02}/02/2025;{x};{y}\r\n".replace(".", ",") for d, x, y in reversed(rows)]
    export = "day;x;y\r\n" + "".join(lines)
    assert learn(export, "--target", "y").out == clean.out
    assert streamlearn.load("m.sl").pieces == pieces
    answers = predict(export, "--keep", "y").pieces
    assert [each["y"] for each in answers[:2]] == ["28,5", "27,5"]
    assert answers[0]["prediction"] == pytest.approx(28.5, abs=2)
    bad = learn(export.replace(";3,25;13,5", ";x;13,5"), "--target", "y", "-q")
    assert_refused(bad, 1, 'line 17: "x"')


def test_an_ambiguous_column_matters_only_if_it_is_used():
    text = table("day,x,y", [("03/04/2025", i, i + 0.5) for i in range(20)])
    assert_refused(learn(text, "--target", "y"), 2, "--date-order")
    assert learn(text, "--target", "y", "--ignore", "day").status == 0
    assert len(predict(text).pieces) == 20

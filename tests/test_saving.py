import json
import pickle
import pickletools
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import linear_model, tree
from saved_models import MODELS, SAVED, SUPPORTS, run

import streamlearn as sl
from streamlearn.storage import container
from streamlearn.storage.saving import Saved, dumps, loads


def test_every_public_model_is_tested():
    public = [getattr(sl, name) for name in sl.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Saved)}
    assert kinds == {type(make()) for make in MODELS.values()}
    assert len(kinds) == 18


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=5)
@given(st.integers(0, 300))
def test_a_model_saved_at_any_point_goes_on_identically(name, at):
    run(model := MODELS[name](), 0, at)
    copies = loads(dumps(model), SUPPORTS), pickle.loads(pickle.dumps(model))
    wanted = run(model, at, at + 60)
    assert [run(copy, at, at + 60) for copy in copies] == [wanted, wanted]


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"hnn", "balltree"}))
def test_a_model_with_a_long_past_goes_on_identically(name):
    model = MODELS[name]()
    run(model, 0, 1200)
    copy = loads(dumps(model), SUPPORTS)
    assert run(copy, 1200, 1250) == run(model, 1200, 1250)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.sl")), ids=lambda path: path.stem)
def test_files_of_every_format_version_open_and_go_on(path):
    wanted = json.loads(path.with_suffix(".json").read_text())
    assert run(sl.load(path, SUPPORTS), 120, 150) == pytest.approx(wanted, rel=1e-3, abs=1e-4)


def test_there_is_a_saved_file_of_each_model():
    assert {path.stem for path in SAVED.glob(f"{container.VERSION}/*.sl")} == set(MODELS)


@pytest.mark.parametrize("name", MODELS)
def test_neither_form_names_a_module(name):
    run(model := MODELS[name](), 0, 30)
    words = [word for _, word, _ in pickletools.genops(pickle.dumps(model))]
    assert not [word for word in words if str(word).startswith("streamlearn.")]
    assert "streamlearn" not in json.dumps(container.unpack(dumps(model))[0])


@given(st.data())
def test_a_damaged_file_is_refused(data):
    saved = bytearray((SAVED / "1" / "affine.sl").read_bytes())
    at = data.draw(st.integers(0, 60) | st.integers(0, len(saved) - 1))
    with pytest.raises(ValueError, match="damaged"):
        loads(bytes(saved[:at]))
    saved[at] ^= data.draw(st.integers(1, 255))
    with pytest.raises(ValueError, match="damaged"):
        loads(bytes(saved))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"streamlearn 99\nwhatever", "version 99.*newer"),
        (pickle.dumps(print), "not a saved streamlearn model"),
        (container.pack({"model": {"class": "os.system", "fields": {}}}, []), "damaged"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, content, words):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ValueError, match=f"cannot load .*model: .*{words}"):
        sl.load(tmp_path / "model")


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "SIZE_LIMIT", 20_000)
    (tmp_path / "model").write_bytes(bytes(30_000))
    for path in (tmp_path / "model", SAVED / "1" / "changes.sl"):
        with pytest.raises(ValueError, match="too large"):
            sl.load(path)


def test_supports_are_stored_by_name_and_checked(tmp_path):
    support, path = linear_model.LogisticRegression(), tmp_path / "model"
    support.learn_one({"a": 1}, True)
    sl.save(sl.HNNClassifier({"up": support}), path)
    assert list(sl.load(path, {"up": support, "other": len}).supports) == ["up"]
    with pytest.raises(ValueError, match="needs the support 'up'"):
        sl.load(path)
    support.learn_one({"a": 1}, True)
    with pytest.raises(ValueError, match="'up' is not the one"):
        sl.load(path, {"up": support})


def test_what_is_not_data_is_refused_and_the_old_file_stays(tmp_path):
    sl.save(sl.SignalTracker(2), path := tmp_path / "model")
    model = sl.HNNClassifier(targets=[tree.HoeffdingTreeClassifier()])
    with pytest.raises(TypeError, match="HoeffdingTreeClassifier"):
        sl.save(model, path)
    assert (sl.load(path).tolerance, len(list(tmp_path.iterdir()))) == (2, 1)
    assert pickle.loads(pickle.dumps(model)).targets.keys() == model.targets.keys()


@pytest.mark.parametrize(
    "start",
    [
        datetime(2025, 3, 30, tzinfo=ZoneInfo("Europe/Paris")),
        datetime(2025, 3, 30, tzinfo=UTC),
        pd.Timestamp("2025-03-30 00:00:00.000000001", tz="Europe/Paris"),
        date(2025, 3, 30),
        timedelta(0),
    ],
)
def test_times_keep_their_type(start):
    tracker = sl.SignalTracker(1, max_gap=pd.Timedelta(days=9))
    for days in range(3):
        tracker.update(start + timedelta(days), days)
    (piece,) = loads(dumps(tracker)).pieces
    assert (piece.start, str(piece.start), type(piece.start)) == (start, str(start), type(start))


def test_names_and_labels_keep_their_type():
    labels = [("a", 1), 2.5, True, b"x", frozenset({1}), Decimal("0.1"), date(2025, 1, 1), 10**30]
    model = sl.HNNClassifier()
    for label in labels:
        model.learn_one({label: label, "none": pd.NA}, label)
    assert list(map(repr, loads(dumps(model)).predict_proba_one({}))) == list(map(repr, labels))
    assert np.isnan(loads(dumps(np.nan)))

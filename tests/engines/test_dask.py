import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from streamlearn import AffineRegressor, MixtureAnomalyDetector, MixtureClassifier, RBFRegressor
from streamlearn.distributed.dask import learn, predict


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(7000, 2)), columns=["a", "b"])
    return X.assign(y=np.sin(X.a) * X.b)


def test_partitions_are_learnt_and_predicted(table):
    frame, blank = dd.from_pandas(table, npartitions=7), AffineRegressor()
    model = learn(blank, frame, "y")
    said = predict(model, frame.assign(note="text")).compute()
    assert (blank.n_examples, model.n_examples) == (0, 7000)
    assert said.tolist() == model.predict_many(table).tolist()
    assert np.std(said - table.y) < 0.05
    assert learn(model, frame.loc[:1499], "y").n_examples == 8500


def test_classes_and_anomalies(table):
    labelled = table.assign(y=np.where(table.y > 0, "up", "down")).sort_values(
        "y", ignore_index=True
    )
    frame = dd.from_pandas(labelled, npartitions=4)
    assert (
        np.mean(predict(learn(MixtureClassifier(), frame, "y"), frame).compute() == labelled.y)
        > 0.95
    )
    detector = learn(MixtureAnomalyDetector(), frame[["a", "b"]])
    scores = predict(detector, frame).compute()
    assert np.corrcoef(scores, np.hypot(labelled.a, labelled.b))[0, 1] > 0.9


def test_a_killed_worker_loses_and_repeats_no_row(table, tmp_path):
    def die_once(part):
        if part.index[0] == 4000 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = dd.from_pandas(table, npartitions=7)
    model = learn(AffineRegressor(), frame.map_partitions(die_once, meta=table), "y")
    assert (tmp_path / "died").exists()
    assert model.n_examples == 7000
    assert model.pieces == learn(AffineRegressor(), frame, "y").pieces


def test_mistakes_are_named(table):
    frame = dd.from_pandas(table, npartitions=2)
    with pytest.raises(TypeError, match="RBFRegressor cannot learn in parts"):
        learn(RBFRegressor(), frame, "y")
    with pytest.raises(ValueError, match=r"\['a', 'b', 'y'\], not 'z'"):
        learn(AffineRegressor(), frame, "z")

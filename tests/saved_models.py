"""One of each model, and a way to drive any of them. Run it to write any missing saved files."""

import json
from pathlib import Path

import numpy as np
from river import base

import streamlearn as sl
from streamlearn.storage.container import VERSION

SAVED = Path(__file__).parent / "saved"


def large(x):
    return int(x["a"] + x["b"] > 0)


def quadrant(x):
    return 2 * (x["a"] > 0) + (x["b"] > 0)


SUPPORTS = {"large": large, "quadrant": quadrant}
MODELS = {
    "signal": sl.SignalTracker,
    "signal-tolerance": lambda: sl.SignalTracker(1, max_degree=3, max_gap=np.timedelta64(1, "h")),
    "signal-budget": lambda: sl.SignalTracker(max_pieces=3),
    "curve": lambda: sl.CurveTracker(bezier=True),
    "curve-tolerance": lambda: sl.CurveTracker(100_000, geographic=True),
    "curve-budget": lambda: sl.CurveTracker(max_pieces=3),
    "changes": sl.ChangeDetector,
    "features": lambda: sl.TrendFeatures("a"),
    "forecaster": sl.TrendForecaster,
    "affine": lambda: sl.AffineRegressor(8),
    "rbf": lambda: sl.RBFRegressor(6),
    "density": lambda: sl.MixtureDensity(8),
    "classifier": sl.MixtureClassifier,
    "anomaly": sl.MixtureAnomalyDetector,
    "clusterer": sl.MixtureClusterer,
    "surface": sl.ConstraintSurface,
    "hnn": lambda: sl.HNNClassifier(SUPPORTS, weighted=True, targets=[sl.MixtureClassifier()]),
    "cmap": lambda: sl.CMAPClassifier(SUPPORTS),
    "supra": lambda: sl.SupraClassifier(SUPPORTS),
    "outputs": lambda: sl.SupportOutputs(SUPPORTS),
    "balltree": sl.BallTree,
    "bumptree": lambda: sl.BumpTree([[0, 0], [1, 2]], [np.eye(2), 2 * np.eye(2)], [1, 3]),
}


def step(model, i):
    """Ask about example i, learn it, and return the answer as a list."""
    a, b = 3 * np.sin(i * i * 0.37).item() + 6 * (i // 50 % 2) - 3, np.cos(i * 1.7).item()
    x = {"a": a, "b": b}
    if isinstance(model, sl.SignalTracker):
        model.update(np.datetime64(i, "s"), a)
        return [piece.end_value for piece in model.pieces[-2:]] if i % 7 == 0 else []
    if isinstance(model, sl.CurveTracker):
        model.update((a, b), i)
        return model.vertices[-2:].ravel().tolist() if i % 7 == 0 else []
    if isinstance(model, sl.ChangeDetector):
        model.update(b + 9 * (i // 70))
        return [model.drift_detected, *(model.change_points if i % 20 == 0 else [])]
    if isinstance(model, sl.TrendForecaster):
        model.learn_one(a)
        return model.forecast(2)
    if isinstance(model, sl.BallTree):
        model.insert([a, b], 0.1)
        return np.ravel(model.nearest([[b, a]])).tolist()
    if isinstance(model, sl.BumpTree):
        return model.evaluate([[a, b]]).tolist()
    names = "predict_proba_one", "predict_one", "score_one", "log_density_one", "transform_one"
    answer = getattr(model, next(name for name in names if hasattr(model, name)))(x)
    if isinstance(model, base.Classifier | base.Regressor):
        model.learn_one(x, int(a * b > 0) if isinstance(model, base.Classifier) else a * b)
    elif hasattr(model, "learn_one"):
        model.learn_one(x)
    return list(answer.values()) if isinstance(answer, dict) else [answer]


def run(model, start, stop):
    return [value for i in range(start, stop) for value in step(model, i)]


if __name__ == "__main__":
    for name, make in MODELS.items():
        if not (path := SAVED / str(VERSION) / f"{name}.sl").exists():
            path.parent.mkdir(exist_ok=True)
            run(model := make(), 0, 120)
            sl.save(model, path)
            path.with_suffix(".json").write_text(json.dumps(run(model, 120, 150)) + "\n")

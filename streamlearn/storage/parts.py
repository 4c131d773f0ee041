"""The classes that a saved model may hold, by the names that files give them.

A name never changes. When a class moves, only its line here does.
"""

from importlib import import_module
from typing import Any

_MODELS = {
    "SignalTracker": "tracking.signal.tracker",
    "CurveTracker": "tracking.curve.tracker",
    "ChangeDetector": "tracking.changes.detector",
    "TrendFeatures": "tracking.changes.features",
    "TrendForecaster": "tracking.changes.forecast",
    "AffineRegressor": "regression.affine",
    "RBFRegressor": "regression.rbf",
    "MixtureDensity": "mixtures.density",
    "MixtureClassifier": "mixtures.classifier",
    "MixtureAnomalyDetector": "mixtures.anomaly",
    "MixtureClusterer": "mixtures.clusterer",
    "ConstraintSurface": "mixtures.surface",
    "HNNClassifier": "reuse.hnn",
    "CMAPClassifier": "reuse.cmap",
    "SupraClassifier": "reuse.supra",
    "SupportOutputs": "reuse.outputs",
    "BallTree": "trees.balltree",
    "BumpTree": "trees.bumptree",
}
_PARTS = {
    "clock": "inputs.clock.Clock",
    "features": "inputs.features.Features",
    "moments": "numerics.moments.Moments",
    "window": "tracking.window.Window",
    "shelf": "tracking.shelf.Shelf",
    "segmenter": "tracking.signal.segmenter.Segmenter",
    "signal to its noise": "tracking.signal.segmenter.NoiseFitter",
    "signal in a tolerance": "tracking.signal.tolerance.ToleranceFitter",
    "signal in a budget": "tracking.signal.budget.BudgetFitter",
    "curve shape": "tracking.curve.tracker._Shape",
    "curve noise": "tracking.curve.noise.Noise",
    "curve to its noise": "tracking.curve.reviews.NoiseFitter",
    "curve in a tolerance": "tracking.curve.tolerance.ToleranceFitter",
    "curve in a budget": "tracking.curve.budget.BudgetFitter",
    "change": "tracking.changes.detector.Change",
    "history": "tracking.changes.history.History",
    "follower": "tracking.changes.follower.Follower",
    "followed signal": "tracking.changes.features._Signal",
    "affine state": "regression.affine_state.State",
    "gaussians": "mixtures.gaussians.Gaussians",
    "thrifty gaussians": "mixtures.density.Thrifty",
    "witnesses": "mixtures.witnesses.Witnesses",
    "scales": "mixtures.verdict.Scales",
    "cells": "mixtures.surface_cells.Cells",
    "patches": "mixtures.surface_patches.Patches",
    "supports": "reuse.supports.Supports",
    "linear": "reuse.linear.Linear",
    "panel": "reuse.panel.Panel",
    "coder": "reuse.coder.Coder",
    "relevance": "reuse.relevance.Relevance",
    "codes": "reuse.memory.Memory",
    "nearest example": "reuse.nearest.NearestExample",
    "balanced rows": "reuse.balanced.BalancedRows",
    "grader": "reuse.supra_grades.Grader",
    "exemplars": "reuse.supra_memory.Exemplars",
    "experts": "reuse.supra_experts.Experts",
}
_PLACES = {name: f"{module}.{name}" for name, module in _MODELS.items()} | _PARTS
_NAMES = {f"streamlearn.{place}": name for name, place in _PLACES.items()}


def name_of(kind: type) -> str | None:
    return _NAMES.get(f"{kind.__module__}.{kind.__qualname__}")


def is_model(kind: type) -> bool:
    return name_of(kind) in _MODELS


def class_named(name: str) -> Any:
    module, _, attribute = _PLACES[name].rpartition(".")
    return getattr(import_module(f"streamlearn.{module}"), attribute)

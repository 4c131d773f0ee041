"""The models that the commands know by name, and the task of each."""

from enum import StrEnum
from pathlib import Path
from typing import Any

import streamlearn
from streamlearn.cli.errors import CommandError, OptionError, quoted


class Task(StrEnum):
    REGRESSION = "regression"
    CLASSIFICATION = "classification"
    DENSITY = "density"
    ANOMALY = "anomaly"
    CLUSTERING = "clustering"
    SURFACE = "surface"

    @property
    def supervised(self) -> bool:
        return self in (Task.REGRESSION, Task.CLASSIFICATION)


# By short name. The first for a task is its default.
MODELS = {
    "affine": ("AffineRegressor", Task.REGRESSION),
    "rbf": ("RBFRegressor", Task.REGRESSION),
    "mixture": ("MixtureClassifier", Task.CLASSIFICATION),
    "supra": ("SupraClassifier", Task.CLASSIFICATION),
    "hnn": ("HNNClassifier", Task.CLASSIFICATION),
    "cmap": ("CMAPClassifier", Task.CLASSIFICATION),
    "density": ("MixtureDensity", Task.DENSITY),
    "anomaly": ("MixtureAnomalyDetector", Task.ANOMALY),
    "clusterer": ("MixtureClusterer", Task.CLUSTERING),
    "surface": ("ConstraintSurface", Task.SURFACE),
}
TAKE_SUPPORTS = ("supra", "hnn", "cmap")
# The method that answers for an example, and the name of its answer.
QUESTIONS = {
    Task.REGRESSION: ("predict_one", "prediction"),
    Task.CLASSIFICATION: ("predict_one", "prediction"),
    Task.DENSITY: ("log_density_one", "log_density"),
    Task.ANOMALY: ("score_one", "score"),
    Task.CLUSTERING: ("predict_one", "cluster"),
    Task.SURFACE: ("distance_one", "distance"),
}


def short_name(name: str) -> str:
    """From a short name or a class's name, in any case."""
    for short, (full, _) in MODELS.items():
        if name.casefold() in (short, full.casefold()):
            return short
    raise OptionError(f"there is no model {quoted(name)}; the models are {', '.join(MODELS)}")


def default_model(task: Task) -> str:
    return next(short for short, (_, its) in MODELS.items() if its is task)


def model_class(name: str) -> Any:
    return getattr(streamlearn, MODELS[name][0])


def new_model(name: str, supports: Any = None) -> Any:
    kind = model_class(name)
    return kind(supports) if name in TAKE_SUPPORTS else kind()


def task_of(model: Any) -> Task | None:
    return dict(MODELS.values()).get(type(model).__name__)


def read_supports(folder: Path | None, trusted: bool) -> Any:
    """All of a `SupportLibrary`, or None."""
    if folder is None:
        return None
    if not folder.is_dir() or not len(library := streamlearn.SupportLibrary(folder, trusted)):
        raise OptionError(f"--supports {folder} is not a folder that a SupportLibrary has filled")
    try:
        return library.load()
    except ValueError as error:
        raise CommandError(str(error).replace("trusted=True", "--trusted")) from error

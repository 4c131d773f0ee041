"""Learning a model on each partition of a Dask data frame, and merging them."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from typing import Any, TypeVar

import dask
import pandas as pd
from river import base

M = TypeVar("M", bound=base.Estimator)


def learn(model: M, frame: Any, target: Hashable = None) -> M:
    """A copy of the model that has also learnt every row of the frame.

    Every column but `target` is a feature. The work runs on Dask's current scheduler; use a
    `distributed.Client`, for threads do not run it in parallel.
    """
    check_merges(model)
    if model._supervised and target not in frame.columns:
        raise ValueError(
            f"target must name one of the columns {list(frame.columns)}, not {target!r}"
        )
    blank = dask.delayed(model.clone())
    shards = [dask.delayed(_learnt)(blank, part, target) for part in frame.to_delayed()]
    return merged(model, merge_tree(shards).compute())


def predict(model: Any, frame: Any) -> Any:
    """A lazy series with the frame's index: `predict_many` of each partition.

    An anomaly detector gives its scores, and a density its logs. Columns that the model has not
    learnt are left out, if it knows its features.
    """
    kind = (
        "float64"
        if isinstance(model, base.Regressor) or not hasattr(model, "predict_many")
        else "object"
    )
    meta = pd.Series(dtype=kind, name="prediction")
    return frame.map_partitions(_predicted, dask.delayed(model), kind, meta=meta)


def check_merges(model: Any) -> None:
    if not hasattr(model, "merge"):
        raise TypeError(
            f"a {type(model).__name__} cannot learn in parts, as it has no merge: use "
            "AffineRegressor, HNNClassifier or one of the mixture models"
        )


def merge_tree(shards: Sequence[Any]) -> Any:
    """Delayed models, merged in pairs until one is left."""
    while len(shards) > 1:
        pairs = zip(shards[::2], shards[1::2], strict=False)
        shards = [*(dask.delayed(merged)(*pair) for pair in pairs), *shards[len(shards) // 2 * 2 :]]
    return shards[0]


def merged(model: Any, other: Any) -> Any:
    """Neither changes, so a task that Dask runs again counts no row twice."""
    if not model.n_examples:
        return other
    model = deepcopy(model)
    model.merge(other)
    return model


def _learnt(blank: Any, part: pd.DataFrame, target: Hashable) -> Any:
    model, X = deepcopy(blank), part if target is None else part.drop(columns=[target])
    model.learn_many(X, part[target]) if model._supervised else model.learn_many(X)
    return model


def _predicted(part: pd.DataFrame, model: Any, kind: str) -> Any:
    # Threads may share the model, and its scratch space is for one caller at a time.
    model = deepcopy(model)
    if features := getattr(model, "_features", None):
        part = part[[name for name in part.columns if name in features.positions]]
    name = next(n for n in ("predict_many", "score_many", "log_density_many") if hasattr(model, n))
    return getattr(model, name)(part).astype(kind).rename("prediction")

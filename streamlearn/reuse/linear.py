"""Linear classifiers from river and scikit-learn, stacked into one matrix product."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from streamlearn.inputs.features import in_order, read_label
from streamlearn.numerics.compile import Array, kernel, record

ABSTAINS, TOO_CLOSE = -1, -2
# A score this small beside its terms could have either sign in the model's own order of summing.
_ROUNDING = 1e-12
_RIVER_BINARY = {"LogisticRegression", "Perceptron", "PAClassifier", "ALMAClassifier"}


@dataclass(frozen=True, eq=False)
class Linear:
    """A linear classifier as plain data.

    With two classes it has one row, whose score is positive for the second. Otherwise it has a row
    for each class, and the first highest score wins. `inputs` is `None` if they have no names.
    """

    classes: tuple[Hashable, ...]
    inputs: tuple[Hashable, ...] | None
    weights: Array
    biases: Array

    def label(self, values: Sequence[float]) -> Hashable:
        scores = self.weights @ np.asarray(values, float) + self.biases
        return self.classes[int(scores[0] > 0) if len(scores) == 1 else int(scores.argmax())]

    def after_scaling(self, means: Any, scales: Any) -> "Linear":
        weights = self.weights * np.asarray(scales, float)
        return replace(self, weights=weights, biases=self.biases - (weights * means).sum(axis=1))


def linear_form(model: Any) -> Linear | None:
    """A linear classifier, alone or behind standard scalers. None for any other model."""
    if isinstance(model, Linear):
        return model
    library, kind = _kind(model)
    if library not in ("river", "sklearn"):
        return None
    steps = [model]
    if kind == "Pipeline":
        steps = list((model.steps if library == "river" else dict(model.steps)).values())
    *scalers, last = steps
    if any(_kind(scaler) != (library, "StandardScaler") for scaler in scalers):
        return None
    form = _from_river(last, scalers) if library == "river" else _from_sklearn(model, last, scalers)
    finite = form and np.isfinite(form.weights).all() and np.isfinite(form.biases).all()
    return form if finite else None


def _kind(model: Any) -> tuple[str, str]:
    """A subclass from elsewhere may predict differently, so only the libraries' own count."""
    return type(model).__module__.partition(".")[0], type(model).__name__


def _from_river(model: Any, scalers: list[Any]) -> Linear | None:
    library, kind = _kind(model)
    if library != "river" or any(scaler.window_size is not None for scaler in scalers):
        return None
    if kind in _RIVER_BINARY:
        rows = [dict(model.w if kind == "ALMAClassifier" else model.weights)]
        classes, biases = (False, True), [getattr(model, "intercept", 0.0)]
    elif kind == "SoftmaxRegression" and len(model.weights) > 1:
        rows = [dict(row) for row in model.weights.values()]
        classes, biases = tuple(model.weights), [0.0] * len(rows)
    else:
        return None
    inputs = tuple(in_order({name for row in rows for name in row}))
    weights = np.array([[row.get(name, 0.0) for name in inputs] for row in rows], float)
    if len(rows) == 2:
        weights, biases = weights[1:] - weights[:1], [0.0]
    form = Linear(tuple(map(read_label, classes)), inputs, weights, np.array(biases, float))
    for scaler in reversed(scalers):
        spreads = [scaler.vars.get(name, 0.0) if scaler.with_std else 1.0 for name in inputs]
        scales = [spread**-0.5 if spread else 0.0 for spread in spreads]
        form = form.after_scaling([scaler.means.get(name, 0.0) for name in inputs], scales)
    return form


def _from_sklearn(whole: Any, model: Any, scalers: list[Any]) -> Linear | None:
    family = type(model).__module__.split(".")[:2]
    linear = family in (
        ["sklearn", name] for name in ("linear_model", "svm", "discriminant_analysis")
    )
    if not (linear and all(hasattr(model, name) for name in ("coef_", "intercept_", "classes_"))):
        return None
    coef, count = model.coef_, len(model.classes_)
    weights = np.atleast_2d(coef.toarray() if hasattr(coef, "toarray") else coef).astype(float)
    votes_in_pairs = hasattr(model, "kernel") and count > 2
    if votes_in_pairs or len(weights) != (1 if count == 2 else count):
        return None
    names = getattr(whole, "feature_names_in_", None)
    form = Linear(
        tuple(map(read_label, model.classes_)),
        None if names is None else tuple(names),
        weights,
        np.zeros(len(weights)) + model.intercept_,
    )
    for scaler in reversed(scalers):
        means = scaler.mean_ if scaler.with_mean else 0.0
        form = form.after_scaling(means, 1 / scaler.scale_ if scaler.with_std else 1.0)
    return form


class Position(NamedTuple):
    """An input of a model that takes `width` of them by position."""

    width: int
    at: int


_MEMBER = record(support="i8", first="i8", stop="i8", bias="f8")  # its rows, and its largest bias


class Stack:
    """The rows of many linear classifiers, given by their positions among the supports."""

    def __init__(self, forms: dict[int, Linear]) -> None:
        columns: dict[Hashable, int] = {}
        inputs = []
        for form in forms.values():
            width = form.weights.shape[1]
            names = (
                [Position(width, at) for at in range(width)] if form.inputs is None else form.inputs
            )
            inputs.append([columns.setdefault(name, len(columns)) for name in names])
        self.inputs = list(columns)
        self.owners = np.repeat(list(forms), [len(form.biases) for form in forms.values()]).astype(
            int
        )
        self.members = np.zeros(len(forms), _MEMBER)
        # A row of weights for each input, then the biases. The last column is their largest.
        self.matrix = np.zeros((len(columns) + 1, len(self.owners) + 1))
        self.uses = np.zeros((len(columns), len(self.owners)), bool)
        first = 0
        for k, ((support, form), used) in enumerate(zip(forms.items(), inputs, strict=True)):
            rows = slice(first, first + len(form.biases))
            self.matrix[used, rows], self.matrix[-1, rows] = form.weights.T, form.biases
            self.uses[used, rows] = True
            self.members[k] = support, first, rows.stop, np.abs(form.biases).max()
            first = rows.stop
        self.matrix[:, -1] = np.abs(self.matrix).max(axis=1)


@kernel
def decide(
    stack: tuple[Array, Array, Array, Array], row: Array, scores: Array, codes: Array
) -> bool:
    """Write each row's score and each support's class. Returns whether any is `TOO_CLOSE` to call.

    Input j is `row[sources[j]]`, and is missing if that is NaN or the source is negative.
    """
    matrix, uses, members, sources = stack
    size = 1.0
    for k in range(len(scores)):
        scores[k] = matrix[len(sources), k]
    for j in range(len(sources)):
        value = row[sources[j]] if sources[j] >= 0 else np.nan
        if np.isnan(value):
            for k in range(len(scores)):
                scores[k] = np.nan if uses[j, k] else scores[k]
        else:
            size += abs(value) * matrix[j, len(scores)]
            for k in range(len(scores)):
                scores[k] += value * matrix[j, k]
    doubt = False
    for m in range(len(members)):
        member = members[m]
        score = scores[member.first]
        code, lead = int(score > 0), abs(score)
        if member.stop > member.first + 1:
            code, lead = 0, np.inf
            for k in range(member.first + 1, member.stop):
                if scores[k] > score:
                    code, lead, score = k - member.first, scores[k] - score, scores[k]
                else:
                    lead = min(lead, score - scores[k])
        if not lead > _ROUNDING * (size + member.bias) or np.isnan(score):
            code = ABSTAINS if np.isnan(score) else TOO_CLOSE
            doubt |= code == TOO_CLOSE
        codes[member.support] = code
    return doubt

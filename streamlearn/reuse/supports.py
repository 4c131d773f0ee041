"""The frozen classifiers that a supra-classifier consults."""

import inspect
import math
import sys
from collections.abc import Hashable, Iterator, Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np

from streamlearn.reuse.linear import Linear, Stack, linear_form
from streamlearn.storage.parts import name_of
from streamlearn.storage.saving import Outside


class Supports(Mapping[Hashable, Any]):
    """Trained classifiers by name, copied once and never changed.

    river's `clone` resets a parameter that is an estimator and copies any other. This is neither
    reset nor copied, so every clone shares the trained models.
    """

    def __init__(self, frozen: dict[Hashable, Any]) -> None:
        self._models = frozen
        self.names = tuple(frozen)
        self.models = tuple(frozen.values())
        self.forms = tuple(map(linear_form, self.models))
        self.stack = Stack({at: form for at, form in enumerate(self.forms) if form is not None})
        self.others = tuple(at for at, form in enumerate(self.forms) if form is None)

    @classmethod
    def of(cls, supports: Any) -> "Supports":
        """From a dict by name, a list (named by position), or `None`."""
        if isinstance(supports, Supports):
            return supports
        if isinstance(supports, Mapping):
            named = dict(supports)
        elif supports is None or isinstance(supports, list | tuple):
            named = dict(enumerate(supports or ()))
        else:
            raise TypeError(
                "supports must be a dict from name to model, or a list of models, "
                f"not {type(supports).__name__}"
            )
        return cls({name: _frozen(name, model) for name, model in named.items()})

    def plus(self, name: Hashable, model: Any) -> "Supports":
        if name in self._models:
            raise ValueError(f"there is already a support named {name!r}")
        return Supports(self._models | {name: _frozen(name, model)})

    def is_like(self, other: "Supports") -> bool:
        """Whether they have the same names, and as far as can be told the same models."""
        return set(self) == set(other) and all(_is_like(self[name], other[name]) for name in self)

    def __getitem__(self, name: Hashable) -> Any:
        return self._models[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Supports, (self._models,)

    def __getstate__(self) -> dict[str, Any]:
        """For `save`, which stores a support that is not data by its name alone."""
        models = {n: m if name_of(type(m)) else Outside(n, m) for n, m in self._models.items()}
        return {"models": models, "prints": list(map(_print_of, self.forms))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        models = state["models"].items()
        self.__init__({n: _frozen(n, m.model) if type(m) is Outside else m for n, m in models})  # type: ignore[misc]
        for name, form, saved in zip(self.names, self.forms, state["prints"], strict=True):
            if not _match(_print_of(form), saved):
                raise ValueError(f"support {name!r} is not the one that it was saved with")

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self.names[:4]))
        return f"Supports({shown}{f' and {len(self) - 4} more' * (len(self) > 4)})"


def _print_of(form: Linear | None) -> list[Any]:
    """Enough to tell one linear support from another, but not from itself refitted elsewhere."""
    if form is None:
        return [0.0]
    weights = np.abs(form.weights).ravel()
    return [list(form.classes), float(weights @ np.sqrt(np.arange(1, len(weights) + 1)))]


def _match(found: list[Any], saved: list[Any]) -> bool:
    return found[:-1] == saved[:-1] and math.isclose(found[-1], saved[-1], rel_tol=1e-6)


def _is_like(model: Any, other: Any) -> bool:
    if model is other:
        return True
    code = [getattr(each, "__code__", None) for each in (model, other)]
    texts = [each and (each.co_code, each.co_consts, each.co_names) for each in code]
    prints = _print_of(linear_form(model)), _print_of(linear_form(other))
    return type(model) is type(other) and texts[0] == texts[1] and _match(*prints)


def width_of(model: Any) -> int | None:
    """How many features a model takes by position, or None if it takes them by name."""
    if isinstance(model, Linear):
        return model.weights.shape[1] if model.inputs is None else None
    if hasattr(model, "predict_one") or hasattr(model, "feature_names_in_"):
        return None
    return getattr(model, "n_features_in_", None)


def _frozen(name: Hashable, model: Any) -> Any:
    if isinstance(model, type):
        raise TypeError(f"support {name!r} is the class {model.__name__}, not a trained model")
    if hasattr(model, "predict") and not hasattr(model, "predict_one"):
        if not hasattr(model, "n_features_in_"):
            raise ValueError(
                f"support {name!r} has not been fitted on features. If it has, give a function "
                "that takes the feature dict and calls it"
            )
    elif not (
        hasattr(model, "predict_one") or isinstance(model, Linear) or inspect.ismethod(model)
    ):
        if callable(model):
            return model
        raise TypeError(
            f"support {name!r} must be a river or scikit-learn classifier or a function, "
            f"not {type(model).__name__}"
        )
    parts: dict[int, Any] = {}
    copy = deepcopy(model, parts)
    # Inside river's `learn_during_predict`, a pipeline would train its scaler on every question.
    if compose := sys.modules.get("river.compose"):
        for part in parts.values():
            if isinstance(part, compose.Pipeline):
                part._LEARN_UNSUPERVISED_DURING_PREDICT = False
    return copy

"""Putting an example to every support."""

import math
import sys
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from streamlearn.inputs.features import Example, Features, check_example, feature_value, read_label
from streamlearn.inputs.values import is_missing
from streamlearn.numerics.compile import Array
from streamlearn.reuse.linear import ABSTAINS, TOO_CLOSE, Linear, Position, decide
from streamlearn.reuse.supports import Supports, width_of

PLAIN = frozenset({str, int, bool})  # types that are never missing or infinite
Chances = dict[Hashable, float] | None


class Answers(NamedTuple):
    codes: Array  # for each stacked support, the position of its label among its classes
    scores: Array  # for each row of the stack; NaN if its support abstains
    labels: list[Any]  # for each of the other supports; None if it abstains
    chances: list[Chances]  # for each of those, if the panel is graded and the support has them


def present(x: Example) -> dict[Any, Any]:
    """The features that have a value, which may be of any type but not infinite."""
    check_example(x)
    kinds = set(map(type, x.values()))
    if kinds <= PLAIN or (kinds == {float} and math.isfinite(sum(x.values()))):
        return dict(x)
    for name, value in x.items():
        if isinstance(value, float | np.floating) and math.isinf(value):
            feature_value(name, value)
    return {name: value for name, value in x.items() if not is_missing(value)}


class Panel:
    """Asks the supports. If `graded`, it asks for their probabilities where they have them."""

    def __init__(
        self, supports: Supports, graded: bool = False, orders: dict[int, list[Any]] | None = None
    ) -> None:
        self.supports = supports
        self.graded = graded
        self.orders = orders or {}  # the features, for models that take this many by position
        widths = {width_of(model): name for name, model in reversed(list(supports.items()))}
        self._unordered = {w: name for w, name in widths.items() if w and w not in self.orders}
        names = [self._name_of(each) for each in supports.stack.inputs]
        self.features = Features(sys.maxsize, dict.fromkeys(n for n in names if n is not None))
        sources = np.array([self.features.positions.get(name, -1) for name in names], int)
        self.stacked = supports.stack.matrix, supports.stack.uses, supports.stack.members, sources
        self._last: tuple[Example, Answers] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"supports": self.supports, "graded": self.graded, "orders": self.orders}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**state)  # type: ignore[misc]

    def ask(self, x: Example) -> Answers:
        """The answers, which must not be changed: they are given again for the same example."""
        if self._unordered and (orders := self._orders_in(present(x))):
            ordered = Panel(self.supports, self.graded, self.orders | orders)
            answers = ordered.ask(x)
            self.__dict__ = ordered.__dict__
            return answers
        supports = self.supports
        if self._last is not None and same_example(x, self._last[0]):
            return self._last[1]
        row, given = self.features.read_plain(x), x
        if row is None:
            given = present(x)
            row = self.features.read({n: given[n] for n in self.features.names if n in given})
        stack, codes = supports.stack, np.empty(len(supports.names), np.int32)
        scores = np.empty(len(stack.owners))
        if decide(self.stacked, row, scores, codes):
            for at in np.flatnonzero(codes == TOO_CLOSE).tolist():
                if (form := supports.forms[at]) is not None:
                    label, _ = self._consult(at, given, False)
                    codes[at] = ABSTAINS if label is None else form.classes.index(label)
        if not supports.others:
            answers = Answers(codes, scores, [], [])
            if self.graded:  # Its owner asks more than once about an example.
                self._last = dict(x), answers
            return answers
        labels, chances = zip(
            *[self._consult(at, given, self.graded) for at in supports.others], strict=True
        )
        self._last = dict(x), Answers(codes, scores, list(labels), list(chances))
        return self._last[1]

    def labels(self, x: Example) -> list[Any]:
        """Each support's label, or None where it abstains."""
        answers = self.ask(x)
        labels = [
            None if form is None or code < 0 else form.classes[code]
            for form, code in zip(self.supports.forms, answers.codes.tolist(), strict=True)
        ]
        for at, label in zip(self.supports.others, answers.labels, strict=True):
            labels[at] = label
        return labels

    def _name_of(self, source: Hashable) -> Hashable:
        if not isinstance(source, Position):
            return source
        return self.orders[source.width][source.at] if source.width in self.orders else None

    def _orders_in(self, x: Example) -> dict[int, list[Any]]:
        if len(x) > max(self._unordered) and len(x) not in self.orders:
            width = max(self._unordered)
            raise ValueError(
                f"support {self._unordered[width]!r} was fitted on {width} features with no names, "
                f"and the example has {len(x)}: fit it on a data frame, or give a function"
            )
        return {len(x): list(x)} if len(x) in self._unordered else {}

    def _consult(self, at: int, x: Example, graded: bool) -> tuple[Any, Chances]:
        model = self.supports.models[at]
        try:
            label, chances = self._answer(model, x, graded)
            return None if is_missing(label) else read_label(label, "its label"), chances
        except Exception as error:
            if type(error) is KeyError and error.args and _absent(error.args[0], x):
                return None, None
            message = f"support {self.supports.names[at]!r} raised {type(error).__name__}: {error}"
            texts = [name for name, value in x.items() if isinstance(value, str)]
            if texts and isinstance(error, TypeError | ValueError):
                hint = f"feature {texts[0]!r} is text, which river's OneHotEncoder can encode"
                raise TypeError(f"{message} ({hint})") from error
            raise (ValueError if isinstance(error, ValueError) else RuntimeError)(
                message
            ) from error

    def _answer(self, model: Any, x: Example, graded: bool) -> tuple[Any, Chances]:
        if hasattr(model, "predict_one"):
            label = model.predict_one(dict(x))
            try:
                return label, (model.predict_proba_one(dict(x)) or None) if graded else None
            except (NotImplementedError, AttributeError):
                return label, None
        if not (isinstance(model, Linear) or hasattr(model, "predict")):
            return model(dict(x)), None
        width = width_of(model)
        named = (
            model.inputs if isinstance(model, Linear) else getattr(model, "feature_names_in_", 0)
        )
        names = named if width is None else self.orders.get(width)
        if names is None:
            return None, None
        values = [x[name] for name in names]  # type: ignore[union-attr]
        if isinstance(model, Linear):
            return model.label(values), None
        table: Any = [values]
        if width is None:
            import polars as pl

            table = pl.DataFrame(table, list(names), orient="row")  # type: ignore[arg-type]
        chances = None
        if graded and hasattr(model, "predict_proba"):
            classes = map(read_label, model.classes_)
            chances = dict(zip(classes, model.predict_proba(table)[0].tolist(), strict=True))
        return model.predict(table)[0], chances


def same_example(x: Example, other: Example) -> bool:
    try:
        return bool(x == other)
    except (TypeError, ValueError):  # values such as arrays, which do not compare to a bool
        return False


def _absent(key: Any, x: Example) -> bool:
    """Whether a failed look-up can have been of a feature. Those of one example have one type."""
    return isinstance(key, Hashable) and key not in x and (not x or type(key) in map(type, x))

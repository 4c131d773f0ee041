"""What the supra-classifiers share."""

from collections.abc import Hashable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example, read_label
from streamlearn.inputs.frames import Frame, read_column
from streamlearn.reuse.coder import Coder, named_targets
from streamlearn.reuse.relevance import Relevance
from streamlearn.reuse.supports import Supports
from streamlearn.storage.saving import Saved

# Target classifiers relabel the memory whenever the examples have grown by this share.
_STALENESS = 0.25


def _total_is_large(x: Example) -> bool:
    return sum(abs(value) for value in x.values()) > 4


def _has_a_zero(x: Example) -> bool:
    return 0 in x.values()


def supports_for_checks() -> dict[str, Any]:
    """Supports that pickle, and that any features in any order will do for."""
    return {"large": _total_is_large, "zero": _has_a_zero}


class ReuseClassifier(Saved, base.Classifier):
    """A subclass's `learn_one` reads the label, codes the example, and then calls `_count`."""

    def __init__(self, supports: Any, targets: Any = None, graded: bool = False) -> None:
        self.supports = Supports.of(supports)
        self.targets = named_targets(targets) or None  # never trained: the coder has copies
        self._coder = Coder(self.supports, self.targets, graded)
        self._relevance = Relevance()
        self._relabel_at = 2
        self._classes: list[Any] = []
        self._positions: dict[Hashable, int] = {}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"supports": supports_for_checks()}

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def relevance(self) -> dict[Hashable, float]:
        """The mutual information with the label, in bits, of each support and each target."""
        bits = self._relevance.bits.tolist()
        return dict.fromkeys(self._coder.names, 0.0) | dict(
            zip(self._coder.names, bits, strict=False)
        )

    def learn_many(self, X: Any, y: Any) -> None:
        """`learn_one` on each row of a data frame. If any row raises, none is learnt."""
        examples = Frame(X).examples()
        labels = read_column(y, len(examples), read_label)
        before = deepcopy(self.__dict__, self._unchanging())
        try:
            for x, label in zip(examples, labels, strict=True):
                self.learn_one(x, label)  # type: ignore[arg-type]
        except Exception:
            self.__dict__ = before
            raise

    def predict_many(self, X: Any) -> Any:
        frame = Frame(X)
        return frame.series([self.predict_one(x) for x in frame.examples()])

    def predict_proba_many(self, X: Any) -> Any:
        frame, classes = Frame(X), self._classes
        chances = [self.predict_proba_one(x) for x in frame.examples()]
        table = np.array([[row[label] for label in classes] for row in chances])
        return frame.table(table.reshape(len(frame), len(classes)), classes)

    def _unchanging(self) -> dict[int, Any]:
        """Objects, by id, that a copy of the state may share."""
        return {}

    def _relabelling_is_due(self) -> bool:
        seen = sum(self._relevance.totals)
        if due := seen >= self._relabel_at:
            self._relabel_at = int(seen * (1 + _STALENESS)) + 1
        return due

    def _count(self, code: Any, label: Hashable, examples: int = 1) -> int:
        """Update the classes and the relevance, and return the label's position."""
        position = self._positions.setdefault(label, len(self._classes))
        if position == len(self._classes):
            self._classes.append(label)
        self._relevance.update(code, position, examples)
        return position

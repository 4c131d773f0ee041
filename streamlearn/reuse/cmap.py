"""`CMAPClassifier`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamlearn.inputs.features import Example, read_label
from streamlearn.inputs.settings import whole
from streamlearn.numerics.compile import Array
from streamlearn.reuse.balanced import BalancedRows
from streamlearn.reuse.base import ReuseClassifier, supports_for_checks
from streamlearn.reuse.cascade import Cascade, smoothed
from streamlearn.reuse.coder import LABEL_LIMIT, named_targets
from streamlearn.reuse.linear import ABSTAINS
from streamlearn.reuse.nearest import NearestExample

_DEFAULT = "1-NN"


class _Fit(NamedTuple):
    cascade: Cascade
    first: int | None  # the column of the target classifier that it starts from
    meanings: Array  # the class for each of that column's codes; the last is for an abstention
    abstentions: Array  # each column's code for one


class CMAPClassifier(ReuseClassifier):
    """A cascade of maximum posterior probabilities: each support in turn may correct the guess.

    A stage looks up the commonest class among the remembered examples that had the same guess so
    far and the same label from its support. So accuracy on those examples never falls along the
    cascade. With `targets` given, the first prediction after learning refits it, in
    O(max_examples * supports).

    Parameters
    ----------
    supports
        Classifiers trained for other tasks, as for `HNNClassifier`.
    sort
        Take the target classifiers and the supports by decreasing relevance, not as given.
    targets
        river classifiers that learn this task alongside. The cascade starts from the first, and any
        others are stages. The default is 1-NN, as in the paper; it is right on its own examples,
        which leaves the supports nothing to correct. With `[]`, start from the commonest class.
    max_examples
        The most examples to remember. Past it, the largest class forgets its oldest.

    Examples
    --------
    >>> from streamlearn import CMAPClassifier
    >>> supports = {"big": lambda x: x["kg"] > 9, "flies": lambda x: x["wings"] > 0}
    >>> model = CMAPClassifier(supports, targets=[])
    >>> model.learn_one({"kg": 30, "wings": 0}, "dog")
    >>> model.learn_one({"kg": 4, "wings": 0}, "cat")
    >>> model.learn_one({"kg": 0.1, "wings": 2}, "bird")
    >>> model.predict_one({"kg": 3, "wings": 2})
    'bird'

    References
    ----------
    K. D. Bollacker and J. Ghosh, Knowledge reuse in multiple classifier systems, 1997.
    """

    def __init__(
        self, supports: Any = None, sort: bool = True, targets: Any = None, max_examples: int = 500
    ) -> None:
        self.sort = bool(sort)
        self.max_examples = whole("max_examples", max_examples)
        default = {_DEFAULT: NearestExample(self.max_examples)}
        super().__init__(supports, default if targets is None else targets)
        self.targets = None if targets is None else named_targets(targets)
        self._memory = BalancedRows(self.max_examples, np.zeros((), np.int32))
        self._examples: list[Example] = []  # for each row, if there are given targets to ask again
        self._fit: _Fit | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_fit": None}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"supports": supports_for_checks()}
        yield {"supports": supports_for_checks(), "sort": False, "max_examples": 50}

    def learn_one(self, x: Example, y: Any) -> None:
        label = read_label(y)
        code = self._coder.learn(x, label)
        forgotten = self._memory.add(code, self._count(code, label))
        self._fit = None
        if self.targets:
            self._examples.append(dict(x))
            if forgotten is not None:
                del self._examples[forgotten]
            if self._relabelling_is_due():
                self._relabel()

    def predict_one(self, x: Example, **kwargs: Any) -> Any:
        if self._is_idle():
            return self._coder.targets[_DEFAULT].predict_one(x)
        return super().predict_one(x)  # type: ignore[arg-type]

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[Any, float]:
        if self._is_idle():
            guess, classes = self._positions[self.predict_one(x)], self._memory.classes
            chances = smoothed(classes[classes == guess], guess, len(self._classes))
        else:
            code = self._coder.code(x)
            if not self._classes:
                return {}
            fit = self._fit = self._fit or self._refit()
            guess = fit.meanings[-1 if fit.first is None else code[fit.first]]
            chances = fit.cascade.probabilities(np.where(code < 0, fit.abstentions, code), guess)
        return dict(zip(self._classes, chances.tolist(), strict=True))

    def _is_idle(self) -> bool:
        """Whether no stage could change a guess, so that the cascade need not be fitted.

        1-NN is right on each example that it has just learnt, so its codes are the classes.
        """
        return self.targets is None and 0 < len(self._classes) < LABEL_LIMIT

    def _relabel(self) -> None:
        for row, x in zip(self._memory.rows, self._examples, strict=True):
            for column, label in enumerate(self._coder.target_labels(x)):
                row[column] = self._coder.enrol(column, label)

    def _refit(self) -> _Fit:
        coder, codes, classes = self._coder, self._memory.rows, self._memory.classes
        order = np.arange(len(coder.names))
        if self.sort:
            # Rounded, so that the order of summing does not decide between equals.
            order = np.argsort(-self._relevance.bits.round(9), kind="stable")
        first = int(order[order < len(coder.targets)][0]) if coder.targets else None
        commonest = int(np.argmax(self._relevance.totals))
        labels = [] if first is None else coder.vocabularies[first]
        meanings = np.array([self._positions.get(label, commonest) for label in [*labels, None]])
        guesses = meanings[np.full(len(codes), -1) if first is None else codes[:, first]]
        cascade = Cascade(codes, classes, guesses, order[order != first], len(self._classes))
        abstentions = np.array([each.get(None, ABSTAINS) for each in coder.vocabularies], np.int32)
        return _Fit(cascade, first, meanings, abstentions)

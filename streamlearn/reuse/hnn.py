"""`HNNClassifier`."""

from collections.abc import Hashable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from streamlearn.inputs.features import Example, read_label
from streamlearn.inputs.settings import whole
from streamlearn.inputs.shards import check_alike
from streamlearn.numerics.compile import Array, Steady, kernel
from streamlearn.reuse.base import ReuseClassifier, supports_for_checks
from streamlearn.reuse.hamming import UNIT, Index, search
from streamlearn.reuse.linear import decide
from streamlearn.reuse.memory import Memory

# A class's probability falls with this power of its distance over the nearest class's.
_SHARPNESS = 4


@kernel
def _ask_and_search(
    stack: Any, row: Array, room: tuple[Array, Array], index: Index, size: int, nearest: Array
) -> int:
    """A whole prediction in one call, for stacked supports. -1 if one is too close to call."""
    scores, code = room
    return -1 if decide(stack, row, scores, code) else search(index, size, code, nearest, False)


_ASK_AND_SEARCH = Steady(_ask_and_search)


class HNNClassifier(ReuseClassifier):
    """Gives an example the class of the remembered one on which the fewest supports disagree.

    A tie goes to the class with the most examples at that distance, and then to the one seen first.
    A support that abstains on the question is left out of every distance.

    Parameters
    ----------
    supports
        Classifiers trained for other tasks, in a dict by name or a list: river's, scikit-learn's or
        functions of the feature dict. Without any, the example's own values are the labels.
    weighted
        Count each disagreement by the support's relevance (the paper's WHNN).
    targets
        river classifiers that learn this task alongside, and answer like supports.
    max_codes
        The most codes to remember. Past it, the nearest codes of the largest classes merge.

    Examples
    --------
    >>> from streamlearn import HNNClassifier
    >>> model = HNNClassifier({"big": lambda x: x["kg"] > 9, "flies": lambda x: x["wings"] > 0})
    >>> model.learn_one({"kg": 30, "wings": 0}, "dog")
    >>> model.learn_one({"kg": 0.1, "wings": 2}, "bird")
    >>> model.predict_one({"kg": 2, "wings": 2})
    'bird'
    >>> model.relevance
    {'big': 1.0, 'flies': 1.0}

    References
    ----------
    K. D. Bollacker and J. Ghosh, Knowledge reuse in multiple classifier systems, 1997.
    """

    def __init__(
        self,
        supports: Any = None,
        weighted: bool = False,
        targets: Any = None,
        max_codes: int = 10_000,
    ) -> None:
        super().__init__(supports, targets)
        self.weighted = bool(weighted)
        self.max_codes = whole("max_codes", max_codes)
        self._memory = Memory(self.max_codes)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"supports": supports_for_checks()}
        yield {"weighted": True, "max_codes": 100}

    def learn_one(self, x: Example, y: Any) -> None:
        label = read_label(y)
        code = self._coder.learn(x, label)
        self._memory.add(code, self._count(code, label), dict(x))
        if self.targets and self._relabelling_is_due():
            self._relabel()

    def predict_one(self, x: Example, **kwargs: Any) -> Any:
        coder, memory = self._coder, self._memory
        if self.weighted and not memory.weighed:
            memory.weigh(self._relevance.bits)
        size, panel = len(memory.examples), coder.panel
        if size and coder.room and (row := panel.features.read_plain(x)) is not None:
            winner = _ASK_AND_SEARCH.call(
                panel.stacked, row, coder.room, memory.index, size, memory.scratch
            )
            if winner >= 0:
                return self._classes[winner]
        code = coder.code(x)
        return self._classes[memory.search(code)] if size else None

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[Any, float]:
        _, _, nearest = self._survey(x)
        if not nearest:
            return {}
        least = min(distance for distance, _, _ in nearest)
        step = 1.0
        if self.weighted:
            step += UNIT * float(self._relevance.bits.sum()) / max(self._memory.width, 1)
        odds = [
            votes if distance == least else ((least + step) / (distance + step)) ** _SHARPNESS
            for distance, votes, _ in nearest
        ]
        total = sum(odds)
        return {label: odd / total for label, odd in zip(self._classes, odds, strict=True)}

    def debug_one(self, x: Example) -> str:
        """The nearest remembered example, and the supports that tell it from this one."""
        code, winner, nearest = self._survey(x)
        if not nearest:
            return "Nothing has been learnt yet."
        distance, _, row = nearest[winner]
        (theirs,), coder, relevance = self._memory.codes([row]), self._coder, self.relevance
        differing = np.flatnonzero((code >= 0) & (code != theirs)).tolist()
        lines = [
            f"Prediction: {self._classes[winner]!r}",
            f"Nearest example: {self._memory.examples[row]!r}",
            f"Distance: {distance / (UNIT if self.weighted else 1):.4g}, "
            f"with {len(differing)} of {len(code)} disagreeing",
        ]
        for at in sorted(differing, key=lambda at: -relevance[coder.names[at]]):
            name, here, there = (
                coder.names[at],
                coder.label(at, code[at]),
                coder.label(at, theirs[at]),
            )
            lines.append(
                f"  {name}: {here!r} here, {there!r} there (relevance {relevance[name]:.3f})"
            )
        return "\n".join(lines)

    def add_support(self, name: Hashable, model: Any) -> None:
        """Add a support, which is asked about the remembered examples too."""
        codes = self._coder.add_support(name, model, self._memory.examples)
        self.supports = self._coder.panel.supports
        if len(codes):
            self._set_column(len(self._coder.names) - 1, codes)

    @property
    def n_examples(self) -> int:
        """Examples learnt so far, those of merged models included."""
        return sum(self._relevance.totals)

    def merge(self, other: "HNNClassifier") -> None:
        """Take in what another model has learnt, within this one's budget. It is left as it was.

        Both need the same supports, and target classifiers that can merge too.
        """
        check_alike(self, other, ["max_codes", "supports", "targets"])
        if not self.supports.is_like(other.supports):
            raise ValueError("the models cannot merge: their supports differ")
        ours, targets = deepcopy(self, self._unchanging()), other._coder.targets
        if list(targets) != list(self._coder.targets):
            raise ValueError("the models cannot merge: their targets differ")
        for name, target in ours._coder.targets.items():
            if not hasattr(target, "merge"):
                raise ValueError(f"the models cannot merge: {name} is a {target}, which cannot")
            target.merge(targets[name])
        if memory := other._memory:
            codes = ours._coder.translate(other._coder, memory.codes())
            for code, (label, count), x in zip(
                codes, memory.rows.tolist(), memory.examples, strict=True
            ):
                ours._memory.add(code, ours._count(code, other._classes[label], count), x, count)
            ours._relabel()
        vars(self).update(vars(ours))

    def _relabel(self) -> None:
        answers = zip(*map(self._coder.target_labels, self._memory.examples), strict=True)
        for column, labels in enumerate(list(answers)):
            codes = [self._coder.enrol(column, label) for label in labels]
            self._set_column(column, np.array(codes, np.int32))

    def _set_column(self, column: int, codes: Any) -> None:
        rows = self._memory.rows
        self._memory.set_column(column, codes)
        self._relevance.recount(column, codes[:, None], rows["label"], rows["count"])

    def _survey(self, x: Example) -> tuple[Array, int, list[tuple[int, int, int]]]:
        code, memory = self._coder.code(x), self._memory
        if self.weighted and not memory.weighed:
            memory.weigh(self._relevance.bits)
        return code, *memory.survey(code)

    def _unchanging(self) -> dict[int, Any]:
        return {id(self._memory.examples): list(self._memory.examples)}

"""`SupraClassifier`."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from streamlearn.inputs.features import Example, Features, read_label
from streamlearn.inputs.settings import whole
from streamlearn.numerics.compile import Array, kernel
from streamlearn.reuse.base import ReuseClassifier, supports_for_checks
from streamlearn.reuse.panel import Panel, same_example
from streamlearn.reuse.supports import Supports
from streamlearn.reuse.supra_experts import Experts
from streamlearn.reuse.supra_grades import Grader
from streamlearn.reuse.supra_memory import Exemplars
from streamlearn.reuse.supra_vote import (
    EXPERTS,
    FREQUENCY,
    MIXES,
    PLAIN,
    RELEVANT,
    STEPS,
    SUPPORTS,
    Ballot,
    blend,
    consult,
    score,
    weigh,
    within_reach,
)

FEATURE_LIMIT = 1024  # the linear expert's refit takes time cubic in this
# The experts are refitted whenever the examples have grown by a share, or by a number. More of
# either is faster, and slower to notice what matters. Nearest pieces are always up to date.
STALE_SHARE, STALE_COUNT = 1 / 4, 256
FEW = 4  # examples of a class, each of which causes a refit
KEPT = 0.75  # the share of pieces left by merging: higher remembers more, and merges more often
CLOCK_TICKS = 8  # rises without a fall that mark a clock: fewer would more often be chance


class SupraClassifier(ReuseClassifier):
    """Learns a task from few labels, with whatever help classifiers of other tasks can give.

    Experts judge an example by its features, and by the supports' graded outputs. Their opinions
    are combined by how well each combination has predicted, so useless supports are soon ignored.
    Features need no scaling, and may be missing or new.

    Parameters
    ----------
    supports
        Classifiers trained for other tasks, in a dict by name or a list: river's, scikit-learn's or
        functions of the feature dict. There may be none.
    max_pieces
        The most examples to remember, or two a class if that is more. Past it, the nearest of a
        class merge. Time and memory are in proportion to it.

    Examples
    --------
    >>> from streamlearn import SupraClassifier
    >>> model = SupraClassifier({"flies": lambda x: x["wings"] > 0})
    >>> model.learn_one({"grams": 30_000, "wings": 0}, "dog")
    >>> model.learn_one({"grams": 100, "wings": 2}, "bird")
    >>> model.predict_one({"grams": 20_000, "wings": 2})
    'bird'
    >>> model.relevance
    {'flies': 1.0}

    References
    ----------
    K. D. Bollacker and J. Ghosh, Knowledge reuse in multiple classifier systems, 1997.
    """

    def __init__(self, supports: Any = None, max_pieces: int = 1000) -> None:
        super().__init__(supports, graded=True)
        self.max_pieces = whole("max_pieces", max_pieces)
        self._features = Features(FEATURE_LIMIT)
        self._grader = Grader(self.supports)
        self._pieces = Exemplars()
        self._pieces.add_grades(np.zeros((0, self._grader.width)))
        self._experts: Experts | None = None
        self._latest, self._rises = np.zeros(0), np.zeros(0)
        self._regrets, self._trust = np.zeros(len(MIXES)), np.zeros(len(MIXES))
        self._tests = self._fresh_for = 0
        self._ballot: Ballot | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_ballot": None}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"supports": supports_for_checks()}
        yield {"max_pieces": 50}

    def learn_one(self, x: Example, y: Any) -> None:
        label = read_label(y)
        raw, new = self._features.read_new(x)
        code, pieces = self._coder.learn(x, label), self._pieces
        row, at = None, -1
        if (known := self._positions.get(label)) is not None:
            ballot = self._vote(x, raw[: pieces.raw])
            row = ballot.row
            if len(self._classes) > 1:
                score(ballot.mixed, known, self._regrets)
                self._tests += 1
            if known in pieces.reaches and self._experts is not None:
                classes, reach = pieces.classes[: len(pieces)], pieces.reaches[known]
                at = within_reach(ballot.distances, self._experts.shares, classes, known, reach)
        if self._widen(x, new) or row is None:
            row, at, self._fresh_for = self._row(x, raw), -1, 0

        klass = self._count(code, label)
        experts = self._experts
        if at >= 0 and experts is not None:
            pieces.absorb(at, row, experts.low, experts.high)
        else:
            at = len(pieces)
            pieces.append(row, klass, dict(x))
        _count_rises(raw, self._latest, self._rises)
        self._fresh_for -= 1
        size = len(pieces)
        if size > max(self.max_pieces, 2 * len(self._classes)):
            experts = self._refit()
            pieces.merge(experts.places(size), experts.low, experts.high, int(KEPT * size))
            self._refit()
        elif (
            experts is None
            or self._fresh_for <= 0
            or self._relevance.totals[klass] <= FEW
            or size > experts.points.shape[1]
        ):
            self._refit()
        else:
            experts.place(pieces.values[at : at + 1], experts.points, at)
        self._reweigh()

    def predict_one(self, x: Example, **kwargs: Any) -> Any:
        ballot = self._predict(x)
        return None if ballot is None else self._classes[ballot.chances.argmax()]

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[Any, float]:
        if (ballot := self._predict(x)) is None:
            return {}
        return dict(
            zip(self._classes, (ballot.chances / ballot.chances.sum()).tolist(), strict=True)
        )

    def debug_one(self, x: Example) -> str:
        """Each expert's opinion and say, the nearest example, and the most relevant supports."""
        if (ballot := self._predict(x)) is None:
            return "Nothing has been learnt yet."
        winner, pieces = int(ballot.chances.argmax()), self._pieces
        lines = [f"Prediction: {self._classes[winner]!r} ({ballot.chances[winner]:.0%})"]
        says = (self._trust @ MIXES * STEPS).tolist()
        for title, opinion, say in zip(EXPERTS, ballot.opinions, says, strict=True):
            best = opinion.argmax()
            chance = opinion[best] / opinion.sum()
            if title != "supports" or self.supports:
                lines.append(
                    f"  by {title}: {self._classes[best]!r} ({chance:.0%}), power {say:.2f}"
                )
        expert = max((PLAIN, RELEVANT, SUPPORTS), key=says.__getitem__)
        own = np.flatnonzero(pieces.classes[: len(pieces)] == winner)
        order = np.lexsort((ballot.distances[PLAIN, own], ballot.distances[expert, own]))
        example = pieces.examples[own[order[0]]]
        lines.append(f"Nearest example of that class, by {EXPERTS[expert]}: {example!r}")
        relevance, panel = self.relevance, self._coder.panel
        answers = zip(self.supports.names, panel.labels(x), panel.labels(example), strict=True)
        for name, here, there in sorted(answers, key=lambda each: -relevance[each[0]])[:5]:
            lines.append(
                f"  {name}: {here!r} here, {there!r} there (relevance {relevance[name]:.3f})"
            )
        return "\n".join(lines)

    def add_support(self, name: Hashable, model: Any) -> None:
        """Add a support, which is asked about the remembered examples too."""
        pieces, size = self._pieces, len(self._pieces)
        alone = Supports({name: self.supports.plus(name, model)[name]})
        panel, grader = Panel(alone, True, self._coder.panel.orders), Grader(alone)
        answers = [panel.ask(x) for x in pieces.examples]
        for each in answers:
            grader.enrol(each, np.zeros((0, grader.width)))
        grades = np.empty((size, grader.width))
        for each, row in zip(answers, grades, strict=True):
            grader.grade(each, alone.stack.owners, row)
        codes = self._coder.add_support(name, model, pieces.examples)

        self.supports = self._coder.panel.supports
        self._grader.join(grader)
        pieces.add_grades(grades)
        pieces.reaches = {}
        if size:
            column = len(self._coder.names) - 1
            self._relevance.recount(
                column, codes[:, None], pieces.classes[:size], pieces.counts[:size]
            )
            # What the old supports did is no evidence against the new one.
            without = {tuple(mix): at for at, mix in enumerate(MIXES.tolist())}
            for at, mix in enumerate(MIXES.tolist()):
                mix[SUPPORTS] = 0
                twin = without.get(tuple(mix), at)
                self._regrets[at] = min(self._regrets[at], self._regrets[twin])
            self._refit()
            self._reweigh()

    def _predict(self, x: Example) -> Ballot | None:
        raw = self._features.read(x)
        if self._experts is None:
            self._coder.panel.ask(x)
            return None
        return self._vote(x, raw)

    def _vote(self, x: Example, raw: Array) -> Ballot:
        """Held once for a predict and then a learn of the same example."""
        experts, pieces, ballot = self._experts, self._pieces, self._ballot
        assert experts is not None
        if ballot is None:
            ballot = self._ballot = Ballot(*experts.points.shape, len(self._classes))
        if ballot.example is None or not same_example(x, ballot.example):
            ballot.row = self._row(x, raw)
            experts.place(ballot.row[None], ballot.query, 0)
            consult(
                ballot.query.ravel(),
                experts.points,
                pieces.classes[: len(pieces)],
                experts.plain,
                experts.relevant,
                experts.slopes,
                ballot.distances,
                ballot.opinions,
            )
            ballot.opinions[FREQUENCY] = self._relevance.totals
            blend(ballot.opinions, self._trust, ballot.powers, ballot.mixed, ballot.chances)
            ballot.example = dict(x)
        return ballot

    def _row(self, x: Example, raw: Array) -> Array:
        row = np.empty(len(raw) + self._grader.width)
        row[: len(raw)] = raw
        self._grader.grade(self._coder.panel.ask(x), self.supports.stack.owners, row[len(raw) :])
        return row

    def _widen(self, x: Example, new: list[Hashable]) -> bool:
        """Add columns for new features and for the supports' new labels, if there are any."""
        pieces, added = self._pieces, []
        if new:
            self._features.adopt(new)
            pieces.add_features(len(new))
            self._latest = np.append(self._latest, np.full(len(new), np.nan))
            self._rises = np.append(self._rises, np.zeros(len(new)))
        if self._grader.labels:
            earlier = pieces.values[: len(pieces), pieces.raw :]
            if added := self._grader.enrol(self._coder.panel.ask(x), earlier):
                pieces.add_grades(np.column_stack(added))
        return bool(new or added)

    def _refit(self) -> Experts:
        self._experts, self._ballot = Experts(self._pieces, self._rises >= CLOCK_TICKS), None
        self._fresh_for = min(int(STALE_SHARE * sum(self._relevance.totals)), STALE_COUNT)
        return self._experts

    def _reweigh(self) -> None:
        weigh(self._regrets, self._tests, self._grader.width > 0, self._trust)
        if self._ballot is not None:
            self._ballot.example = None

    def _unchanging(self) -> dict[int, Any]:
        return {id(self._pieces.examples): list(self._pieces.examples)}


@kernel
def _count_rises(raw: Array, latest: Array, rises: Array) -> None:
    """Count how often each feature has risen. One fall rules it out as a clock."""
    for j in range(len(raw)):
        if raw[j] < latest[j]:
            rises[j] = -np.inf
        elif raw[j] > latest[j]:
            rises[j] += 1
        if not np.isnan(raw[j]):
            latest[j] = raw[j]

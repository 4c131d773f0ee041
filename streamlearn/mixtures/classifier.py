"""`MixtureClassifier`."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example, Features, read_label
from streamlearn.inputs.frames import Frame, read_column
from streamlearn.inputs.settings import whole
from streamlearn.inputs.shards import check_alike, fair_sample
from streamlearn.mixtures.gaussians import FEATURE_LIMIT, Gaussians, Settings
from streamlearn.mixtures.verdict import chances, learn, new_scales, new_work
from streamlearn.mixtures.witnesses import CAPACITY, new_witnesses, refit, with_room
from streamlearn.numerics.compile import Array, Steady
from streamlearn.storage.saving import Working

# More than this is nearly always a measurement or an id given as the label.
CLASS_LIMIT = 1000
# A wide, strong prior and heavy tails: a class must not be ruled out by a few examples.
_SETTINGS = Settings(0, 0, strength=8.0, width=0.25, floor=1e-3, tails=8.0)
_CHANCES, _LEARN = Steady(chances), Steady(learn)


class MixtureClassifier(Working, base.Classifier):
    """A mixture of merging Gaussians for each class. It needs no scaler and no tuning.

    The Gaussians' evidence is weighed, by how well it has predicted, with that of the nearest
    recent examples and of two simple models of the features' ranks.

    Parameters
    ----------
    pieces_per_class
        The Gaussians that a class is merged down to. More suit classes with intricate shapes.

    Examples
    --------
    >>> from streamlearn import MixtureClassifier
    >>> model = MixtureClassifier()
    >>> for kg, label in [(0.1, "bird"), (30, "dog"), (0.4, "bird"), (12, "dog")]:
    ...     model.learn_one({"kg": kg}, label)
    >>> model.predict_one({"kg": 20})
    'dog'
    """

    def __init__(self, pieces_per_class: int = 4) -> None:
        self.pieces_per_class = budget = whole("pieces_per_class", pieces_per_class)
        self._features = Features(FEATURE_LIMIT)
        self._classes: list[Any] = []
        self._positions: dict[Hashable, int] = {}
        self._pool = Gaussians(
            replace(_SETTINGS, budget=budget, remembered=3 * budget), pooled=True
        )
        self._known = new_witnesses()
        self._scales = new_scales()
        self._make_work()

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Example, y: Any) -> None:
        label = read_label(y)
        row, new = self._features.read_new(x)
        if new or label not in self._positions:
            self._check_classes([label])
            self._adopt(new, row, label)
        self._learn(row[None], np.array((self._positions[label],)))

    def learn_many(self, X: Any, y: Any) -> None:
        """`learn_one` on each row of a data frame. If any row is bad, none is learnt."""
        frame = Frame(X)
        labels = read_column(y, len(frame), read_label)
        self._check_classes(labels)
        for part, rows, new in frame.batches(self._features):
            own, start = labels[part], 0
            while start < len(own):
                self._adopt(new, rows[start], own[start])
                known = (label in self._positions for label in own[start:])
                stop = start + sum(takewhile(bool, known))
                self._learn(
                    rows[start:stop], np.array([self._positions[c] for c in own[start:stop]])
                )
                start, new = stop, []

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[Any, float]:
        (row,) = self._chances(self._features.read(x)[None]).tolist()
        return dict(zip(self._classes, row, strict=True))

    def predict_one(self, x: Example, **kwargs: Any) -> Any:
        table = self._chances(self._features.read(x)[None])
        return self._classes[table.argmax()] if self._classes else None

    def predict_proba_many(self, X: Any) -> Any:
        frame = Frame(X)
        return frame.table(self._chances(frame.rows(self._features)), self._classes)

    def predict_many(self, X: Any) -> Any:
        frame = Frame(X)
        table = self._chances(frame.rows(self._features))
        if not self._classes:
            return frame.series([None] * len(frame))
        return frame.series([self._classes[at] for at in table.argmax(axis=1).tolist()])

    @property
    def n_examples(self) -> int:
        """Examples learnt so far, those of merged models included."""
        return self._pool.seen

    def merge(self, other: "MixtureClassifier") -> None:
        """Take in what another model has learnt, within this one's budget. It is left as it was."""
        check_alike(self, other, ["pieces_per_class"])
        self._check_classes(other._classes)
        if not other._classes:
            return
        classes = list(dict.fromkeys(self._classes + other._classes))
        positions = {label: at for at, label in enumerate(classes)}
        groups = np.array([positions[label] for label in other._classes])
        pool, features = self._pool.merged(self._features, other._pool, other._features, groups)
        parts = (model._remembered(features, positions) for model in (self, other))
        rows, labels, weights = map(np.concatenate, zip(*parts, strict=True))
        chosen = fair_sample(weights, CAPACITY)
        chosen = chosen[fair_sample(np.ones(len(chosen)), CAPACITY)]
        self._pool, self._features, self._classes, self._positions = (
            pool,
            features,
            classes,
            positions,
        )
        # Ranks, and the weights of the evidence, held only for a shard's own part.
        self._known, self._scales = new_witnesses(), new_scales()
        self._make_room()
        self._learn(rows[chosen], labels[chosen], new=False)

    def _remembered(
        self, features: Features, positions: dict[Any, int]
    ) -> tuple[Array, Array, Array]:
        """Its examples in other features and classes, and how much each deserves to be kept."""
        known, held = self._known, self._known.tally["held"][0]
        rows, own = np.full((held, len(features)), np.nan), known.labels[:held]
        rows[:, features.find(self._features.names)] = known.rows[:held]
        labels = np.array([positions[label] for label in self._classes], int)[own]
        seen = self._pool.state.groups["seen"][own]
        rarity = np.maximum(self._pool.seen / (2 * len(positions) * seen), 1)
        return rows, labels, rarity * seen / known.classes["held"][own]

    def _chances(self, rows: Array) -> Array:
        out = np.empty((len(rows), len(self._classes)))
        if self._classes:
            _CHANCES.call(self._pool.state, self._known, self._scales, self._work, rows, out)
        return out

    def _check_classes(self, labels: list[Hashable]) -> None:
        if len(self._positions.keys() | labels) > CLASS_LIMIT:
            raise ValueError(f"this model takes at most {CLASS_LIMIT} classes: is y a measurement?")

    def _adopt(self, names: list[Hashable], row: Array, label: Hashable) -> None:
        if not names and label in self._positions:
            return
        if names:
            self._pool.widen(row[-len(names) :])
            self._features.adopt(names)
        if self._positions.setdefault(label, len(self._classes)) == len(self._classes):
            self._classes.append(label)
            self._pool.ensure_groups(len(self._classes))
        self._known.tally["next_refit"] = 0
        self._make_room()

    def _learn(self, rows: Array, labels: Array, new: bool = True) -> None:
        state = self._pool.state, self._known, self._scales, self._work
        while (done := _LEARN.call(*state, rows, labels, new)) < 0:
            self._pool.tidy(int(labels[-done - 1]))
            if self._known.tally["seen"][0] >= self._known.tally["next_refit"][0]:
                refit(self._known)
                self._make_room()
            rows, labels = rows[-done:], labels[-done:]
            state = self._pool.state, self._known, self._scales, self._work

    def _make_room(self) -> None:
        tally = self._known.tally[0]
        examples = max(tally.next_refit, tally.seen + 1)
        self._known = with_room(self._known, len(self._features), len(self._classes), examples)
        self._make_work()

    def _make_work(self) -> None:
        self._work = new_work(len(self._features), len(self._classes), len(self._known.labels))

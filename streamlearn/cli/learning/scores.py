"""The running metric of test-then-train, beside that of a guess that uses no features."""

import math
from collections import Counter
from typing import Any

import numpy as np

from streamlearn.cli.learning.models import QUESTIONS, Task
from streamlearn.numerics.compile import Array

# The curve keeps between half of this many points and all, however long the stream.
CURVE_POINTS = 2048


class Score:
    """The mean of an unsupervised model's answers.

    Sums run in the order of the rows, so that no digit depends on the chunks.
    """

    guess = ""

    def __init__(self, name: str) -> None:
        self.name = name
        self.count = 0
        self._totals: Any = 0.0
        self._every = 1
        self._curve: list[Array] = []  # the totals after every `_every` rows

    def add(self, answers: list[Any], targets: list[Any]) -> None:
        if not answers:
            return
        losses = np.array(self._losses(answers, targets), float).T
        losses[0] += self._totals
        totals = losses.cumsum(axis=0)
        self._curve += list(totals[(-self.count - 1) % self._every :: self._every].copy())
        self.count, self._totals = self.count + len(answers), totals[-1]
        while len(self._curve) > CURVE_POINTS:
            self._curve, self._every = self._curve[1::2], 2 * self._every

    def pool(self, other: "Score") -> None:
        """Count another model's rows in the metrics. They are no part of the curve."""
        self.count, self._totals = self.count + other.count, self._totals + other._totals

    def start(self, targets: list[Any]) -> None:
        """Note the first row's target, if it has one. No model has an answer for that row."""

    def metrics(self) -> dict[str, float]:
        return self._metrics(*(self._totals / self.count).tolist()) if self.count else {}

    def line(self) -> str:
        return ", ".join(f"{name} {value:.4g}" for name, value in self.metrics().items())

    def curves(self) -> tuple[Array, dict[str, Array]]:
        """Counts of rows, and the metric at each: so far, of late, and for the guess."""
        counts = self._every * np.arange(len(self._curve) + 1)
        if not self._curve:
            return counts[1:], {}
        totals = np.array([0 * self._curve[0], *self._curve])
        back = (np.arange(1, len(counts)) * 0.8).astype(int)
        late = (totals[1:, 0] - totals[back, 0]) / (counts[1:] - counts[back])
        means = totals[1:] / counts[1:, None]
        lines = {"all rows so far": means[:, 0], "the latest fifth of them": late}
        if self.guess:
            lines[self.guess] = means[:, 1]
        return counts[1:], {name: self._from_mean(line) for name, line in lines.items()}

    def _losses(self, answers: list[Any], targets: list[Any]) -> list[Any]:
        """Columns to sum: the model's, then the guess's, then any others."""
        return [np.nan_to_num(np.array(answers, float), posinf=0, neginf=0)]

    def _metrics(self, *means: float) -> dict[str, float]:
        return {self.name: means[0]}

    def _from_mean(self, means: Array) -> Array:
        return means


class Accuracy(Score):
    guess = "guessing the commonest class"

    def start(self, targets: list[Any]) -> None:
        self._seen, self._commonest = Counter(targets), targets[0]

    def _losses(self, answers: list[Any], targets: list[Any]) -> list[Any]:
        seen, commonest, guessed = self._seen, self._commonest, []
        for label in targets:
            guessed.append(label == commonest)
            seen[label] += 1
            if seen[label] > seen[commonest]:
                commonest = label
        self._commonest = commonest
        return [[a == b for a, b in zip(answers, targets, strict=True)], guessed]

    def _metrics(self, *means: float) -> dict[str, float]:
        return {"accuracy": means[0], "baseline_accuracy": means[1]}


class Errors(Score):
    guess = "guessing the mean"

    def start(self, targets: list[Any]) -> None:
        self._origin, self._sum = targets[0], 0.0

    def _losses(self, answers: list[Any], targets: list[Any]) -> list[Any]:
        y = np.array(targets)
        errors, offsets = np.array(answers) - y, y - self._origin
        sums = np.cumsum([self._sum, *offsets.tolist()])
        means, self._sum = sums[:-1] / (self.count + 1 + np.arange(len(y))), sums[-1]
        return [errors**2, (means - offsets) ** 2, np.abs(errors)]

    def _metrics(self, *means: float) -> dict[str, float]:
        return {"rmse": math.sqrt(means[0]), "mae": means[2], "baseline_rmse": math.sqrt(means[1])}

    def _from_mean(self, means: Array) -> Array:
        return np.sqrt(means)


class NoScore(Score):
    """Clusters have no right answers."""

    def add(self, answers: list[Any], targets: list[Any]) -> None:
        pass


def score_for(task: Task) -> Score:
    if task is Task.REGRESSION:
        return Errors("RMSE")
    if task is Task.CLASSIFICATION:
        return Accuracy("accuracy")
    return (NoScore if task is Task.CLUSTERING else Score)(f"mean_{QUESTIONS[task][1]}")

"""The supports' answers as numbers: the log-odds of each of their labels."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array, kernel
from streamlearn.reuse.panel import Answers
from streamlearn.reuse.supports import Supports

CERTAIN = 12.0  # the largest log-odds: lower tames overconfident supports, and discards more
MOST_LABELS = 128  # told apart for one support: bounds memory when its labels never end
# A change of label moves two columns, unless the support has one column for its two labels.
_SPLIT = math.sqrt(0.5)
_NO = -CERTAIN * _SPLIT


class Grader:
    """Gives a column to each row of the stacked supports, and to each label of the others."""

    def __init__(self, supports: Supports) -> None:
        self.width = len(supports.stack.owners)
        self.stacked = np.arange(self.width)
        self.labels: list[dict[Hashable, int]] = [{} for _ in supports.others]

    def join(self, other: "Grader") -> None:
        """Append the columns of supports whose answers will follow those of the present ones."""
        self.stacked = np.append(self.stacked, self.width + other.stacked)
        self.labels += [{k: self.width + at for k, at in own.items()} for own in other.labels]
        self.width += other.width

    def enrol(self, answers: Answers, earlier: Array) -> list[Array]:
        """Give new labels columns, and return those for examples whose grades were `earlier`."""
        added = []
        for own, label, chances in zip(self.labels, answers.labels, answers.chances, strict=True):
            if label is None:
                continue
            new = [each for each in chances or (label,) if each not in own]
            if new := new[: MOST_LABELS - len(own)]:
                column = np.full(len(earlier), np.nan)
                if own:
                    column[~np.isnan(earlier[:, next(iter(own.values()))])] = _NO
                added += [column] * len(new)
                own.update(zip(new, range(self.width, self.width + len(new)), strict=True))
                self.width += len(new)
        return added

    def grade(self, answers: Answers, owners: Array, grades: Array) -> None:
        """Fill in the grades, with NaN for a support that abstains."""
        _grade_stack(answers.scores, owners, self.stacked, grades)
        for own, label, chances in zip(self.labels, answers.labels, answers.chances, strict=True):
            for each, at in own.items():
                if label is None:
                    grades[at] = math.nan
                else:
                    grades[at] = _log_odds(chances.get(each, 0) if chances else each == label)


def _log_odds(chance: Any) -> float:
    if chance <= 0 or chance >= 1:
        return _NO if chance <= 0 else -_NO
    return min(max(math.log(chance / (1 - chance)) * _SPLIT, _NO), -_NO)


@kernel
def _grade_stack(scores: Array, owners: Array, columns: Array, grades: Array) -> None:
    """A many-class support's scores mean something only against its best other class."""
    start = 0
    while start < len(scores):
        stop, best, second = start, -math.inf, -math.inf
        while stop < len(scores) and owners[stop] == owners[start]:
            best, second = max(best, scores[stop]), max(second, min(best, scores[stop]))
            stop += 1
        for row in range(start, stop):
            odds, weight = scores[row], 1.0
            if stop - start > 1:
                odds, weight = odds - (second if odds == best else best), _SPLIT
            if not math.isnan(odds):
                odds = weight * min(max(odds, -CERTAIN), CERTAIN)
            grades[columns[row]] = odds
        start = stop

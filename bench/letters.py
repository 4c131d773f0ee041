"""The letter task of Bollacker and Ghosh (1997): five new letters, with the other 21 to reuse.

task = letters(data)
supports = task.supports_for("HLORS")
train, test = task.draw(20, seed=0, target_letters="HLORS")
"""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

PAPER_TARGET = "HLORS"
OTHER_TARGETS = ("ABCDE", "FGIJK", "MNPQT", "UVWXY")
PAPER_SIZES = (5, 20, 40, 80, 160, 320, 480)

Labelled = list[tuple[dict[str, float], str]]


class Letters:
    """The data in two equal halves, `train` and `test`: frames with a column `letter`."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.features = [name for name in table if name != "letter"]
        table = table.astype(dict.fromkeys(self.features, float)).sample(frac=1, random_state=0)
        self.train, self.test = table[: len(table) // 2], table[len(table) // 2 :]
        self._supports: dict[tuple[str, str], LinearDiscriminantAnalysis] = {}

    def supports_for(self, target_letters=PAPER_TARGET) -> dict[str, LinearDiscriminantAnalysis]:
        """A linear classifier, named like "A-B", for each pair of the other letters."""
        others = sorted(set(self.train["letter"]) - set(target_letters))
        for pair in combinations(others, 2):
            if pair not in self._supports:
                rows = self.train[self.train["letter"].isin(pair)]
                model = LinearDiscriminantAnalysis(solver="lsqr")
                self._supports[pair] = model.fit(rows[self.features], rows["letter"].to_numpy(str))
        return {"-".join(pair): self._supports[pair] for pair in combinations(others, 2)}

    def draw(
        self, n: int, seed: int, target_letters=PAPER_TARGET, test_size: int | None = None
    ) -> tuple[Labelled, Labelled]:
        """`n` training examples, as even among the letters as can be, and the test examples.

        With one seed, a smaller draw is the start of a larger one and has the same test examples.
        """
        random = np.random.default_rng(seed)
        train, test = (
            half[half["letter"].isin(list(target_letters))].sample(frac=1, random_state=random)
            for half in (self.train, self.test)
        )
        if n > len(train):
            raise ValueError(f"there are only {len(train)} training examples, not {n}")
        turns = train.groupby("letter").cumcount().argsort(kind="stable").to_numpy()
        return self._examples(train.iloc[turns[:n]]), self._examples(test[:test_size])

    def _examples(self, rows: pd.DataFrame) -> Labelled:
        return list(zip(rows[self.features].to_dict("records"), rows["letter"], strict=True))


@cache
def letters(data: Path) -> Letters:
    """The task from the benchmarks' data folder, read once in a process."""
    return Letters(pd.read_csv(Path(data, "classification", "letter.csv.gz")))

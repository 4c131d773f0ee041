"""The two experiments of Bollacker and Ghosh (1997), as examples/knowledge_reuse.py runs them."""

from collections.abc import Iterator
from pathlib import Path

from bench.table import Row
from examples.knowledge_reuse import letter_trials, read, vowel_trials


def beside(what, errors, peers, target="", met=None):
    ours = [name for name in ("HNN", "WHNN", "sorted CMAP", "unsorted CMAP") if name in errors]
    cells = (", ".join(f"{name} {errors[name]:.1f}%" for name in names) for names in (ours, peers))
    return Row(what, *cells, target, met)


def rows(data: Path) -> Iterator[Row]:
    letters = read("letter", data / "classification" / "letter.csv.gz", 16)
    errors = 100 - letter_trials(*letters, trials=20).groupby(level=0).mean()
    for size, row in errors.iterrows():
        met = bool(max(row["HNN"], row["WHNN"]) < row["1-NN"])
        target = "HNN and WHNN below 1-NN"
        yield beside(f"letters, error at {size} labels", row, ["1-NN", "MLP", "tree"], target, met)
    ratio = float(errors.loc[20, "HNN"] / errors.loc[20, "1-NN"])
    yield Row("HNN's error at 20 labels", f"{ratio:.3f}", "1-NN's", "0.75", ratio <= 0.75)
    vowels = read("vowel", data / "classification" / "vowel.csv", 10)
    errors = 100 - vowel_trials(*vowels, 100, (0, 2, 16)).groupby(level=0).mean()
    for variance, row in errors.iterrows():
        peers = ["1-NN", "MLP", "regularised MLP"]
        yield beside(f"vowels, error at noise variance {variance}", row, peers)

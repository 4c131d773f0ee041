"""The regression streams, river's models for them, and test-then-train scoring."""

import math
import time
from itertools import islice

import polars as pl
from river import datasets, forest, linear_model, neighbors, preprocessing, tree

ROWS, FIRST_SCORED = 8000, 100


def tables(data):
    """The sets that the defaults were chosen on. Text columns are left out."""
    for file in sorted((data / "regression").glob("*.csv*")):
        table = pl.read_csv(file, infer_schema_length=None).head(ROWS)
        table = table.select(pl.selectors.numeric().cast(float))
        examples = table[:, :-1].to_dicts()
        yield file.name.split(".")[0], list(zip(examples, table[:, -1], strict=True))


def river_streams():
    """The sets that were kept for a final check."""
    for stream in (
        datasets.synth.Friedman(seed=1),
        datasets.synth.FriedmanDrift("gra", position=(2700, 5400), seed=1),
        datasets.synth.Planes2D(seed=1),
        datasets.ChickWeights(),
        datasets.TrumpApproval(),
    ):
        yield type(stream).__name__, list(islice(stream, ROWS))


def peers():
    for model in (
        neighbors.KNNRegressor(),
        forest.ARFRegressor(seed=1),
        forest.AMFRegressor(seed=1),
        tree.HoeffdingTreeRegressor(),
        linear_model.BayesianLinearRegression(),
    ):
        yield str(model), model
        yield f"scaled {model}", preprocessing.StandardScaler() | model.clone()


def test_then_train(model, examples):
    """The RMSE, and the seconds for one example."""
    squares, start = [], time.perf_counter()
    for x, y in examples:
        miss = (model.predict_one(x) or 0.0) - y
        squares.append(miss * miss)
        model.learn_one(x, y)
    taken, scored = time.perf_counter() - start, squares[FIRST_SCORED:]
    return math.sqrt(sum(scored) / len(scored)), taken / len(examples)

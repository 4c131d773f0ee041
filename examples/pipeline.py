"""AffineRegressor in a river pipeline, scored test-then-train beside a linear model."""

from river import compose, datasets, evaluate, linear_model, metrics, preprocessing

from streamlearn import AffineRegressor


def with_diet_as_text(x):
    return x | {"diet": f"diet {x['diet']}"}


def features():
    numbers = compose.Select("time", "chick")
    return compose.FuncTransformer(with_diet_as_text) | (
        numbers + (compose.Select("diet") | preprocessing.OneHotEncoder())
    )


for name, model in {
    "affine pieces": features() | AffineRegressor(),
    "one line": features() | linear_model.BayesianLinearRegression(),
}.items():
    print(name, evaluate.progressive_val_score(datasets.ChickWeights(), model, metrics.RMSE()))

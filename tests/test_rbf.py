import math
import pickle

import numpy as np
import polars as pl
import pytest

from streamlearn import RBFRegressor
from streamlearn.regression.rbf_basis import carried, design, fitted, solved
from streamlearn.regression.rbf_merging import Network


def waves(size, seed=0, noise=0.05):
    random = np.random.default_rng(seed)
    a, b = random.uniform(-1, 1, (2, size))
    return {"a": a, "b": b}, np.sin(3 * a) * np.cos(2 * b) + random.normal(0, noise, size)


def trained(columns, y, **settings):
    model = RBFRegressor(**settings)
    model.learn_many(pl.DataFrame(columns), y)
    return model


def rmse(model, columns, y):
    return math.sqrt(np.mean((model.predict_many(pl.DataFrame(columns)).to_numpy() - y) ** 2))


def ridge_error(values, targets, ridge):
    weights = np.linalg.solve(values.T @ values + ridge * np.eye(len(values.T)), targets @ values)
    return ((values @ weights - targets) ** 2).sum() + ridge * weights @ weights


def test_a_merge_costs_what_refitting_the_best_of_its_three_places_would():
    points = np.random.default_rng(0).normal(0, 2, (40, 2))
    targets, slots = np.sin(points[:, 0]), list(range(1, 13))
    network = Network(points, points[:12], targets, 1e-4)

    def error(centers):
        return ridge_error(design(points, np.array(centers)), targets, 1e-4)

    counts = dict.fromkeys(slots, 1)
    while len(slots) > 2:
        a, b, *slots = slots
        ends, before = network.places[[a, b]], error(network.places[[a, b, *slots]])
        mean = np.average(ends, axis=0, weights=[counts[a], counts[b]])
        best = min(error([*network.places[slots], place]) for place in (*ends, mean))
        assert network.cost(a, b) == pytest.approx(best - before, abs=1e-8)
        slots.append(network.merge(a, b))
        counts[slots[-1]] = counts[a] + counts[b]
        assert network.error == pytest.approx(best)
        assert network.shares[slots] @ points[:12] == pytest.approx(network.places[slots])


def test_weights_are_least_squares_while_every_example_is_remembered():
    columns, y = waves(333)
    model = trained(columns, y, max_centers=10, width=0.5)
    centers = np.array([list(center.values()) for center in model.centers])
    values = design(np.column_stack(list(columns.values())) / 0.5, centers / 0.5)
    weights = solved(fitted(values, y - model._offset, model._ridge))
    assert model.weights == pytest.approx(weights[1:])


def test_an_unchanged_basis_keeps_the_evidence_of_forgotten_examples():
    columns, y = waves(2000, noise=0.5)
    points = 3 * np.column_stack(list(columns.values()))
    values = design(points, points[:8])
    triangle = fitted(values, y, 1e-8)
    after = carried(triangle, values[:50], values[:50, ::-1], y[:50], 40, 1e-8)
    assert solved(after)[::-1] == pytest.approx(solved(triangle), abs=1e-4)


def test_the_public_parts_add_up_to_the_prediction():
    columns, y = waves(200)
    model, x = trained({"a": 500 + 100 * columns["a"], "b": columns["b"]}, y), {"a": 520, "b": 0.3}
    total = model.intercept
    for center, weight in zip(model.centers, model.weights, strict=True):
        assert 400 <= center["a"] <= 600
        total += weight * math.exp(-sum(((x[k] - center[k]) / model.widths[k]) ** 2 for k in x) / 2)
    assert total == pytest.approx(model.predict_one(x))


def test_a_looser_tolerance_keeps_fewer_centres_and_still_holds():
    data, counts = waves(1000, noise=0), []
    for tolerance in (0.01, 0.05, 0.2):
        model = trained(*data, tolerance=tolerance)
        assert rmse(model, *data) <= tolerance
        counts.append(len(model.centers))
    assert 40 > counts[0] > counts[1] > counts[2]


@pytest.mark.parametrize("settings", [{"max_centers": 1}, {"memory": 1}, {"tolerance": 0}])
def test_the_budget_holds_after_every_example(settings):
    model, (columns, y) = RBFRegressor(**{"max_centers": 5, **settings}), waves(100)
    for x, target in zip(pl.DataFrame(columns).to_dicts(), y, strict=True):
        model.learn_one(x, target)
        assert 1 <= len(model.centers) <= model.max_centers
        assert math.isfinite(model.predict_one(x))


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e9), (1e90, 0)])
def test_units_do_not_matter(scale, shift):
    def moved(columns, y):
        return {**columns, "a": columns["a"] * scale + shift}, y * scale + shift

    assert rmse(trained(*moved(*waves(600))), *moved(*waves(500, 1, 0))) < 0.025 * scale


def test_a_column_of_epoch_nanoseconds_costs_little():
    (columns, y), (later, truth) = waves(3000), waves(500, 1)
    times = 1_800_000_000_000_000_000 + np.arange(3500) * 10**9
    model = trained({**columns, "t": times[:3000]}, y)
    assert rmse(model, {**later, "t": times[3000:]}, truth) < 1.1 * rmse(
        trained(columns, y), later, truth
    )


@pytest.mark.parametrize("at", [0, 5, 300, 1500])
def test_one_wild_target_is_shrugged_off(at):
    (columns, y), later = waves(3000, noise=0.2), waves(1000, 1, 0.2)
    clean = rmse(trained(columns, y), *later)
    y[at] += 1000 * y.std()
    assert rmse(trained(columns, y), *later) < 1.05 * clean


def test_a_feature_that_arrives_late_is_learnt():
    columns, y = waves(8000)
    columns["b"][:500] = math.nan
    assert rmse(trained(columns, y), *waves(500, 1, 0)) < 0.1


def test_examples_beyond_the_memory_still_help():
    later = waves(1000, 1, 0)

    def error(size, seed):
        return rmse(trained(*waves(size, seed, 0.3), memory=300, max_centers=20), *later)

    assert np.mean([error(6000, seed) / error(300, seed) for seed in (0, 2, 3, 4)]) < 0.8


def test_the_state_stops_growing():
    models = [trained(*waves(size), memory=100, max_centers=8) for size in (1000, 30_000)]
    assert len(pickle.dumps(models[1])) < 1.01 * len(pickle.dumps(models[0]))


def test_the_few_features_that_matter_among_256_are_found():
    rows = np.random.default_rng(0).normal(size=(1500, 256))
    columns, y = {f"x{k}": rows[:, k] for k in range(256)}, np.sin(rows[:, 7])
    model = trained(columns, y)
    assert min(model.widths, key=model.widths.get) == "x7"
    assert rmse(model, columns, y) < 0.1
    with pytest.raises(ValueError, match="256"):
        model.learn_one(dict.fromkeys(range(257), 1.0), 1.0)


def test_repeated_points_and_constant_targets_get_the_obvious_answer():
    assert RBFRegressor().predict_one({"a": 1}) == 0
    assert trained({"a": [1.0]}, [3.0]).predict_one({"a": 5}) == 3
    assert trained({"a": np.arange(200.0)}, [3.0] * 200).predict_one({"a": 5}) == 3
    model = trained({"a": [0.1] * 200}, [1.0, 3.0] * 100)
    assert model.predict_one({"a": 0.1}) == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    "settings", [{"max_centers": 0}, {"tolerance": -1}, {"width": 0}, {"memory": 0.5}]
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        RBFRegressor(**settings)

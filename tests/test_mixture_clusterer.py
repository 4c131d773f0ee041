"""MixtureClusterer finds the clusters, keeps their ids and ignores strays."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from bench.mixture_sets import examples, shapes
from streamlearn import MixtureClusterer

SHAPES = {name: case for name, *case in shapes(7)}


def learnt(points, **settings):
    model = MixtureClusterer(**settings)
    model.learn_many(pd.DataFrame(points))
    return model


def blobs(centres, size, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(random.choice(np.array(centres, float), size))


def agreement(points, labels):
    return adjusted_rand_score(labels, learnt(points).predict_many(pd.DataFrame(points)))


@pytest.mark.parametrize("name", [name for name in SHAPES if name != "rings"])
def test_clusters_of_many_shapes_are_found(name):
    assert agreement(*SHAPES[name]) > 0.85


@pytest.mark.parametrize("place", range(7))
@pytest.mark.parametrize("near", [[0.1, -0.2, 0.0, 0.3, -0.1, 0.2], [0.0] * 6, [0, 1, 0, 1, 2, 1]])
def test_a_stray_point_is_not_a_cluster(near, place):
    model = learnt(np.insert(near, place, 40))
    assert model.n_clusters == 1
    assert model.predict_one({0: 40}) == model.predict_one({0: 0})
    assert model.centers[model.predict_one({0: 0})][0] == pytest.approx(0, abs=2)


def test_concentric_rings_are_found_in_most_draws():
    draws = [case for seed in range(5, 12) for name, *case in shapes(seed) if name == "rings"]
    assert np.median([agreement(*case) for case in draws]) > 0.95


def test_scattered_noise_is_not_a_cluster():
    assert learnt(SHAPES["5% strays"][0]).n_clusters == 3


@pytest.mark.parametrize("size", [1, 10, 300, 5000])
@pytest.mark.parametrize("dims", [1, 2, 8])
def test_one_gaussian_is_one_cluster(size, dims):
    assert learnt(blobs([[0] * dims], size)).n_clusters == 1


def test_centers_are_the_means_in_the_callers_units():
    model = learnt(blobs([(0, 0), (10, 20)], 1000) * (1e9, 1e-9))
    centre = model.centers[model.predict_one({0: 1e10, 1: 2e-8})]
    assert centre == pytest.approx({0: 1e10, 1: 2e-8}, rel=0.02)


def test_ids_last_while_a_larger_cluster_appears():
    places = [(0, 0), (12, 0), (0, 12)]
    model, asked = learnt(blobs(places, 600)), examples(np.array(places))
    ids = list(map(model.predict_one, asked))
    assert len(set(ids)) == 3
    for seed in range(20):
        model.learn_many(pd.DataFrame(blobs(places + [(14, 14)] * 6, 250, seed)))
        assert list(map(model.predict_one, asked)) == ids
    assert sorted(model.centers) == sorted([*ids, model.predict_one({0: 14, 1: 14})])


def test_with_a_half_life_a_cluster_fades_and_the_other_keeps_its_id():
    model = learnt(blobs([(0, 0), (12, 0)], 1000), half_life=300)
    kept = model.predict_one({0: 12, 1: 0})
    model.learn_many(pd.DataFrame(blobs([(12, 0)], 4000)))
    assert list(model.centers) == [kept]


def test_ids_outlast_a_new_feature():
    model = learnt(blobs([(0, 0), (12, 0)], 500))
    ids = [model.predict_one({0: at}) for at in (0, 12)]
    model.learn_many(pd.DataFrame(blobs([(0, 0, 0), (12, 0, 0)], 500)))
    assert [model.predict_one({0: at}) for at in (0, 12)] == ids


@pytest.mark.parametrize("dirt", ["clock", "wild", "gaps"])
def test_dirty_data_costs_little(dirt):
    points = blobs([(0, 0, 0), (10, 10, 10), (20, 0, -10)], 3000)
    labels = (points[:, 0] / 10).round()
    if dirt == "clock":
        points = np.c_[points, 1.8e18 + 1e9 * np.arange(len(points))]
    elif dirt == "wild":
        points[300, 0] = 1e9
    else:
        points[::3, 1] = np.nan
    assert agreement(points, labels) > 0.9


def test_there_are_no_clusters_at_first():
    model = MixtureClusterer()
    assert (model.predict_one({"a": 1}), model.centers, model.n_clusters) == (0, {}, 0)


@pytest.mark.parametrize("settings", [{"separation": -1}, {"min_share": 2}, {"max_pieces": 1}])
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        MixtureClusterer(**settings)

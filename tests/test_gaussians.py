import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from streamlearn.mixtures.gaussians import Gaussians, Settings
from streamlearn.mixtures.growth import prepare_stale


def filled(seed, size, dims, **settings):
    random, pool = np.random.default_rng(seed), Gaussians(Settings(3, 6, **settings))
    rows = (
        random.normal(size=(size, dims))
        @ random.normal(size=(dims, dims))
        * np.logspace(-3, 3, dims)
    )
    pool.widen(rows[0])
    pool.ensure_groups(2)
    pool.add(rows, np.arange(size) % 2)
    return pool, rows


@given(
    st.integers(0, 99),
    st.sampled_from([2, 9, 30, 300]),
    st.integers(1, 5),
    st.sampled_from([np.inf, 8]),
)
def test_densities_with_missing_features_match_scipy(seed, size, dims, tails):
    pool, rows = filled(seed, size, dims, tails=tails)
    state, members = pool.state, np.arange(len(pool.state.pieces))[pool.rows]
    prepare_stale(state, members)
    there = np.r_[True, np.random.default_rng(seed).random(dims - 1) < 0.6]
    heights = [[], []]
    for at in members:
        mean, covariance = state.moments.means[at, there], pool.covariance(at)[1][there][:, there]
        unit = state.scales[there]
        shape = stats.multivariate_t(mean / unit, covariance / np.outer(unit, unit), tails)
        height = shape.logpdf(rows[0, there] / unit) - np.log(unit).sum()
        heights[state.pieces["group"][at]].append(np.log(state.moments.counts[at]) + height)
    found = pool.log_sums(np.where(there, rows[:1], np.nan))[0]
    assert found == pytest.approx(list(map(special.logsumexp, heights)), rel=1e-3, abs=1e-3)


@given(st.integers(0, 99))
def test_merging_keeps_each_groups_count_and_mean(seed):
    pool, rows = filled(seed, 400, 3)
    counts, means, _ = (array[pool.rows] for array in pool.state.moments)
    for group in (0, 1):
        own = pool.state.pieces["group"][pool.rows] == group
        assert (counts[own].sum(), own.sum() <= 4) == (200, True)
        assert counts[own] @ means[own] / 200 == pytest.approx(rows[group::2].mean(axis=0))

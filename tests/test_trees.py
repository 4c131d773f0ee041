"""BallTree and BumpTree against brute force."""

import math
import pickle
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from matplotlib.image import imread
from scipy.stats import multivariate_normal

from streamlearn import BallTree, BumpTree

FIGURE = Path(__file__).parents[1] / "examples" / "figure4.py"
SEEDS = st.integers(0, 2**32)


def assert_exact(tree, balls, point, radius, k):
    ids = np.array(list(balls), int)
    centers = np.array([center for center, _ in balls.values()]).reshape(len(ids), len(point))
    radii = np.array([radius for _, radius in balls.values()])
    apart = np.sqrt(sum((centers - point).T ** 2))
    gaps = np.maximum(apart - radii, 0)
    distances, found = tree.nearest(point, k)
    assert distances.tolist() == np.sort(gaps)[:k].tolist()
    assert gaps[np.searchsorted(ids, found)].tolist() == distances.tolist()
    assert len(set(found)) == len(found)
    assert tree.intersecting(point, radius).tolist() == ids[apart <= radii + radius].tolist()
    assert tree.containing(point, radius).tolist() == ids[apart <= radii - radius].tolist()
    assert tree.inside(point, radius).tolist() == ids[apart <= radius - radii].tolist()


class Changes(RuleBasedStateMachine):
    """On a grid, so that repeated, touching and equally distant balls are common."""

    @initialize(
        seed=SEEDS,
        size=st.sampled_from([0, 1, 2, 30, 400]),
        d=st.sampled_from([1, 2, 5, 9]),
        span=st.sampled_from([1, 4, 100]),
        unit=st.sampled_from([1, 1e-9, 0.1, 1e80]),
        shift=st.sampled_from([0, 1e15]),
        solid=st.booleans(),
    )
    def build(self, seed, size, d, span, unit, shift, solid):
        self.random = random = np.random.default_rng(seed)
        self.draw = lambda: (
            (random.integers(span, size=d) + shift) * unit,
            solid * random.integers(span) // 2 * unit,
        )
        self.balls = {id: self.draw() for id in range(size)}
        self.tree = BallTree(*zip(*self.balls.values(), strict=True))

    @rule(count=st.sampled_from([1, 60]))
    def insert(self, count):
        for ball in (self.draw() for _ in range(count)):
            self.balls[self.tree.insert(*ball)] = ball

    @precondition(lambda self: self.balls)
    @rule(count=st.sampled_from([1, 60]))
    def remove(self, count):
        for id in self.random.permutation(list(self.balls))[:count]:
            self.tree.remove(id)
            del self.balls[id]

    @rule()
    def reload(self):
        self.tree = pickle.loads(pickle.dumps(self.tree))

    @invariant()
    def answers_are_exact(self):
        self.tree._check()
        assert len(self.tree) == len(self.balls)
        for k in (1, 7, 1000):
            assert_exact(self.tree, self.balls, *self.draw(), k)


TestChanges = Changes.TestCase
TestChanges.settings = settings(
    max_examples=40, stateful_step_count=10, deadline=None, derandomize=True
)


def test_an_empty_tree_and_one_point_give_the_obvious_answers():
    for tree in (BallTree(), BallTree([]), BallTree(np.empty((0, 2)))):
        assert tree.nearest([[0, 0]])[1].shape == (1, 0)
        assert tree.volume == len(tree) == len(tree.intersecting([0, 0], 9)) == 0
        assert tree.insert([3, 4]) == 0
        assert [each.tolist() for each in tree.nearest([[0, 0]], 3)] == [[[5]], [[0]]]
        assert tree.nearest([])[0].shape == (0, 1)


def test_the_volume_is_that_of_the_merged_balls():
    assert BallTree([[0, 0], [2, 0], [10, 0]]).volume == pytest.approx(math.pi * (1 + 25))


def test_repeated_points_make_a_shallow_tree_and_tie_by_id():
    tree = BallTree(np.ones((2000, 3)))
    assert tree._check() < 40
    assert tree.nearest([0, 0, 0], 3)[1].tolist() == [0, 1, 2]


@pytest.mark.parametrize("d", [1, 3, 40])
@pytest.mark.parametrize("kind", ["constant", "ordered", "random"])
def test_a_sliding_window_stays_shallow_and_takes_no_more_room(kind, d):
    tree, random, sizes = BallTree(), np.random.default_rng(0), set()
    for i in range(4000):
        tree.insert(random.random(d) if kind == "random" else np.full(d, i * (kind == "ordered")))
        if i >= 1000:
            tree.remove(i - 1000)
            sizes.add(len(tree._nodes))
    assert tree._check() < 50
    assert len(sizes) == 1


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda tree: BallTree([1, 2]), ValueError, "centers must have shape"),
        (lambda tree: BallTree([[0, math.nan]]), ValueError, r"centers\[0, 1\] is missing"),
        (lambda tree: BallTree([[0]], [-1]), ValueError, "radii"),
        (lambda tree: BallTree([[0]], [1, 1]), ValueError, "radii"),
        (lambda tree: tree.insert([1, 2, 3]), ValueError, r"shape \(2\)"),
        (lambda tree: tree.insert([1, math.inf]), ValueError, "finite"),
        (lambda tree: tree.insert([1, "a"]), TypeError, "number"),
        (lambda tree: tree.insert([1, 2], -1), ValueError, "radius"),
        (lambda tree: tree.remove(7), KeyError, "no ball has id 7"),
        (lambda tree: tree.nearest([[1, 2]], 0), ValueError, "k must"),
        (lambda tree: tree.nearest([[1, None]]), ValueError, "missing"),
        (lambda tree: tree.containing([1]), ValueError, "shape"),
        (lambda tree: BumpTree([[0]], [0], [1]), ValueError, "positive definite"),
        (lambda tree: BumpTree([[0, 0]], [[[2, 1], [0, 2]]], [1]), ValueError, "symmetric"),
        (lambda tree: BumpTree([[0]], [1, 1], [1]), ValueError, "covariances"),
        (lambda tree: BumpTree([[0]], [1], [1, 1]), ValueError, "weights"),
        (lambda tree: BumpTree([[0]], [1], [1], tolerance=0), ValueError, "tolerance"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, words):
    tree = BallTree([[0, 0], [1, 1]])
    before = pickle.dumps(tree)
    with pytest.raises(error, match=words):
        call(tree)
    assert pickle.dumps(tree) == before


@pytest.mark.parametrize("tolerance", [1e-2, 1e-9])
def test_bumps_sum_to_within_the_stated_error_and_most_are_not_visited(tolerance):
    random = np.random.default_rng(0)
    means, weights = random.uniform(0, 60, (300, 3)), random.normal(size=300)
    roots, points = random.normal(size=(300, 3, 3)), means[:50] + random.normal(size=(50, 3))
    covariances = roots @ roots.mT + 0.01 * np.eye(3)
    tree = pickle.loads(pickle.dumps(BumpTree(means, covariances, weights, tolerance)))
    bumps = list(map(multivariate_normal, means, covariances))
    values = np.array([bump.pdf(points) for bump in bumps]).T
    peaks = np.array([bump.pdf(bump.mean) for bump in bumps])
    assert tree.max_error == pytest.approx(tolerance * peaks @ abs(weights))
    assert abs(tree.evaluate(points) - values @ weights).max() <= tree.max_error
    for point, row in zip(points, values, strict=True):
        found = tree.bumps_at(point)
        assert set(np.flatnonzero(row > tolerance * peaks)) <= set(found)
        assert len(found) < 75


def test_variances_stand_for_diagonal_covariances_and_no_bumps_sum_to_zero():
    forms = [4], [[4, 4]], [4 * np.eye(2)]
    sums = [BumpTree([[0, 0]], form, [1]).evaluate([0, 0]) for form in forms]
    assert sums == pytest.approx([1 / (8 * math.pi)] * 3)
    assert BumpTree([], [], []).evaluate([[1, 2]]).tolist() == [0]


def test_figure4_has_less_volume_merged_than_split_on_clustered_balls(
    monkeypatch, tmp_path, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [FIGURE.name, "--draws", "2"])
    runpy.run_path(str(FIGURE), run_name="__main__")
    volumes = dict(re.findall(r"clustered, (.*): (.*)", capsys.readouterr().out))
    assert float(volumes["best-first merging"]) < 0.75 * float(volumes["median split"])
    assert imread("figure4.png").std() > 0

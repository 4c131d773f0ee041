"""Learn a two-link arm from random poses, then find the joint angles that reach a point.

Most points can be reached with the elbow bent either way. A regressor averages the two poses and
misses; a constraint surface picks one of them.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from streamlearn import AffineRegressor, ConstraintSurface

LENGTHS = np.array([1.0, 0.7])
ANGLES = "shoulder", "elbow"


def joints(shoulder, elbow):
    """The positions of the base, the elbow and the hand."""
    turns = np.array([shoulder, shoulder + elbow])
    links = LENGTHS[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.vstack([[0, 0], links.cumsum(axis=0)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default="arm.png", metavar="FILE")
    path = parser.parse_args().file

    surface, regressors = ConstraintSurface(), {name: AffineRegressor() for name in ANGLES}
    for angles in np.random.default_rng(0).uniform([-1.5, -2.5], [1.5, 2.5], (10_000, 2)):
        hand = dict(zip("xy", joints(*angles)[-1], strict=True))
        pose = dict(zip(ANGLES, angles, strict=True))
        surface.learn_one(hand | pose)
        for name, regressor in regressors.items():
            regressor.learn_one(hand, pose[name])

    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    goals = np.column_stack([1.15 + 0.35 * np.cos(turns), 0.5 * np.sin(turns)])
    solvers = {
        "constraint surface": surface.complete_one,
        "regression": lambda hand: {name: regressors[name].predict_one(hand) for name in ANGLES},
    }
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True, subplot_kw={"aspect": 1})
    for axes, (title, solve) in zip(panels, solvers.items(), strict=True):
        poses = [solve({"x": x, "y": y}) for x, y in goals]
        arms = np.array([joints(pose["shoulder"], pose["elbow"]) for pose in poses])
        miss = np.linalg.norm(arms[:, -1] - goals, axis=1).mean()
        print(f"{title}: the hand misses by {miss:.3f}")
        axes.plot(*arms.T, color="0.7", lw=1)
        axes.plot(*goals.T, "o", color="C1", mfc="none", ms=10, label="goal")
        axes.plot(*arms[:, -1].T, ".", color="C0", label="hand")
        axes.set_title(f"{title}: mean miss {miss:.3f}")
    panels[0].legend()
    figure.savefig(path)
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()

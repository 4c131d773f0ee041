"""A density along a curve in ten dimensions, before and after its pieces are promoted.

This is the example in the conclusion of Omohundro's "Best-First Model Merging for Dynamic Learning
and Recognition" (1992). Writes curve_density.png.
"""

import numpy as np
from matplotlib.figure import Figure

from streamlearn import MixtureDensity

STAGES = (40, 100, 1000)
COLOURS = {"round": "#1560d4", "axis-aligned": "#2a9d55", "full": "#d1401f"}
SHOWN = [2, 6]


def curve(places):
    return np.sin(np.outer(places, np.linspace(2, 9, 10)) + np.arange(10))


def draw(size, random):
    return curve(random.uniform(0, 1, size)) + random.normal(0, 0.03, (size, 10))


random = np.random.default_rng(0)
points, held_out = draw(STAGES[-1], random), draw(500, random)
turn = np.linspace(0, 2 * np.pi, 60)
circle = np.array([np.cos(turn), np.sin(turn)])

model, figure = MixtureDensity(), Figure(figsize=(13, 4.9), layout="constrained")
panels = dict(zip(STAGES, figure.subplots(1, 3, sharex=True, sharey=True), strict=True))
for seen, point in enumerate(points, 1):
    model.learn_one(dict(enumerate(point)))
    if seen in panels:
        axes, pieces = panels[seen], model.pieces
        axes.plot(*points[:seen, SHOWN].T, ".", color="grey", ms=3)
        for piece in pieces:
            centre = np.array([[piece.mean[at]] for at in SHOWN])
            outline = 2 * np.linalg.cholesky(piece.covariance[np.ix_(SHOWN, SHOWN)]) @ circle
            strength = max(piece.weight / pieces[0].weight, 0.04) ** 0.5
            axes.plot(*(centre + outline), color=COLOURS[piece.form], lw=1, alpha=strength)
        fit = np.mean([model.log_density_one(dict(enumerate(x))) for x in held_out])
        title = f"{seen:,} examples, {len(pieces)} pieces\nheld-out log-likelihood {fit:.1f}"
        axes.set(title=title, xlabel=f"feature {SHOWN[0]}", aspect="equal")
        print(title.replace("\n", ", "))
first = panels[STAGES[0]]
first.set(ylabel=f"feature {SHOWN[1]}")
keys = [first.plot([], color=colour, label=form)[0] for form, colour in COLOURS.items()]
figure.legend(handles=keys, loc="outside lower center", ncols=3)
figure.savefig("curve_density.png")

"""Draw AffineRegressor's pieces coalescing as it learns a function of one input."""

import numpy as np
from matplotlib.figure import Figure

from streamlearn import AffineRegressor

STAGES = (10, 100, 2000, 10_000)

random = np.random.default_rng(0)
xs = random.uniform(0, 10, STAGES[-1])
ys = np.interp(xs, [0, 3, 5, 7, 10], [0, 3, 3, 0.5, 2]) + random.normal(0, 0.15, len(xs))
grid = np.linspace(-1.5, 11.5, 400)

model, figure = AffineRegressor(), Figure(figsize=(11, 6), layout="constrained")
panels = dict(zip(STAGES, figure.subplots(2, 2, sharex=True, sharey=True).flat, strict=True))
for seen, (x, y) in enumerate(zip(xs, ys, strict=True), 1):
    model.learn_one({"x": x}, y)
    if seen in panels:
        axes, pieces = panels[seen], sorted(model.pieces, key=lambda piece: piece.center["x"])
        low, high = np.transpose([model.predict_interval_one({"x": at}) for at in grid])
        axes.fill_between(grid, low, high, color="#cfe0f5", label="90% interval")
        axes.plot(xs[:seen][-400:], ys[:seen][-400:], ".", color="grey", ms=3, label="examples")
        centres = np.array([piece.center["x"] for piece in pieces])
        edges = np.r_[xs[:seen].min(), (centres[1:] + centres[:-1]) / 2, xs[:seen].max()]
        for piece, *ends in zip(pieces, edges, edges[1:], strict=False):
            axes.plot(ends, [piece({"x": end}) for end in ends], color="#d1402a")
        axes.plot(
            centres, [piece.value for piece in pieces], "o", c="#d1402a", ms=3, label="pieces"
        )
        axes.set(title=f"{seen:,} examples, {len(pieces)} pieces", ylim=(-1.5, 4.5))
        print(axes.get_title())
panels[STAGES[0]].legend()
figure.savefig("coalescing.png")

"""Figure 3 of Omohundro's "Best-First Model Merging for Dynamic Learning and Recognition" (1992).

One curve at five levels of allowed error: the end points that merging chooses, the approximation
that they make, and what top-down splitting (Ramer-Douglas-Peucker) makes of the same curve. Here
the error is the farthest that any point may be from its segment. Writes figure3.png, or FILE.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from streamlearn import CurveTracker

ERRORS = (1, 2, 5, 10, 20)
MERGED, SPLIT, POINT = "#d1401f", "#1560d4", "#a9b8c6"


def outline():
    """A closed curve with sharp corners, straight sides and round parts, roughly drawn."""
    a = np.linspace(0, np.pi, 100)
    dome = np.column_stack([170 + 70 * np.cos(a), 190 + 70 * np.sin(a)])
    bite = np.column_stack([130 - 45 * np.cos(a), 55 * np.sin(a)])
    right, left = [(250, 0), (205, 95), (270, 130)], [(55, 245), (0, 160), (50, 105), (10, 0)]
    path = np.concatenate([bite, right, dome, left, bite[:1]])
    travelled = np.r_[0, np.hypot(*np.diff(path, axis=0).T).cumsum()]
    even = np.linspace(0, travelled[-1], 600)
    points = np.column_stack([np.interp(even, travelled, each) for each in path.T])
    return points + np.random.default_rng(0).normal(scale=0.4, size=points.shape)


def merged(points, error):
    tracker = CurveTracker(tolerance=error)
    tracker.update_many(points)
    tracker.finish()
    return tracker.vertices


def split(points, error):
    """Start from one segment, and cut at the farthest point until none is too far."""
    offsets, chord = points - points[0], points[-1] - points[0]
    u = np.clip(offsets @ chord / (chord @ chord or 1), 0, 1)
    distances = np.linalg.norm(offsets - np.outer(u, chord), axis=1)
    cut = distances.argmax()
    if distances[cut] <= error:
        return points[[0, -1]]
    return np.concatenate([split(points[: cut + 1], error)[:-1], split(points[cut:], error)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default="figure3.png", metavar="FILE")
    path, points = parser.parse_args().file, outline()
    figure = Figure(figsize=(12, 7.6), layout="constrained")
    grid = figure.subplots(3, len(ERRORS), subplot_kw={"aspect": 1, "xticks": [], "yticks": []})
    for (top, middle, bottom), error in zip(grid.T, ERRORS, strict=True):
        ours, theirs = merged(points, error), split(points, error)
        print(f"error {error}: merging {len(ours) - 1} segments, splitting {len(theirs) - 1}")
        for axes in (top, middle, bottom):
            axes.set_frame_on(False)
            axes.plot(*points.T, color=POINT, lw=1)
        top.set_title(f"Error = {error}")
        top.plot(*ours.T, "o", color=MERGED, ms=4)
        for axes, vertices, colour in ((middle, ours, MERGED), (bottom, theirs, SPLIT)):
            axes.plot(*vertices.T, ".-", color=colour, lw=1.4)
            axes.set_xlabel(f"{len(vertices) - 1} segments")
    rows = ("merging: end points", "merging", "top-down splitting")
    for axes, name in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(name, fontsize=12)
    figure.savefig(path)
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()

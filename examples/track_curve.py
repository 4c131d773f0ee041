"""Draw with the mouse, and watch lines and Béziers follow the pen.

Until you draw, a generated curve is replayed. With no display, or with --save, a picture is
written of that curve being tracked.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

from streamlearn import CurveTracker

SIZE = (1000, 300)
# A piece settles at the latest this many points after its first.
DELAY = 260
POINTS_A_FRAME = 6
# A hand wobbles too smoothly for that to pass as noise, so drawing needs a tolerance.
HAND_TOLERANCE = 3.0
LINE, CUBIC, OPEN, POINT = "#d1401f", "#e8960c", "#1560d4", "#bcc8d3"


def generated_curve():
    """A shaky pen draws rooftops, three loops and a spiral, at an even pace."""
    roofs = [(20, 50), (60, 50), (60, 170), (115, 240), (170, 170), (170, 100), (225, 100)]
    roofs += [(225, 200), (280, 200), (280, 50)]
    a = np.linspace(0, 6 * np.pi, 600)
    height = 100 - 2.2 * a
    loops = np.column_stack([330 + 21 * a + 52 * np.sin(a), 50 + height * (1 - np.cos(a))])
    a = np.linspace(0, 4.4 * np.pi, 600)
    radius = 112 - 6.6 * a
    spiral = np.column_stack([870 + radius * np.sin(a), 162 - radius * np.cos(a)])
    path = np.concatenate([roofs, loops, spiral])
    travelled = np.r_[0, np.hypot(*np.diff(path, axis=0).T).cumsum()]
    even = np.arange(0, travelled[-1], 3.0)
    points = np.column_stack([np.interp(even, travelled, each) for each in path.T])
    return points + np.random.default_rng(0).normal(scale=0.35, size=points.shape)


class Pad:
    """Axes that show points as they come, with the tracker's settled and open pieces."""

    def __init__(self, axes, tolerance, bezier):
        self.axes = axes
        self.settings = {"tolerance": tolerance, "bezier": bezier, "max_delay": DELAY}
        axes.set(xlim=(0, SIZE[0]), ylim=(0, SIZE[1]), aspect="equal")
        axes.set_axis_off()
        (self.dots,) = axes.plot([], [], ".", color=POINT, ms=7, label="points")
        kinds = {"settled lines": LINE, "settled Béziers": CUBIC, "still open": OPEN}
        self.layers = [
            axes.plot([], [], "o-", color=colour, lw=1.6, ms=5, mfc="white", label=label)[0]
            for label, colour in kinds.items()
        ]
        axes.figure.legend(loc="outside lower center", ncols=4, frameon=False)
        self.clear()

    def clear(self):
        self.tracker = CurveTracker(**self.settings)
        self.points, self.settled = [], []

    def add(self, points):
        self.points.extend(points)
        self.tracker.update_many(points)
        self.redraw()

    def lift(self):
        self.tracker.finish()
        self.redraw()

    def redraw(self):
        self.settled.extend(self.tracker.take_settled())
        unsettled = self.tracker.pieces
        lines, cubics = ([p for p in self.settled if p.degree == degree] for degree in (1, 3))
        u = np.linspace(0, 1, 40)
        for layer, pieces in zip(self.layers, (lines, cubics, unsettled), strict=True):
            paths = [np.vstack([piece.at(u), [np.nan, np.nan]]) for piece in pieces]
            layer.set_data(np.reshape(paths, (-1, 2)).T)
            starts = np.arange(len(paths)) * (len(u) + 1)
            layer.set_markevery([*starts, *(starts + len(u) - 1)])
        self.dots.set_data(np.reshape(self.points, (-1, 2)).T)
        self.summary = f"{len(self.points):,} points, {len(self.settled) + len(unsettled)} pieces"
        self.axes.set_title(self.summary, loc="left", fontsize=11)
        self.axes.figure.canvas.draw_idle()


def interact(pad, curve):
    """Replay the curve until the first click, then follow the mouse while its button is down."""
    canvas = pad.axes.figure.canvas
    frames = np.array_split(curve, len(curve) // POINTS_A_FRAME)
    timer = canvas.new_timer(20)
    replayed, drawing = True, False

    def replay():
        if frames:
            pad.add(frames.pop(0))
            if not frames:
                pad.lift()

    def press(event):
        nonlocal replayed, drawing
        if canvas.widgetlock.locked():  # The toolbar is zooming or panning.
            return
        if replayed or event.button == plt.MouseButton.RIGHT:
            frames.clear()
            if pad.settings["tolerance"] is None:
                pad.settings["tolerance"] = HAND_TOLERANCE
            pad.clear()
            pad.redraw()
        replayed, drawing = False, event.button == plt.MouseButton.LEFT
        move(event)

    def move(event):
        if drawing:
            pad.add([pad.axes.transData.inverted().transform((event.x, event.y))])

    def release(_event):
        nonlocal drawing
        if drawing:
            drawing = False
            pad.lift()
            print(pad.summary, flush=True)

    canvas.mpl_connect("button_press_event", press)
    canvas.mpl_connect("motion_notify_event", move)
    canvas.mpl_connect("button_release_event", release)
    pad.axes.set_title("drag to draw, right-click to clear", loc="right", fontsize=11, color="grey")
    timer.add_callback(replay)
    timer.start()
    plt.show()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tolerance",
        type=float,
        help="in pixels, roughly; by default the replay is followed to its noise",
    )
    parser.add_argument("--lines", action="store_true", help="no Béziers")
    parser.add_argument("--save", metavar="FILE", help="write a picture and open no window")
    options = parser.parse_args()
    if options.save:
        plt.switch_backend("agg")
    figure, axes = plt.subplots(figsize=(10, 3.7), num="track_curve", layout="constrained")
    pad, curve = Pad(axes, options.tolerance, not options.lines), generated_curve()
    # Compiles the kernels, on the first run, before there is a window to freeze.
    pad.add(curve)
    if figure.canvas.required_interactive_framework:
        pad.clear()
        interact(pad, curve)
    else:
        path = options.save or "track_curve.png"
        figure.savefig(path, dpi=110)
        print(f"{pad.summary}. Wrote {path}.")
    plt.close(figure)


if __name__ == "__main__":
    main()

"""What a picture needs of any number of curves, kept in bounded memory."""

from collections.abc import Sequence

import numpy as np

from streamlearn.plotting import globe
from streamlearn.plotting.sampling import along, cubic_controls, steps
from streamlearn.plotting.scene import Columns, Floats, Outline, Scene, broken

# More shapes keep finer detail in a crowded picture, and make a live window slower.
SHAPE_LIMIT = 60_000
# The finest grid that thinning uses: about two cells to a pixel.
GRID_CELLS = 2_048
# In degrees. A longer line on the globe is visibly bent on the picture.
STRAIGHT_ON_A_MAP = 1.0


class Shapes:
    """Dots or segments, as (n, corners, 2). Past a limit, one stays for each place on a grid."""

    def __init__(self, corners: int) -> None:
        self._parts = [np.empty((0, corners, 2))]
        self._size = 0
        self._cell = 0.0

    def add(self, shapes: Floats) -> None:
        self._parts.append(shapes)
        self._size += len(shapes)
        if self._size > SHAPE_LIMIT:
            self._parts = [self._thinned(self.all())]
            self._size = len(self._parts[0])

    def all(self) -> Floats:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def _thinned(self, shapes: Floats) -> Floats:
        """Cells are powers of two, so grids nest and thinning again opens no wider holes."""
        extent = max(np.ptp(shapes[..., 0]), np.ptp(shapes[..., 1]))
        if not extent:
            return shapes[:1].copy()
        self._cell = max(self._cell, 2 ** np.ceil(np.log2(extent / GRID_CELLS)))
        while True:
            place = np.zeros(len(shapes), np.int64)
            for coordinate in shapes.reshape(len(shapes), -1).T:
                cell = np.floor(coordinate / self._cell)
                place = place * 2 * GRID_CELLS + (cell - cell.min()).astype(np.int64)
            shapes = shapes[np.sort(np.unique(place, return_index=True)[1])]
            if len(shapes) <= SHAPE_LIMIT // 2:
                return shapes
            self._cell *= 2


class CurveSketch:
    """Points and pieces in any order, from any number of trackers, seen from above.

    Only the first two coordinates are drawn. `axis_names` label them.
    """

    def __init__(self, geographic: bool = False, axis_names: tuple[str, str] | None = None) -> None:
        self.geographic = geographic
        self.axis_names = axis_names or (("longitude", "latitude") if geographic else ("x", "y"))
        self.n_points = 0
        self.n_pieces = 0
        self._points, self._segments, self._vertices = Shapes(1), Shapes(2), Shapes(1)
        self._west: float | None = None

    def add_points(self, points: Floats) -> None:
        """Add an (n, d) array. Rows that lack one of the first two coordinates are skipped."""
        dots = np.asarray(points, np.float64)[:, None, :2]
        dots = dots[np.isfinite(dots).all(axis=(1, 2))]
        self._points.add(self._together(dots))
        self.n_points += len(dots)

    def add_pieces(self, columns: Columns) -> None:
        """Add the `columns()` of a `CurveTracker`'s pieces."""
        segments, vertices = self._flattened([columns])
        self._segments.add(segments)
        self._vertices.add(vertices)
        self.n_pieces += len(columns["degree"])

    def scene(self, open_pieces: Sequence[Columns] = (), live: bool = False) -> Scene:
        layers = [self._points.all(), self._segments.all(), self._vertices.all()]
        layers += self._flattened(open_pieces)
        aspect = 1.0
        if self.geographic and self._west is not None:
            places = np.concatenate([layer[:, 0] for layer in layers])
            west, aspect = globe.seam(places[:, 0]), globe.aspect(places[:, 1])
            layers = [globe.east_of(west, layer) for layer in layers]
        return Scene(
            "",
            self.n_points,
            self.n_pieces,
            layers[0][:, 0],
            _outline(*layers[1:3]),
            _outline(*layers[3:]),
            axis_names=self.axis_names,
            aspect=aspect,
            geographic=self.geographic,
        )

    def _flattened(self, pieces: Sequence[Columns]) -> tuple[Floats, Floats]:
        """The pieces as straight segments, and their vertices."""
        parts = [each for each in pieces if len(each["degree"])]
        if not parts:
            return np.empty((0, 2, 2)), np.empty((0, 1, 2))
        controls = np.concatenate([cubic_controls(each)[..., :2] for each in parts])
        curved = np.concatenate([each["degree"] > 1 for each in parts])
        ends = controls[:, ::3]
        if self.geographic:
            piece, u = steps(curved | (np.ptp(ends, axis=1).max(axis=1) > STRAIGHT_ON_A_MAP))
            path = globe.places(along(globe.directions(controls)[piece], u))
        else:
            piece, u = steps(curved)
            path = along(controls[piece], u)
        segments = np.stack([path[:-1], path[1:]], axis=1)[np.diff(piece) == 0]
        return self._together(segments), self._together(ends.reshape(-1, 1, 2))

    def _together(self, shapes: Floats) -> Floats:
        """Keep longitudes near the first, so that the 180th meridian does not stretch the grid."""
        if not (self.geographic and len(shapes)):
            return shapes
        if self._west is None:
            self._west = shapes[0, 0, 0] - 180
        return globe.east_of(self._west, shapes)


def _outline(segments: Floats, vertices: Floats) -> Outline:
    """Segments that meet are drawn as one line, which is quicker and has clean corners."""
    starts = np.ones(len(segments), bool)
    starts[1:] = (segments[1:, 0] != segments[:-1, 1]).any(axis=1)
    path = segments[np.column_stack([starts, np.ones_like(starts)])]
    first = np.flatnonzero(starts)
    return Outline(broken(path, (first + np.arange(len(first)))[1:]), vertices[:, 0])

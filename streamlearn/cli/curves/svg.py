"""Settled pieces as an SVG picture with one path for each curve."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from streamlearn.cli.curves.kept import Identity, Settled
from streamlearn.cli.curves.layout import Points
from streamlearn.cli.curves.text import for_xml
from streamlearn.cli.destination import Destination

SVG = "http://www.w3.org/2000/svg"
PIXELS = 800
MARGIN = 0.02
STROKE_PIXELS = 1.5
# On a map, a piece is drawn in as many parts as keep it within this share of the worst error.
MAP_SLACK = 0.01
LEAST_SLACK_METRES = 0.001
MOST_PARTS = 1024
# A part is fitted at its ends and thirds, and checked at its sixths.
SIXTHS = np.linspace(0, 1, 7)[:, None]
LINE_BASIS = np.hstack([1 - SIXTHS, SIXTHS])
CUBIC_BASIS = np.hstack(
    [n * SIXTHS**k * (1 - SIXTHS) ** (3 - k) for k, n in enumerate((1, 3, 3, 1))]
)
THROUGH_THIRDS = np.linalg.inv(CUBIC_BASIS[::2])

Floats = NDArray[np.float64]


class SvgOutput:
    """Written at the end, with y upwards. Longitudes and latitudes become a map in metres."""

    resumed = ("_curves",)

    def __init__(self, destination: Destination, points: Points) -> None:
        self._destination = destination
        self._points = points
        self._curves: dict[int, tuple[Identity, list[Any]]] = {}

    def write(self, settled: Settled) -> None:
        for curve, pieces in zip(settled.curves, settled.sequences, strict=True):
            self._curves.setdefault(curve.number, (curve, []))[1].extend(pieces)

    def close(self) -> None:
        curves = [self._curves[number] for number in sorted(self._curves)]
        root = etree.Element(f"{{{SVG}}}svg", nsmap={None: SVG})
        draw: Callable[[Any], Floats] = _as_it_is
        if curves and self._points.layout.geographic:
            chart = _Map([piece for _, pieces in curves for piece in pieces])
            etree.SubElement(root, f"{{{SVG}}}desc").text = chart.definition
            draw = chart.draw
        group = etree.SubElement(root, f"{{{SVG}}}g", transform="scale(1,-1)")
        controls = []
        for curve, pieces in curves:
            drawn = [draw(piece) for piece in pieces]
            controls += [parts.reshape(-1, 2) for parts in drawn]
            path = etree.SubElement(group, f"{{{SVG}}}path", d=" ".join(_commands(pieces, drawn)))
            if curve.label:
                etree.SubElement(path, f"{{{SVG}}}title").text = for_xml(curve.label)
        pixel = _frame(root, np.concatenate(controls) if controls else np.zeros((1, 2)))
        style = {"width": f"{STROKE_PIXELS * pixel:.3g}", "linecap": "round", "linejoin": "round"}
        group.attrib.update({"fill": "none", "stroke": "black"})
        group.attrib.update({f"stroke-{name}": value for name, value in style.items()})
        self._destination.write(
            etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
        )


def _as_it_is(piece: Any) -> Floats:
    return piece.controls[None, :, :2]


class _Map:
    """An azimuthal equidistant map about the middle of the pieces, wherever on Earth that is."""

    def __init__(self, pieces: list[Any]) -> None:
        from pyproj import Proj

        lon, lat = np.radians([piece.controls[end, :2] for piece in pieces for end in (0, -1)]).T
        x, y, z = np.mean([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], 1)
        lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        self.definition = f"+proj=aeqd +lon_0={lon:.6f} +lat_0={lat:.6f} +datum=WGS84 +units=m"
        self._projection = Proj(self.definition)
        self._slack = max(MAP_SLACK * max(p.max_error for p in pieces), LEAST_SLACK_METRES)

    def draw(self, piece: Any) -> Floats:
        """The controls of parts that follow the piece, since a map bends long ones."""
        count = 1
        while True:
            u = (np.arange(count)[:, None] + SIXTHS.T) / count
            places = piece.at(u.ravel())
            nodes = np.column_stack(self._projection(places[:, 0], places[:, 1]))
            nodes = nodes.reshape(count, len(SIXTHS), 2)
            if piece.degree == 1:
                parts, basis = nodes[:, [0, -1]], LINE_BASIS
            else:
                parts, basis = THROUGH_THIRDS @ nodes[:, ::2], CUBIC_BASIS
            error = np.linalg.norm(basis @ parts - nodes, axis=2).max()
            if error <= self._slack or count >= MOST_PARTS:
                return parts.round(4)
            count *= 2


def _commands(pieces: list[Any], drawn: list[Floats]) -> Iterator[str]:
    last = None
    for piece, parts in zip(pieces, drawn, strict=True):
        for index, (start, *rest) in enumerate(parts.tolist()):
            if index == 0 and piece.first != last:
                yield "M" + _pair(start)
            yield ("L" if len(rest) == 1 else "C") + " ".join(map(_pair, rest))
        last = piece.last


def _pair(point: list[float]) -> str:
    return ",".join(repr(number).removesuffix(".0") for number in point)


def _frame(root: etree._Element, controls: Floats) -> float:
    """Fit the view to the controls, and give the size of a pixel."""
    low, high = controls.min(axis=0), controls.max(axis=0)
    margin = MARGIN * (float((high - low).max()) or 1.0)
    width, height = (high - low + 2 * margin).tolist()
    pixel = max(width, height) / PIXELS
    root.set("width", f"{width / pixel:.0f}")
    root.set("height", f"{height / pixel:.0f}")
    root.set("viewBox", f"{low[0] - margin} {-high[1] - margin} {width} {height}")
    return pixel

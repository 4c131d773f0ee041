"""GeoJSON in and out. A document is pruned where it stands, so nothing else in it can be lost."""

import bisect
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.curves.document import Document, Fields, Line, Place, Refit, Runs
from streamlearn.cli.curves.kept import Trail
from streamlearn.cli.curves.table import Reading
from streamlearn.cli.curves.text import as_text, encoded
from streamlearn.cli.errors import CommandError, quoted
from streamlearn.cli.options import CurveFormat
from streamlearn.cli.source import Source

# How many arrays deep a geometry keeps its lines.
DEPTHS = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}
TIME_ARRAYS = ("coordTimes", "times", "time")
# Names of longitude and latitude in the `crs` member that GeoJSON had until 2016.
DEGREE_SYSTEMS = ("CRS84", ":4326", ":4979", ":4269", ":4258")

Json = dict[str, Any]


@dataclass
class Shape:
    """A geometry, its first line's number, and its arrays that have an entry for each point."""

    geometry: Json
    first_line: int
    arrays: list[tuple[Json, str]]


class GeoJsonDocument(Document):
    """Each line string is a line, and so is each ring."""

    form = CurveFormat.GEOJSON
    key_names = ("feature", "part")

    def __init__(self, source: Source, reading: Reading) -> None:
        super().__init__(reading)
        self._shapes: list[Shape] = []
        self._positions: list[Any] = []
        self._fields = Fields()
        try:
            self._root = json.loads(source.whole().decode("utf-8-sig"))
            self._read(source.name)
        except UnicodeDecodeError:
            raise CommandError(f"{source.name} is not UTF-8 text") from None
        except ValueError as error:
            raise CommandError(f"{source.name} is not JSON: {error}") from None
        except RecursionError:
            raise CommandError(f"{source.name} is nested too deeply") from None
        self.rows = len(self._positions)
        position = [
            pl.Series(
                [
                    None if len(p) <= axis or p[axis] is None else repr(p[axis])
                    for p in self._positions
                ],
                dtype=pl.String,
            )
            for axis in range(3)
        ]
        self._tabulate(position, self._fields.columns(self.rows))

    def _read(self, name: str) -> None:
        root = _object(self._root, name)
        system = as_text(root.get("crs"))
        degrees = system is None or any(known in system for known in DEGREE_SYSTEMS)
        if not degrees and self._reading.geographic is not False:
            raise CommandError(
                f"{name} has a crs other than longitude and latitude; give --planar to track it "
                "in its own units"
            )
        features = [root]
        if root["type"] == "FeatureCollection":
            features = _array(root.get("features"), f'{name}: "features"')
        for number, feature in enumerate(features):
            where = f"feature {number}"
            if _object(feature, where)["type"] != "Feature":
                feature = {"geometry": feature}
            properties = feature.get("properties") or {}
            if not isinstance(properties, dict):
                raise CommandError(f"{where}: its properties are not an object")
            first_part = len(self.lines)
            for geometry in _geometries(feature.get("geometry"), where):
                alone = geometry is feature["geometry"]
                # A collection's members cannot share one array of times.
                arrays = _arrays(properties, geometry, where) if alone else []
                shared = _shared(feature, properties, arrays)
                self._read_geometry(
                    Shape(geometry, len(self.lines), arrays), shared, number, first_part
                )

    def _read_geometry(self, shape: Shape, properties: Json, feature: int, first_part: int) -> None:
        kind, where = shape.geometry["type"], f"feature {feature}"
        coordinates = _array(shape.geometry.get("coordinates"), f'{where}: "coordinates"')
        if kind in ("Point", "MultiPoint"):
            for position in filter(None, [coordinates] if kind == "Point" else coordinates):
                if not _is_position(position):
                    raise CommandError(f"{where}: {_shown(position)} is not a position")
                self.places.append(Place([x for x in position[:3] if x is not None], properties))
            return
        if kind not in DEPTHS:
            raise CommandError(f"{where}: {quoted(kind)} is not a GeoJSON geometry")
        self._shapes.append(shape)
        start = len(self._positions)
        for positions in _lines(coordinates, DEPTHS[kind], where):
            key = str(feature), str(len(self.lines) - first_part)
            ring = kind.endswith("Polygon")
            self.lines.append(Line(key, properties, len(self._positions), len(positions), ring))
            for position in positions:
                if not _is_position(position):
                    place = self._where(len(self._positions))
                    raise CommandError(f"{place}: {_shown(position)} is not a position")
                self._positions.append(position)
        timed = False
        for owner, name in shape.arrays:
            texts = [as_text(x) for line in _lines(owner[name], DEPTHS[kind], where) for x in line]
            is_time = name in TIME_ARRAYS and not timed
            self._fields.add("time" if is_time else name, start, texts)
            timed |= is_time

    def _where(self, row: int) -> str:
        line = self.lines[bisect.bisect_right(self.lines, row, key=lambda line: line.start) - 1]
        return f"feature {line.key[0]}, part {line.key[1]}, point {row - line.start}"

    def pruned(self, kept: Mapping[int, Runs], refit: Refit) -> bytes:
        chosen = [self._drawable(line, kept.get(n, ()), refit) for n, line in enumerate(self.lines)]
        for shape in self._shapes:
            depth = DEPTHS[shape.geometry["type"]]
            for owner, name in [(shape.geometry, "coordinates"), *shape.arrays]:
                runs = map(chosen.__getitem__, range(shape.first_line, len(chosen)))
                parts = _pruned(owner[name], depth, runs)
                owner[name] = parts[0] if len(parts) == 1 else parts
            if depth == 0 and len(chosen[shape.first_line]) > 1:
                shape.geometry["type"] = "MultiLineString"
        return _serialised(self._root)

    def _drawable(self, line: Line, runs: Runs, refit: Refit) -> Runs:
        """Runs of at least two points, or for a ring one run of at least four."""
        if line.size < (5 if line.ring else 2):
            return [np.arange(line.size)]
        if not line.ring:
            return [np.repeat(run, 2) if len(run) == 1 else run for run in runs]
        positions = np.concatenate(runs)
        return [positions if len(positions) >= 4 else _widened(self.points(line), refit)]


def _widened(ring: NDArray[np.float64], refit: Refit) -> NDArray[np.int64]:
    """A ring that the tolerance would flatten, tracked again between three far-apart points.

    Adding a corner to the flattened ring could move its sides away from other points.
    """
    x, y = (ring[1:-1, :2] - ring[0, :2]).T
    far = int(np.argmax(np.hypot(x, y)))
    widths = np.abs(x * y[far] - y * x[far])
    widths[far] = -1
    cuts = [0, *sorted([far + 1, int(np.argmax(widths)) + 1]), len(ring) - 1]
    return np.unique(np.concatenate([a + refit(ring[a : b + 1]) for a, b in pairwise(cuts)]))


def _pruned(nested: list[Any], depth: int, runs: Iterator[Runs]) -> list[Any]:
    """What takes the place of `nested` in its parent: several things, for a line with gaps."""
    if depth == 0:
        return [[nested[position] for position in run] for run in next(runs)]
    return [[part for each in nested for part in _pruned(each, depth - 1, runs)]]


def _object(value: Any, where: str) -> Json:
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        raise CommandError(f'{where} is not GeoJSON: it must be an object with a "type"')
    return value


def _array(value: Any, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise CommandError(f"{where} must be an array, not {_shown(value)}")
    return value


def _shown(value: Any) -> str:
    return quoted(json.dumps(value))


def _is_position(value: Any) -> bool:
    number = (float, int)
    return (
        type(value) is list
        and len(value) >= 2
        and type(value[0]) in number
        and type(value[1]) in number
        and (len(value) == 2 or value[2] is None or type(value[2]) in number)
    )


def _geometries(geometry: Any, where: str) -> Iterator[Json]:
    if geometry is None:
        return
    if _object(geometry, f"the geometry of {where}")["type"] != "GeometryCollection":
        yield geometry
        return
    for member in _array(geometry.get("geometries"), f'{where}: "geometries"'):
        yield from _geometries(member, where)


def _lines(nested: Any, depth: int, where: str) -> Iterator[list[Any]]:
    nested = _array(nested, f"{where}: a line")
    if depth == 0:
        yield nested
    else:
        for each in nested:
            yield from _lines(each, depth - 1, where)


def _arrays(properties: Json, geometry: Json, where: str) -> list[tuple[Json, str]]:
    """Where the properties have an entry for each point, in the two conventions of togeojson."""
    if (depth := DEPTHS.get(geometry["type"])) is None:
        return []
    places = [(properties, name) for name in TIME_ARRAYS]
    if isinstance(group := properties.get("coordinateProperties"), dict):
        places += [(group, name) for name in group]
    arrays = []
    for owner, name in places:
        if _alike(owner.get(name), geometry.get("coordinates"), depth):
            arrays.append((owner, name))
        elif isinstance(owner.get(name), list) and (owner is group or name == "coordTimes"):
            raise CommandError(f"{where}: the array {quoted(name)} does not match the coordinates")
    return arrays


def _alike(one: Any, other: Any, depth: int) -> bool:
    if not (isinstance(one, list) and isinstance(other, list) and len(one) == len(other)):
        return False
    return depth == 0 or all(_alike(a, b, depth - 1) for a, b in zip(one, other, strict=True))


def _shared(feature: Json, properties: Json, arrays: Sequence[tuple[Json, str]]) -> Json:
    """The properties of the feature as a whole."""
    each = {name if owner is properties else "coordinateProperties" for owner, name in arrays}
    identity = {"id": feature["id"]} if "id" in feature else {}
    return identity | {name: value for name, value in properties.items() if name not in each}


def new_geojson(trails: Iterable[Trail], places: Iterable[Place]) -> bytes:
    """A collection with a feature for each curve, and one for each waypoint."""
    features = [_feature("Point", place.position, place.properties) for place in places]
    for trail in trails:
        runs = [[run[0]] * 2 if len(run) == 1 else list(run) for run in trail.runs]
        positions = [[x for x in point if not math.isnan(x)] for point in trail.points]
        arrays = {"times": trail.times} if trail.times else {}
        arrays |= {"times_2" if name in arrays else name: x for name, x in trail.fields.items()}
        properties = dict(trail.properties)
        if arrays:
            properties["coordinateProperties"] = {n: _nested(x, runs) for n, x in arrays.items()}
        kind = "LineString" if len(runs) == 1 else "MultiLineString"
        features.append(_feature(kind, _nested(positions, runs), properties))
    return _serialised({"type": "FeatureCollection", "features": features})


def _nested(entries: Sequence[Any], runs: Sequence[Sequence[int]]) -> list[Any]:
    parts = [[entries[at] for at in run] for run in runs]
    return parts[0] if len(parts) == 1 else parts


def _feature(kind: str, coordinates: Any, properties: Mapping[str, Any]) -> Json:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def _serialised(root: Json) -> bytes:
    return encoded(json.dumps(root, ensure_ascii=False, separators=(",", ":"))) + b"\n"

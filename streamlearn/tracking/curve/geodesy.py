"""Longitude and latitude on the WGS 84 ellipsoid.

Each piece is worked out on a map centred on its own first point, where directions and distances
from that point are true. A geodesic from it is a straight line there, and no other distance is
shown shorter than it is, so a bound that holds on the map holds on the ground.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array, helper, inlined

_RADIUS = 6_371_008.8
# The map is made from straight lines through the Earth. It strays from true geodesics by less than
# this times the cube of the distance: 4 cm at 100 km.
_STRAY = 4e-17
# Distances on a sphere, which most GPS tools use, are up to 0.56% longer than on the ellipsoid.
SPHERE_MARGIN = 0.994


@cache
def _geocentric() -> Any:
    from pyproj import Transformer

    return Transformer.from_pipeline("+proj=cart +ellps=WGS84")


@cache
def geod() -> Any:
    from pyproj import Geod

    return Geod(ellps="WGS84")


def check_degrees(lon: float, lat: float, name: str) -> None:
    if abs(lat) > 90:
        raise ValueError(
            f"{name} has latitude {lat}, which is not within ±90: the order is longitude, latitude"
        )
    if abs(lon) > 360:
        raise ValueError(f"{name} has longitude {lon}, which is not within ±360")


def with_positions(fixes: Array) -> Array:
    """Append the x, y and z of the ground under each fix, from the centre of the Earth."""
    rows = np.empty((len(fixes), fixes.shape[1] + 3))
    rows[:, :-3] = fixes
    lon, lat = np.array(rows[:, :2].T, order="C")
    ground = _geocentric().transform(lon, lat, np.zeros(len(rows)), inplace=True)
    rows[:, -3], rows[:, -2], rows[:, -1] = ground
    return rows


@helper
def draw_map(rows: Array, centre: int, first: int, stop: int, plane: Array) -> None:
    """Write metres east and north of one row, and elevation, for it and for a range of rows."""
    dims = rows.shape[1] - 3
    lon, lat = math.radians(rows[centre, 0]), math.radians(rows[centre, 1])
    sin_lon, cos_lon, sin_lat, cos_lat = math.sin(lon), math.cos(lon), math.sin(lat), math.cos(lat)
    for at in range(first - 1, stop):
        i = centre if at < first else at
        x = rows[i, dims] - rows[centre, dims]
        y = rows[i, dims + 1] - rows[centre, dims + 1]
        z = rows[i, dims + 2] - rows[centre, dims + 2]
        east, north = cos_lon * y - sin_lon * x, cos_lat * z - sin_lat * (cos_lon * x + sin_lon * y)
        bend = (x * x + y * y + z * z) / (_RADIUS * _RADIUS)
        stretch = 1 + bend / 6
        if bend > 1e-5:
            arc = 2 * _RADIUS * math.asin(min(math.sqrt(bend) / 2, 1.0))
            north = north if east or north else 1.0  # from the antipode, any way leads home
            stretch = arc / math.hypot(east, north)
        plane[i, 0], plane[i, 1] = stretch * east, stretch * north
        if dims == 3:
            plane[i, 2] = 0.0 if math.isnan(rows[i, 2]) else rows[i, 2]


@inlined
def map_error(east: float, north: float) -> float:
    """The most by which the map can be wrong, out to this point."""
    squared = east * east + north * north
    return _STRAY * squared * math.sqrt(squared)


def from_map(centres: Array, places: Array) -> Array:
    """Places on the maps of some centres, as longitude, latitude and any elevation."""
    lon, lat, east, north = np.broadcast_arrays(
        centres[..., 0], centres[..., 1], places[..., 0], places[..., 1]
    )
    fixes = np.array(places)
    bearing, distance = np.degrees(np.arctan2(east, north)), np.hypot(east, north)
    fixes[..., 0], fixes[..., 1], _ = geod().fwd(lon.copy(), lat.copy(), bearing, distance)
    return fixes


def to_map(centre: Array, fixes: Array) -> Array:
    """The inverse of `from_map`, for one centre."""
    lon, lat = np.full((2, len(fixes)), centre[:2, None])
    bearing, _, distance = geod().inv(lon, lat, fixes[:, 0].copy(), fixes[:, 1].copy())
    places = np.array(fixes)
    places[:, 0] = distance * np.sin(np.radians(bearing))
    places[:, 1] = distance * np.cos(np.radians(bearing))
    return places

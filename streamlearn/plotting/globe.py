"""Longitudes and latitudes, in degrees, laid out on a flat picture."""

import numpy as np

from streamlearn.plotting.scene import Floats

# Nearer a pole than this, the true aspect would leave nothing of the picture's width.
HIGHEST_LATITUDE = 89.9


def directions(places: Floats) -> Floats:
    """Unit vectors from the Earth's centre. A sphere is near enough for a picture."""
    lon, lat = np.radians(places[..., 0]), np.radians(places[..., 1])
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def places(vectors: Floats) -> Floats:
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def east_of(west: float, shapes: Floats) -> Floats:
    """Shapes (n, k, 2), each kept whole, moved by full turns to start in the 360° from `west`."""
    shapes = shapes.copy()
    lon = shapes[..., 0]
    lon[:, 0] -= 360 * np.floor((lon[:, 0] - west) / 360)
    lon[:, 1:] -= 360 * np.round((lon[:, 1:] - lon[:, :1]) / 360)
    return shapes


def seam(longitudes: Floats) -> float:
    """Where to cut the globe: the middle of the widest band of longitude with nothing in it."""
    used = np.flatnonzero(np.bincount(np.floor(longitudes).astype(np.intp) % 360))
    gaps = np.diff(used, append=used[0] + 360)
    if gaps.max() == 1:
        return -180.0
    return float(used[gaps.argmax()] + (gaps.max() + 1) / 2) % 360 - 360


def aspect(latitudes: Floats) -> float:
    """How much longer a degree of latitude is than one of longitude, mid-picture."""
    middle = min(abs(latitudes.min() + latitudes.max()) / 2, HIGHEST_LATITUDE)
    return float(1 / np.cos(np.radians(middle)))

"""One panel's worth of things to draw, as plain arrays that can be sent to another process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Columns = Mapping[str, NDArray[Any]]


class Outline(NamedTuple):
    """Pieces as rows of x and y: a path that a row of NaN breaks, and the vertices to mark."""

    path: Floats
    vertices: Floats


@dataclass
class Scene:
    """Points, settled pieces and open pieces.

    A curve has an `aspect`, the length of a unit of y in units of x. A signal has none; its x is
    seconds since 1970 if `dated`, and nothing before `since` need be in view.
    """

    label: str
    n_points: int
    n_pieces: int
    points: Floats
    settled: Outline
    open: Outline
    alerts: Floats = field(default_factory=lambda: np.empty(0))
    n_alerts: int | None = None  # None unless the scene is of alerts in place of pieces
    axis_names: tuple[str, str] = ("", "")
    aspect: float | None = None
    geographic: bool = False
    dated: bool = False
    since: float = -np.inf


class Sketch(Protocol):
    """What a picture needs of a stream, in bounded memory."""

    def scene(self, open_pieces: Sequence[Columns] = (), live: bool = False) -> Scene:
        """What to draw now. A live scene may leave out the distant past."""


def broken(path: Floats, breaks: NDArray[np.intp]) -> Floats:
    """The path with the pen lifted before each of these rows."""
    return np.insert(path, breaks, np.nan, axis=0)

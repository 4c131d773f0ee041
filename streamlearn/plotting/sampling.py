"""Positions along pieces, close enough together to be joined by straight lines."""

import numpy as np
from numpy.typing import NDArray

from streamlearn.plotting.scene import Columns, Floats

CURVE_SAMPLES = 32


def steps(curved: NDArray[np.bool_]) -> tuple[NDArray[np.intp], Floats]:
    """For each sample, its piece and how far along that piece it is, from 0 to 1."""
    samples = np.where(curved, CURVE_SAMPLES, 2)
    piece = np.repeat(np.arange(len(curved)), samples)
    step = np.arange(len(piece)) - (np.cumsum(samples) - samples)[piece]
    return piece, step / (samples[piece] - 1)


def cubic_controls(columns: Columns) -> Floats:
    """Four control points for each piece of a curve, with a line's handles at its ends."""
    ends = np.stack([columns["start_point"], columns["end_point"]], axis=1)
    handles = np.where(np.isnan(columns["handles"]), ends, columns["handles"])
    return np.concatenate([ends[:, :1], handles, ends[:, 1:]], axis=1)


def along(controls: Floats, u: Floats) -> Floats:
    """One position on each cubic Bézier."""
    weights = np.stack([(1 - u) ** 3, 3 * u * (1 - u) ** 2, 3 * u**2 * (1 - u), u**3], axis=1)
    return np.einsum("nk,nkd->nd", weights, controls)

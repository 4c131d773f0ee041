"""Everything that `AffineRegressor` knows, as the arrays that its kernels work on.

An example is a point: its features, then its target. Statistics are in the caller's own units, so
they stay true as the scales and the metric change.
"""

from typing import NamedTuple

import numpy as np

from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array, record
from streamlearn.numerics.moments import Moments
from streamlearn.regression.echoes import SLOTS

# Rows of `State.moments`: the whole stream, its last few hundred examples, room to pool pieces in,
# and then the pieces. The first three also have rows of `State.slopes`.
WHOLE, LATELY, POOL, FIRST = range(4)
RECENT = 2000  # raw examples kept for correcting a prediction. More is slower, and a little better.
SCORES = 1000  # standardised errors kept for the intervals
POOLED, NEIGHBOURS = 16, 12  # pieces and raw examples that a prediction draws on
# Corrections to the pooled prediction, which are weighed by how they have done: its misses on the
# neighbours, smoothed and averaged; its last miss and last few; its misses where a feature had the
# very same value; and the way to two global lines.
SMOOTHED, MEAN, LAST, BIAS, ECHO, TO_WHOLE, TO_LATELY, HINTS = range(8)

TALLY = record(
    seen="i8",
    pieces="i8",
    allowance="i8",  # pieces that the data has justified
    room="i8",  # pieces at which they must be merged
    refreshed="i8",
    next_refresh="i8",
    next_review="i8",
    oldest="i8",  # the first example that is still a guide to the present
    clipped="i8",  # targets in a row
    reach="f8",  # an example at a greater squared distance from every piece starts its own
    spacing="f8",  # the usual squared distance to the nearest raw examples
    noise="f8",  # long-run mean squared errors: of the pooled prediction, and of one line
    whole_error="f8",
    pooled_error="f8",  # short-run ones: of the pooled prediction, the latest line, and the result
    lately_error="f8",
    error="f8",
    last_miss="f8",  # of the pooled prediction
    bias="f8",  # the mean of the last few misses
)

# What the last prediction found, which learning the same example reuses.
FORECAST = record(
    valid="?",
    value="f8",
    variance="f8",
    pooled="f8",
    lately="f8",
    spacing="f8",
    pieces="i8",  # how many were pooled
    chosen=("i8", POOLED),
    shares=("f8", POOLED),
    hints=("f8", HINTS),
)


class State(NamedTuple):
    tally: Array
    moments: Moments
    slopes: Array
    prior: Array  # what pulls a piece's slopes to the whole stream's, as a scatter
    variation: Array  # how they have differed from them
    embedding: Array  # from an offset from `origin` to a place, where distance is Euclidean
    origin: Array
    precision: Array  # of the features, for filling in missing ones
    centres: Array  # the pieces' places, one a column
    radii: Array  # their mean squared distances from those
    recent: Array  # rings of examples, of their places and of their squared errors
    places: Array
    errors: Array
    scores: Array
    stack: Array  # the hints' normal equations, their right side, and their weights
    echoes: Array
    loudness: Array
    streaks: Array  # how many of each feature's values in a row have been clipped


class Work(NamedTuple):
    forecast: Array
    vectors: Array
    place: Array
    distances: Array
    matrix: Array
    chosen: Array
    near: Array  # the places of those neighbours


ASKED, POINT, OFFSET, SPARE, TAMED = range(5)  # rows of `Work.vectors`


def new_state() -> State:
    tally = np.zeros(1, TALLY)
    tally["next_refresh"], tally["spacing"] = 1, 1.0
    square, places = np.zeros((0, 0)), np.zeros((0, 0), np.float32)
    return State(
        tally,
        Moments.zeros(FIRST, 1),
        np.zeros((FIRST, 0)),
        *(square, square, square, np.zeros(0), square),
        *(places, np.zeros(FIRST), np.zeros((0, 1)), places, np.zeros(0)),
        np.zeros(SCORES),
        np.zeros((HINTS + 2, HINTS)),
        *(np.zeros((0, SLOTS, 2)), np.zeros((0, 2)), np.zeros(0, np.int64)),
    )


def new_work(dims: int, pieces: int) -> Work:
    side = max(dims + 1, NEIGHBOURS, HINTS)
    return Work(
        np.zeros(1, FORECAST),
        np.zeros((5, side)),
        np.zeros(dims, np.float32),
        np.zeros(max(RECENT, pieces), np.float32),
        np.zeros((side, side)),
        np.zeros(NEIGHBOURS, np.int64),
        np.zeros((NEIGHBOURS, dims)),
    )


def with_room(state: State, pieces: int, examples: int) -> State:
    dims, rows, examples = len(state.origin), FIRST + pieces, min(examples, RECENT)
    return state._replace(
        moments=state.moments.with_room(rows),
        centres=grown(state.centres, (dims, rows)),
        radii=grown(state.radii, (rows,)),
        recent=grown(state.recent, (examples, dims + 1)),
        places=grown(state.places, (dims, examples)),
        errors=grown(state.errors, (examples,)),
    )


def widened(state: State, past: Array) -> State:
    """With more features, which had these values in every example so far."""
    at, dims = len(state.origin), len(state.origin) + len(past)
    squares = ("prior", "variation", "embedding", "precision")
    state = state._replace(
        moments=state.moments.with_axes(at, past),
        slopes=grown(state.slopes, (FIRST, dims)),
        echoes=grown(state.echoes, (dims, 0, 0)),
        loudness=grown(state.loudness, (dims, 0)),
        streaks=grown(state.streaks, (dims,)),
        origin=np.append(state.origin, past),
        recent=np.ascontiguousarray(np.insert(state.recent, [at] * len(past), past, axis=1)),
        **{name: grown(getattr(state, name), (dims, dims)) for name in squares},
    )
    return with_room(state, 0, 0)._replace(
        centres=grown(state.centres, (dims, 0)), places=grown(state.places, (dims, 0))
    )

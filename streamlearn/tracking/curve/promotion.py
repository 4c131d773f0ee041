"""Least-squares pieces that may be cubics, and their way to the shelf."""

from functools import partial

import numpy as np

from streamlearn.merging.stopping import Rule
from streamlearn.numerics.compile import Array, helper, kernel
from streamlearn.tracking.curve.bezier import Work, copy_handles, fit_least, new_work
from streamlearn.tracking.curve.path import Path
from streamlearn.tracking.curve.pieces import shelve
from streamlearn.tracking.curve.squares import line_score, measure_lines, merge_spans
from streamlearn.tracking.shelf import Shelf


@helper
def _choose(path: Path, work: Work, penalty: float, first: int, last: int) -> tuple[float, bool]:
    """The score of a merged piece, and whether it is a cubic: only if no line is nearly as good."""
    sums = work.matrix[0]
    line, free = (
        line_score(path, first, last, sums, False),
        line_score(path, first, last, sums, True),
    )
    if free > penalty:
        cubic, _ = fit_least(path, first, last, work, False)
        if cubic + penalty < min(line, free):
            return cubic, True
    return line, False


@kernel
def _price(path: Path, work: Work, penalty: float, first: int, last: int) -> float:
    return _choose(path, work, penalty, first, last)[0]


@kernel
def _fit_cubics(spans: Array, path: Path, work: Work, penalty: float, handles: Array) -> None:
    for k in range(len(spans)):
        span = spans[k]
        span.curved = span.curved and _choose(path, work, penalty, span.first, span.last)[1]
        if span.curved:
            _, span.error = fit_least(path, span.first, span.last, work, True)
            copy_handles(path, span.first, work, handles[k])


def merge_cubics(spans: Array, path: Path, penalty: float, stop: Rule) -> Array:
    """Merge spans whose scores are not `free`."""
    return merge_spans(spans, partial(_price, path, new_work(path), penalty), stop)


def settle(spans: Array, path: Path, penalty: float, settled: Shelf) -> None:
    measure_lines(spans, path)
    handles = np.empty((len(spans), 2, path.dims))
    if spans["curved"].any():
        _fit_cubics(spans, path, new_work(path), penalty, handles)
    shelve(path, spans, handles, settled)

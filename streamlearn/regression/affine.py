"""`AffineRegressor`."""

import math
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from streamlearn.inputs.features import Example, past_values
from streamlearn.inputs.settings import share, whole
from streamlearn.inputs.shards import check_alike, lacking, stand_ins
from streamlearn.numerics.compile import Array, Steady
from streamlearn.numerics.moments import spread_of
from streamlearn.regression.affine_learn import learn_rows
from streamlearn.regression.affine_metric import refresh_metric
from streamlearn.regression.affine_predict import fit, predict_rows
from streamlearn.regression.affine_shards import pooled
from streamlearn.regression.affine_state import (
    FIRST,
    POINT,
    POOL,
    SCORES,
    WHOLE,
    new_state,
    new_work,
    widened,
    with_room,
)
from streamlearn.regression.affine_upkeep import refresh
from streamlearn.regression.base import RowRegressor
from streamlearn.storage.saving import Working

_PREDICT, _LEARN = Steady(predict_rows), Steady(learn_rows)
_SHOWN = 5  # pieces that `debug_one` lists


@dataclass(frozen=True)
class AffinePiece:
    """A local map, in the caller's feature names and units. Call it on an example.

    Attributes
    ----------
    count
        The examples that it stands for. Old ones count for less.
    center, value
        Their mean features and mean target.
    slopes
        The change in the target for one unit of each feature. They start at the whole stream's, and
        become the piece's own as its examples allow.
    """

    count: float
    center: dict[Hashable, float]
    value: float
    slopes: dict[Hashable, float]

    def __call__(self, x: Example) -> float:
        offsets = ((name, x.get(name, at) - at) for name, at in self.center.items())
        return self.value + sum(self.slopes[name] * offset for name, offset in offsets)


class AffineRegressor(Working, RowRegressor):
    """Local linear maps that merge as far as the data allows. It needs no scaler and no tuning.

    Each example starts as a piece of its own. A prediction pools the nearest pieces, in a metric
    that is learnt from where the slopes differ, and is corrected by the nearest recent examples.

    Parameters
    ----------
    max_pieces
        The budget. The model keeps fewer when fewer explain the data as well.

    Examples
    --------
    >>> from streamlearn import AffineRegressor
    >>> model = AffineRegressor()
    >>> for i in range(500):
    ...     x = i * 7 % 20 - 10
    ...     model.learn_one({"x": x}, abs(x))
    >>> round(model.predict_one({"x": -6.5}), 1)
    6.5

    References
    ----------
    S. M. Omohundro, Best-first model merging for dynamic learning and recognition, 1992.
    """

    def __init__(self, max_pieces: int = 128) -> None:
        super().__init__()
        self.max_pieces = whole("max_pieces", max_pieces)
        self._state = with_room(new_state(), 1, 1)
        self._state.tally["allowance"] = self._state.tally["room"] = self.max_pieces
        self._make_work()

    @property
    def n_examples(self) -> int:
        """Examples learnt so far, those of merged models included."""
        return int(self._state.tally["seen"][0])

    @property
    def pieces(self) -> list[AffinePiece]:
        """The local maps, largest first."""
        rows = range(FIRST, FIRST + self._state.tally["pieces"][0])
        return sorted(map(self._piece, rows), key=lambda piece: -piece.count)

    def predict_interval_one(self, x: Example, coverage: float = 0.9) -> tuple[float, float]:
        """The bounds within which the target falls with this probability, by past errors."""
        share("coverage", coverage)
        value, state = self.predict_one(x), self._state
        scores = state.scores[: min(max(state.tally["seen"][0] - 1, 0), SCORES)]
        if len(scores) < 2:
            return -math.inf, math.inf
        rank = math.ceil(coverage * (len(scores) + 1))
        at = min(rank, len(scores)) - 1
        multiple = float(np.partition(scores, at)[at])
        if multiple == math.inf:  # a miss after nothing but exact hits
            multiple = float(np.max(scores, where=scores < math.inf, initial=3.0))
        if rank > len(scores):  # too few errors to vouch for such a coverage
            multiple *= math.log1p(-coverage) / math.log(1 / (len(scores) + 1))
        half = multiple * math.sqrt(self._work.forecast["variance"][0])
        return value - half, value + half

    def debug_one(self, x: Example) -> str:
        """The pieces that a prediction draws on, and the slopes of the map pooled from them."""
        low, high = self.predict_interval_one(x)
        state, forecast = self._state, self._work.forecast[0]
        if not forecast.pieces:
            return "Nothing has been learnt yet."
        lines = [
            f"Prediction: {forecast.value:.6g} (90% within {low:.6g} to {high:.6g})",
            f"Local map: {forecast.pooled:.6g}, "
            f"corrected by {forecast.value - forecast.pooled:+.3g} from recent examples",
        ]
        columns = self._features.names, self._work.vectors[POINT], state.slopes[POOL]
        lines += [f"  {n} = {v:.6g}: slope {b:+.4g}" for n, v, b in zip(*columns, strict=False)]
        shares = forecast.shares[: forecast.pieces] / forecast.shares[: forecast.pieces].sum()
        lines.append(f"Pooled from {np.count_nonzero(shares)} pieces:")
        for k in np.argsort(-shares)[: min(_SHOWN, np.count_nonzero(shares))]:
            count, mean = (
                state.moments.counts[forecast.chosen[k]],
                state.moments.means[forecast.chosen[k], -1],
            )
            lines.append(f"  {shares[k]:.0%} from {count:.0f} examples with mean target {mean:.6g}")
        return "\n".join(lines)

    def merge(self, other: "AffineRegressor") -> None:
        """Take in what another model has learnt, within this one's budget. It is left as it was."""
        check_alike(self, other, ["max_pieces"])
        ours, theirs = deepcopy(self), deepcopy(other)
        if not theirs.n_examples:
            return
        for model, source in ((ours, other), (theirs, self)):
            names = lacking(model._features, source._features)
            past = stand_ins(*spread_of(source._state.moments, WHOLE, source._features.find(names)))
            model._state = widened(model._state, past)
            model._features.adopt(names)
        order = theirs._features.find(ours._features.names)
        self._state = pooled(ours._state, theirs._state, order, self.max_pieces)
        self._features = ours._features
        self._make_work()

    def _piece(self, row: int) -> AffinePiece:
        state, names = self._state, self._features.names
        slopes, room = np.empty(len(names)), np.empty((len(names) + 1, len(names) + 1))
        fit(state.moments, row, state.prior, state.slopes[WHOLE], room, slopes)
        *center, value = state.moments.means[row].tolist()
        named = (dict(zip(names, each, strict=True)) for each in (center, slopes.tolist()))
        return AffinePiece(float(state.moments.counts[row]), next(named), value, next(named))

    def _make_work(self) -> None:
        self._work = new_work(len(self._state.origin), len(self._state.radii))

    def _widen(self, values: Array) -> None:
        seen = self._state.tally["seen"][0]
        self._state = widened(self._state, past_values(values) if seen else values)
        self._make_work()
        if seen:
            refresh_metric(self._state)

    def _predict(self, rows: Array) -> Array:
        out = np.empty(len(rows))
        _PREDICT.call(self._state, self._work, rows, out)
        return out

    def _learn(self, rows: Array, targets: Array) -> None:
        while (done := _LEARN.call(self._state, self._work, rows, targets)) < 0:
            self._state = refresh(self._state, self._work, self.max_pieces)
            if len(self._state.radii) > len(self._work.distances):
                self._make_work()
            rows, targets = rows[-done:], targets[-done:]

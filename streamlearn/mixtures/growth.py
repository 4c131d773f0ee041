"""How Gaussian pieces begin, absorb examples and merge."""

import math

from streamlearn.mixtures.shapes import (
    FIRST,
    PLACE,
    POINT,
    SOLVED,
    SPARE,
    WHOLE,
    State,
    distance,
    factor,
    log_height,
    prepare,
    standardise,
)
from streamlearn.numerics.compile import Array, Record, helper, inlined, kernel
from streamlearn.numerics.moments import add_point, add_row, clear
from streamlearn.numerics.outliers import tame

# An example starts a piece if its squared distance from the likeliest is this many times the
# group's usual one. New pieces are rationed, ever more tightly, down to this rate.
_SURPRISE, _LEAST_RATE = 2.0, 0.005
_STALE = 1.1  # growth in a piece's count after which its shape is worked out again
_LATITUDE = 4.0  # a feature may stray this many times as far as `tame` allows before it is wild


@inlined
def most_pieces(settings: Record, group: Record) -> int:
    """Pieces pile up a little over the budget, so that they can merge several at a time."""
    young = group.seen <= settings.remembered
    return settings.remembered if young else settings.budget + settings.budget // 4 + 1


@inlined
def crowded(settings: Record, group: Record) -> bool:
    return group.pieces > most_pieces(settings, group)


@helper
def _likeliest(state: State, group: int, missing: int) -> tuple[int, float]:
    best, height, squared = -1, -math.inf, math.inf
    for at in range(FIRST, FIRST + state.settings[0].pieces):
        if state.pieces[at].group == group:
            own_height, own_squared = log_height(state, at, missing)
            if own_height > height:
                best, height, squared = at, own_height, own_squared
    return best, squared


@helper
def flattery(state: State, group: int) -> float:
    """How much higher a group's log density at `PLACE` is for holding that very example."""
    settings, dims, missing = state.settings[0], len(state.scales), 0
    for j in range(dims):
        missing += math.isnan(state.vectors[PLACE, j])
    at, squared = _likeliest(state, group, missing)
    count = state.moments.counts[at]
    stretch = count / max(count - 1, 0.5)
    leverage = min(squared * stretch / (count - 1 + settings.strength), 0.9)
    without = squared * stretch**2 / (1 - leverage)
    fall = math.log((settings.tails + without) / (settings.tails + squared))
    return ((settings.tails + dims - missing) * fall + math.log(1 - leverage)) / 2


@helper
def neighbourly_width(state: State, place: Array, group: int, without: int) -> float:
    """A variance for each axis that reaches about to the nearest two pieces."""
    nearest = second = math.inf
    for at in range(FIRST, FIRST + state.settings[0].pieces):
        if state.pieces[at].group == group and at != without:
            squared = 0.0
            for j in range(len(place)):
                squared += (place[j] - state.centres[at, j]) ** 2
            nearest, second = min(nearest, squared), min(second, max(nearest, squared))
    squared = (nearest + second) / 2 if second < math.inf else nearest
    return min(squared / max(len(place), 1), 1.0)


@helper
def _add(state: State, row: Array, label: int) -> None:
    settings, group, moments = state.settings[0], state.groups[label], state.moments
    point, place = state.vectors[POINT, : len(row)], state.vectors[PLACE, : len(row)]
    missing = standardise(state, row)
    at, squared = _likeliest(state, label, missing)
    if missing and at >= 0:
        distance(state, at, missing)
    filled = 0
    for j in range(len(row)):
        point[j] = row[j]
        if math.isnan(row[j]):
            place[j] = state.centres[at, j] + state.vectors[SOLVED, filled] if at >= 0 else 0.0
            point[j], filled = state.origin[j] + place[j] * state.scales[j], filled + 1
    settings.seen, group.seen = settings.seen + 1, group.seen + 1
    rate = max(settings.budget / group.seen, _LEAST_RATE)
    group.credit = min(group.credit + rate, settings.budget / 4 + 1)
    surprising = squared > _SURPRISE * group.surprise + 4 and group.credit >= 1
    if at >= 0:
        usual = min(squared, _SURPRISE * group.surprise + 4 * len(row))
        group.surprise += (usual - group.surprise) / min(group.seen - 1, 50)
    if at < 0 or surprising or (group.seen <= settings.remembered and squared > 0):
        at, group.credit = FIRST + settings.pieces, group.credit - surprising
        clear(moments, at)
        piece = state.pieces[at]
        piece.group, piece.factored = label, 0.0
        piece.width = neighbourly_width(state, place, label, at)
        settings.pieces, group.pieces = settings.pieces + 1, group.pieces + 1
    add_point(moments, at, point, 1.0, 1.0)
    for j in range(len(row)):
        state.centres[at, j] = (moments.means[at, j] - state.origin[j]) / state.scales[j]
        if math.isnan(row[j]):  # a guess has no spread, and must not narrow the piece
            moments.scatters[at, j, j] *= 1 + 1 / (2 * moments.counts[at])
        # One wild value may have a piece of its own, but must not set a feature's scale.
        count = moments.counts[WHOLE]
        variance = _LATITUDE**2 * moments.scatters[WHOLE, j, j] / count if count else 0.0
        point[j], _ = tame(point[j], moments.means[WHOLE, j], variance, settings.seen, 0)
    add_point(moments, WHOLE, point, 1.0, 1.0)
    if moments.counts[at] > _STALE * state.pieces[at].factored:
        prepare(state, at)


@kernel
def add_rows(state: State, rows: Array, groups: Array) -> int:
    """Add rows until the pool needs attention. Returns how many that took, negated if it does."""
    settings = state.settings[0]
    for i in range(len(rows)):
        _add(state, rows[i], groups[i])
        full = FIRST + settings.pieces == len(state.pieces)
        if (
            full
            or settings.seen >= settings.next_refresh
            or crowded(settings, state.groups[groups[i]])
        ):
            return -(i + 1)
    return len(rows)


@kernel
def renew_widths(state: State) -> None:
    for at in range(FIRST, FIRST + state.settings[0].pieces):
        piece = state.pieces[at]
        piece.width = neighbourly_width(state, state.centres[at], piece.group, at)


@helper
def _combine(state: State, at: int, other: int) -> None:
    counts, pieces = state.moments.counts, state.pieces
    share = counts[other] / (counts[at] + counts[other])
    pieces[at].width += share * (pieces[other].width - pieces[at].width)
    add_row(state.moments, at, state.moments, other, 1.0)


@kernel
def merge_cost(state: State, a: int, b: int) -> float:
    """Runnalls' bound on what the merge loses: the rise in count times log volume."""
    counts, pieces = state.moments.counts, state.pieces
    clear(state.moments, SPARE)
    _combine(state, SPARE, a)
    _combine(state, SPARE, b)
    before = counts[a] * pieces[a].log_volume + counts[b] * pieces[b].log_volume
    return max(counts[SPARE] * factor(state, SPARE)[1] - before, 0.0) + 1e-300


@kernel
def merge(state: State, a: int, b: int) -> int:
    """Merge into the row of the larger, and leave the other empty."""
    counts = state.moments.counts
    a, b = (a, b) if counts[a] >= counts[b] else (b, a)
    _combine(state, a, b)
    counts[b] = 0.0
    prepare(state, a)
    return a


@kernel
def prepare_stale(state: State, rows: Array) -> None:
    for at in rows:
        if state.pieces[at].factored != state.moments.counts[at]:
            prepare(state, at)


@kernel
def close_up(state: State) -> None:
    """Fill the empty rows from the end."""
    settings, (counts, means, scatters) = state.settings[0], state.moments
    for at in range(FIRST + settings.pieces - 1, FIRST - 1, -1):
        if counts[at] == 0:
            state.groups[state.pieces[at].group].pieces -= 1
            settings.pieces -= 1
            last = FIRST + settings.pieces
            counts[at] = counts[last]
            state.pieces[at] = state.pieces[last]
            for i in range(len(state.scales)):
                means[at, i], state.centres[at, i] = means[last, i], state.centres[last, i]
                for j in range(len(state.scales)):
                    scatters[at, i, j] = scatters[last, i, j]
                    state.whiteners[at, i, j] = state.whiteners[last, i, j]

"""A pool of Gaussian pieces in groups, each of which is a mixture within its own budget."""

import math
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from streamlearn.inputs.features import Features, past_values
from streamlearn.inputs.shards import lacking, stand_ins
from streamlearn.merging.merger import Merger
from streamlearn.merging.nearest import Nearest
from streamlearn.merging.stopping import Budget, Rule
from streamlearn.mixtures import growth
from streamlearn.mixtures.shapes import (
    FIRST,
    FULL,
    GROUP,
    PIECE,
    SETTINGS,
    WHOLE,
    State,
    covariance,
    evaluate,
    prepare_all,
)
from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array, Steady
from streamlearn.numerics.moments import Moments, add_row, scales_of, spread_of

FEATURE_LIMIT = 256
_INTERVAL = 2000  # the most examples between refreshes of the scales
_LEAST_SIZE = 1e-140  # a smaller size counts as zero, since its square may underflow
_FADED = 0.01  # a piece whose count has fallen below this is forgotten
_STRIDE = 16  # a small pool doubles its room, by up to this: more copies less, and wastes memory
_ADD, _EVALUATE = Steady(growth.add_rows), Steady(evaluate)
_MERGE_COST, _MERGE = Steady(growth.merge_cost), Steady(growth.merge)


@dataclass(frozen=True)
class Settings:
    """See `shapes.SETTINGS`."""

    budget: int
    remembered: int
    strength: float = 1.0
    width: float = 0.0
    floor: float = 1e-6
    tails: float = math.inf
    richest: int = FULL
    half_life: float = math.inf


class Gaussians:
    """Examples are rows with NaN where a feature is missing. Groups are numbered from 0.

    If `pooled`, a full piece's prior has the shape of the scatter within all the pieces.
    """

    def __init__(self, settings: Settings, pooled: bool = False) -> None:
        self.pooled = pooled
        record = np.zeros(1, SETTINGS)
        for name, value in asdict(settings).items():
            record[name] = value
        rows, none = FIRST + 1, np.zeros(0)
        kept = Moments.zeros(rows, 0), np.zeros(rows, PIECE), np.zeros(1, GROUP), none, none
        derived = np.zeros((0, 0)), np.zeros((rows, 0)), np.zeros((rows, 0, 0), np.float32)
        self.state = State(record, *kept, *derived, *_room(0))

    def __getstate__(self) -> dict[str, Any]:
        fields = dict(list(self.state._asdict().items())[: -len(_room(0))])
        return fields | {"pooled": self.pooled}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.pooled = fields["pooled"]
        room = _room(len(fields["scales"]))
        self.state = State(*(fields[name] for name in State._fields[: -len(room)]), *room)  # type: ignore[call-arg]

    def copy(self) -> "Gaussians":
        """As `deepcopy`, in a fraction of the time."""
        twin, (settings, moments, *rest) = object.__new__(type(self)), self.state
        moments = Moments(*(each.copy() for each in moments))
        twin.state = State(settings.copy(), moments, *(each.copy() for each in rest))
        twin.pooled = self.pooled
        return twin

    @property
    def rows(self) -> slice:
        """Where the pieces are in the state's arrays."""
        return slice(FIRST, FIRST + self.state.settings["pieces"][0])

    @property
    def seen(self) -> int:
        return int(self.state.settings["seen"][0])

    def covariance(self, row: int) -> tuple[int, Array]:
        """A piece's form, and its covariance in the caller's units."""
        scales = self.state.scales
        matrix = np.empty((len(scales), len(scales)))
        return covariance(self.state, row, matrix), matrix * np.outer(scales, scales)

    def log_sums(self, rows: Array) -> Array:
        """For each row and group, the log of the group's count times its density there."""
        out = np.empty((len(rows), len(self.state.groups)))
        _EVALUATE.call(self.state, np.ascontiguousarray(rows), out)
        return out

    def likeliest_group(self, row: Array) -> int:
        out = np.empty(len(self.state.groups))
        _EVALUATE.call(self.state, row[None], out[None])
        return int(out.argmax())

    def widen(self, values: Array) -> None:
        """Take on new features, given their first values."""
        self._add_axes(past_values(values) if self.seen else values)
        if self.seen:
            self.rescale()
            self.state.settings["next_refresh"] = self.seen + 8

    def merged(self, features: Features, other: "Gaussians", known: Features, groups: Array) -> Any:
        """A pool and its features with the pieces of another, whose group g is `groups[g]` here."""
        sides = (deepcopy(self), deepcopy(features)), (deepcopy(other), deepcopy(known))
        for (pool, own), source, names in zip(sides, (other, self), (known, features), strict=True):
            new = lacking(own, names)
            means, variances = spread_of(source.state.moments, WHOLE, names.find(new))
            past, axes = stand_ins(means, variances), len(own) + np.arange(len(new))
            pool._add_axes(past)
            counts, _, scatters = pool.state.moments
            scatters[:, axes, axes] = np.outer(counts, variances * (past == means))
            own.adopt(new)
        (ours, features), (theirs, known) = sides
        if theirs.seen:
            ours._take(theirs, known.find(features.names), groups)
        return ours, features

    def _take(self, other: "Gaussians", order: Array, groups: Array) -> None:
        count, theirs = other.rows.stop - FIRST, other.state
        self.make_room(count + 1)
        self.ensure_groups(int(groups.max()) + 1)
        state, new = self.state, slice(self.rows.stop, self.rows.stop + count)
        moments, settings = theirs.moments.along(order), state.settings[0]
        add_row(state.moments, WHOLE, moments, WHOLE, 1.0)
        for ours, added in zip(
            (*state.moments, state.pieces), (*moments, theirs.pieces), strict=True
        ):
            ours[new] = added[other.rows]
        state.pieces["group"][new] = groups[state.pieces["group"][new]]
        for name in ("pieces", "seen"):
            state.groups[name][groups] += theirs.groups[name]
            settings[name] += theirs.settings[name][0]
        surprises = state.groups["surprise"]
        surprises[groups] = np.maximum(surprises[groups], theirs.groups["surprise"])
        settings.refreshed = settings.seen
        self._refresh()
        for group in groups.tolist():
            self.merge_group(group, Budget(int(growth.most_pieces(settings, state.groups[group]))))

    def _add_axes(self, past: Array) -> None:
        state, dims = self.state, len(self.state.scales) + len(past)
        self.state = State(
            *(state.settings, state.moments.with_axes(len(state.scales), past)),
            *(state.pieces, state.groups, np.append(state.origin, past)),
            *(grown(state.scales, (dims,), 1), np.eye(dims), grown(state.centres, (0, dims))),
            *(grown(state.whiteners, (0, dims, dims)), *_room(dims)),
        )

    def ensure_groups(self, count: int) -> None:
        self.state = self.state._replace(groups=grown(self.state.groups, (count,)))

    def add(self, rows: Array, groups: Array) -> None:
        rows, groups = np.ascontiguousarray(rows), np.ascontiguousarray(groups, np.int64)
        while (done := _ADD.call(self.state, rows, groups)) < 0:
            self.tidy(int(groups[-done - 1]))
            rows, groups = rows[-done:], groups[-done:]

    def tidy(self, group: int) -> None:
        """Do whatever is due after an example has joined a group."""
        settings = self.state.settings[0]
        if settings.seen >= settings.next_refresh:
            self._refresh()
        if growth.crowded(settings, self.state.groups[group]):
            self.merge_group(group, Budget(int(settings.budget)))
        self.make_room(1)

    def make_room(self, extra: int) -> None:
        state, rows = self.state, self.rows.stop + extra
        if rows > len(state.pieces):
            rows += max(rows // 4, min(rows, _STRIDE))
            self.state = state._replace(
                moments=state.moments.with_room(rows),
                pieces=grown(state.pieces, (rows,)),
                centres=grown(state.centres, (rows, 0)),
                whiteners=grown(state.whiteners, (rows, 0, 0)),
            )

    def merge_group(self, group: int, stop: Rule) -> None:
        state = self.state
        members = FIRST + np.flatnonzero(state.pieces["group"][self.rows] == group)
        growth.prepare_stale(state, members)
        cost, merge = partial(_MERGE_COST.call, state), partial(_MERGE.call, state)
        merger: Merger[int] = Merger(cost, merge, stop, Nearest(state.centres.__getitem__))
        merger.extend(members.tolist())
        merger.run()
        growth.close_up(state)

    def rescale(self) -> None:
        """Bring the standard units, and all that depends on them, up to date."""
        state, rows = self.state, self.rows
        counts, means, scatters = state.moments
        scales, varies = scales_of(state.moments, WHOLE)
        if not varies.all():
            # What has never varied is given a scale from its size, or else of one.
            sizes = np.where(abs(means[WHOLE]) < _LEAST_SIZE, 1, abs(means[WHOLE]))
            scales = np.where(varies, scales, sizes)
        state.scales[:], state.origin[:] = scales, means[WHOLE]
        if self.pooled:
            within = scatters[rows].sum(axis=0) / np.outer(state.scales, state.scales)
            spare, dims = np.maximum(counts[rows] - 1, 0).sum(), len(scales)
            state.base[:] = (within + 0.25 * dims * np.eye(dims)) / (spare + dims)
        state.centres[rows] = (means[rows] - state.origin) / state.scales
        growth.renew_widths(state)
        prepare_all(state)

    def _refresh(self) -> None:
        state, rows = self.state, self.rows
        settings, (counts, _, scatters) = state.settings[0], state.moments
        keep = 0.5 ** ((settings.seen - settings.refreshed) / settings.half_life)
        if keep < 1:
            counts *= keep
            scatters *= keep
            counts[rows][counts[rows] < min(_FADED, counts[rows].max())] = 0
            growth.close_up(state)
        self.rescale()
        step = min(settings.seen // 4, _INTERVAL, settings.half_life / 8)
        settings.refreshed, settings.next_refresh = settings.seen, settings.seen + max(step, 1)


def _room(dims: int) -> tuple[Array, Array, Array]:
    return np.zeros((dims + 1, dims + 1)), np.zeros((3, dims)), np.zeros(dims, np.float32)

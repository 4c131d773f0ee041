"""The polynomial whose worst error is least, by the exchange method of Remez and Stiefel."""

import math

from streamlearn.numerics.compile import EPSILON, Array, Record, helper, inlined, record
from streamlearn.numerics.instants import elapsed
from streamlearn.numerics.polynomials import TERMS, value_at

# What a polynomial must pass through at one time: `middle` give or take `slack`.
GATE = record(x="f8", middle="f8", slack="f8")

EXCHANGE = record(
    reference=("i8", TERMS + 1),  # gates that the polynomial misses equally, on alternate sides
    middles=("f8", TERMS + 1),  # divided differences over them
    slacks=("f8", TERMS + 1),
    coefficients=("f8", TERMS),
)

# A handful of exchanges is usual. Giving up costs a piece, never the bound.
_MOST_EXCHANGES = 40


@inlined
def slack_for(tolerance: float, origin: float, value: float) -> float:
    """The tolerance, less what rounding may add when a piece is evaluated.

    Quantised data meets the bound exactly. Staying a billionth inside it makes such ties fall the
    same way in any units.
    """
    return max(tolerance * (1 - 1e-9) - 8 * EPSILON * (abs(origin) + abs(value)), 0.0)


@helper
def make_gates(times: Array, values: Array, tolerance: float, gates: Array) -> int:
    """One gate for each distinct time, measured from the first point; -1 if one is shut."""
    size, origin = 0, values[0]
    for i in range(len(times)):
        x, y = elapsed(times[0], times[i]), values[i] - origin
        slack = slack_for(tolerance, origin, values[i])
        if size and gates[size - 1].x == x:
            size -= 1
            low = max(y - slack, gates[size].middle - gates[size].slack)
            high = min(y + slack, gates[size].middle + gates[size].slack)
            y, slack = (low + high) / 2, (high - low) / 2
        if slack <= 0:
            return -1
        gates[size].x, gates[size].middle, gates[size].slack = x, y, slack
        size += 1
    return size


@helper
def pass_through(gates: Array, degree: int, work: Record, enough: float) -> bool:
    """Look for a polynomial through all the gates, of which there are at least `degree + 2`.

    The search ends early once no gate is missed by more than `enough` of its slack.
    """
    size, reference = degree + 2, work.reference
    spare = len(gates) - size
    for k in range(size):
        u = k / (size - 1)
        reference[k] = k + int(spare * u * u * (3 - 2 * u))
    worst = math.inf
    for _ in range(_MOST_EXCHANGES):
        level = _level(gates, degree, work)
        if not abs(level) <= 1:
            return False
        at, signed = 0, 0.0
        for i in range(len(gates)):
            miss = (gates[i].middle - value_at(work.coefficients, gates[i].x)) / gates[i].slack
            if not abs(miss) <= abs(signed):
                at, signed = i, miss
        worst = abs(signed)
        if worst <= max(enough, abs(level) * (1 + 1e-12)):
            break
        if not _exchange(reference, size, at, (signed > 0) == (level > 0)):
            break
    return worst <= 1


@helper
def _level(gates: Array, degree: int, work: Record) -> float:
    """Fit the reference gates, and return the share of its slack by which the first is missed."""
    size, reference, c = degree + 2, work.reference, work.coefficients
    middles, slacks = work.middles, work.slacks
    for k in range(size):
        middles[k] = gates[reference[k]].middle
        slacks[k] = gates[reference[k]].slack * (1 - 2 * (k & 1))
    for order in range(1, size):
        for k in range(size - 1, order - 1, -1):
            width = gates[reference[k]].x - gates[reference[k - order]].x
            middles[k] = (middles[k] - middles[k - 1]) / width
            slacks[k] = (slacks[k] - slacks[k - 1]) / width
    level = middles[size - 1] / slacks[size - 1]
    for k in range(TERMS):
        c[k] = 0.0
    for k in range(degree, -1, -1):  # from Newton's form to powers
        x = gates[reference[k]].x
        for j in range(degree, 0, -1):
            c[j] = c[j - 1] - x * c[j]
        c[0] = middles[k] - level * slacks[k] - x * c[0]
    return level


@helper
def _exchange(reference: Array, size: int, gate: int, like_first: bool) -> bool:
    """Bring a gate into the reference so that the misses still alternate, unless it is in."""
    after = 0
    while after < size and reference[after] < gate:
        after += 1
    if after < size and reference[after] == gate:
        return False
    at = after if like_first == (after % 2 == 0) else after - 1
    if at < 0:
        for k in range(size - 1, 0, -1):
            reference[k] = reference[k - 1]
    elif at == size:
        for k in range(size - 1):
            reference[k] = reference[k + 1]
    reference[min(max(at, 0), size - 1)] = gate
    return True

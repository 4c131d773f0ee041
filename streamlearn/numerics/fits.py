"""Least-squares polynomial fits that grow by a point, or by another fit, in constant time.

A fit is the triangular factor of its points, kept by square-root-free Givens rotations (Gentleman,
1973). Unlike sums of powers it loses no digits on a long steep line, and it holds the fit of every
lower degree as well: term k alone explains `weight[k] * target[k] ** 2` of the squared error.

`terms` is the number of coefficients kept: one more than the highest degree.
"""

from streamlearn.numerics.compile import Array, Record, helper, inlined, local, record
from streamlearn.numerics.instants import elapsed
from streamlearn.numerics.polynomials import TERMS

_CELLS = TERMS * (TERMS - 1) // 2

FIT = record(
    start="c16",  # times are measured from here, the first point added...
    origin="f8",  # ...and values from here
    end="c16",  # the last point added
    count="i8",
    residual="f8",  # squared error that no term explains
    weight=("f8", TERMS),
    target=("f8", TERMS),
    factor=("f8", _CELLS),  # above the unit diagonal, column by column
)

empty_fit = local(FIT)

# A term whose column is this small beside the one before is rounding, not data.
_RANK_LEVEL = 1e-20


@inlined
def assign(fit: Record, other: Record) -> None:
    fit.start, fit.origin, fit.end = other.start, other.origin, other.end
    fit.count, fit.residual = other.count, other.residual
    for k in range(TERMS):
        fit.weight[k], fit.target[k] = other.weight[k], other.target[k]
    for k in range(_CELLS):
        fit.factor[k] = other.factor[k]


@inlined
def _pivot(fit: Record, k: int, weight: float, x: float, y: float) -> tuple[float, float, float]:
    """Rotate a row into term k: its weight and value afterwards, and the gain for later columns."""
    total = fit.weight[k] + weight * x * x
    if total == 0:
        return weight, y, 0.0
    share = weight / total
    weight = share * fit.weight[k]
    fit.weight[k] = total
    y -= x * fit.target[k]
    fit.target[k] += share * x * y
    return weight, y, share * x


@inlined
def _eliminate(fit: Record, cell: int, gain: float, pivot: float, x: float) -> float:
    x -= pivot * fit.factor[cell]
    fit.factor[cell] += gain * x
    return x


@inlined
def _add_row(
    fit: Record, terms: int, weight: float, row: tuple[float, float, float, float], y: float
) -> None:
    x0, x1, x2, x3 = row
    weight, y, gain0 = _pivot(fit, 0, weight, x0, y)
    if terms > 1:
        x1 = _eliminate(fit, 0, gain0, x0, x1)
        weight, y, gain1 = _pivot(fit, 1, weight, x1, y)
        if terms > 2:
            x2 = _eliminate(fit, 2, gain1, x1, _eliminate(fit, 1, gain0, x0, x2))
            weight, y, gain2 = _pivot(fit, 2, weight, x2, y)
            if terms > 3:
                x3 = _eliminate(fit, 4, gain1, x1, _eliminate(fit, 3, gain0, x0, x3))
                weight, y, _ = _pivot(fit, 3, weight, _eliminate(fit, 5, gain2, x2, x3), y)
    fit.residual += weight * y * y


@inlined
def add_point(fit: Record, terms: int, time: complex, value: float) -> None:
    if fit.count == 0:
        fit.start = time
        fit.origin = value
    x = elapsed(fit.start, time)
    _add_row(fit, terms, 1.0, (1.0, x, x * x, x * x * x), value - fit.origin)
    fit.end = time
    fit.count += 1


@helper
def add_fit(fit: Record, terms: int, other: Record) -> None:
    """Add all the points of another fit, by moving its rows to this fit's origin."""
    if fit.count == 0:
        fit.start = other.start
        fit.origin = other.origin
    h = elapsed(fit.start, other.start)
    f = other.factor
    rows = (
        (1.0, f[0], f[1], f[3]),
        (0.0, 1.0, f[2], f[4]),
        (0.0, 0.0, 1.0, f[5]),
        (0.0, 0.0, 0.0, 1.0),
    )
    for k in range(terms):
        a, b, c, d = rows[k]
        moved = (a, b + h * a, c + h * (2 * b + h * a), d + h * (3 * c + h * (3 * b + h * a)))
        value = other.target[k] + a * (other.origin - fit.origin)
        _add_row(fit, terms, other.weight[k], moved, value)
    fit.residual += other.residual
    fit.end = other.end
    fit.count += other.count


@inlined
def explained(fit: Record, k: int) -> float:
    """The squared error that term k removes from the fit of the degree below."""
    return fit.weight[k] * fit.target[k] * fit.target[k]


@inlined
def supports(fit: Record, degree: int) -> bool:
    """Whether there are more points than coefficients, at enough distinct times, for a curve."""
    span = elapsed(fit.start, fit.end)
    least = _RANK_LEVEL * span * span * fit.weight[degree - 1]
    return fit.count > degree + 1 and fit.weight[degree] > least


@helper
def solve(fit: Record, degree: int, c: Array) -> float:
    """Write the coefficients of the best polynomial of a degree, and return its squared error."""
    error = fit.residual
    for k in range(TERMS - 1, -1, -1):
        c[k] = 0.0
        if k > degree:
            error += explained(fit, k)
        else:
            c[k] = fit.target[k]
            for j in range(k + 1, degree + 1):
                c[k] -= fit.factor[j * (j - 1) // 2 + k] * c[j]
    c[0] += fit.origin
    return error

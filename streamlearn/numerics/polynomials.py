"""Polynomials of up to the third degree, as four coefficients, lowest power first."""

from streamlearn.numerics.compile import Array, helper, inlined

TERMS = 4


@inlined
def value_at(c: Array, x: float) -> float:
    """Kernels and callers evaluate through this alone, so they round alike."""
    return c[0] + x * (c[1] + x * (c[2] + x * c[3]))


@inlined
def slope_at(c: Array, x: float) -> float:
    return c[1] + x * (2 * c[2] + x * 3 * c[3])


@helper
def widest_gap(inner: Array, span: float, outer: Array, offset: float) -> float:
    """An upper bound on |inner(x) - outer(offset + x)| for x from 0 to span, exact for lines.

    A cubic lies between the least and the greatest of its four Bernstein coefficients.
    """
    first = inner[0] - value_at(outer, offset)
    last = value_at(inner, span) - value_at(outer, offset + span)
    second = first + (inner[1] - slope_at(outer, offset)) * span / 3
    third = last - (slope_at(inner, span) - slope_at(outer, offset + span)) * span / 3
    return max(abs(first), abs(second), abs(third), abs(last))

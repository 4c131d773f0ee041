"""Points in time, exact for every kind of clock.

A float cannot hold epoch nanoseconds and an integer cannot hold fractions, so an instant is the sum
of two floats, kept as the two parts of a complex number. The second part is zero unless the first
cannot hold the whole. Kernels only ever use differences, which makes them blind to a shift in time.
"""

from streamlearn.numerics.compile import inlined


@inlined
def elapsed(start: complex, end: complex) -> float:
    """Ticks from one instant to another."""
    return (end.real - start.real) + (end.imag - start.imag)

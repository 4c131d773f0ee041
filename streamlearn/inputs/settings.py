"""Checks for constructor arguments."""

import math
from numbers import Integral, Real


def amount(name: str, value: object) -> float:
    """A finite number that is not negative."""
    if (
        isinstance(value, bool)
        or not isinstance(value, (float, Real))
        or not 0 <= float(value) < math.inf
    ):
        raise ValueError(f"{name} must be a finite number, 0 or more, not {value!r}")
    return float(value)


def whole(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """A whole number within a range."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        allowed = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number, {allowed}, not {value!r}")
    return int(value)


def share(name: str, value: object) -> float:
    """A number between 0 and 1."""
    if not isinstance(value, (float, Real)) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}")
    return float(value)

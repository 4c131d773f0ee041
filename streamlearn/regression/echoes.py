"""Misses remembered by a feature's exact value.

A number is often a code: a shop, a machine, an hour. Nearby codes say little about each other,
but the last misses for the very same one do. A measurement never repeats, and so says nothing here.
"""

import math

from streamlearn.numerics.compile import Array, helper, inlined

SLOTS = 251  # values remembered for each feature
_FADE = 0.5  # how much of a value's echo its next miss replaces
_KEEP, _CAUTION = 0.998, 0.05  # in learning how far each feature's echoes come true


@inlined
def _slot(value: float) -> int:
    """Consecutive whole numbers get slots of their own, and most short decimals do."""
    return int(abs(value) * 1000 % 1e15 + 0.5) % SLOTS if not math.isnan(value) else 0


@helper
def recall(echoes: Array, loudness: Array, row: Array) -> float:
    """`echoes[k, slot]` is a value and its echo; `loudness[k]` is Σ echo·miss and Σ echo²."""
    total = 0.0
    for k in range(len(row)):
        value, echo = echoes[k, _slot(row[k])]
        if value == row[k] and loudness[k, 0] > 0:
            total += echo * min(loudness[k, 0] / loudness[k, 1], 1.0) ** 2
    return total


@helper
def remember(echoes: Array, loudness: Array, row: Array, miss: float) -> None:
    for k in range(len(row)):
        entry = echoes[k, _slot(row[k])]
        if entry[0] == row[k]:
            loudness[k, 0] = _KEEP * loudness[k, 0] + entry[1] * miss
            loudness[k, 1] = _KEEP * loudness[k, 1] + entry[1] ** 2 + _CAUTION * miss * miss
            entry[1] += _FADE * (miss - entry[1])
        else:
            entry[0], entry[1] = row[k], _FADE * miss

"""A benchmark's rows, and the measuring that they share."""

import time
from collections.abc import Callable, Iterable
from statistics import geometric_mean
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    ours: str
    peer: str
    target: str
    met: bool | None


def seconds(call: Callable[[], object], budget: float = 0.2, most: int = 25) -> float:
    """The best time of as many calls as fit the budget. Compile kernels before calling this."""
    times: list[float] = []
    while sum(times) < budget and len(times) < most:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def speed_row(
    what: str,
    peer: str,
    times: Iterable[tuple[float, float]],
    target: float | None,
    per: str = "point",
) -> Row:
    """A row from our and the peer's seconds for one point of each input."""
    ours, theirs = zip(*times, strict=True)
    ratios = [b / a for a, b in zip(ours, theirs, strict=True)]
    ratio, each = geometric_mean(ratios), f"{'an' if per[0] in 'aeiou' else 'a'} {per}"
    return Row(
        what,
        f"{_duration(geometric_mean(ours))} {each}: {ratio:.3g}x (least {min(ratios):.3g}x)",
        f"{peer} {_duration(geometric_mean(theirs))}",
        f"{target:.2g}x" if target else "",
        ratio >= target if target else None,
    )


def ratio_row(what: str, peer: str, ratios: list[float], target: float | None) -> Row:
    """A row from ratios to a peer, of which less is better."""
    ratio = geometric_mean(ratios)
    ours = f"{ratio:.3f} (worst {max(ratios):.3f})"
    return Row(what, ours, peer, f"{target}" if target else "", ratio <= target if target else None)


def _duration(time: float) -> str:
    return f"{time * 1e9:.0f} ns" if time < 1e-6 else f"{time * 1e6:,.1f} µs"

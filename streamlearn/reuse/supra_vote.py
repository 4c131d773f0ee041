"""The experts' opinions of one example, and their blend by how well each mix has predicted."""

import math
from itertools import product
from typing import Any

import numpy as np

from streamlearn.numerics.compile import Array, helper, inlined, kernel

EXPERTS = ("features", "relevant features", "linear", "supports", "frequency")
PLAIN, RELEVANT, LINEAR, SUPPORTS, FREQUENCY = range(len(EXPERTS))
STEPS = np.array([1, 1, 0.25, 1, 0.5])
"""A mix multiplies the experts' probabilities, each raised to 0, 1 or 2 of these steps."""
MIXES = np.array(
    [
        (*near, linear, supports, frequency)
        for near in ((0, 0), (1, 0), (2, 0), (0, 1), (0, 2))
        for linear, supports, frequency in product(range(3), range(3), range(2))
    ][1:]
)

SOFTENING = 0.01  # of the mean squared distance: less trusts an exact match more
DOUBT = 1e-4  # added to each probability: less lets one expert veto a class
FARTHEST = 1e6  # in standard units, so that squares stay within single precision
FORGETTING = 0.998  # lower follows a change in the best mix sooner, and is noisier
MOST_REGRET = 20.0  # in nats: lower lets a poor mix return sooner, and disturb more
# The prior over mixes, in nats. With one example a class nothing can be tested, and only the
# supports know anything. That trust fades, and then the supports have to earn their place.
FIRST_TRUST = 6.0  # higher helps the first few labels, unless the supports are junk
SUSPICION = 1.5  # higher makes junk supports more harmless, and good ones slower to help
LINEAR_TRUST = 1.0  # higher helps where classes are blobs, and hurts where they are not
FADING = 2.0  # the number of tests at which the first trust has halved
_STRIP = 32  # rows transposed at a time: more makes longer loops, and fits the cache less well


class Ballot:
    """Working space for one example, which holds the outcome until the model next learns."""

    def __init__(self, width: int, room: int, kinds: int) -> None:
        self.example: dict[Any, Any] | None = None
        self.row = np.empty(width)
        self.query = np.empty((width, 1), np.float32)
        self.distances = np.empty((len(EXPERTS), room), np.float32)
        self.opinions = np.empty((len(EXPERTS), kinds))
        self.powers = np.empty((len(EXPERTS), 3, kinds))
        self.mixed = np.empty((len(MIXES), kinds))
        self.chances = np.empty(kinds)


@inlined
def clipped(value: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    value = low if value < low else value
    return high if value > high else value


@inlined
def standard(value: float, low: float, high: float, centre: float, gain: float) -> float:
    """A value within its fences, in standard units. NaN stays NaN."""
    return clipped((clipped(value, low, high) - centre) * gain, -FARTHEST, FARTHEST)


@kernel
def standardise(
    values: Array, low: Array, high: Array, centre: Array, gain: Array, points: Array, start: int
) -> None:
    """Write rows of values as columns of `points`, from `start` on."""
    if len(values) == 1:
        for j in range(values.shape[1]):
            points[j, start] = standard(values[0, j], low[j], high[j], centre[j], gain[j])
        return
    for first in range(0, len(values), _STRIP):
        strip = values[first : first + _STRIP]
        for j in range(values.shape[1]):
            out = points[j, start + first :]
            least, most, middle, factor = low[j], high[j], centre[j], gain[j]
            for i in range(len(strip)):
                out[i] = standard(strip[i, j], least, most, middle, factor)


@helper
def measure(query: Array, points: Array, weights: Array, size: int, distances: Array) -> None:
    """Weighted squared distances. A remembered gap counts as a typical value would."""
    for i in range(size):
        distances[i] = 0
    for j in range(len(query)):
        value, weight, column = query[j], np.float32(weights[j]), points[j]
        if weight > 0 and not math.isnan(value):
            typical = value * value + np.float32(1)
            for i in range(size):
                gap = column[i] - value
                distances[i] += weight * (gap * gap if gap == gap else typical)


@helper
def nearest(distances: Array, classes: Array, opinion: Array) -> None:
    """Each class's odds, from its nearest piece."""
    total = 0.0
    for k in range(len(opinion)):
        opinion[k] = math.inf
    for i in range(len(classes)):
        total += distances[i]
        if distances[i] < opinion[classes[i]]:
            opinion[classes[i]] = distances[i]
    for k in range(len(opinion)):
        opinion[k] = (opinion[k] * len(classes) / total + SOFTENING) ** -2 if total > 0 else 1.0


@helper
def normalise(odds: Array, floor: float) -> None:
    total = 0.0
    for k in range(len(odds)):
        total += odds[k]
    for k in range(len(odds)):
        odds[k] = odds[k] / total + floor


@helper
def softmax(scores: Array) -> None:
    best = -math.inf
    for k in range(len(scores)):
        best = max(best, scores[k])
    for k in range(len(scores)):
        scores[k] = math.exp(scores[k] - best)
    normalise(scores, 0.0)


@kernel
def consult(
    query: Array,
    points: Array,
    classes: Array,
    plain: Array,
    relevant: Array,
    slopes: Array,
    distances: Array,
    opinions: Array,
) -> None:
    """The first four experts' odds for each class. The last column of `slopes` is the intercept."""
    size, raw = len(classes), len(plain)
    measure(query[:raw], points[:raw], plain, size, distances[PLAIN])
    measure(query[:raw], points[:raw], relevant[:raw], size, distances[RELEVANT])
    measure(query[raw:], points[raw:], relevant[raw:], size, distances[SUPPORTS])
    for expert in (PLAIN, RELEVANT, SUPPORTS):
        nearest(distances[expert], classes, opinions[expert])
    for k in range(len(slopes)):
        score = slopes[k, raw]
        for j in range(raw):
            if not math.isnan(query[j]):
                score += slopes[k, j] * query[j]
        opinions[LINEAR, k] = score
    softmax(opinions[LINEAR])


@kernel
def within_reach(distances: Array, shares: Array, classes: Array, klass: int, reach: float) -> int:
    """The class's nearest piece by all the experts' distances, or -1 if it is out of reach."""
    found = -1
    for i in range(len(classes)):
        if classes[i] == klass:
            distance = 0.0
            for expert in (PLAIN, RELEVANT, SUPPORTS):
                distance += shares[expert] * distances[expert, i]
            if distance <= reach:
                found, reach = i, distance
    return found


@kernel
def blend(opinions: Array, trust: Array, powers: Array, mixed: Array, chances: Array) -> None:
    """Each mix's probabilities, and their average by `trust`."""
    count = len(chances)
    for expert in range(len(opinions)):
        normalise(opinions[expert], DOUBT)
        for k in range(count):
            step = opinions[expert, k]
            if STEPS[expert] != 1:
                step **= STEPS[expert]
            powers[expert, 0, k], powers[expert, 1, k], powers[expert, 2, k] = 1, step, step * step
    for k in range(count):
        chances[k] = 0
    for mix in range(len(mixed)):
        a, b, c = MIXES[mix, PLAIN], MIXES[mix, RELEVANT], MIXES[mix, LINEAR]
        d, e, total = MIXES[mix, SUPPORTS], MIXES[mix, FREQUENCY], 0.0
        for k in range(count):
            odds = powers[PLAIN, a, k] * powers[RELEVANT, b, k] * powers[LINEAR, c, k]
            mixed[mix, k] = odds = odds * powers[SUPPORTS, d, k] * powers[FREQUENCY, e, k]
            total += odds
        for k in range(count):
            mixed[mix, k] = chance = mixed[mix, k] / total
            chances[k] += trust[mix] * chance


@kernel
def score(mixed: Array, truth: int, regrets: Array) -> None:
    """Add each mix's log loss, and keep the sums relative to the best."""
    least = math.inf
    for mix in range(len(regrets)):
        regrets[mix] = FORGETTING * regrets[mix] - math.log(mixed[mix, truth] + DOUBT)
        least = min(least, regrets[mix])
    for mix in range(len(regrets)):
        regrets[mix] = min(regrets[mix] - least, MOST_REGRET)


@kernel
def weigh(regrets: Array, tests: int, supported: bool, trust: Array) -> None:
    """The posterior probability of each mix."""
    untested = FADING / (FADING + tests)
    for mix in range(len(regrets)):
        steps = MIXES[mix]
        near, linear = steps[PLAIN] + steps[RELEVANT] > 0, steps[LINEAR] > 0
        first = later = 0.0
        if steps[SUPPORTS]:
            later -= SUSPICION
            if not (near or linear):
                first += FIRST_TRUST
        if linear:
            later += LINEAR_TRUST if near else 2 * LINEAR_TRUST
        trust[mix] = untested * first + (1 - untested) * later - regrets[mix]
        if steps[SUPPORTS] and not supported:
            trust[mix] = -math.inf
    softmax(trust)

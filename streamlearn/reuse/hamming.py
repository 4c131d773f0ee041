"""Bit-packed codes, and the search for the nearest.

`planes[p, w, i]` holds bit p of the codes in 64 columns of row i. Rows lie side by side, so one
instruction compares several. Distances are integers, weighted or not, so that ties are exact.
"""

import numpy as np

from streamlearn.numerics.compile import Array, bit_count, helper, inlined, kernel, record
from streamlearn.numerics.nearest import lowest_bit

ROW = record(label="i8", count="i8")
# For each class: its least distance, the examples at that distance, and the first row among them.
NEAREST = record(distance="i8", votes="i8", row="i8")
FAR = 1 << 62
UNIT = 1 << 36  # a weight of one
BLOCK = 256  # rows whose distances stay in the fastest cache
_BYTE = np.uint64(255)

Index = tuple[Array, Array, Array, Array, Array]
"""The planes, the rows, the tables of weights (if any), and room for a query and a block."""


@kernel
def pack(code: Array, query: Array) -> None:
    """Write a code's planes, then a mask of the columns whose code a stored row could have."""
    depth = len(query) - 1
    for w in range(query.shape[1]):
        part = code[64 * w : 64 * w + 64]
        for p in range(depth + 1):
            word = np.uint64(0)
            for k in range(len(part)):
                bit = part[k] >> depth == 0 if p == depth else (part[k] >> p) & 1 == 1
                word |= np.uint64(bit) << np.uint64(k)
            query[p, w] = word


@kernel
def tabulate(weights: Array, tables: Array) -> None:
    """For each byte of a word of differences, the weight of each of its values."""
    for byte in range(len(tables)):
        tables[byte, 0] = 0
        for bit in range(8):
            k, size = 8 * byte + bit, 1 << bit
            weight = int(weights[k] * UNIT + 0.5) if k < len(weights) else 0
            low, high = tables[byte, :size], tables[byte, size : 2 * size]
            for value in range(size):
                high[value] = low[value] + weight


@inlined
def _differences(planes: Array, query: Array, w: int, i: int) -> np.uint64:
    word = np.uint64(0)
    for p in range(len(planes)):
        word |= planes[p, w, i] ^ query[p, w]
    return word & query[len(planes), w]


@inlined
def _mask(query: Array, w: int) -> np.uint64:
    return query[1, w] if w < query.shape[1] else np.uint64(0)


@helper
def _measure(planes: Array, query: Array, tables: Array, start: int, distances: Array) -> None:
    size, words, w = len(distances), planes.shape[1], 0
    for i in range(size):
        distances[i] = 0
    while w < words:
        if len(tables):
            for i in range(size):
                word = _differences(planes, query, w, start + i)
                for byte in range(8):
                    distances[i] += tables[8 * w + byte, (word >> np.uint64(8 * byte)) & _BYTE]
        elif len(planes) == 1:  # two labels a support, which is the case to make fast
            at, last = slice(start, start + size), words - 1
            u, v, x = min(w + 1, last), min(w + 2, last), min(w + 3, last)
            a, b, c, d = planes[0, w, at], planes[0, u, at], planes[0, v, at], planes[0, x, at]
            wanted = query[0, w], query[0, u], query[0, v], query[0, x]
            masks = query[1, w], _mask(query, w + 1), _mask(query, w + 2), _mask(query, w + 3)
            for i in range(size):
                distances[i] += (
                    bit_count((a[i] ^ wanted[0]) & masks[0])
                    + bit_count((b[i] ^ wanted[1]) & masks[1])
                    + bit_count((c[i] ^ wanted[2]) & masks[2])
                    + bit_count((d[i] ^ wanted[3]) & masks[3])
                )
            w += 3
        else:
            for i in range(size):
                distances[i] += bit_count(_differences(planes, query, w, start + i))
        w += 1


@kernel
def search(index: Index, size: int, code: Array, nearest: Array, every_class: bool) -> int:
    """The class of the nearest row. A tie goes to the most examples, then to the earliest class.

    `nearest` is filled for the classes that tie, or for `every_class`.
    """
    planes, rows, tables, query, block = index
    pack(code, query)
    for c in range(len(nearest)):
        nearest[c].distance, nearest[c].votes = FAR, 0
    least = FAR
    for start in range(0, size, BLOCK):
        distances = block[: min(BLOCK, size - start)]
        _measure(planes, query, tables, start, distances)
        lowest = FAR
        for i in range(len(distances)):
            lowest = min(lowest, distances[i])
        least = min(least, lowest)
        limit = FAR if every_class else least
        for first in range(0, len(distances) if lowest <= limit else 0, 64):
            part, hits = distances[first : first + 64], np.uint64(0)
            for k in range(len(part)):
                hits |= np.uint64(part[k] <= limit) << np.uint64(k)
            while hits:
                i, hits = first + lowest_bit(hits), hits & (hits - np.uint64(1))
                row = rows[start + i]
                best = nearest[row.label]
                if distances[i] < best.distance:
                    best.distance, best.votes, best.row = distances[i], 0, start + i
                best.votes += row.count if distances[i] == best.distance else 0
    winner, votes = 0, 0
    for c in range(len(nearest)):
        if nearest[c].distance == least and nearest[c].votes > votes:
            winner, votes = c, nearest[c].votes
    return winner


@kernel
def apart(planes: Array, a: int, b: int) -> int:
    total = 0
    for w in range(planes.shape[1]):
        word = np.uint64(0)
        for p in range(len(planes)):
            word |= planes[p, w, a] ^ planes[p, w, b]
        total += bit_count(word)
    return total


@kernel
def link(planes: Array, query: Array, distances: Array, neighbours: Array) -> None:
    """Find each row's nearest earlier row, which joins them all, and its nearest later one."""
    size = planes.shape[2]
    no_tables = neighbours[:0]
    for i in range(size):
        for w in range(planes.shape[1]):
            for p in range(len(planes)):
                query[p, w] = planes[p, w, i]
            query[len(planes), w] = ~np.uint64(0)
        _measure(planes, query, no_tables, 0, distances)
        for side, (first, stop) in enumerate(((0, i), (i + 1, size))):
            least, neighbours[i, side] = FAR, i
            for j in range(first, stop):
                if distances[j] < least:
                    least, neighbours[i, side] = distances[j], j

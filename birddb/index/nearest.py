"""The k nearest codes that each query has met so far, for the kernel in `scanning`.

Distances are small whole numbers, so a tally of each does the work of a heap.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numba
import numpy as np

from birddb.arrays import Bools, Bytes, Ints
from birddb.index.simd import (
    BARS,
    DIGITS,
    LANES,
    WORDS,
    count_bits,
    low_bytes,
    lowest_bit,
    mark_lanes,
)

FAR = 255
"""The distance of a neighbour that was not found. Long codes' distances stop just short of it."""

_Kernel = TypeVar("_Kernel", bound=Callable[..., object])

inline = numba.njit(inline="always")
inner: Callable[[_Kernel], _Kernel] = numba.njit(_nrt=False)  # type: ignore[call-overload]
"""For kernels that make no arrays. Counting references to those they are given would be dear."""


class Nearest(NamedTuple):
    """What is known of each query, and which codes it may not have.

    Attributes:
        k: How many neighbours are wanted.
        limits: Only a code nearer than this can still get in.
        held: How many of those it has met.
        tallies: How many it has met at each distance.
        met: Their slots times 256 plus their distances, and some that the limit has since passed.
        lengths: How much of `met` is in use.
        tags: Each slot's owner, in the first column.
        barred: By owner, whether no query may have its codes.
        own: By query, an owner whose codes it may not have. Empty if there are none.
        lanes: Room for a block's marked lanes.
        low: Room for a block's `low_bytes`.
    """

    k: int
    limits: Ints
    held: Ints
    tallies: Ints
    met: Ints
    lengths: Ints
    tags: Ints
    barred: Bools
    own: Ints
    lanes: Ints
    low: Bytes


@inline
def none_met(queries: int, k: int, tags: Ints, barred: Bools, own: Ints) -> Nearest:
    """Start a search."""
    return Nearest(
        k,
        np.full(queries, FAR),
        np.zeros(queries, np.int64),
        np.zeros((queries, FAR + 1), np.int32),
        np.empty((queries, 3 * k + 2 * LANES), np.int64),
        np.zeros(queries, np.int64),
        tags,
        barred,
        own,
        np.empty(LANES + 2, np.int32),
        np.empty((8, LANES // 8), np.uint8),
    )


@inline
def forget(nearest: Nearest, query: int) -> None:
    """Start again for a query that has met fewer than k."""
    nearest.held[query] = nearest.lengths[query] = 0
    for distance in range(FAR):
        nearest.tallies[query, distance] = 0


@inline
def mark_within(sums: Ints, at: int, total: int, limit: int) -> int:
    """Mark and count the codes nearer than a limit, given that distance = total - sum."""
    return mark_lanes(sums, at, BARS, max(total - limit + 1, 1) if limit < FAR else 1)


@inline
def collect(
    nearest: Nearest, query: int, block: int, sums: Ints, at: int, total: int, bound: int
) -> None:
    """Give a query a block's codes, marked within `bound`, and close its limit in."""
    k, limits, held, tallies, met, lengths, tags, barred, own, lanes, low = nearest
    row, count = np.uint64(query), _list_marked(sums, at, lanes)
    limit, length, within = limits[row], lengths[row], held[row]
    if length + count > met.shape[1]:
        length = _keep_within(met, query, length, limit)
    is_choosy, may_be_far = len(barred) + len(own) > 0, bound == FAR and total > FAR
    if may_be_far:
        mark_within(sums, at, total, FAR - 1)
    low_bytes(sums, at, low)
    for place in range(count):
        lane = lanes[place]
        slot = LANES * block + lane
        if is_choosy:
            owner = tags[np.uint64(slot), 0]
            if (len(own) and own[row] == owner) or (0 <= owner < len(barred) and barred[owner]):
                continue
        distance = (total - low[np.uint64(lane & 7), np.uint64(lane >> 3)]) & 255
        if may_be_far and not sums[at, DIGITS, lane >> 6] >> (lane & 63) & 1:
            distance = FAR - 1
        is_near = int(distance < limit)
        met[row, np.uint64(length)] = slot << 8 | distance
        tallies[row, np.uint64(distance)] += is_near
        length, within = length + is_near, within + is_near
    while within >= k:
        limit -= 1
        within -= tallies[row, np.uint64(limit)]
    limits[row], lengths[row], held[row] = limit, length, within


@inline
def _list_marked(sums: Ints, at: int, lanes: Ints) -> int:
    count = 0
    for word in range(WORDS):
        marks, place = sums[np.uint64(at), DIGITS, word], count
        count += count_bits(marks)
        while True:  # Two at a time, whether or not they exist, so that it seldom loops.
            for _ in range(2):
                lanes[np.uint64(place)] = 64 * word + lowest_bit(marks)
                marks &= marks - 1
                place += 1
            if not marks:
                break
    return count


@inner
def _keep_within(met: Ints, query: int, length: int, limit: int) -> int:
    """Drop the codes that a query's limit has passed, and count the rest."""
    kept = 0
    for at in range(length):
        met[np.uint64(query), np.uint64(kept)] = code = met[np.uint64(query), at]
        kept += code & 255 <= limit
    return kept


@inline
def write_out(nearest: Nearest, slots: Ints, distances: Bytes) -> None:
    """Sort each query's codes by counting, which keeps ties in the order in which they were met."""
    tallies, met = nearest.tallies, nearest.met
    ordered = np.empty(met.shape[1], np.int64)
    for query in range(len(slots)):
        length = _keep_within(met, query, nearest.lengths[query], nearest.limits[query])
        nearer = 0
        for distance in range(nearest.limits[query] + 1):
            tallies[query, distance], nearer = nearer, nearer + tallies[query, distance]
        for at in range(length):
            level = np.uint64(met[query, at] & 255)
            ordered[np.uint64(tallies[query, level])] = met[query, at]
            tallies[query, level] += 1
        for at in range(min(length, nearest.k)):
            slots[query, at], distances[query, at] = ordered[at] >> 8, ordered[at] & 255

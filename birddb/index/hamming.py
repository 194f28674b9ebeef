"""The k nearest codes by Hamming distance, among the buckets chosen for each query."""

from typing import NamedTuple

import numba
import numpy as np

from birddb.arrays import Bools, Bytes, Ints
from birddb.index.simd import LANES, block_distances, count_bits, lanes_within, lowest_bit

FAR = 255
"""The distance of a code that may not be returned, and of a neighbour that was not found.

Any other distance is less, because long codes' distances stop just short of it.
"""


class Neighbours(NamedTuple):
    """For each query, its neighbours nearest first: (queries, k), padded with -1 and FAR."""

    slots: Ints
    distances: Bytes


class CodeTable:
    """Buckets of codes in the layout that the search scans.

    Each bucket takes whole blocks of LANES slots. A block holds the first byte of all its codes,
    then the second, and so on, so that one vector instruction works on LANES codes.
    """

    def __init__(self, *, buckets: int, code_bytes: int, capacity: int) -> None:
        """Reserve room for `capacity` codes. Memory is only touched as buckets are added."""
        blocks = capacity // LANES + min(buckets, capacity) + 1
        self.planes = np.empty((blocks, code_bytes, LANES), np.uint8)
        self.barred = np.empty((blocks, LANES), np.uint8)
        self.spans = np.zeros((buckets, 2), np.int32)
        self.slots_used = 0

    @classmethod
    def of(cls, codes: Bytes) -> "CodeTable":
        """Hold all the codes in one bucket, where a code's slot is its row."""
        table = cls(buckets=1, code_bytes=codes.shape[1], capacity=len(codes))
        table.add(0, codes)
        return table

    def add(self, prefix: int, codes: Bytes) -> slice:
        """Add a whole bucket, and return the slots that its codes take."""
        first, count = self.slots_used // LANES, -(-len(codes) // LANES)
        padded = np.zeros((count, LANES, codes.shape[1]), np.uint8)
        padded.reshape(-1, codes.shape[1])[: len(codes)] = codes
        self.planes[first : first + count] = padded.transpose(0, 2, 1)
        slots = slice(self.slots_used, self.slots_used + len(codes))
        self.barred[first : first + count] = FAR
        self.barred.reshape(-1)[slots] = 0
        self.spans[prefix] = first, first + count
        self.slots_used += count * LANES
        return slots

    def search(
        self, queries: Bytes, *, k: int, probes: Ints | None = None, exclude: Bools | None = None
    ) -> Neighbours:
        """Find each query's k nearest codes. Equally near codes come in the order scanned.

        Args:
            queries: Codes, (queries, code bytes).
            k: How many neighbours to return.
            probes: The buckets to scan, (queries, any), padded with -1. By default, the first.
            exclude: For each slot in use, whether its code must not be returned.
        """
        if queries.shape[1:] != self.planes.shape[1:2]:
            raise ValueError(f"expected codes of {self.planes.shape[1]} bytes")
        if probes is None:
            probes = np.zeros((len(queries), 1), np.int32)
        barred = self.barred
        if exclude is not None:
            excluded = exclude.reshape(-1, LANES).view(np.uint8) * np.uint8(FAR)
            barred = barred[: len(excluded)] | excluded
        slots = np.full((len(queries), k), -1, np.int32)
        distances = np.full((len(queries), k), FAR, np.uint8)
        # A read-only array would be another type to Numba, and compile the kernel again.
        queries = np.array(queries, np.uint8, order="C")
        probes = np.array(probes, np.int32, order="C")
        _search(self.planes, barred, self.spans, queries, probes, slots, distances)
        return Neighbours(slots, distances)


def all_distances(some: Bytes, others: Bytes) -> Ints:
    """Return the distance between each of a few codes and each of a few others."""
    left, right = (np.ascontiguousarray(codes).view(np.uint64).T for codes in (some, others))
    words = (np.bitwise_count(a[:, None] ^ b) for a, b in zip(left, right, strict=True))
    return sum(words, np.zeros((len(some), len(others)), np.uint16))


@numba.njit(cache=True, nogil=True)
def _search(
    planes: Bytes,
    barred: Bytes,
    spans: Ints,
    queries: Bytes,
    probes: Ints,
    slots: Ints,
    distances: Bytes,
) -> None:
    k = slots.shape[1]
    most_rows = 0
    for query in range(len(queries)):
        rows = 0
        for prefix in probes[query]:
            if prefix >= 0:
                rows += spans[prefix, 1] - spans[prefix, 0]
        most_rows = max(most_rows, rows)
    scanned = np.empty((most_rows, LANES), np.uint8)
    blocks = np.empty(most_rows, np.int32)
    hits = np.empty(most_rows * LANES, np.int32)
    places = np.empty(FAR + 1, np.int32)
    flat = scanned.reshape(-1)
    limit = 0

    for query in range(len(queries)):
        code = queries[query]
        rows = 0
        for prefix in probes[query]:
            if prefix < 0:
                break
            for block in range(spans[prefix, 0], spans[prefix, 1]):
                block_distances(planes, barred, block, code, scanned, rows)
                blocks[rows] = block
                rows += 1

        # Counting is so cheap that it beats a heap: find the least distance that admits k codes,
        # in growing steps from the last query's and then by bisection.
        low, high, step = 0, FAR - 1, 1
        while low < high:
            if not low <= limit < high:
                limit = (low + high) // 2
            within = 0
            for row in range(rows):
                within += count_bits(lanes_within(scanned, row, limit))
            if within >= k:
                high = limit
                limit -= step
            else:
                low = limit + 1
                limit += step
            step *= 2
        limit = low

        found = 0
        for row in range(rows):
            mask = lanes_within(scanned, row, limit)
            while mask:
                hits[found] = row * LANES + lowest_bit(mask)
                found += 1
                mask &= mask - 1

        # A counting sort by distance.
        for distance in range(limit + 2):
            places[distance] = 0
        for hit in range(found):
            places[flat[np.uint32(hits[hit])] + np.uint32(1)] += 1
        for distance in range(limit):
            places[distance + 1] += places[distance]
        for hit in range(found):
            position = np.uint32(hits[hit])
            place = np.uint32(places[flat[position]])
            places[flat[position]] += 1
            if place < k:
                slots[query, place] = blocks[position // LANES] * LANES + position % LANES
                distances[query, place] = flat[position]

"""The k nearest codes by Hamming distance, among the buckets chosen for each query.

With `shared` the ones that a query and a code have in common,

    distance = the query's ones + all bits - (the code's zeros + 2 * shared)

Codes are kept a bit to a row, with the count of their zeros, so a search adds up only the rows in
which the query has a one.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from birddb.arrays import Bools, Bytes, Ints
from birddb.index.simd import (
    AT_ONCE,
    DIGITS,
    LANES,
    WORDS,
    add_rows,
    count_bits,
    lowest_bit,
    turn_squares,
)

FAR = 255
"""The distance of a neighbour that was not found. Long codes' distances stop just short of it."""
_BLANK = DIGITS  # The row of zeros in each block. The codes' bits follow it.
_QUERIES_AT_ONCE = 256
_NOBODY = np.zeros(0, bool)


class Neighbours(NamedTuple):
    """For each query, its neighbours nearest first: (queries, k), padded with -1 and FAR."""

    slots: Ints
    distances: Bytes


class CodeTable:
    """Buckets of codes in the layout that the search scans. Each takes whole blocks of slots.

    Attributes:
        owners: For each slot, a number by which its code can be barred. The last is -1.
    """

    def __init__(self, *, buckets: int, code_bytes: int, capacity: int) -> None:
        """Reserve room for `capacity` codes. Memory is only touched as buckets are added."""
        blocks = capacity // LANES + min(buckets, capacity) + 1
        self._code_bytes = code_bytes
        shape = blocks, _BLANK + 1 + 64 * -(-code_bytes // 8), WORDS
        words = np.empty(math.prod(shape) + 8, np.int64)
        self._rows = words[-words.ctypes.data % 64 // 8 :][: len(words) - 8].reshape(
            shape
        )  # Aligned.
        self._spans = np.zeros((buckets, 2), np.int64)
        self._slots_used = 0
        self.owners = np.zeros(blocks * LANES, np.int32)
        self.owners[-1] = -1  # Never a slot in use, so slot -1 reads as "not found".

    @classmethod
    def of(cls, codes: Bytes) -> "CodeTable":
        """Hold all the codes in one bucket, where a code's slot is its row."""
        table = cls(buckets=1, code_bytes=codes.shape[1], capacity=len(codes))
        table.add(0, codes)
        return table

    def add(self, prefix: int, codes: Bytes) -> slice:
        """Add a whole bucket, and return the slots that its codes take."""
        slots = slice(self._slots_used, self._slots_used + len(codes))
        self._slots_used += -(-len(codes) // LANES) * LANES
        if spare := -self._code_bytes % 8:
            codes = np.pad(codes, ((0, 0), (0, spare)))
        words = codes.view(np.int64)
        words.flags.writeable = False  # Or it would be another type to Numba, to compile again.
        _transpose(words, 8 * self._code_bytes, self._rows[slots.start // LANES :])
        self._spans[prefix] = slots.start, slots.stop
        return slots

    def search(
        self, queries: Bytes, *, k: int, probes: Ints | None = None, barred: Bools | None = None
    ) -> Neighbours:
        """Find each query's k nearest codes. Ties go to its first bucket, and then by number.

        Args:
            queries: Codes, (queries, code bytes).
            k: How many neighbours to return.
            probes: The buckets to scan, (queries, any), padded with -1. By default, the first.
            barred: By owner, whether its codes must not be returned. Owners past its end may be.
        """
        if queries.shape[1:] != (self._code_bytes,):
            raise ValueError(f"expected codes of {self._code_bytes} bytes")
        if probes is None:
            probes = np.zeros((len(queries), 1), np.int32)
        slots = np.full((len(queries), k), -1, np.int32)
        distances = np.full((len(queries), k), FAR, np.uint8)
        queries = np.array(queries, np.uint8, order="C")
        barred = _NOBODY if barred is None else barred
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            some = slice(start, start + _QUERIES_AT_ONCE)
            table = self._rows, self._spans, self.owners, barred
            _search(*table, queries[some], _visits(probes[some]), slots[some], distances[some])
        return Neighbours(slots, distances)


def _visits(probes: Ints) -> Ints:
    """List each bucket times _QUERIES_AT_ONCE plus a query that visits it, in the order to scan.

    Each query's likeliest bucket comes first, to set a tight limit. Then a bucket is read once for
    all its queries, because memory is slower than the arithmetic.
    """
    keys = probes.astype(np.int64) * _QUERIES_AT_ONCE + np.arange(len(probes))[:, None]
    ordered = np.concatenate([np.sort(keys[:, 0]), np.sort(keys[:, 1:], axis=None)])
    return ordered[ordered >= 0]


def all_distances(some: Bytes, others: Bytes) -> Ints:
    """Return the distance between each of a few codes and each of a few others."""
    left, right = (np.ascontiguousarray(codes).view(np.uint64).T for codes in (some, others))
    words = (np.bitwise_count(a[:, None] ^ b) for a, b in zip(left, right, strict=True))
    return sum(words, np.zeros((len(some), len(others)), np.uint16))


@numba.njit(cache=True, nogil=True)
def _transpose(words: Ints, bits: int, rows: Ints) -> None:
    count, width = words.shape
    squares = np.empty((width + 1, 64 * WORDS), np.int64)  # The last is for the counts of zeros.
    for block in range(-(-count // LANES)):
        squares[:] = 0
        for lane in range(min(LANES, count - LANES * block)):
            zeros, place = bits, np.uint64(lane % 64 * WORDS + lane // 64)
            for column in range(width):
                squares[column, place] = word = words[LANES * block + lane, column]
                zeros -= count_bits(word)
            squares[width, place] = zeros
        flat = rows[block].reshape(-1)
        for column in range(width + 1):
            turn_squares(squares, column)
            first, size = (_BLANK + 1 + 64 * column, 64) if column < width else (0, _BLANK + 1)
            for at in range(size * WORDS):
                flat[np.uint64(first * WORDS + at)] = squares[column, at]


@numba.njit(cache=True, nogil=True)
def _mark_closest(sums: Ints, chosen: Ints, k: int, total: int) -> None:
    """Mark only a block's k closest and their ties. Bisection costs less than meeting them all."""
    floor = max(total - FAR + 1, 0)  # Beyond it, all are equally far.
    low, high = floor, total
    while low < high:
        middle = (low + high + 1) // 2
        add_rows(sums, 0, 0, chosen, 0, 0, middle, sums)
        marked = 0
        for word in range(WORDS):
            marked += count_bits(sums[DIGITS, word])
        low, high = (middle, high) if marked >= k else (low, middle - 1)
    add_rows(sums, 0, 0, chosen, 0, 0, low if low > floor else 0, sums)


@numba.njit(cache=True, nogil=True)
def _search(
    rows: Ints,
    spans: Ints,
    owners: Ints,
    barred: Bools,
    queries: Bytes,
    visits: Ints,
    slots: Ints,
    distances: Bytes,
) -> None:
    count, k = slots.shape
    bits, height = 8 * queries.shape[1], rows.shape[1]
    chosen = np.empty((count, bits + AT_ONCE), np.int32)
    ones = np.zeros(count, np.int64)
    for query in range(count):
        place = 0
        for bit in range(bits):
            chosen[query, place] = _BLANK + 1 + bit
            place += queries[query, bit >> 3] >> (bit & 7) & 1
        chosen[query, place : place + AT_ONCE] = _BLANK
        ones[query] = place

    # Only a code nearer than its query's limit can get in. `held` of those have been met.
    limits, held = np.full(count, FAR), np.zeros(count, np.int64)
    tallies = np.zeros((count, FAR + 1), np.int32)
    met, lengths = np.empty((count, 4 * k + LANES), np.int64), np.zeros(count, np.int64)
    sums = np.empty((DIGITS + 1, WORDS), np.int64)
    first = 0
    while first < len(visits):
        prefix, end = visits[first] // _QUERIES_AT_ONCE, first + 1
        while end < len(visits) and visits[end] // _QUERIES_AT_ONCE == prefix:
            end += 1
        start, stop = spans[prefix, 0], spans[prefix, 1]
        after = spans[visits[min(end, len(visits) - 1)] // _QUERIES_AT_ONCE, 0] // LANES
        for block in range(start // LANES, -(-stop // LANES)):
            row, ahead = (
                block * height,
                (block + 1 if (block + 1) * LANES < stop else after) * height,
            )
            for visit in range(first, end):
                query = visits[visit] % _QUERIES_AT_ONCE
                limit, total = limits[query], ones[query] + bits
                least = max(total - limit + 1, 0) if limit < FAR else 0
                groups = (ones[query] + AT_ONCE - 1) // AT_ONCE
                if not add_rows(
                    rows, row, ahead, chosen, query * chosen.shape[1], groups, least, sums
                ):
                    continue
                if limit == FAR and not len(barred):
                    _mark_closest(sums, chosen, k, total)
                length, within = lengths[query], held[query]
                if length > 4 * k:
                    length = 0
                    for at in range(lengths[query]):
                        met[query, length] = met[query, at]
                        length += (met[query, at] & 255) <= limit
                for word in range(WORDS):
                    marks = sums[DIGITS, word]
                    while marks:
                        lane = lowest_bit(marks)
                        marks &= marks - 1
                        slot, closeness = block * LANES + 64 * word + lane, 0
                        for digit in range(DIGITS):
                            closeness |= (sums[digit, word] >> lane & 1) << digit
                        distance = min(total - closeness, FAR - 1)
                        if distance >= limit or slot >= stop:
                            continue
                        if len(barred) and 0 <= owners[slot] < len(barred) and barred[owners[slot]]:
                            continue
                        met[query, np.uint64(length)] = slot << 8 | distance
                        tallies[query, np.uint64(distance)] += 1
                        length, within = length + 1, within + 1
                        while within >= k:
                            limit -= 1
                            within -= tallies[query, limit]
                limits[query], lengths[query], held[query] = limit, length, within
        first = end

    for query in range(count):  # A counting sort by distance.
        nearer = 0
        for distance in range(limits[query] + 1):
            tally = tallies[query, distance]
            tallies[query, distance] = nearer
            nearer += tally
        for at in range(lengths[query]):
            distance = met[query, at] & 255
            place = tallies[query, distance]
            if distance <= limits[query] and place < k:
                slots[query, place], distances[query, place] = met[query, at] >> 8, distance
                tallies[query, distance] += 1

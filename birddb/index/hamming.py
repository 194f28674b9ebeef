"""The k nearest codes by Hamming distance, among the buckets chosen for each query.

Digest of `scanning` and `simd`, for Numba's cache: d808c685a09b
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from birddb.arrays import Bools, Bytes, Ints
from birddb.index.nearest import FAR
from birddb.index.scanning import BLANK, QUERIES_AT_ONCE, scan
from birddb.index.simd import LANES, WORDS, count_bits, turn_squares

_VOTERS = 63  # How many of a bucket's codes choose its pivot.
_NOBODY, _NOTHING = np.zeros(0, bool), np.zeros(0, np.int32)


class Neighbours(NamedTuple):
    """For each query, its neighbours nearest first: (queries, k), padded with -1 and FAR."""

    slots: Ints
    distances: Bytes


class CodeTable:
    """Buckets of codes in the layout that the search scans. Each takes whole blocks of slots.

    Attributes:
        tags: Two numbers for each slot, side by side so that one read of memory brings both.
        owners: The first of them, by which its code can be barred. The last slot's is -1.
    """

    def __init__(self, *, buckets: int, code_bytes: int, capacity: int) -> None:
        """Reserve room for `capacity` codes. Memory is only touched as buckets are added."""
        blocks = capacity // LANES + min(buckets, capacity) + 1
        self._code_bytes = code_bytes
        shape = blocks, BLANK + 1 + 64 * -(-code_bytes // 8), WORDS
        words = np.empty(math.prod(shape) + 8, np.int64)
        aligned = words[-words.ctypes.data % 64 // 8 :][: len(words) - 8]
        self._rows = aligned.reshape(shape)
        self._spans = np.zeros((buckets, 2), np.int64)
        self._pivots = np.zeros((buckets, -(-code_bytes // 8)), np.int64)
        self._slots_used = 0
        self.tags = np.zeros((blocks * LANES, 2), np.int32)
        self.owners = self.tags[:, 0]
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
        first = slots.start // LANES
        _transpose(words, 8 * self._code_bytes, self._pivots[prefix], self._rows[first:])
        self._spans[prefix] = first, self._slots_used // LANES
        return slots

    def search(
        self,
        queries: Bytes,
        *,
        k: int,
        probes: Ints | None = None,
        barred: Bools | None = None,
        own: Ints | None = None,
    ) -> Neighbours:
        """Find each query's k nearest codes. Ties go to its first bucket, and then by number.

        Args:
            queries: Codes, (queries, code bytes).
            k: How many neighbours to return.
            probes: The buckets to scan, (queries, any), padded with -1. By default, the first.
            barred: By owner, whether its codes must not be returned. Owners past its end may be.
            own: For each query, an owner whose codes it must not be given.
        """
        if queries.shape[1:] != (self._code_bytes,):
            raise ValueError(f"expected codes of {self._code_bytes} bytes")
        if probes is None:
            probes = np.zeros((len(queries), 1), np.int32)
        slots = np.full((len(queries), k), -1, np.int32)
        distances = np.full((len(queries), k), FAR, np.uint8)
        queries = np.array(queries, np.uint8, order="C")
        barred = _NOBODY if barred is None else barred
        own = _NOTHING if own is None else own.astype(np.int32)
        table = self._rows, self._spans, self._pivots.view(np.uint8), self.tags
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            some = slice(start, start + QUERIES_AT_ONCE)
            route = probes[some, 0].astype(np.int64), _visits(probes[some])
            scan(table, queries[some], route, (barred, own[some]), (slots[some], distances[some]))
        return Neighbours(slots, distances)


def _visits(probes: Ints) -> Ints:
    """List each bucket times QUERIES_AT_ONCE plus a query that visits it, in the order to scan.

    Each query's likeliest bucket comes first, to set a tight limit. Then a bucket is read once for
    all its queries, because memory is slower than the arithmetic.
    """
    keys = probes.astype(np.int64) * QUERIES_AT_ONCE + np.arange(len(probes))[:, None]
    ordered = np.concatenate([np.sort(keys[:, 0]), np.sort(keys[:, 1:], axis=None)])
    return ordered[ordered >= 0]


def all_distances(some: Bytes, others: Bytes) -> Ints:
    """Return the distance between each of a few codes and each of a few others."""
    left, right = (np.ascontiguousarray(codes).view(np.uint64).T for codes in (some, others))
    words = (np.bitwise_count(a[:, None] ^ b) for a, b in zip(left, right, strict=True))
    return sum(words, np.zeros((len(some), len(others)), np.uint16))


@numba.njit(cache=True, nogil=True)
def _transpose(words: Ints, bits: int, pivot: Ints, rows: Ints) -> None:
    """Choose a bucket's pivot by majority, and lay its codes out as `scanning` says."""
    count, width = words.shape
    squares = np.zeros((width + 1, 64 * WORDS), np.int64)  # The last is for the counts of zeros.
    voters = min(count, _VOTERS)
    for column in range(width):
        for voter in range(voters):
            squares[column, WORDS * voter] = words[voter * count // voters, column]
        turn_squares(squares, column)
        pivot[column] = 0
        for bit in range(64):
            pivot[column] |= np.int64(2 * count_bits(squares[column, WORDS * bit]) > voters) << bit
    for block in range(-(-count // LANES)):
        squares[:] = 0
        for lane in range(min(LANES, count - LANES * block)):
            zeros, place = 1 + bits, np.uint64(lane % 64 * WORDS + lane // 64)
            for column in range(width):
                squares[column, place] = word = words[LANES * block + lane, column] ^ pivot[column]
                zeros -= count_bits(word)
            squares[width, place] = zeros
        flat = rows[block].reshape(-1)
        for column in range(width + 1):
            turn_squares(squares, column)
            first, size = (BLANK + 1 + 64 * column, 64) if column < width else (0, BLANK + 1)
            for at in range(size * WORDS):
                flat[np.uint64(first * WORDS + at)] = squares[column, at]

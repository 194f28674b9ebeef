"""A learned prefix: a code's bucket is the nearest of 2^m centroids.

A centroid is the direction of its members' mean. Its signs pick a shortlist by Hamming distance,
and its weights then rank that, which halves the codes that a search must scan.

A search visits the buckets of the nearest few centroids. How many is calibrated against exact
neighbours. A limit on the centroids' distance would not carry over to new audio, because a stored
code has pulled its own centroid towards it.
"""

import bisect
import math
from typing import Protocol

import numba
import numpy as np

from birddb.arrays import Bytes, Fitted, Ints
from birddb.index.hamming import CodeTable
from birddb.parallel import ordered_map

_CODES_IN_A_BUCKET = 256
_ROUNDS = (0.1,) * 10 + (0.2, 0.2, 0.4, 1)  # The share of the sample that each draws.
_LEAST_DRAWN = 24  # Codes for each centroid.
_SHORTLIST_SPARE, _SHORTLIST_PER_VISIT = 22, 2
_SCANNED_PER_MISS = 10_000  # At a recall of 0.9, a query scans no more than ten times this.
_CODES_AT_ONCE = 20_000


class Prefix(Protocol):
    """How codes are put in buckets, and which buckets a query visits."""

    @property
    def buckets(self) -> int:
        """How many buckets there are."""

    def to_arrays(self) -> Fitted:
        """Return what must be stored."""

    def assign(self, codes: Bytes) -> Ints:
        """Return each code's bucket."""

    def probes(self, codes: Bytes) -> Ints:
        """Return the buckets to visit for each query, padded with -1."""

    def calibrated(
        self, queries: Bytes, neighbours: Bytes, rows: Ints, *, recall: float, codes: int
    ) -> "Prefix":
        """Probe just far enough to reach a share of the true neighbours.

        Args:
            queries: Codes, (queries, code bytes).
            neighbours: Their true neighbours' codes, (pairs, code bytes).
            rows: The query that each neighbour belongs to, (pairs,).
            recall: The share to reach. At 1, or with no neighbours, every bucket is visited.
            codes: How many the buckets hold.
        """


class LearnedPrefix:
    """Centroids, and how many of their buckets a query visits.

    Attributes:
        centroids: Their signs as codes, (2^m, code bytes).
        weights: (2^m, bits) of int8. An index from before 0.3 has none, and goes by the signs.
    """

    def __init__(self, centroids: Bytes, weights: Ints | None = None, visits: int = 1) -> None:
        self.centroids = centroids
        self.weights = weights
        self.visits = visits
        self.buckets = len(centroids)
        self._table = CodeTable.of(centroids)

    @classmethod
    def from_arrays(cls, arrays: Fitted) -> "LearnedPrefix":
        """Undo `to_arrays`."""
        return cls(arrays["centroids"], arrays.get("weights"), int(arrays["visits"]))

    def to_arrays(self) -> Fitted:
        """Return what must be stored."""
        weights = {} if self.weights is None else {"weights": self.weights}
        return {"centroids": self.centroids, "visits": np.array(self.visits), **weights}

    def assign(self, codes: Bytes) -> Ints:
        """Return each code's bucket."""
        if len(codes) <= _CODES_AT_ONCE:
            return self._nearest(codes, 1)[:, 0]
        parts = np.array_split(codes, -(-len(codes) // _CODES_AT_ONCE))
        return np.concatenate(list(ordered_map(self.assign, parts)))

    def probes(self, codes: Bytes) -> Ints:
        """Return the buckets to visit for each query, likeliest first."""
        return self._nearest(codes, self.visits)

    def calibrated(
        self, queries: Bytes, neighbours: Bytes, rows: Ints, *, recall: float, codes: int
    ) -> "LearnedPrefix":
        """Visit the fewest buckets that reach a share of the true neighbours.

        That would be ever more codes as a library grows, though those missed are ever more like
        those found, so there is a bound.
        """
        if recall >= 1 or not len(rows):
            return LearnedPrefix(self.centroids, self.weights, self.buckets)
        homes = self.assign(neighbours)

        def is_enough(visits: int) -> bool:
            visited = np.zeros((len(queries), self.buckets), bool)
            np.put_along_axis(visited, self._nearest(queries, visits), True, axis=1)
            return bool(visited[rows, homes].mean() >= recall)

        bucket_size = max(codes / self.buckets, 1)
        most = min(math.ceil(_SCANNED_PER_MISS / (1 - recall) / bucket_size), self.buckets)
        visits = bisect.bisect_left(range(most), True, lo=1, key=is_enough)
        return LearnedPrefix(self.centroids, self.weights, visits)

    def _nearest(self, codes: Bytes, count: int) -> Ints:
        if self.weights is None:
            return self._table.search(codes, k=count).slots
        size = min(_SHORTLIST_SPARE + _SHORTLIST_PER_VISIT * count, self.buckets)
        listed = self._table.search(codes, k=size).slots
        keys = _ranking_keys(np.unpackbits(codes, axis=1), self.weights, listed)
        best = keys.min(axis=1, keepdims=True) if count == 1 else np.sort(keys)[:, :count]
        return (best & 0xFFFF_FFFF).astype(np.int32)


def prefix_bits(codes: int) -> int:
    """Choose m. Small buckets scan less, but each is a row to fetch and a centroid to rank."""
    buckets = min(codes / _CODES_IN_A_BUCKET, 3 * math.sqrt(codes))
    return round(math.log2(buckets)) if buckets >= 16 else 0


def fit_prefix(sample: Bytes, *, count: int, rng: np.random.Generator) -> LearnedPrefix:
    """Cluster codes by spherical k-means. Many small rounds do more than a few whole ones."""
    if count == 1:
        return LearnedPrefix(np.zeros((1, sample.shape[1]), np.uint8))
    seeds = sample[rng.choice(len(sample), count, replace=len(sample) < count)]
    prefix, means = LearnedPrefix(seeds), np.unpackbits(seeds, axis=1) - 0.5
    for share in _ROUNDS:
        size = min(max(round(share * len(sample)), _LEAST_DRAWN * count), len(sample))
        drawn = sample[rng.choice(len(sample), size, replace=False)]
        nearest = prefix.assign(drawn)
        order = np.argsort(nearest, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(nearest[order])) + 1):
            ones = np.unpackbits(drawn[members], axis=1).sum(axis=0, dtype=np.int32)
            means[nearest[members[0]]] = ones / len(members) - 0.5
        weights = means / (np.sqrt(np.square(means).mean(axis=1, keepdims=True)) + 1e-9)
        rounded = np.round(32 * weights).clip(-127, 127).astype(np.int8)
        prefix = LearnedPrefix(np.packbits(means > 0, axis=1), rounded)
    return prefix


@numba.njit(cache=True, nogil=True)
def _ranking_keys(bits: Bytes, weights: Ints, listed: Ints) -> Ints:
    """Put each listed centroid's number under its negated product with the code.

    Whole numbers give every machine the same buckets.
    """
    keys = np.empty(listed.shape, np.int64)
    signs = np.empty(bits.shape[1], np.int16)
    for row in range(len(bits)):
        for bit in range(len(signs)):
            signs[bit] = 1 - 2 * bits[row, bit]
        for place in range(listed.shape[1]):
            centroid, total = weights[listed[row, place]], np.int16(0)
            for bit in range(len(signs)):
                total = np.int16(total + signs[bit] * centroid[bit])
            keys[row, place] = np.int64(total) << 32 | listed[row, place]
    return keys

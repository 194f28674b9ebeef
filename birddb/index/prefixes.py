"""A learned prefix: a code's bucket is the nearest of 2^m centroids in Hamming space.

A search visits the buckets of the nearest few centroids. How many is calibrated against exact
neighbours. A limit on the centroids' distance would not carry over to new audio, because a stored
code has pulled its own centroid towards it.
"""

import math
from typing import Protocol

import numpy as np

from birddb.arrays import Bytes, Fitted, Ints
from birddb.index.hamming import CodeTable

_CODES_IN_A_BUCKET = 256
_ROUNDS = 8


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
        self, queries: Bytes, neighbours: Bytes, rows: Ints, *, recall: float
    ) -> "Prefix":
        """Probe just far enough to reach a share of the true neighbours.

        Args:
            queries: Codes, (queries, code bytes).
            neighbours: Their true neighbours' codes, (pairs, code bytes).
            rows: The query that each neighbour belongs to, (pairs,).
            recall: The share to reach. At 1, or with no neighbours, every bucket is visited.
        """


class LearnedPrefix:
    """Centroids, (2^m, code bytes), and how many of their buckets a query visits."""

    def __init__(self, centroids: Bytes, visits: int = 1) -> None:
        self.centroids = centroids
        self.visits = visits
        self.buckets = len(centroids)
        self._table = CodeTable.of(centroids)

    @classmethod
    def from_arrays(cls, arrays: Fitted) -> "LearnedPrefix":
        """Undo `to_arrays`."""
        return cls(arrays["centroids"], int(arrays["visits"]))

    def to_arrays(self) -> Fitted:
        """Return what must be stored."""
        return {"centroids": self.centroids, "visits": np.array(self.visits)}

    def assign(self, codes: Bytes) -> Ints:
        """Return each code's bucket."""
        return self._table.search(codes, k=1).slots[:, 0]

    def probes(self, codes: Bytes) -> Ints:
        """Return the buckets to visit for each query, likeliest first."""
        return self._table.search(codes, k=self.visits).slots

    def calibrated(
        self, queries: Bytes, neighbours: Bytes, rows: Ints, *, recall: float
    ) -> "LearnedPrefix":
        """Visit the fewest buckets that reach a share of the true neighbours."""
        if recall >= 1 or not len(rows):
            return LearnedPrefix(self.centroids, self.buckets)
        nearest = self._table.search(queries, k=self.buckets).slots
        ranks = np.full((len(queries), self.buckets + 1), self.buckets - 1, np.int32)
        np.put_along_axis(ranks, nearest, np.arange(self.buckets), axis=1)
        needed = ranks[rows, self.assign(neighbours)]
        return LearnedPrefix(self.centroids, int(np.quantile(needed, recall, method="higher")) + 1)


def prefix_bits(codes: int) -> int:
    """Choose m. Small buckets scan less, but each is a row to fetch and a centroid to rank."""
    buckets = min(codes / _CODES_IN_A_BUCKET, 2 * math.sqrt(codes))
    return round(math.log2(buckets)) if buckets >= 16 else 0


def fit_centroids(sample: Bytes, *, count: int, rng: np.random.Generator) -> Bytes:
    """Cluster codes by k-means in Hamming space, where a centroid is its members' majority."""
    if count == 1:
        return np.zeros((1, sample.shape[1]), np.uint8)
    centroids = sample[rng.choice(len(sample), count, replace=len(sample) < count)]
    for _ in range(_ROUNDS):
        nearest = LearnedPrefix(centroids).assign(sample)
        order = np.argsort(nearest, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(nearest[order])) + 1):
            ones = np.unpackbits(sample[members], axis=1).sum(axis=0, dtype=np.int32)
            centroids[nearest[members[0]]] = np.packbits(2 * ones > len(members))
    return centroids

"""A learned prefix: a code's bucket is the nearest of 2^m centroids in Hamming space.

A search visits the buckets of the nearest few centroids. How many is calibrated against exact
neighbours. A limit on the centroids' distance would not carry over to new audio, because a stored
code has pulled its own centroid towards it.
"""

import math

import numpy as np

from birddb.arrays import Bytes, Fitted, Ints
from birddb.index.hamming import FAR, CodeTable

_CODES_IN_A_BUCKET = 256
_ROUNDS = 8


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

    def calibrated(self, queries: Bytes, neighbours: Ints, *, recall: float) -> "LearnedPrefix":
        """Visit the fewest buckets that reach a share of the true neighbours.

        Args:
            queries: Codes, (queries, code bytes).
            neighbours: The buckets of their true neighbours, (queries, k), padded with -1.
            recall: The share to reach. At 1, or with no neighbours, every bucket is visited.
        """
        found = neighbours >= 0
        if recall >= 1 or not found.any():
            return LearnedPrefix(self.centroids, self.buckets)
        nearest = self._table.search(queries, k=self.buckets).slots
        ranks = np.full((len(queries), self.buckets + 1), self.buckets - 1, np.int32)
        np.put_along_axis(ranks, nearest, np.arange(self.buckets), axis=1)
        needed = np.take_along_axis(ranks, neighbours, axis=1)[found]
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


class ExactNeighbours:
    """The buckets of some codes' true neighbours in other recordings, gathered chunk by chunk."""

    def __init__(self, queries: Bytes, recordings: Ints, *, k: int) -> None:
        self.queries = queries
        self.buckets = np.full((len(queries), k), -1, np.int32)
        self._recordings = recordings
        self._distances = np.full((len(queries), k), FAR, np.uint8)

    def add(self, codes: Bytes, recordings: Ints, prefixes: Ints) -> None:
        """Search a chunk of the library, given each of its codes' recording and bucket."""
        table = CodeTable.of(codes)
        owners = np.pad(recordings, (0, table.slots_used - len(codes)))
        k = self.buckets.shape[1]
        for recording in np.unique(self._recordings):
            rows = self._recordings == recording
            found = table.search(self.queries[rows], k=k, exclude=owners == recording)
            buckets = np.where(found.slots >= 0, prefixes[found.slots], -1)
            buckets = np.hstack([self.buckets[rows], buckets])
            distances = np.hstack([self._distances[rows], found.distances])
            nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
            self.buckets[rows] = np.take_along_axis(buckets, nearest, axis=1)
            self._distances[rows] = np.take_along_axis(distances, nearest, axis=1)

"""A learned prefix: a code's bucket is the nearest of 2^m centroids in Hamming space.

Each bucket has a cost for a query, which grows as it becomes less likely to hold a neighbour. A
search visits the buckets whose cost is under a limit, calibrated against exact neighbours.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from birddb.arrays import Bytes, Fitted, Floats, Ints
from birddb.index.hamming import FAR, CodeTable

_CODES_IN_A_BUCKET = 256
_ROUNDS = 8
_RANK_COST = 4.0


@dataclass(frozen=True)
class LearnedPrefix:
    """Centroids, (2^m, code bytes), and the cost up to which their buckets are probed."""

    centroids: Bytes
    cost_limit: float = math.inf
    most_probes: int = 1
    _table: CodeTable = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_table", CodeTable.of(self.centroids))

    @classmethod
    def from_arrays(cls, arrays: Fitted) -> "LearnedPrefix":
        """Undo `to_arrays`."""
        return cls(arrays["centroids"], float(arrays["cost_limit"]), int(arrays["most_probes"]))

    def to_arrays(self) -> Fitted:
        """Return what must be stored."""
        return {
            "centroids": self.centroids,
            "cost_limit": np.array(self.cost_limit),
            "most_probes": np.array(self.most_probes),
        }

    @property
    def buckets(self) -> int:
        """How many buckets there are."""
        return len(self.centroids)

    def assign(self, codes: Bytes) -> Ints:
        """Return each code's bucket."""
        return self._table.search(codes, k=1).slots[:, 0]

    def probes(self, codes: Bytes) -> Ints:
        """Return the buckets to visit for each query, likeliest first and padded with -1."""
        nearest, costs = self._costs(codes, self.most_probes)
        nearest[costs > self.cost_limit] = -1
        return nearest

    def calibrated(self, queries: Bytes, neighbours: Ints, *, recall: float) -> "LearnedPrefix":
        """Probe just far enough to reach a share of the true neighbours.

        Args:
            queries: Codes, (queries, code bytes).
            neighbours: The buckets of their true neighbours, (queries, k), padded with -1.
            recall: The share to reach. At 1, or with no neighbours, every bucket is visited.
        """
        found = neighbours >= 0
        if recall >= 1 or not found.any():
            return LearnedPrefix(self.centroids, math.inf, self.buckets)
        nearest, costs = self._costs(queries, self.buckets)
        by_bucket = np.full_like(costs, np.inf)
        np.put_along_axis(by_bucket, nearest, costs, axis=1)
        needed = np.take_along_axis(by_bucket, neighbours, axis=1)[found]
        limit = float(np.quantile(needed, recall, method="higher"))
        most = np.quantile((costs <= limit).sum(axis=1), 0.99, method="higher")
        return LearnedPrefix(self.centroids, limit, int(most))

    def _costs(self, codes: Bytes, count: int) -> tuple[Ints, Floats]:
        """Rank the nearest buckets. The distance alone is too coarse, so the rank counts too."""
        nearest, distances = self._table.search(codes, k=count)
        ranks = _RANK_COST * np.log1p(np.arange(count, dtype=np.float32))
        return nearest, (distances - distances[:, :1]) + ranks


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

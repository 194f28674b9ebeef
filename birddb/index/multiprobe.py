"""Joly's buckets: a code's first m bits, searched by a-posteriori multi-probe.

A neighbour's projection on each of the m planes is taken to be normal around the query's, with a
spread learnt from exact neighbours. That gives each bucket a probability, and a search visits those
above a threshold.

Projections are not stored. They are recovered from the whole code by least squares, so that a
stored code can be a query too, as pruning and cross-validation need.
"""

import math
from dataclasses import dataclass, replace

import numba
import numpy as np

from birddb.arrays import Bytes, Fitted, Floats, Ints
from birddb.index.hashing import Affine

MOST_BITS = 24
_MOST_PROBES = 1 << 16
_STEP = 1 / 64  # Of the table of the normal distribution, which runs to 8 standard deviations.
_LOG_TAILS = np.log([math.erfc(at * _STEP / math.sqrt(2)) / 2 for at in range(513)])


@dataclass(frozen=True)
class BitPrefix:
    """The first m bits, and how to probe them.

    Attributes:
        recovery: From a code's bits to its projections on the first m planes.
        strays: The standard deviation of a neighbour's projections around the query's, (m,).
        log_threshold: The least log probability at which another bucket is visited too.
    """

    recovery: Affine
    strays: Floats
    log_threshold: float = -math.inf

    @classmethod
    def first(cls, m: int, recovery: Affine) -> "BitPrefix":
        """Key buckets by m bits, and visit them all until calibrated."""
        return cls(Affine(recovery.weights[:, :m], recovery.offsets[:m]), np.ones(m))

    @classmethod
    def from_arrays(cls, arrays: Fitted) -> "BitPrefix":
        """Undo `to_arrays`."""
        recovery = Affine.among(arrays, "recovery")
        return cls(recovery, arrays["strays"], float(arrays["log_threshold"]))

    def to_arrays(self) -> Fitted:
        """Return what must be stored."""
        threshold = np.array(self.log_threshold)
        return {
            **self.recovery.named("recovery"),
            "strays": self.strays,
            "log_threshold": threshold,
        }

    @property
    def buckets(self) -> int:
        """How many buckets there are."""
        return 1 << len(self.strays)

    def assign(self, codes: Bytes) -> Ints:
        """Return each code's first m bits."""
        first = np.ascontiguousarray(codes[:, :4]).view(">u4")[:, 0].astype(np.int64)
        return (first >> (32 - len(self.strays))).astype(np.int32)

    def probes(self, codes: Bytes) -> Ints:
        """Return the buckets to visit for each query, its own first, padded with -1."""
        own, flips = self._log_chances(codes)
        spare = own - self.log_threshold
        return _enumerate(self.assign(codes), flips, spare, min(self.buckets, _MOST_PROBES))

    def calibrated(
        self, queries: Bytes, neighbours: Bytes, rows: Ints, *, recall: float, codes: int
    ) -> "BitPrefix":
        """Learn how far neighbours stray, and the threshold that reaches a share of them."""
        if recall >= 1 or not len(rows):
            return self
        offsets = self._projections(neighbours) - self._projections(queries)[rows]
        fitted = replace(self, strays=np.sqrt(np.square(offsets).mean(axis=0)) + 1e-9)
        own, flips = fitted._log_chances(queries)
        flipped = np.unpackbits(neighbours ^ queries[rows], axis=1, count=len(self.strays))
        chances = own[rows] - (flips[rows] * flipped).sum(axis=1)
        chances[~flipped.any(axis=1)] = 0  # The query's own bucket is visited however unlikely.
        threshold = float(np.quantile(chances, 1 - recall, method="lower")) - 1e-9
        return replace(fitted, log_threshold=threshold)

    def _projections(self, codes: Bytes) -> Floats:
        return self.recovery(np.unpackbits(codes, axis=1).astype(np.float32))

    def _log_chances(self, codes: Bytes) -> tuple[Floats, Floats]:
        """Return the log probability of each query's own bucket, and the cost of each flip."""
        sides = 2.0 * np.unpackbits(codes, axis=1, count=len(self.strays)) - 1
        margins = sides * self._projections(codes) / self.strays
        flip = np.interp(margins, _STEP * np.arange(len(_LOG_TAILS)), _LOG_TAILS)
        stay = np.log1p(-np.exp(flip))
        return stay.sum(axis=1), stay - flip


def fit_recovery(codes: Bytes, projections: Floats) -> Affine:
    """Fit the linear map from codes' bits to their projections on the first planes."""
    bits = np.unpackbits(codes, axis=1).astype(np.float64)
    centred = bits - bits.mean(axis=0)
    wanted = projections[:, :MOST_BITS]
    weights = np.linalg.solve(centred.T @ centred + np.eye(bits.shape[1]), centred.T @ wanted)
    offsets = wanted.mean(axis=0) - bits.mean(axis=0) @ weights
    return Affine(weights.astype(np.float32), offsets.astype(np.float32))


@numba.njit(cache=True, nogil=True)
def _enumerate(own: Ints, flips: Floats, spare: Floats, most: int) -> Ints:
    """List every set of flips whose cost is within each query's `spare`."""
    m = flips.shape[1]
    buckets = np.empty(most, np.int32)
    costs = np.empty(most, np.float64)
    probes = np.full((len(own), 1), -1, np.int32)
    widest = 1
    for query in range(len(own)):
        buckets[0], costs[0], count = own[query], 0, 1
        for bit in np.argsort(flips[query]):
            for earlier in range(count):
                cost = costs[earlier] + flips[query, bit]
                if cost <= spare[query] and count < most:
                    buckets[count], costs[count] = buckets[earlier] ^ (1 << (m - 1 - bit)), cost
                    count += 1
        if count > probes.shape[1]:
            wider = np.full((len(own), 2 * count), -1, np.int32)
            for row in range(query):
                for at in range(widest):
                    wider[row, at] = probes[row, at]
            probes = wider
        widest = max(widest, count)
        for at in range(count):
            probes[query, at] = buckets[at]
    return probes[:, :widest]

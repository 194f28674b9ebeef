"""The true nearest neighbours, against which probing is calibrated."""

import numpy as np

from birddb.arrays import Bytes, Ints
from birddb.index.hamming import CodeTable
from birddb.index.nearest import FAR
from birddb.index.scanning import QUERIES_AT_ONCE
from birddb.parallel import ordered_map


class ExactNeighbours:
    """Some codes' k nearest outside their own group, gathered from the library chunk by chunk."""

    def __init__(self, queries: Bytes, groups: Ints, *, k: int) -> None:
        self.queries = queries
        self._groups = groups
        self._codes = np.zeros((len(queries), k, queries.shape[1]), np.uint8)
        self._distances = np.full((len(queries), k), FAR, np.uint8)

    def add(self, codes: Bytes, groups: Ints) -> None:
        """Search a chunk of the library, given each of its codes' group."""
        table = CodeTable.of(codes)
        table.owners[: len(codes)] = groups
        k = self._distances.shape[1]

        def search(rows: slice) -> None:
            found = table.search(self.queries[rows], k=k, own=self._groups[rows])
            both = np.hstack([self._codes[rows], codes[found.slots]])
            distances = np.hstack([self._distances[rows], found.distances])
            nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
            self._codes[rows] = np.take_along_axis(both, nearest[:, :, None], axis=1)
            self._distances[rows] = np.take_along_axis(distances, nearest, axis=1)

        starts = range(0, len(self.queries), QUERIES_AT_ONCE)
        list(ordered_map(search, (slice(start, start + QUERIES_AT_ONCE) for start in starts)))

    def pairs(self) -> tuple[Bytes, Ints]:
        """Return every neighbour's code, and the row of its query."""
        found = self._distances < FAR
        return self._codes[found], np.nonzero(found)[0]

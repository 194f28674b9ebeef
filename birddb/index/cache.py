"""Searching buckets that are fetched on demand and kept within a bound on memory."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from birddb.arrays import Bools, Bytes, Ints
from birddb.index.entries import Entries
from birddb.index.hamming import CodeTable

_SHARE_OF_MEMORY = 1 / 8

Fetch: TypeAlias = Callable[[Sequence[int]], Iterable[tuple[int, Entries]]]


def room_for(code_bytes: int) -> int:
    """Return how many codes a cache keeps. One search that needs more at once gets more."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return int(_SHARE_OF_MEMORY * memory) // (code_bytes + 12)


class Found(NamedTuple):
    """Each query's neighbours, nearest first: (queries, k). A missing one has recording -1."""

    recordings: Ints
    times_ms: Ints
    distances: Bytes


class _Shelf:
    """Loaded buckets. It only grows, so a search can read it while another thread adds to it."""

    def __init__(self, buckets: int, code_bytes: int, capacity: int) -> None:
        self.table = CodeTable(buckets=buckets, code_bytes=code_bytes, capacity=capacity)
        self._room = capacity
        self._sizes = np.full(buckets, -1)

    def fill(self, wanted: Bools, fetch: Fetch) -> int | None:
        """Load what is wanted. If there is no room for it all, return how many codes it has."""
        lacking = wanted & (self._sizes < 0)
        left_out = 0
        for prefix, entries in fetch(np.flatnonzero(lacking).tolist()):
            if len(entries) > self._room:
                left_out += len(entries)
                continue
            slots = self.table.add(prefix, entries["code"])
            self.table.owners[slots] = entries["recording"]
            self.table.tags[slots, 1] = entries["time_ms"].view(np.int32)
            self._sizes[prefix] = len(entries)
            self._room -= len(entries)
        if left_out:
            return left_out + int(self._sizes[wanted].clip(min=0).sum())
        self._sizes[lacking & (self._sizes < 0)] = 0
        return None


class BucketCache:
    """The buckets of one unchanging index. Threads may search it at once."""

    def __init__(
        self, *, buckets: int, code_bytes: int, codes: int, most_codes: int | None = None
    ) -> None:
        self._capacity = min(codes, most_codes or room_for(code_bytes))
        self._buckets = buckets
        self._code_bytes = code_bytes
        self._shelf = _Shelf(buckets, code_bytes, self._capacity)
        self._lock = threading.Lock()

    def search(
        self,
        queries: Bytes,
        probes: Ints,
        fetch: Fetch,
        *,
        k: int,
        barred: Bools | None = None,
        own: Ints | None = None,
    ) -> Found:
        """Find each query's k nearest codes in its probed buckets.

        Args:
            queries: Codes, (queries, code bytes).
            probes: The buckets to visit, (queries, any), padded with -1.
            fetch: Gives the entries of the buckets that are not loaded.
            k: How many neighbours to return.
            barred: By recording id, whether its codes must not be returned.
            own: For each query, a recording whose codes it must not be given.
        """
        with self._lock:
            shelf = self._load(probes, fetch)
        slots, distances = shelf.table.search(queries, k=k, probes=probes, barred=barred, own=own)
        recordings, times_ms = np.moveaxis(shelf.table.tags.take(slots, axis=0), 2, 0).copy()
        return Found(recordings, times_ms.view(np.uint32), distances)

    def _load(self, probes: Ints, fetch: Fetch) -> _Shelf:
        shelf = self._shelf
        wanted = np.zeros(self._buckets + 1, bool)
        wanted[probes] = True
        wanted = wanted[:-1]
        while (needed := shelf.fill(wanted, fetch)) is not None:
            capacity = max(self._capacity, needed)
            shelf = self._shelf = _Shelf(len(wanted), self._code_bytes, capacity)
        return shelf

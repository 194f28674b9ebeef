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
        self.room = capacity
        self.loaded = np.zeros(buckets, bool)
        self.times_ms = np.zeros(len(self.table.owners), np.uint32)

    def add(self, prefix: int, entries: Entries) -> None:
        slots = self.table.add(prefix, entries["code"])
        self.table.owners[slots] = entries["recording"]
        self.times_ms[slots] = entries["time_ms"]
        self.room -= len(entries)


class BucketCache:
    """The buckets of one unchanging index. Threads may search it at once."""

    def __init__(
        self, *, buckets: int, code_bytes: int, codes: int, most_codes: int | None = None
    ) -> None:
        self._capacity = min(codes, most_codes or room_for(code_bytes))
        self._code_bytes = code_bytes
        self._shelf = _Shelf(buckets, code_bytes, self._capacity)
        self._lock = threading.Lock()

    def search(
        self, queries: Bytes, probes: Ints, fetch: Fetch, *, k: int, barred: Bools | None = None
    ) -> Found:
        """Find each query's k nearest codes in its probed buckets.

        Args:
            queries: Codes, (queries, code bytes).
            probes: The buckets to visit, (queries, any), padded with -1.
            fetch: Gives the entries of the buckets that are not loaded.
            k: How many neighbours to return.
            barred: By recording id, whether its codes must not be returned.
        """
        with self._lock:
            shelf = self._load(probes, fetch)
        slots, distances = shelf.table.search(queries, k=k, probes=probes, barred=barred)
        return Found(shelf.table.owners.take(slots), shelf.times_ms.take(slots), distances)

    def _load(self, probes: Ints, fetch: Fetch) -> _Shelf:
        shelf = self._shelf
        wanted = np.zeros(len(shelf.loaded) + 1, bool)
        wanted[probes] = True
        wanted = wanted[:-1]
        fetched = _fetch(fetch, wanted & ~shelf.loaded)
        if sum(map(len, fetched.values())) > shelf.room:
            fetched |= _fetch(fetch, wanted & shelf.loaded)
            capacity = max(self._capacity, sum(map(len, fetched.values())))
            shelf = self._shelf = _Shelf(len(wanted), self._code_bytes, capacity)
        while fetched:
            shelf.add(*fetched.popitem())
        shelf.loaded |= wanted
        return shelf


def _fetch(fetch: Fetch, wanted: Bools) -> dict[int, Entries]:
    return dict(fetch(np.flatnonzero(wanted).tolist())) if wanted.any() else {}

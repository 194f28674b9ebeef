"""The packed form in which codes are stored, both by recording and by bucket."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from birddb.arrays import Bytes, Floats, Ints

Entries: TypeAlias = NDArray[np.void]
"""Rows of `code`, `recording` (its id) and `time_ms` (in the original audio)."""


def make(codes: Bytes, times_s: Floats) -> Entries:
    """Pair codes with their times. The recording is filled in once it has an id."""
    entries = np.zeros(len(codes), _layout(codes.shape[1]))
    entries["code"] = codes
    entries["time_ms"] = np.round(times_s * 1000)
    return entries


def unpack(blob: bytes, code_bytes: int) -> Entries:
    """View a stored blob as entries."""
    return np.frombuffer(blob, _layout(code_bytes))


def by_prefix(entries: Entries, prefixes: Ints) -> Iterator[tuple[int, bytes]]:
    """Pack the entries of each bucket, keeping their order."""
    order = np.argsort(prefixes, kind="stable")
    present, starts = np.unique(prefixes[order], return_index=True)
    for prefix, rows in zip(present, np.split(order, starts[1:]), strict=False):
        yield int(prefix), entries[rows].tobytes()


def _layout(code_bytes: int) -> np.dtype[np.void]:
    return np.dtype([("code", "u1", (code_bytes,)), ("recording", "<i4"), ("time_ms", "<u4")])

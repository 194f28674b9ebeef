"""The packed form in which codes are stored, both by recording and by bucket."""

import functools
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from birddb.arrays import Bytes, Floats, Ints

Entries: TypeAlias = NDArray[np.void]
"""Rows of `code`, `recording` (its id), `time_ms` (in the original audio) and `descriptor`.

The last has no columns unless the method keeps its descriptors, and never has any in a bucket.
"""
ID_BYTES = 4


def make(codes: Bytes, times_s: Floats, descriptors: Floats | None = None) -> Entries:
    """Pair codes with their times. The recording is filled in once it has an id."""
    width = 0 if descriptors is None else descriptors.shape[1]
    entries = np.zeros(len(codes), _layout(codes.shape[1], width))
    entries["code"] = codes
    entries["time_ms"] = np.round(times_s * 1000)
    if width:
        entries["descriptor"] = descriptors
    return entries


def unpack(blob: bytes | bytearray, code_bytes: int, width: int = 0) -> Entries:
    """View a stored blob as entries, with descriptors of some width."""
    return np.frombuffer(blob, _layout(code_bytes, width))


def without_ids(entries: Entries) -> bytes:
    """Pack one recording's entries, which need not repeat its id."""
    start = entries["code"].shape[1]
    rows = np.frombuffer(entries.tobytes(), np.uint8).reshape(-1, entries.itemsize)
    return np.hstack([rows[:, :start], rows[:, start + ID_BYTES :]]).tobytes()


def with_ids(blobs: Mapping[int, bytes], code_bytes: int, width: int = 0) -> Entries:
    """Undo `without_ids` for some recordings, given by id."""
    layout = _layout(code_bytes, width)
    code, rest = f"V{code_bytes}", f"V{layout.itemsize - code_bytes - ID_BYTES}"
    stored = np.frombuffer(b"".join(blobs.values()), [("code", code), ("rest", rest)])
    # Opaque fields are copied whole, which is several times quicker than arrays of bytes.
    whole = np.empty(len(stored), [("code", code), ("recording", "<i4"), ("rest", rest)])
    whole["code"], whole["rest"] = stored["code"], stored["rest"]
    counts = [len(blob) // stored.itemsize for blob in blobs.values()]
    whole["recording"] = np.repeat(np.fromiter(blobs, np.int32), counts)
    return whole.view(layout)


def by_prefix(entries: Entries, prefixes: Ints) -> Iterator[tuple[int, bytes]]:
    """Pack the entries of each bucket, keeping their order."""
    if entries["descriptor"].size:
        bare = make(entries["code"], entries["time_ms"] / 1000)
        bare["recording"] = entries["recording"]
        entries = bare
    order = np.argsort(prefixes, kind="stable")
    present, starts = np.unique(prefixes[order], return_index=True)
    opaque = entries.view(f"V{entries.itemsize}")
    for prefix, rows in zip(present, np.split(order, starts[1:]), strict=False):
        yield int(prefix), opaque[rows].tobytes()


@functools.cache
def _layout(code_bytes: int, width: int) -> np.dtype[np.void]:
    searched = [("code", "u1", (code_bytes,)), ("recording", "<i4", ()), ("time_ms", "<u4", ())]
    return np.dtype([*searched, ("descriptor", "<f2", (width,))])

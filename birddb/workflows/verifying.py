"""Comparing an index's buckets with its stored codes.

Each recording's entries are summed up, on both sides, as a count and a sum of hashes. Neither
depends on order, so the memory needed is a few numbers for each recording.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from birddb.arrays import Bytes
from birddb.db import checks, codes, indexes, supports
from birddb.db.checks import CodeRow
from birddb.db.database import Connection
from birddb.index import entries
from birddb.index.entries import Entries
from birddb.parallel import ordered_map, reported
from birddb.results import Progress
from birddb.scoring import discrimination
from birddb.workflows.opened import Encoder, OpenIndex
from birddb.workflows.roster import within

_BYTES_AT_A_TIME = 4 << 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Findings:
    """What is wrong in one index. The sets of recordings do not overlap, but for `miscounted`.

    Attributes:
        codes: How many were read.
        malformed: Recordings whose stored codes contradict their own row.
        unbucketed: Those with too few or too many entries in the buckets.
        altered: Those with as many entries as codes, but not the same. Either side may be wrong.
        miscounted: Those with a wrong number of codes for a label's spans.
        bad_buckets: The prefixes of buckets that are cut short, or hold what is not theirs.
    """

    codes: int = 0
    malformed: set[int] = field(default_factory=set)
    unbucketed: set[int] = field(default_factory=set)
    altered: set[int] = field(default_factory=set)
    miscounted: set[int] = field(default_factory=set)
    bad_buckets: set[int] = field(default_factory=set)


def verify(connection: Connection, index: OpenIndex, progress: Progress) -> Findings:
    """Read all of an index's codes and buckets, within one snapshot."""
    stored, encoder = index.stored, index.encoder
    rows = checks.code_rows(connection, stored.id)
    found = Findings()
    counts = np.zeros(rows[-1].recording_id + 1 if rows else 0, np.int64)
    sums = np.zeros(len(counts), np.uint64)
    read = _with_kept_codes(connection, encoder, rows)
    for row, kept in reported(read, len(rows), "Checking codes", progress):
        if kept is None:
            found.malformed.add(row.recording_id)
            continue
        found.codes += row.codes
        # A removed recording stays in the buckets until they are rebuilt.
        if index.prefix and (row.bucketed or not row.removed):
            counts[row.recording_id], sums[row.recording_id] = len(kept), _hashes(kept).sum()
            if len(kept) and not row.bucketed:
                found.unbucketed.add(row.recording_id)

    for bad, held in _bucketed(connection, index, found.codes, progress):
        is_known = (held["recording"] >= 0) & (held["recording"] < len(counts))
        found.bad_buckets |= bad
        found.unbucketed.update(np.unique(held["recording"][~is_known])[:100].tolist())
        held = held[is_known]
        np.subtract.at(counts, held["recording"], 1)
        np.subtract.at(sums, held["recording"], _hashes(held))
    found.unbucketed = (found.unbucketed | set(np.flatnonzero(counts).tolist())) - found.malformed
    found.altered = set(np.flatnonzero(sums).tolist()) - found.unbucketed - found.malformed

    for label in checks.counted_spans(connection, stored.id):
        if label.recording_id not in found.malformed:
            held = encoder.stored_codes(connection, [label.recording_id]).copy()
            held["recording"] = 0
            seconds = list(zip(label.starts_s, label.ends_s, strict=True))
            if len(within(held, encoder.method, seconds)) != label.codes:
                found.miscounted.add(label.recording_id)
    return found


def _with_kept_codes(
    connection: Connection, encoder: Encoder, rows: Sequence[CodeRow]
) -> Iterator[tuple[CodeRow, Entries | None]]:
    sizes = np.cumsum([max(row.codes, 1) for row in rows]) * encoder.stored_bytes
    edges = (np.flatnonzero(np.diff(sizes // _BYTES_AT_A_TIME)) + 1).tolist()
    for start, stop in zip([0, *edges], [*edges, len(rows)], strict=True):
        ids = [row.recording_id for row in rows[start:stop]]
        blobs = codes.blobs(connection, encoder.index_id, ids)
        found = supports.of(connection, encoder.index_id, ids)
        for key, row in zip(ids, rows[start:stop], strict=True):
            yield row, _kept(encoder, row, blobs.get(key, b""), found.get(key))


def _kept(encoder: Encoder, row: CodeRow, blob: bytes, support: Bytes | None) -> Entries | None:
    """Return the codes that belong in buckets, or None if they contradict their row."""
    if len(blob) != row.codes * encoder.stored_bytes:
        return None
    held = encoder.from_blobs({row.recording_id: blob})
    if (held["recording"] != row.recording_id).any():
        return None
    if support is not None:
        if len(support) != row.codes:
            return None
        held = held[discrimination.kept(support)]
    return held if len(held) == row.kept else None


def _bucketed(
    connection: Connection, index: OpenIndex, total: int, progress: Progress
) -> Iterator[tuple[set[int], Entries]]:
    """Give the buckets' entries, some buckets at a time, with the prefixes of those at fault."""
    if not (prefix := index.prefix):
        return
    code_bytes = index.encoder.method.code_bytes
    size = entries.unpack(b"", code_bytes).itemsize
    step = max(1, prefix.buckets * _BYTES_AT_A_TIME // max(total * size, _BYTES_AT_A_TIME))

    def examine(first: int) -> tuple[set[int], Entries]:
        wanted = range(first, min(first + step, prefix.buckets))
        blobs = dict(indexes.buckets(connection, index.stored, wanted))
        whole = {key: blob for key, blob in blobs.items() if len(blob) % size == 0}
        held = entries.unpack(b"".join(whole.values()), code_bytes)
        bad = blobs.keys() - whole.keys()
        if len(held):
            homes = np.repeat(list(whole), [len(blob) // size for blob in whole.values()])
            bad |= set(np.unique(homes[prefix.assign(held["code"]) != homes]).tolist())
        return bad, held

    firsts = range(0, prefix.buckets, step)
    yield from reported(ordered_map(examine, firsts), len(firsts), "Checking buckets", progress)


def _hashes(some: Entries) -> NDArray[np.uint64]:
    """Hash each entry's code and time."""
    width = some["code"].shape[1]
    words = np.zeros((len(some), -(-width // 8) * 8), np.uint8)
    words[:, :width] = some["code"]
    mixed: NDArray[np.uint64] = (some["time_ms"] + np.uint64(1)) * _MIXER
    for word in words.view(np.uint64).T:
        mixed = (mixed ^ word) * _MIXER
        mixed ^= mixed >> np.uint64(32)
    return mixed

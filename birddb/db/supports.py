"""Reads and writes of what pruning found, and of what it takes to undo it."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from birddb.arrays import Bytes, Fitted
from birddb.db.database import Connection
from birddb.db.indexes import unpack_arrays
from birddb.db.shipped import query
from birddb.parallel import batches
from birddb.scoring.discrimination import FOLDS

_ROWS_AT_ONCE = 20_000


class Member(NamedTuple):
    """A recording with codes. `pruned_for` digests its species' members when it was pruned."""

    recording_id: int
    species_id: int
    fold: int
    codes: int
    kept: int
    pruned_for: bytes | None
    has_spans: bool


def members(connection: Connection, index_id: int) -> list[Member]:
    """List an index's recordings, in order. Those of one origin share a fold."""
    rows = connection.execute(query("pruning_members"), (index_id,))
    return [
        Member(r.recording_id, r.species_id, zlib.crc32(r.origin.encode()) % FOLDS, *r[3:])
        for r in rows
    ]


def of(connection: Connection, index_id: int, recording_ids: Iterable[int]) -> dict[int, Bytes]:
    """Read a byte for each code, of those of these recordings that have been pruned."""
    rows = connection.execute(query("supports"), (index_id, list(recording_ids)), binary=True)
    return {key: np.frombuffer(support, np.uint8) for key, support in rows}


def save(
    connection: Connection, index_id: int, rows: Iterable[tuple[bytes, int, bytes, int]]
) -> None:
    """Store each support, number of codes kept, digest of members and recording id."""
    for batch in batches(rows, size=_ROWS_AT_ONCE):
        columns = map(list, zip(*batch, strict=True))
        values = dict(zip(("supports", "kept", "digests", "ids"), columns, strict=True))
        connection.execute(query("save_supports"), {"id": index_id, **values})


def mark_pruned(connection: Connection, index_id: int) -> None:
    """Note that an index is to be kept pruned, setting aside what undoing that needs."""
    connection.execute(query("mark_pruned"), (index_id,))


def unpruned_arrays(connection: Connection, index_id: int) -> Fitted:
    """Read the prefix that a pruned index had before."""
    (row,) = connection.execute(query("unpruned_arrays"), (index_id,), binary=True).fetchall()
    return unpack_arrays(row.unpruned_arrays)


def clear(connection: Connection, index_id: int) -> None:
    """Keep every code again."""
    connection.execute(query("clear_supports"), {"id": index_id})


def mark_unpruned(connection: Connection, index_id: int) -> None:
    """Put back the calibration and counters that were set aside."""
    connection.execute(query("mark_unpruned"), (index_id,))

"""Reads and writes of indexes and their buckets. Blobs pass through as bytes."""

import datetime as dt
import io
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from psycopg.rows import class_row, tuple_row
from psycopg.types.json import Jsonb

from birddb.arrays import Fitted, Ints
from birddb.db import pieces
from birddb.db.database import Connection, copy_rows
from birddb.db.shipped import query
from birddb.parallel import ordered_map

FORMAT_VERSION = 2
"""The layout of an index's blobs. In 1, a recording's own entries repeat its id."""
_BUCKET_ROW = ("int4", "int4", "int4", "bool", "int4", "int4", "bytea")
_SLIVER_BYTES = 2_000
_BUCKETS_AT_ONCE = 128


@dataclass(frozen=True, kw_only=True)
class StoredIndex:
    """A row of `indexes`, without its arrays."""

    id: int
    method: str
    parameters: dict[str, Any]
    descriptor_version: int
    format_version: int
    fitted_for: int
    generation: int
    bucketed_codes: int
    segments: int
    calibration: dict[str, Any] | None
    calibrated_at_edit: int | None
    built_at: dt.datetime
    pruned: bool


class IndexTotals(NamedTuple):
    """What an index holds, what it lacks, and what its buckets keep of removed recordings."""

    recordings: int
    codes: int
    pruned_codes: int
    behind: int
    dead_codes: int


def all_indexes(connection: Connection) -> dict[str, StoredIndex]:
    """Read the library's indexes, by method."""
    with connection.cursor(row_factory=class_row(StoredIndex)) as cursor:
        return {index.method: index for index in cursor.execute(query("indexes"))}


def totals(connection: Connection, index: StoredIndex) -> IndexTotals:
    """Count an index's recordings and codes."""
    return IndexTotals(*connection.execute(query("index_totals"), (index.id,)).fetchall()[0])


def arrays(connection: Connection, index_id: int) -> tuple[Fitted, Fitted]:
    """Read the arrays that make codes, and those of the prefix or the trained model."""
    (row,) = connection.execute(query("index_arrays"), (index_id,), binary=True).fetchall()
    return unpack_arrays(row.arrays), unpack_arrays(row.search_arrays)


def foils(connection: Connection, index_id: int) -> Fitted:
    """Read an index's foils: no arrays, until they have been saved."""
    (row,) = connection.execute(query("foils"), (index_id,), binary=True).fetchall()
    return unpack_arrays(row.foils)


def save_foils(connection: Connection, index_id: int, arrays: Fitted) -> None:
    """Store an index's foils."""
    connection.execute(query("save_foils"), (_pack(arrays), index_id))


def set_default(connection: Connection, method: str) -> None:
    """Choose the index that answers when none is named."""
    connection.execute(query("set_default_method"), (method,))


def size_in_bytes(connection: Connection, index_id: int) -> int:
    """Measure the arrays and buckets that a search reads."""
    return int(connection.execute(query("index_bytes"), (index_id,)).fetchall()[0].bytes)


def save_model(connection: Connection, index_id: int, model: Fitted) -> None:
    """Store a classifier's trained model."""
    connection.execute(query("save_model"), (_pack(model), index_id))


def add(
    connection: Connection,
    *,
    parameters: Mapping[str, Any],
    descriptor_version: int,
    fitted: Fitted,
    fitted_for: int,
) -> int:
    """Start an index that serves nothing until `publish`, and return its id."""
    values = Jsonb(parameters), descriptor_version, FORMAT_VERSION, _pack(fitted), fitted_for
    return int(connection.execute(query("add_index"), values).fetchall()[0].id)


def publish(connection: Connection, index_id: int, method: str) -> None:
    """Make an index the one that serves a method, in place of any other."""
    drop(connection, method)
    connection.execute(query("publish_index"), (method, index_id))


def drop(connection: Connection, method: str) -> bool:
    """Delete a method's index, and return whether there was one."""
    return connection.execute(query("drop_index"), (method,)).rowcount > 0


def lower_fitted_for(connection: Connection, index_id: int, recordings: int) -> None:
    """Count an index as fitted for no more than this many recordings."""
    connection.execute(query("lower_fitted_for"), (recordings, index_id))


def save_calibration(
    connection: Connection, index_id: int, calibration: Mapping[str, Any], at_edit: int
) -> None:
    """Keep what cross-validation showed."""
    connection.execute(query("save_calibration"), (Jsonb(calibration), at_edit, index_id))


def ids_without_codes(connection: Connection, index_id: int) -> list[int]:
    """List the recordings that an index has yet to describe."""
    return [row.id for row in connection.execute(query("ids_without_codes"), (index_id,))]


def code_counts(
    connection: Connection, index_id: int, *, unbucketed: bool = False
) -> dict[int, int]:
    """Count the codes of each recording that has any, or of those that the buckets lack."""
    rows = connection.execute(query("code_counts"), {"id": index_id, "unbucketed": unbucketed})
    return dict(rows.fetchall())


def next_segment(connection: Connection, index_id: int) -> int:
    """Number a segment that is about to be appended."""
    return int(connection.execute(query("next_segment"), (index_id,)).fetchall()[0].segment)


def add_segment(
    connection: Connection,
    index_id: int,
    generation: int,
    segment: int,
    buckets: Iterable[tuple[int, bytes]],
) -> None:
    """Append packed entries to buckets, given by prefix. Slivers stay whole, to be merged later."""
    slivers = []

    def longer() -> Iterator[tuple[int, bytes]]:
        for prefix, blob in buckets:
            if len(blob) < _SLIVER_BYTES:
                slivers.append((index_id, generation, segment, True, prefix, 0, blob))
            else:
                yield prefix, blob

    cut = ((index_id, generation, segment, False, *piece) for piece in pieces.cut(longer()))
    copy_rows(connection, "copy_buckets", _BUCKET_ROW, itertools.chain(cut, slivers))


def merge_slivers(connection: Connection, index_id: int, generation: int) -> None:
    """Join the small segments that appending leaves, within `writing`."""
    values = {"id": index_id, "generation": generation}
    merged = connection.execute(query("take_slivers"), values, binary=True).fetchall()
    add_segment(connection, index_id, generation, next_segment(connection, index_id), merged)


def mark_bucketed(connection: Connection, index_id: int, recording_ids: Iterable[int]) -> None:
    """Note that these recordings' codes have been added to the buckets."""
    connection.execute(query("mark_bucketed"), (index_id, list(recording_ids)))


def switch_generation(
    connection: Connection,
    index_id: int,
    generation: int,
    *,
    recording_ids: Iterable[int],
    search_arrays: Fitted,
    bucketed_codes: int | None,
    segments: int,
) -> None:
    """Serve a new generation of buckets, which holds some recordings' codes, and delete the others.

    `bucketed_codes` is how many the prefix was fitted for, or None if it is an earlier one.
    """
    values = {
        "id": index_id,
        "generation": generation,
        "search_arrays": _pack(search_arrays),
        "bucketed_codes": bucketed_codes,
        "segments": segments,
    }
    connection.execute(query("switch_generation"), values)
    connection.execute(query("reset_bucketed"), {"id": index_id, "held": list(recording_ids)})


def buckets(
    connection: Connection, index: StoredIndex, prefixes: Sequence[int]
) -> Iterator[tuple[int, bytes]]:
    """Fetch whole buckets, leaving out empty ones. They come in parts, which bounds the memory."""

    def fetch(start: int) -> list[tuple[int, int, int, bytes]]:
        values = index.id, index.generation, list(prefixes[start : start + _BUCKETS_AT_ONCE])
        with connection.cursor(row_factory=tuple_row, binary=True) as cursor:
            return cursor.execute(query("probed_buckets"), values).fetchall()

    # With several parts, the server reads one while the caller works on the last.
    starts = range(0, len(prefixes), _BUCKETS_AT_ONCE)
    for rows in ordered_map(fetch, starts, 1 + (len(starts) > 2)) if starts else ():
        yield from pieces.joined(rows)


def census(connection: Connection, index_id: int) -> Ints:
    """Return a row for each label that has codes.

    The columns are its recording, species, number of codes, own id, whether it is primary, and
    whether it holds for the whole recording.
    """
    (row,) = connection.execute(query("census"), (index_id,), binary=True).fetchall()
    labels = np.frombuffer(row.packed, ">i4").reshape(-1, 6).astype(np.int64)
    return labels[~np.isin(labels[:, 1], row.no_species)] if row.no_species else labels


def lacks_summaries(connection: Connection) -> bool:
    """Tell whether calls must count for themselves until the next write."""
    return bool(connection.execute(query("lacks_summaries")).fetchall()[0].lacks)


def _pack(fitted: Fitted) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **fitted)
    return buffer.getvalue()


def unpack_arrays(blob: bytes | None) -> Fitted:
    """Load stored arrays."""
    if blob is None:
        return {}
    # No pickles: a shared database must not be able to run code on its clients.
    with np.load(io.BytesIO(blob), allow_pickle=False) as archive:
        return dict(archive)

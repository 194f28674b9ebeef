"""Reads and writes of each recording's codes in an index. Blobs pass through as bytes."""

from collections.abc import Iterable, Sequence

from psycopg.rows import tuple_row

from birddb.db import pieces
from birddb.db.database import Connection, copy_rows
from birddb.db.shipped import query


def add(connection: Connection, index_id: int, rows: Sequence[tuple[int, int, bytes]]) -> None:
    """Store each recording's id, number of codes and packed entries."""
    counts = ((index_id, key, count, count) for key, count, _ in rows)
    copy_rows(connection, "copy_codes", ("int4", "int4", "int4", "int4"), counts)
    add_blobs(connection, index_id, ((key, blob) for key, _, blob in rows))


def add_blobs(connection: Connection, index_id: int, blobs: Iterable[tuple[int, bytes]]) -> None:
    """Store the packed entries of recordings that have none."""
    rows = ((index_id, *piece) for piece in pieces.cut(blobs))
    copy_rows(connection, "copy_code_pieces", ("int4", "int4", "int4", "bytea"), rows)


def blobs(connection: Connection, index_id: int, recording_ids: Iterable[int]) -> dict[int, bytes]:
    """Read the packed entries of those of these recordings that have any, in order of id."""
    with connection.cursor(row_factory=tuple_row, binary=True) as cursor:
        rows = cursor.execute(query("code_pieces"), (index_id, list(recording_ids))).fetchall()
    return dict(pieces.joined(rows))

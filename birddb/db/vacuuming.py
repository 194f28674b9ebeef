"""Giving back the space that a rebuild leaves, and keeping the planner informed."""

import itertools
import time

from psycopg.sql import SQL, Composed, Identifier

from birddb.db.database import Connection, writing
from birddb.db.shipped import query

_BLOAT, _SMALL_BYTES = 1.4, 32_000_000
_OVERHEAD = 1.17  # Of pages and rows, at the most.
_PATIENCE_S = 30


def tidy_up(connection: Connection) -> None:
    """Vacuum and analyse after a rebuild, within `rebuilding` and outside any transaction.

    The new rows lie after the old, so a large table would keep twice its size. VACUUM FULL would
    mend that too, but holds up queries. If a long job still reads the old rows, the next rebuild
    uses their space.
    """
    for table in _bloated(connection):
        if _shrink(connection, table) and (free := _bloated(connection).get(table)):
            _move_to_the_start(connection, table, free)
    connection.execute(query("tidy_up"))


def analyse(connection: Connection, new_rows: int) -> None:
    """Tell the planner of many new records at once, outside any transaction."""
    if new_rows > 1_000:
        connection.execute(query("analyse_records"))


def _bloated(connection: Connection) -> dict[str, float]:
    """Give the tables that have much free space, and the bytes of blobs that surely fit in it."""
    return {
        name: taken / _OVERHEAD - needed
        for name, taken, needed in connection.execute(query("blob_sizes"))
        if taken > max(_BLOAT * needed, _SMALL_BYTES)
    }


def _move_to_the_start(connection: Connection, table: str, free: float) -> None:
    """Copy every blob. Those that did not fit went to the end, so copy them once more."""
    with writing(connection):
        rows = connection.execute(_on("rewrite_blobs", table)).fetchall()
    ends = itertools.accumulate(row.size for row in rows)
    late = [row.place for row, end in zip(rows, ends, strict=True) if end > free]
    if _shrink(connection, table) and table in _bloated(connection):
        with writing(connection):
            connection.execute(_on("rewrite_some_blobs", table), (late,))
        _shrink(connection, table)


def _shrink(connection: Connection, table: str) -> bool:
    """Vacuum once nobody can see the deleted rows, or give up and return False."""
    (mark,) = connection.execute(query("transaction_mark")).fetchall()
    deadline = time.monotonic() + _PATIENCE_S
    while connection.execute(query("older_readers"), mark).fetchall()[0].found:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    connection.execute(_on("shrink_table", table))
    return True


def _on(name: str, table: str) -> Composed:
    return SQL(query(name).decode()).format(table=Identifier(table))

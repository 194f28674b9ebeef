"""Giving back the space that a rebuild leaves, and keeping the planner informed."""

import time

from psycopg.sql import SQL, Composed, Identifier

from birddb.db.database import Connection, writing
from birddb.db.shipped import query

_BLOAT, _SMALL_BYTES = 1.4, 32_000_000
_PATIENCE_S = 30


def tidy_up(connection: Connection) -> None:
    """Vacuum and analyse after a rebuild, within `rebuilding` and outside any transaction.

    The new rows lie after the old, so a large table would keep twice its size. VACUUM FULL would
    mend that too, but holds up queries. If a long job still reads the old rows, the next rebuild
    uses their space.
    """
    for table in _bloated(connection):
        if _shrink(connection, table) and table in _bloated(connection):
            with writing(connection):
                connection.execute(_on("rewrite_blobs", table))
            _shrink(connection, table)
    connection.execute(query("tidy_up"))


def analyse(connection: Connection, new_rows: int) -> None:
    """Tell the planner of many new records at once, outside any transaction."""
    if new_rows > 1_000:
        connection.execute(query("analyse_records"))


def _bloated(connection: Connection) -> list[str]:
    sizes = connection.execute(query("blob_sizes"))
    return [name for name, taken, needed in sizes if taken > max(_BLOAT * needed, _SMALL_BYTES)]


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

"""Giving back the space that a rebuild leaves, and keeping the planner informed."""

import time

import psycopg
from psycopg.sql import Identifier

from birddb.db.database import Connection, filled, writing
from birddb.db.shipped import query

_SPARE_SHARE, _SPARE_BYTES = 0.05, 2_000_000  # Less free space than either is left for later rows.
_STEPS, _MOST_PAGES = 200, 256
_PATIENCE_S, _PAGES_A_SECOND = 30, 500  # A small table is not worth a long wait.
_MANY_ROWS = 1_000


def tidy_up(connection: Connection) -> None:
    """Vacuum and analyse after a rebuild, within `rebuilding` and outside any transaction.

    The new rows lie after the old, so a large table would keep twice its size. VACUUM FULL would
    mend that too, but holds up queries. If a long job still reads the old rows, the next rebuild
    uses their space.
    """
    if _vacuum(connection, _bloated(connection)) and (tables := _bloated(connection)):
        with writing(connection):
            for table, pages in tables.items():
                _move_to_the_start(connection, table, pages)
        _vacuum(connection, tables)
    connection.execute(query("tidy_up"))


def analyse(connection: Connection, new_rows: int) -> None:
    """Tell the planner of many new records at once, outside any transaction."""
    if new_rows > _MANY_ROWS:
        connection.execute(query("analyse_records"))


def analyse_codes(connection: Connection, recordings: int) -> None:
    """Tell the planner of a large new index, which it would take for an empty one."""
    if recordings > _MANY_ROWS:
        connection.execute(query("analyse_codes"))


def _bloated(connection: Connection) -> dict[str, int]:
    """Give the tables that have much free space, with their numbers of pages."""
    return {
        name: pages
        for name, pages, taken, needed in connection.execute(query("table_sizes"))
        if taken - needed > max(_SPARE_SHARE * needed, _SPARE_BYTES)
    }


def _move_to_the_start(connection: Connection, table: str, pages: int) -> None:
    """Store the last pages' rows again, which puts them in the first free space, while it lasts."""
    move = filled("move_rows", table=Identifier(table))
    step = min(pages // _STEPS + 1, _MOST_PAGES)
    filled_to = -1
    for start in range(pages - step, 0, -step):
        with connection.transaction():
            (moved,) = connection.execute(move, (f"({start},0)", f"({start + step},0)")).fetchall()
            filled_to = max(filled_to, moved.last_page or 0)
            if filled_to >= start:
                raise psycopg.Rollback
        if filled_to >= start:
            return


def _vacuum(connection: Connection, tables: dict[str, int]) -> bool:
    """Vacuum once nobody can see the deleted rows, or give up and return False."""
    (mark,) = connection.execute(query("transaction_mark")).fetchall()
    deadline = time.monotonic() + min(_PATIENCE_S, 1 + sum(tables.values()) / _PAGES_A_SECOND)
    while tables and connection.execute(query("older_readers"), mark).fetchall()[0].found:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    for table in tables:
        connection.execute(filled("shrink_table", table=Identifier(table)))
    return bool(tables)

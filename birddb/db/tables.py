"""The library's tables as the server's catalogue has them, at any version of the schema."""

import graphlib
import select
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import psycopg
from psycopg.sql import SQL, Composed, Identifier

from birddb.db.database import Connection, filled
from birddb.db.shipped import query


class Table(NamedTuple):
    """A table, and the type of each column that is not computed."""

    name: str
    columns: dict[str, str]


def listed(connection: Connection) -> list[Table]:
    """List the tables, each after those that it refers to."""
    rows = {row.name: row for row in connection.execute(query("library_tables"))}
    order = graphlib.TopologicalSorter({name: row.refers_to for name, row in rows.items()})
    return [Table(name, dict(rows[name].columns)) for name in order.static_order()]


def is_empty(connection: Connection) -> bool:
    """Tell whether the library holds nothing but its settings."""
    tables = (table for table in listed(connection) if table.name != "library")
    return not any(connection.execute(_on("any_row", table)).fetchone() for table in tables)


def lift_time_limit(connection: Connection) -> None:
    """Let this transaction's statements take as long as a large table needs."""
    connection.execute(query("take_as_long_as_needed"))


def dump(connection: Connection, table: Table, write: Callable[[Any], object]) -> int:
    """Write a table in COPY's binary form, and return its number of rows."""
    with connection.cursor() as cursor:
        with cursor.copy(_on("dump_table", table)) as copy:
            for row in copy:
                write(row)
        return cursor.rowcount


def load(connection: Connection, table: Table, parts: Iterable[bytes]) -> int:
    """Replace a table's rows with those that `dump` wrote, and return their number."""
    connection.execute(_on("clear_table", table))
    with connection.cursor() as cursor:
        with cursor.copy(_on("load_table", table)) as copy:
            for part in parts:
                copy.write(part)
                _wait_until_sent(connection)
        rows = cursor.rowcount
    connection.execute(_on("analyse_table", table))
    return rows


def sequences(connection: Connection) -> dict[str, int]:
    """Read the last value of each sequence that has been used."""
    found = {}
    for row in connection.execute(query("library_sequences")).fetchall():
        values = [row.last_value or 0]
        if row.table_name:  # A read-only role sees only this.
            names = {"table": Identifier(row.table_name), "column": Identifier(row.column_name)}
            values.append(connection.execute(filled("highest_value", **names)).fetchall()[0].value)
        if last := max(value or 0 for value in values):
            found[row.name] = last
    return found


def set_sequences(connection: Connection, last_values: Mapping[str, int]) -> None:
    """Let each sequence carry on after its value."""
    for row in connection.execute(query("library_sequences")).fetchall():
        if row.name in last_values:
            connection.execute(query("set_sequence"), (row.name, last_values[row.name]))


def outside_dependants(connection: Connection) -> list[str]:
    """Name what `drop_all` would take with it from other schemas."""
    return sorted(row.name for row in connection.execute(query("outside_dependants")))


def drop_all(connection: Connection) -> None:
    """Empty the schema. It stays itself, with its grants, as its owner may not make another."""
    for row in connection.execute(query("library_objects")).fetchall():
        connection.execute(filled("drop_object", kind=SQL(row.kind), identity=SQL(row.identity)))


def _wait_until_sent(connection: Connection) -> None:
    """Keep libpq from buffering all that a slower server has yet to take."""
    while connection.pgconn.flush():
        poll = select.poll()
        poll.register(connection.fileno(), select.POLLIN | select.POLLOUT)
        poll.poll()
        connection.pgconn.consume_input()
        if connection.pgconn.status != psycopg.pq.ConnStatus.OK:
            return


def _on(statement: str, table: Table) -> Composed:
    columns = SQL(", ").join(map(Identifier, table.columns))
    return filled(statement, table=Identifier(table.name), columns=columns)

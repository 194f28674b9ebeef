"""Keeping connections between snapshots, for a process that answers many short questions."""

import contextlib
from collections import deque
from collections.abc import Iterator

import psycopg

from birddb.db.database import Connection, Database, begin_use, end_use, reading
from birddb.db.shipped import query, schema_versions
from birddb.errors import BirddbError

_MOST_IDLE = 8


class ReusingDatabase(Database):
    """The same database, whose snapshots share a few connections until `close`.

    A new connection costs a process on the server, with cold caches and no prepared statements.
    Writers still get their own, as they take locks that last for the session.
    """

    def __init__(self, database: Database) -> None:
        vars(self).update(vars(database))
        self._schema = schema_versions()[-1]
        self._idle: deque[tuple[Connection, contextlib.ExitStack]] = deque()

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Connect for reading one unchanging state of the library."""
        with contextlib.ExitStack() as opened:
            if kept := self._take():
                connection = kept[0]
                opened.enter_context(kept[1])
            else:
                connection = opened.enter_context(self.connect())
            with reading(connection):
                yield connection
            if len(self._idle) < _MOST_IDLE:
                end_use(connection)
                self._idle.append((connection, opened.pop_all()))

    def close(self) -> None:
        """Close the connections that are not in use."""
        while kept := self._take():
            kept[1].close()

    def _take(self) -> tuple[Connection, contextlib.ExitStack] | None:
        """Find a connection that has outlived any restart, and sees the schema that we know."""
        while True:
            try:
                connection, opened = self._idle.pop()
            except IndexError:
                return None
            with contextlib.suppress(psycopg.Error):
                begin_use(connection)
                if connection.execute(query("schema_version")).fetchall() == [(self._schema,)]:
                    return connection, opened
            opened.close()


def is_outage(error: BirddbError) -> bool:
    """Tell whether a call failed because the server was away or overloaded, and may work later."""
    return isinstance(error.__cause__ or error.__context__, psycopg.OperationalError)

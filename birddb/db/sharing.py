"""Letting another process read the very state of the library that this one sees."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.sql import Literal

from birddb.db.database import Connection, Database, cause_of, filled, reading
from birddb.db.shipped import query
from birddb.errors import BirddbError


@dataclass(frozen=True)
class Invitation:
    """The way into a snapshot, for as long as the transaction that shared it lasts."""

    url: str
    snapshot: str
    is_embedded: bool
    conninfo: str = field(repr=False)

    @contextlib.contextmanager
    def accept(self) -> Iterator[Connection]:
        """Connect, in the snapshot. This never starts a server or sets up a database."""
        with contextlib.ExitStack() as held:
            try:
                connection = held.enter_context(Database(self.conninfo).connect_as_is())
            except BirddbError:
                if not self.is_embedded:
                    raise
                raise BirddbError(
                    "The library is on the embedded server, which only the same user on the same"
                    " machine can reach. Move it to a shared server with `birddb db backup` and"
                    " `birddb db restore`."
                ) from None
            held.enter_context(reading(connection))
            statement = filled("join_snapshot", Literal(self.snapshot))
            try:
                connection.execute(statement)
            except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError):
                raise BirddbError(
                    f"{self.url} does not have the client's view of the library. Check that this"
                    " address leads to one and the same server from every machine."
                ) from None
            yield connection

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Raise the database's errors as BirddbError, from a connection that outlasts the block."""
        try:
            yield
        except psycopg.Error as error:
            raise BirddbError(
                f"The database at {self.url} failed: {cause_of(error)}. Run the command again once"
                " that is put right."
            ) from None


def invite(database: Database, connection: Connection) -> Invitation:
    """Share a connection's snapshot. A password goes along only if it is in the database's URL."""
    (row,) = connection.execute(query("share_snapshot")).fetchall()
    info = connection.info
    reached = {"host": info.host, "port": str(info.port), "user": info.user, "dbname": info.dbname}
    conninfo = make_conninfo("", **database.parameters() | reached)
    return Invitation(database.url, row.snapshot, database.server is not None, conninfo)

"""Connections to a library's database, and its transactions."""

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import namedtuple_row
from psycopg.sql import SQL, Composable, Composed

from birddb.db.address import parse_url, public_url
from birddb.db.embedded import EmbeddedServer
from birddb.db.shipped import query, schema_versions
from birddb.errors import BirddbError, UsageError

Connection: TypeAlias = psycopg.Connection[Any]

HIGHEST_INTEGER = 2**31 - 1
"""The most that an `integer` holds, which every id is but a detection's."""

_OLDEST_SERVER = 15
_LOCK_SPACE = 0x62697264  # "bird": keeps our advisory locks apart from other programs'.
_SCHEMA_LOCK, _REBUILD_LOCK, _DECISION_LOCK, _USE_LOCK = 1, 2, 3, 4
_PATIENCE_S = 20

# psycopg warns when it cannot roll back on a dead connection. The user gets our error instead.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class Database:
    """Where a library lives. It holds no connection, so it outlasts restarts of the server."""

    def __init__(self, url: str | None = None, home: str | os.PathLike[str] | None = None) -> None:
        """Take the first of `url`, `home`, BIRDDB_URL, BIRDDB_HOME and the user's data folder."""
        if isinstance(url, os.PathLike):
            raise UsageError("A folder goes in `home`, and a server's address in `url`.")
        if url and home:
            raise UsageError("Give either a URL or a home folder, not both.")
        if not url and not home:
            url, home = os.environ.get("BIRDDB_URL"), os.environ.get("BIRDDB_HOME")
        self._remote = parse_url(url) if url else {}
        self.server = None if url else EmbeddedServer(Path(home or _default_home()))

    @property
    def url(self) -> str:
        """The address, without any password."""
        return public_url(self.parameters())

    @contextlib.contextmanager
    def connect(self) -> Iterator[Connection]:
        """Connect in autocommit mode to a database with the current schema.

        An empty database is set up first. Database errors leave the block as BirddbError.
        """
        with self.connect_as_is() as connection:
            version = schema_version(connection)
            if version is None:
                self._migrate(connection, only_if_empty=True)
            elif version != schema_versions()[-1]:
                raise BirddbError(
                    f"The library has schema {version}, from an older birddb. Run"
                    " `birddb db upgrade` to bring it up to date."
                )
            yield connection

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Connect for reading one unchanging state of the library."""
        with self.connect() as connection, reading(connection):
            yield connection

    def upgrade(self) -> tuple[str | None, str]:
        """Migrate to the current schema, and return the versions before and after."""
        with self.connect_as_is() as connection:
            before = schema_version(connection)
            self._migrate(connection, only_if_empty=False)
            return before, schema_versions()[-1]

    def open(self) -> psycopg.Connection[Any]:
        """Open a bare connection, starting the embedded server if need be."""
        defaults = {"application_name": "birddb"}
        if "PGCONNECT_TIMEOUT" not in os.environ:
            defaults["connect_timeout"] = "10"
        conninfo = make_conninfo("", **defaults | self.parameters(), client_encoding="UTF8")
        if self.server:
            with contextlib.suppress(psycopg.OperationalError):
                return psycopg.connect(conninfo)
            self.server.start()
        try:
            return psycopg.connect(conninfo)
        except psycopg.Error as error:
            raise BirddbError(
                f"Cannot connect to {self.url}: {cause_of(error)}. Check that the server is running"
                " and that the URL is right."
            ) from None

    @contextlib.contextmanager
    def connect_as_is(self) -> Iterator[Connection]:
        """Connect as `connect` does, to a database with any schema or none."""
        is_replica = False
        try:
            with self.open() as connection:
                is_replica = connection.info.parameter_status("in_hot_standby") == "on"
                connection.autocommit = True
                connection.row_factory = namedtuple_row
                if (major := connection.info.server_version // 10_000) < _OLDEST_SERVER:
                    raise BirddbError(
                        f"{self.url} runs PostgreSQL {major}. Use {_OLDEST_SERVER} or later."
                    )
                begin_use(connection)
                yield connection
        except psycopg.Error as error:
            if is_replica and isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                raise BirddbError(
                    f"{self.url} is a read-only replica, so nothing was changed. Run this on the"
                    " primary server."
                ) from error
            if is_replica and isinstance(error, psycopg.OperationalError):
                raise BirddbError(
                    f"The replica at {self.url} failed: {cause_of(error)}. A replica cancels long"
                    " jobs to keep up with its primary: set hot_standby_feedback = on there, and"
                    " run the command again."
                ) from error
            raise BirddbError(
                f"The database at {self.url} failed: {cause_of(error)}. What was already stored is"
                " safe; run the command again once that is put right."
            ) from error

    def _migrate(self, connection: Connection, *, only_if_empty: bool) -> None:
        from birddb.db.migrate import migrate

        with _holding(connection, _SCHEMA_LOCK):
            if not (only_if_empty and schema_version(connection)):
                migrate(self.open)

    def parameters(self) -> dict[str, str]:
        """Return what a connection needs, with any password."""
        return self.server.parameters() if self.server else self._remote


def begin_use(connection: Connection) -> None:
    """Wait for any restore, and hold off others until `end_use` or the connection closes."""
    connection.execute("SELECT pg_advisory_lock_shared(%s, %s)", (_LOCK_SPACE, _USE_LOCK))


def end_use(connection: Connection) -> None:
    """Let a restore go ahead while this connection is idle."""
    connection.execute("SELECT pg_advisory_unlock_shared(%s, %s)", (_LOCK_SPACE, _USE_LOCK))


@contextlib.contextmanager
def reading(connection: Connection) -> Iterator[None]:
    """Run a transaction that sees one snapshot and writes nothing."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


@contextlib.contextmanager
def preparing(connection: Connection) -> Iterator[None]:
    """Run a long transaction that holds up nobody until it enters `writing`."""
    outermost = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
    with connection.transaction():
        if outermost:  # Writers must see what the last holder of the lock committed.
            connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        yield


@contextlib.contextmanager
def writing(connection: Connection) -> Iterator[None]:
    """Run a transaction that waits for other writers and advances the library's revision."""
    with preparing(connection):
        connection.execute(query("advance_revision"))
        yield
        connection.execute(query("summarise"))


def filled(name: str, *unnamed: Composable, **named: Composable) -> Composed:
    """Return a named statement with quoted names or values in place of its braces."""
    return SQL(query(name).decode()).format(*unnamed, **named)


def copy_rows(
    connection: Connection, name: str, types: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Run a named binary COPY."""
    with connection.cursor().copy(query(name)) as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)


def rebuilding(connection: Connection) -> contextlib.AbstractContextManager[None]:
    """Be the only client that rebuilds an index. Other writers and readers carry on."""
    return _holding(connection, _REBUILD_LOCK)


def deciding(connection: Connection) -> contextlib.AbstractContextManager[None]:
    """Be the only client that makes or undoes a decision. Take this before any other lock."""
    return _holding(connection, _DECISION_LOCK)


def keeping_schema(connection: Connection) -> contextlib.AbstractContextManager[None]:
    """Hold off migrations."""
    return _holding(connection, _SCHEMA_LOCK)


@contextlib.contextmanager
def alone(connection: Connection) -> Iterator[None]:
    """Wait for other clients' calls to end, and hold off new ones."""
    with contextlib.ExitStack() as held:
        connection.execute(f"SET lock_timeout = '{_PATIENCE_S}s'")
        try:
            held.enter_context(_holding(connection, _USE_LOCK))
        except psycopg.errors.LockNotAvailable:
            raise BirddbError(
                "Another client is in the middle of a job on this library, so nothing was changed."
                " Run this again when that has finished."
            ) from None
        yield


@contextlib.contextmanager
def _holding(connection: Connection, lock: int) -> Iterator[None]:
    connection.execute("SELECT pg_advisory_lock(%s, %s)", (_LOCK_SPACE, lock))
    try:
        yield
    finally:
        if not connection.closed:
            connection.execute("SELECT pg_advisory_unlock(%s, %s)", (_LOCK_SPACE, lock))


def schema_version(connection: Connection) -> str | None:
    """Return the schema's version, or None in an empty database. Refuse an unknown one."""
    (found,) = connection.execute(query("schema_contents")).fetchall()
    if not found.is_ours:
        if found.has_tables:
            raise BirddbError(
                "This database has a schema named birddb that holds other tables. Use another"
                " database, or move those tables."
            )
        return None
    row = connection.execute(query("schema_version")).fetchone()
    version = str(row.version_num) if row else "unknown"
    if version not in schema_versions():
        raise BirddbError(
            f"The library has schema {version}, from a newer birddb than this one, which knows up"
            f" to {schema_versions()[-1]}. Upgrade birddb to open it."
        )
    return version


def cause_of(error: psycopg.Error) -> str:
    """Return the first line of what went wrong."""
    lines = (error.diag.message_primary or str(error)).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__


def _default_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("birddb")

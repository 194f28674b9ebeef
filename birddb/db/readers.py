"""Roles that can read a library and change nothing."""

import psycopg
from psycopg.sql import Composable, Identifier, Literal

from birddb.db.database import Connection, filled
from birddb.db.shipped import query
from birddb.errors import BirddbError, UsageError

_MARK = "A read-only role, made by `birddb db reader`."
_MAX_NAME_BYTES = 63  # PostgreSQL would cut a longer name short, perhaps to another role's.


def create_reader(connection: Connection, name: str, password: str | None) -> None:
    """Make a read-only role, or renew the rights and password of one that was made here."""
    if not name.isprintable() or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise UsageError(f"A role's name must be 1 to {_MAX_NAME_BYTES} bytes of printable text.")
    if password is not None and not (password and password.isprintable()):
        raise UsageError("The password is empty or holds control characters. Choose another.")
    try:
        with connection.transaction():
            _claim(connection, name)
            _grant(connection, name)
            if password:
                _set_password(connection, name, password)
    except psycopg.errors.ReservedName:
        raise UsageError(f"PostgreSQL reserves the name '{name}'. Choose another.") from None
    except psycopg.errors.InsufficientPrivilege as error:
        raise BirddbError(
            f"The role {connection.info.user} may not set up a reader:"
            f" {error.diag.message_primary}. Connect as a superuser, or as the library's owner"
            " once it has CREATEROLE."
        ) from None


def _claim(connection: Connection, name: str) -> None:
    found = connection.execute(query("role_standing"), (name,)).fetchone()
    if not found:
        _run(connection, "create_reader", role=Identifier(name), mark=Literal(_MARK))
    elif found.comment != _MARK or found.does_more:
        raise BirddbError(
            f"The role '{name}' exists and is not just a birddb reader, so it was left as it is."
            " Choose another name."
        )


def _grant(connection: Connection, name: str) -> None:
    role = Identifier(name)
    for owner in connection.execute(query("library_owners")).fetchall():
        _run(connection, "grant_later_reading", role=role, owner=Identifier(owner.name))
    _run(connection, "grant_reading", role=role, database=Identifier(connection.info.dbname))
    (standing,) = connection.execute(query("role_standing"), (name,)).fetchall()
    if standing.does_more:
        raise BirddbError(
            "Every role may write to this library or create schemas beside it, so none can be"
            " read-only. Revoke those rights from PUBLIC first."
        )
    if not standing.gets_in:  # A GRANT that the caller may not give is only a warning.
        raise BirddbError(
            f"The role {connection.info.user} may not let others connect to this database."
            " Connect as its owner or as a superuser."
        )


def _set_password(connection: Connection, name: str, password: str) -> None:
    """Hash the password here, so that the server and its log never see it."""
    verifier = connection.pgconn.encrypt_password(
        password.encode(), name.encode(), b"scram-sha-256"
    )
    _run(
        connection,
        "set_reader_password",
        role=Identifier(name),
        verifier=Literal(verifier.decode()),
    )


def _run(connection: Connection, statement: str, **parts: Composable) -> None:
    connection.execute(filled(statement, **parts))

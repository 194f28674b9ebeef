"""Running the Alembic migrations."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, cast

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config

from birddb.db.shipped import MIGRATIONS


def migrate(connect: Callable[[], psycopg.Connection[Any]], version: str = "head") -> None:
    """Bring a database up to a schema version, in one transaction."""
    with migrating(connect) as (_, migrate_to):
        migrate_to(version)


@contextlib.contextmanager
def migrating(
    connect: Callable[[], psycopg.Connection[Any]],
) -> Iterator[tuple[psycopg.Connection[Any], Callable[[str], None]]]:
    """Give a connection, and a way to run migrations within its one transaction."""
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with engine_for(connect).begin() as wrapped:
            config.attributes["connection"] = wrapped
            connection = cast(psycopg.Connection[Any], wrapped.connection.driver_connection)
            yield connection, lambda version: command.upgrade(config, version)
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None


def engine_for(connect: Callable[[], psycopg.Connection[Any]]) -> sqlalchemy.Engine:
    """Wrap our connections for SQLAlchemy."""

    def connect_plainly() -> psycopg.Connection[Any]:
        connection = connect()
        # For a role named birddb, ours would be the default schema, which Alembic calls None.
        connection.execute("SET search_path = public")
        connection.commit()
        return connection

    return sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=connect_plainly, poolclass=sqlalchemy.NullPool
    )

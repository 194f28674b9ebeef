"""Running the Alembic migrations."""

from collections.abc import Callable
from typing import Any

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config

from birddb.db.shipped import MIGRATIONS


def migrate(connect: Callable[[], psycopg.Connection[Any]], version: str = "head") -> None:
    """Bring a database up to a schema version, in one transaction."""
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with engine_for(connect).begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, version)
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

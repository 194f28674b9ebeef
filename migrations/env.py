"""Alembic's entry point, for `birddb db upgrade` and for `alembic revision --autogenerate`."""

import sqlalchemy as sa
from alembic import context

from birddb.db.database import Database
from birddb.db.migrate import engine_for
from birddb.db.schema import SCHEMA, VERSION_TABLE, metadata


def run(connection: sa.Connection) -> None:
    """Run the migrations, looking at birddb's schema alone."""
    # IF NOT EXISTS would need the right to create schemas even where an admin has made ours.
    if not sa.inspect(connection).has_schema(SCHEMA):
        connection.execute(sa.schema.CreateSchema(SCHEMA))
    context.configure(
        connection=connection,
        target_metadata=metadata,
        version_table=VERSION_TABLE,
        version_table_schema=SCHEMA,
        include_schemas=True,
        include_name=lambda name, kind, _parents: kind != "schema" or name == SCHEMA,
    )
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with engine_for(Database().open).begin() as own:
        run(own)

"""Loading a backup into any server, all or nothing."""

import zipfile
from pathlib import Path

import psycopg
from psycopg.rows import namedtuple_row

from birddb.db import archive, tables
from birddb.db.archive import Manifest
from birddb.db.database import Connection, Database, alone, schema_version
from birddb.db.migrate import migrating
from birddb.db.shipped import query
from birddb.errors import BirddbError
from birddb.names import first_of
from birddb.parallel import reported
from birddb.reports import Backup
from birddb.results import Progress


def restore(database: Database, file: Path, progress: Progress, *, replace: bool) -> Backup:
    """Build the schema that a backup had, load it, and migrate it to today's."""
    with archive.opened(file) as (zipped, manifest), database.connect_as_is() as guard:
        _check_target(guard, database, replace)  # A refusal should hold up nobody.
        with alone(guard), migrating(database.open) as (connection, migrate_to):
            connection.row_factory = namedtuple_row
            tables.lift_time_limit(connection)
            revision = 0
            if _check_target(connection, database, replace):
                state = connection.execute(query("library_state")).fetchone()
                revision = state.revision if state else 0
                tables.drop_all(connection)
            migrate_to(manifest.schema)
            notes = _load(connection, zipped, manifest, file, progress)
            migrate_to("head")
            connection.execute(query("renew_revision"), (revision,))
    return manifest.describe(file, notes)


def _check_target(connection: Connection, database: Database, replace: bool) -> bool:
    """Refuse to overwrite what the user has not given up. Return whether there is a schema."""
    if schema_version(connection) is None:
        return False
    if not (replace or tables.is_empty(connection)):
        raise BirddbError(
            f"The library at {database.url} is not empty, so it was left as it is. Restore into"
            " another, or give --replace to lose all that it holds."
        )
    if built := tables.outside_dependants(connection):
        raise BirddbError(
            f"Restoring would drop what has been built on the library: {first_of(built)}. Drop"
            " that yourself, and make it again afterwards."
        )
    return True


def _load(
    connection: Connection,
    zipped: zipfile.ZipFile,
    manifest: Manifest,
    file: Path,
    progress: Progress,
) -> tuple[str, ...]:
    ours = tables.listed(connection)
    try:
        for table in reported(ours, len(ours), "Restoring", progress):
            columns = manifest.columns.get(table.name)
            if columns != table.columns:
                raise archive.damaged(file, f"{table.name} is not as in schema {manifest.schema}")
            parts = archive.table_parts(zipped, table, file)
            rows = tables.load(connection, table._replace(columns=columns), parts)
            if rows != manifest.rows[table.name]:
                raise archive.damaged(file, f"{table.name} has the wrong number of rows")
        tables.set_sequences(connection, manifest.sequences)
    except (psycopg.DataError, psycopg.IntegrityError) as error:
        raise archive.damaged(file, error.diag.message_primary) from None
    if others := manifest.columns.keys() - {table.name for table in ours}:
        return (f"Tables that are not birddb's own were not restored: {first_of(sorted(others))}.",)
    return ()

"""Writing a library to one file."""

import contextlib
import datetime as dt
import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from birddb.db import archive, tables
from birddb.db.archive import Manifest
from birddb.db.database import Database, keeping_schema, reading, schema_version
from birddb.errors import BirddbError, InputError
from birddb.parallel import reported
from birddb.reports import Backup
from birddb.results import Progress


def backup(database: Database, file: Path, progress: Progress, *, overwrite: bool) -> Backup:
    """Write one state of a library, whatever its schema's version, while others go on."""
    _check_free(file, overwrite)
    with database.connect_as_is() as connection, keeping_schema(connection), reading(connection):
        if (version := schema_version(connection)) is None:
            raise BirddbError(
                f"There is no library to back up at {database.url}. Check BIRDDB_URL and"
                " BIRDDB_HOME."
            )
        tables.lift_time_limit(connection)
        made_at, found, rows = dt.datetime.now(dt.UTC), tables.listed(connection), {}
        with _written_aside(file, overwrite) as out, zipfile.ZipFile(out, "w") as zipped:
            for table in reported(found, len(found), "Backing up", progress):
                with archive.new_table(zipped, table) as member:
                    rows[table.name] = tables.dump(connection, table, member.write)
            manifest = Manifest(version, made_at, dict(found), rows, tables.sequences(connection))
            archive.write_manifest(zipped, manifest)
    return manifest.describe(file)


def _check_free(file: Path, overwrite: bool) -> None:
    if os.path.exists(file) and not os.path.isfile(file):
        raise InputError(f"{file}: not a regular file. Name the file to write, such as birds.zip.")
    if os.path.lexists(file) and not overwrite:
        raise InputError(f"{file}: exists. Choose another name, or give --overwrite.")


@contextlib.contextmanager
def _written_aside(file: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """Give a private file, which gets its name only once it is whole and on the disk."""
    target = Path(os.path.realpath(file))
    try:
        handle, aside = tempfile.mkstemp(".part", "birddb-backup-", target.parent)
        try:
            with open(handle, "wb") as out:
                yield out
                out.flush()
                os.fsync(handle)
            _check_free(file, overwrite)
            os.replace(aside, target)
        finally:
            Path(aside).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}.") from None

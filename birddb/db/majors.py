"""Copying an embedded server's library from another major version of PostgreSQL to ours."""

import shutil
from pathlib import Path

from birddb.db.backups import backup
from birddb.db.database import Database, schema_version
from birddb.results import Progress


def move_across(database: Database, programs: Path | None, progress: Progress) -> str | None:
    """Copy the library if that is needed, and then return the version that its schema had."""
    if not (database.server and database.server.other_major()):
        return None
    from birddb.db.restoring import restore

    version = None

    def copy(address: str, aside: Path) -> Path:
        nonlocal version
        old, new = Database(address), Database(home=aside)
        assert new.server
        new.server.stop()  # An interrupted move may have left one.
        shutil.rmtree(aside, ignore_errors=True)
        try:
            new.server.start()
            with old.connect_as_is() as connection:
                version = schema_version(connection)
            if version:
                backup(old, aside / "library.zip", progress, overwrite=False)
                restore(new, aside / "library.zip", progress, replace=False)
        finally:
            new.server.stop()
        return new.server.data

    database.server.move(programs, copy)
    return version

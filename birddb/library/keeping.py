"""Checking, backing up and restoring."""

from pathlib import Path

from birddb.db import checks
from birddb.db.shipped import schema_versions
from birddb.library.base import Base, PathLike
from birddb.reports import Backup, CheckReport
from birddb.workflows.repairing import check
from birddb.workflows.upkeep import keep_up


class Keeping(Base):
    """The calls of `Library` that keep it safe."""

    def backup(self, file: PathLike, *, overwrite: bool = False) -> Backup:
        """Write one state of the library to a file, while others go on using it.

        It holds the managed audio, but not the audio in users' own folders.

        Raises:
            InputError: The file cannot be written, or exists and `overwrite` is not set.
        """
        from birddb.db.backups import backup

        return backup(self._database, Path(file), self._progress, overwrite=overwrite)

    def restore(self, file: PathLike, *, replace: bool = False) -> Backup:
        """Load a backup, all or nothing. With `replace`, all that the library holds is lost.

        Raises:
            InputError: The file is damaged, is no backup, or is from a newer birddb.
            BirddbError: The library is not empty, or is in the middle of another job.
        """
        from birddb.db.restoring import restore

        loaded = restore(self._database, Path(file), self._progress, replace=replace)
        with self._database.connect() as connection:
            checks.summarise_afresh(connection)
            if loaded.schema != schema_versions()[-1]:
                keep_up(connection, self._progress, may_refit=False)
        return loaded

    def check(self, *, repair: bool = False) -> CheckReport:
        """Verify each index's buckets against its codes, the context prior and the managed audio.

        With `repair`, buckets are made again from the codes, and damaged codes from the audio.
        """
        with self._database.connect() as connection:
            return check(connection, self._progress, repair=repair)

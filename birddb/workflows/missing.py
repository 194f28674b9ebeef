"""Finding the stored files that have moved or changed, without reading or fetching the rest."""

import os
from collections.abc import Callable, Iterable, Iterator

from birddb.db import field, recordings, store
from birddb.db.database import Connection
from birddb.db.field import FieldRecording
from birddb.db.recordings import StoredFile, StoredRecording
from birddb.db.roots import Roots
from birddb.workflows.originals import fault_in


def missing_references(connection: Connection, files: Iterable[StoredFile]) -> Iterator[StoredFile]:
    """Give those of some references' files that no longer hold their audio."""
    return _missing(connection, files, recordings.by_id)


def first_missing(connection: Connection) -> str | None:
    """Return the path of any reference whose audio has gone, and look no further."""
    gone = next(missing_references(connection, recordings.files(connection)), None)
    return Roots(connection).text(gone.location) if gone else None


def missing_field_audio(
    connection: Connection, files: Iterable[StoredFile]
) -> Iterator[StoredFile]:
    """Do the same for field recordings."""
    return _missing(connection, files, field.field_recording)


def _missing(
    connection: Connection,
    files: Iterable[StoredFile],
    read: Callable[[Connection, int], StoredRecording | FieldRecording],
) -> Iterator[StoredFile]:
    roots = Roots(connection)
    held = store.names(connection) if roots.store_id else set()
    for file in files:
        # `check` reads managed audio. Here it is enough that the database has it.
        if file.root_id == roots.store_id and file.path.partition("/")[0] in held:
            continue
        path = roots.text(file.location)
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            yield file
            continue
        is_touched = (status.st_size, status.st_mtime_ns) != (
            file.file_bytes,
            file.file_modified_ns,
        )
        if is_touched and fault_in(read(connection, file.id), roots.path(file.location)):
            yield file

"""Audio roots: the named folders that recordings' paths are relative to."""

import itertools
import os
from pathlib import Path

from birddb.db import store
from birddb.db.database import Connection
from birddb.db.shipped import query
from birddb.errors import UsageError

Location = tuple[int, str]
"""A root's id and a path below it."""


class Roots:
    """The library's roots as this machine sees them, with BIRDDB_ROOTS applied."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        mapped = _mapping(os.environ.get("BIRDDB_ROOTS", ""))
        rows = connection.execute(query("roots")).fetchall()
        self._folders: dict[int, Path] = {r.id: mapped.get(r.name, Path(r.path)) for r in rows}
        self.store_id: int | None = next((r.id for r in rows if r.name == store.ROOT), None)
        if self.store_id:
            self._folders[self.store_id] = store.cache()
        self._ids = {folder: root_id for root_id, folder in self._folders.items()}
        self.by_name = {row.name: str(self._folders[row.id]) for row in rows}

    def path(self, location: Location) -> Path:
        """Return where a stored location is on this machine. Managed audio is fetched first."""
        if location[0] == self.store_id:
            return store.fetch(self._connection, location[1])
        return self._folders[location[0]] / location[1]

    def text(self, location: Location) -> str:
        """Return `path` as a string, which is several times as quick."""
        if location[0] == self.store_id:
            return str(self.path(location))
        return os.path.join(self._folders[location[0]], location[1])

    def locations(self, path: Path) -> list[Location]:
        """List the ways in which an absolute path could be stored, innermost root first."""
        return [
            (self._ids[folder], path.relative_to(folder).as_posix())
            for folder in path.parents
            if folder in self._ids and (self._ids[folder] != self.store_id or store.is_copy(path))
        ]

    def locate(self, path: Path, collection: Path) -> Location:
        """Return how to store a path, making a root of its collection if it is under none.

        A file of the store's cache has no lasting place on disk, so it is saved in the store.
        """
        if store.is_copy(path):
            store.save(self._connection, path)
            self.store_id = self.store_id or self._add(store.ROOT, store.ROOT, store.cache())
            return self.store_id, path.relative_to(store.cache()).as_posix()
        if not self.locations(path):
            folder = collection if collection in path.parents else path.parent
            stem = folder.name.replace("=", "-").replace(os.pathsep, "-") or "root"
            names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            name = next(name for name in names if name not in self.by_name)
            self._add(name, str(folder), folder)
        return self.locations(path)[0]

    def move(self, root_id: int, folder: Path) -> None:
        """Say where a root is now."""
        self._connection.execute(query("move_root"), (str(folder), root_id))
        self._folders[root_id] = folder
        self._ids = {folder: root_id for root_id, folder in self._folders.items()}

    def _add(self, name: str, stored: str, folder: Path) -> int:
        (row,) = self._connection.execute(query("add_root"), (name, stored)).fetchall()
        self._folders[row.id], self._ids[folder] = folder, row.id
        self.by_name[name] = str(folder)
        return int(row.id)


def absolute(path: Path) -> Path:
    """Resolve a path's folders but not its own name, which may be a link into a content store."""
    return Path(os.path.realpath(path.parent), path.name)


def _mapping(setting: str) -> dict[str, Path]:
    pairs = [pair.partition("=") for pair in setting.split(os.pathsep) if pair]
    if not all(folder for _, _, folder in pairs):
        raise UsageError(f"BIRDDB_ROOTS must look like NAME=FOLDER{os.pathsep}NAME=FOLDER.")
    return {name: Path(os.path.realpath(os.path.expanduser(folder))) for name, _, folder in pairs}

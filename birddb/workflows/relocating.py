"""Mending paths after audio has moved. Files are known by their bytes, so none is decoded."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from birddb.audio.decoding import AudioFile, file_status
from birddb.audio.folders import find_audio
from birddb.db import field, recordings, saving
from birddb.db.database import Connection, writing
from birddb.db.recordings import StoredFile
from birddb.db.roots import Roots, absolute
from birddb.errors import InputError
from birddb.parallel import ordered_map, reported
from birddb.reports import Relocation
from birddb.results import Progress
from birddb.workflows.missing import missing_field_audio, missing_references


def relocate(connection: Connection, folder: Path, progress: Progress) -> Relocation:
    """Look below a folder for the recordings whose audio has gone, and store where they are."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Name the folder that the audio is in now.")
    references, heard = list(recordings.files(connection)), field.files(connection)
    lost = list(missing_references(connection, references))
    lost_heard = list(missing_field_audio(connection, heard))
    found = _search(folder, [*lost, *lost_heard], progress)
    in_place = Counter(file.root_id for file in (*references, *heard))
    in_place -= Counter(file.root_id for file in (*lost, *lost_heard))

    def moved(file: StoredFile) -> StoredFile:
        path = found[file]
        if roots.path(file.location) != path:
            root_id, below = roots.locate(path, Path(os.path.realpath(folder)))
            file = file._replace(root_id=root_id, path=below)
        return file._replace(file_modified_ns=file_status(path).st_mtime_ns)

    # A new revision would make `detect` analyse its files again, so only references advance it.
    with writing(connection) if found.keys() & lost else field.storing(connection):
        roots = Roots(connection)
        # A root that moved whole keeps its name, and takes its records with no audio along.
        for root_id, bases in _bases(found).items():
            is_whole = root_id not in in_place and root_id != roots.store_id
            if is_whole and len(bases) == 1 and (base := bases.pop()):
                roots.move(root_id, base)
        mended, mended_heard = ([moved(f) for f in of if f in found] for of in (lost, lost_heard))
        saving.save_places(connection, mended)
        field.save_places(connection, mended_heard)
    return Relocation(
        found=len(mended),
        still_missing=len(lost) - len(mended),
        field_found=len(mended_heard),
        field_still_missing=len(lost_heard) - len(mended_heard),
    )


def _search(folder: Path, lost: Sequence[StoredFile], progress: Progress) -> dict[StoredFile, Path]:
    by_size, by_digest = defaultdict(list), defaultdict(list)
    for file in lost:
        by_size[file.file_bytes].append(file)
        by_digest[file.file_sha256].append(file)

    def identities(path: Path) -> list[StoredFile]:
        with contextlib.suppress(InputError):
            status = file_status(path)
            if alike := by_size.get(status.st_size):
                first = Path(alike[0].path).name, alike[0].file_modified_ns
                is_sure = len(alike) == 1 and first == (path.name, status.st_mtime_ns)
                return alike if is_sure else by_digest.get(AudioFile(path).file_sha256(), [])
        return []

    paths = list(map(absolute, find_audio(folder, lambda _error: None))) if lost else []
    results = reported(ordered_map(identities, paths), len(paths), "Searching", progress)
    found: dict[StoredFile, Path] = {}
    for path, same in zip(paths, results, strict=True):
        found |= {file: path for file in same if file not in found or _base(path, file.path)}
    return found


def _bases(found: Mapping[StoredFile, Path]) -> dict[int, set[Path | None]]:
    """By root, collect the folders under which its files turned up."""
    bases = defaultdict(set)
    for file, path in found.items():
        bases[file.root_id].add(_base(path, file.path))
    return bases


def _base(path: Path, below: str) -> Path | None:
    """Return the folder under which a file has this relative path, if there is one."""
    parts = Path(below).parts
    return path.parents[len(parts) - 1] if path.parts[-len(parts) :] == parts else None

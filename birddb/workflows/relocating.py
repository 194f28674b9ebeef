"""Mending paths after audio has moved. Files are known by their bytes, so none is decoded."""

import contextlib
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from birddb.audio.decoding import AudioFile, file_status
from birddb.audio.folders import find_audio
from birddb.db import recordings, saving
from birddb.db.database import Connection, writing
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots, absolute
from birddb.errors import InputError
from birddb.parallel import ordered_map, reported
from birddb.reports import Relocation
from birddb.results import Progress
from birddb.workflows.originals import fault_in


def relocate(connection: Connection, folder: Path, progress: Progress) -> Relocation:
    """Look below a folder for the recordings whose audio has gone, and store where they are."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Name the folder that the audio is in now.")
    roots = Roots(connection)
    stored = recordings.listed(connection)
    lost = [
        recording for recording in stored if fault_in(recording, roots.path(recording.location))
    ]
    found = _search(folder, lost, progress)

    with writing(connection):
        roots = Roots(connection)
        by_root = defaultdict(list)
        for recording in stored:
            by_root[recording.root_id].append(recording)
        by_root.pop(roots.store_id or 0, None)
        lost_ids = {recording.id for recording in lost}
        for root_id, own in by_root.items():
            # A root that moved whole keeps its name, and takes its records with no audio along.
            bases = {_base(found[r.id], r.path) for r in own if r.id in found}
            if lost_ids >= {r.id for r in own} and len(bases) == 1 and (base := bases.pop()):
                roots.move(root_id, base)
        changed = []
        for recording in recordings.by_ids(connection, found):
            path = found[recording.id]
            if roots.path(recording.location) != path:
                root_id, below = roots.locate(path, Path(os.path.realpath(folder)))
                recording = replace(recording, root_id=root_id, path=below)
            changed.append(replace(recording, file_modified_ns=file_status(path).st_mtime_ns))
        saving.save_places(connection, changed)
    return Relocation(found=len(found), still_missing=len(lost) - len(found))


def _search(folder: Path, lost: list[StoredRecording], progress: Progress) -> dict[int, Path]:
    by_size = defaultdict(list)
    for recording in lost:
        by_size[recording.file_bytes].append(recording)
    untouched = {(Path(r.path).name, r.file_bytes, r.file_modified_ns): r for r in lost}
    by_digest = {recording.file_sha256: recording for recording in lost}

    def identity(path: Path) -> StoredRecording | None:
        with contextlib.suppress(InputError):
            status = file_status(path)
            if status.st_size in by_size:
                same = untouched.get((path.name, status.st_size, status.st_mtime_ns))
                is_sure = same and len(by_size[status.st_size]) == 1
                return same if is_sure else by_digest.get(AudioFile(path).file_sha256())
        return None

    paths = list(map(absolute, find_audio(folder, lambda _error: None))) if lost else []
    identities = reported(ordered_map(identity, paths), len(paths), "Searching", progress)
    found: dict[int, Path] = {}
    for path, same in zip(paths, identities, strict=True):
        if same and (same.id not in found or _base(path, same.path)):
            found[same.id] = path
    return found


def _base(path: Path, below: str) -> Path | None:
    """Return the folder under which a file has this relative path, if there is one."""
    parts = Path(below).parts
    return path.parents[len(parts) - 1] if path.parts[-len(parts) :] == parts else None

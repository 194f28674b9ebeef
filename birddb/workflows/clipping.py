"""Finding the audio that a caller means, and cutting detections out of it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from birddb.audio.decoding import file_status
from birddb.audio.excerpts import LONGEST_CLIP_S, Excerpts
from birddb.db import recordings
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.detections import Detection
from birddb.errors import InputError
from birddb.workflows.originals import fault_in
from birddb.workflows.placing import make_folder, numbered, replacing, safe_name


class _Event(NamedTuple):
    start: float
    end: float
    species: str


def recording_path(connection: Connection, recording_id: int) -> Path:
    """Return where a recording's audio is, or raise InputError."""
    found = recordings.find(connection, recording_id)
    if not found:
        raise InputError(f"The library has no recording {recording_id}. `birddb list` shows them.")
    if not found.has_audio:
        raise InputError(f"Recording {recording_id} is metadata alone. Ingest its audio first.")
    path = Roots(connection).path(found.location)
    # A file of the same size is trusted, since a check would read hours to play seconds.
    if file_status(path).st_size != found.file_bytes and (fault := fault_in(found, path)):
        raise InputError(fault)
    return path


def path_of(file: str | None) -> Path:
    """Return the file of a detection or an answer, or raise InputError if it has none."""
    if file is None:
        raise InputError("This result is of an array of samples, so it has no file to read.")
    return Path(file)


def save_clips(
    detections: Iterable[Detection], folder: Path, padding_s: float
) -> Iterator[Path | InputError]:
    """Cut events a file at a time, in order of start. A file that fails gives one error."""
    make_folder(folder)
    events: dict[str | None, list[_Event]] = defaultdict(list)
    for one in detections:
        events[one.file].append(
            _Event(one.start, one.end, one.relabelled_as or one.scientific_name)
        )
    for file, wanted in events.items():
        try:
            audio = Excerpts(path_of(file))
            for start, end, species in sorted(wanted):
                first_s = max(start - padding_s, 0)
                clip = audio.wav(first_s, min(end + padding_s, first_s + LONGEST_CLIP_S))
                stem = f"{safe_name(audio.path.stem)}_{start:07.1f}s-{end:07.1f}s"
                yield _saved(clip, folder / safe_name(species), stem)
        except InputError as error:
            yield error


def _saved(clip: bytes, folder: Path, stem: str) -> Path:
    def is_another(path: Path) -> bool:
        return os.path.lexists(path) and not (
            path.is_file() and path.stat().st_size == len(clip) and path.read_bytes() == clip
        )

    path = next(path for path in numbered(folder, stem, ".wav") if not is_another(path))
    if not path.exists():
        with replacing(path) as part:
            part.write_bytes(clip)
    return path

"""Finding the audio that a caller means, and cutting detections out of it."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from birddb.audio.decoding import file_status
from birddb.audio.excerpts import LONGEST_CLIP_S, Excerpts
from birddb.db import recordings
from birddb.db.database import Connection
from birddb.db.field import FieldRecording, field_recording
from birddb.db.roots import Roots
from birddb.detections import Detection
from birddb.errors import InputError
from birddb.workflows.originals import fault_in
from birddb.workflows.placing import make_folder, numbered, replacing, safe_name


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


def heard_path(connection: Connection, field_recording_id: int) -> Path:
    """Return where a stored detection's audio is, unless another recording has taken its name."""
    file = field_recording(connection, field_recording_id)
    path = Roots(connection).path(file.location)
    status = file_status(path)
    if fault := _remembered_fault(file, path, status.st_size, status.st_mtime_ns):
        raise InputError(f"{fault} Run `birddb detect` on the audio where it is now.")
    return path


@functools.lru_cache(maxsize=64)
def _remembered_fault(file: FieldRecording, path: Path, *_status: int) -> str | None:
    """A recorder's files are all of one size, so a touched one is read, but only once."""
    return fault_in(file, path)


def path_of(file: str | None) -> Path:
    """Return the file of a detection or an answer, or raise InputError if it has none."""
    if file is None:
        raise InputError("This result is of an array of samples, so it has no file to read.")
    return Path(file)


def save_clips(
    detections: Iterable[Detection],
    folder: Path,
    padding_s: float,
    source_of: Callable[[Detection], Path],
) -> Iterator[Path | InputError]:
    """Cut events a file at a time, in order of start. A file that fails gives one error."""
    make_folder(folder)
    events: dict[object, list[Detection]] = defaultdict(list)
    for one in detections:
        events[one.file, one.field_recording_id].append(replace(one, evidence=()))
    for wanted in events.values():
        try:
            audio = Excerpts(source_of(wanted[0]))
            for start, end, species in sorted(
                (one.start, one.end, one.relabelled_as or one.scientific_name) for one in wanted
            ):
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

"""Telling which files the library has already, without decoding them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from birddb.audio.decoding import AudioFacts, AudioFile, file_status
from birddb.db import recordings
from birddb.db.database import Connection
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots, absolute
from birddb.errors import InputError
from birddb.names import is_text
from birddb.parallel import ordered_map, reported
from birddb.results import Progress
from birddb.sources.record import Record


@dataclass(frozen=True)
class Arrival:
    """A record and its file. `audio` is None until the file has been recognised or decoded."""

    record: Record
    path: Path
    file_bytes: int
    file_modified_ns: int
    file_sha256: bytes = b""
    audio: AudioFacts | None = None


def survey(
    connection: Connection, records: Sequence[Record], failures: list[str], progress: Progress
) -> list[Arrival]:
    """Recognise files by path, size and time, or else by their bytes."""
    arrivals = []
    for record in records:
        try:
            arrivals.append(_arrival(record))
        except InputError as error:
            failures.append(record.explain(error))

    roots = Roots(connection)
    locations = [place for arrival in arrivals for place in roots.locations(arrival.path)]
    untouched = {
        (roots.path(stored.location), stored.file_bytes, stored.file_modified_ns): stored
        for stored in recordings.at_locations(connection, locations)
        if stored.has_audio
    }
    arrivals = [
        _known(a, untouched.get((a.path, a.file_bytes, a.file_modified_ns))) for a in arrivals
    ]

    sizes = recordings.files_of_sizes(connection, (a.file_bytes for a in arrivals if not a.audio))
    alike = [at for at, a in enumerate(arrivals) if not a.audio and a.file_bytes in sizes]

    def identity(at: int) -> int | None:
        try:
            return sizes[arrivals[at].file_bytes].get(AudioFile(arrivals[at].path).file_sha256())
        except InputError:
            return None  # Reported when it is decoded.

    ids = list(reported(ordered_map(identity, alike), len(alike), "Comparing files", progress))
    copied = {stored.id: stored for stored in recordings.by_ids(connection, filter(None, ids))}
    for at, recording_id in zip(alike, ids, strict=True):
        arrivals[at] = _known(arrivals[at], copied.get(recording_id or 0))
    return arrivals


def _arrival(record: Record) -> Arrival:
    status = file_status(record.path)
    path = absolute(record.path)
    if not is_text(str(path)):
        raise InputError(
            f"{record.path}: the name is not valid text here. Rename it, or use a UTF-8 locale."
        )
    return Arrival(record, path, status.st_size, status.st_mtime_ns)


def _known(arrival: Arrival, stored: StoredRecording | None) -> Arrival:
    if stored is None:
        return arrival
    audio = AudioFacts(
        stored.audio_sha256, stored.duration_s, stored.sample_rate_hz, stored.channels
    )
    return replace(arrival, file_sha256=stored.file_sha256, audio=audio)

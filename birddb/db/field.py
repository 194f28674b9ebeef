"""Reads and writes of field recordings: the files that `detect` has listened to."""

import contextlib
import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from birddb.db.database import HIGHEST_INTEGER, Connection, preparing
from birddb.db.recordings import StoredFile
from birddb.db.roots import Location, Roots
from birddb.db.shipped import query
from birddb.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Whereabouts:
    """Where a file was recorded, and when it starts on the clock of that place.

    Attributes:
        site_is_named: False if the site is made up from the position or the folder.
        clock_change_s: Where in the file summer time starts or ends, if it does.
        clock_change_min: How far the clock moves then.
    """

    site: str | None = None
    site_is_named: bool = False
    latitude: float | None = None
    longitude: float | None = None
    elevation_m: float | None = None
    recorded_on: dt.date | None = None
    local_time: dt.time | None = None
    utc_offset_min: int | None = None
    clock_change_s: float | None = None
    clock_change_min: int | None = None

    def moment_at(self, at_s: float) -> dt.datetime | None:
        """Return the local time so many seconds in, with its offset if that is known."""
        if self.recorded_on is None or self.local_time is None:
            return None
        changed = self.clock_change_s is not None and at_s >= self.clock_change_s
        change = dt.timedelta(minutes=(self.clock_change_min or 0) * changed)
        zone = None
        if self.utc_offset_min is not None:
            zone = dt.timezone(dt.timedelta(minutes=self.utc_offset_min) + change)
        start = dt.datetime.combine(self.recorded_on, self.local_time, zone)
        return start + dt.timedelta(seconds=at_s) + change


@dataclass(frozen=True, kw_only=True)
class FieldRecording(Whereabouts):
    """A row of `field_recordings`. `id` is 0 until it has been saved."""

    id: int = 0
    root_id: int
    path: str
    file_bytes: int
    file_modified_ns: int
    file_sha256: bytes
    audio_sha256: bytes
    duration_s: float
    sample_rate_hz: int

    @property
    def location(self) -> Location:
        """Where the file was last seen."""
        return self.root_id, self.path


def may_store(connection: Connection) -> bool:
    """Tell whether this role may store detections on this server."""
    return bool(connection.execute(query("may_store_detections")).fetchall()[0].allowed)


@contextlib.contextmanager
def storing(connection: Connection) -> Iterator[int]:
    """Run a transaction that waits for other writers, and give the revision, which it leaves."""
    with preparing(connection):
        yield connection.execute(query("take_turn")).fetchall()[0].revision


def field_recording(connection: Connection, field_recording_id: int) -> FieldRecording:
    """Read one field recording, or raise InputError."""
    is_possible = 0 < field_recording_id <= HIGHEST_INTEGER
    if is_possible and (found := by_ids(connection, [field_recording_id])):
        return found[0]
    raise InputError(f"There is no field recording {field_recording_id}.")


def by_ids(connection: Connection, ids: Iterable[int]) -> list[FieldRecording]:
    """Read some field recordings."""
    return _read(connection, "field_recordings_by_ids", list(ids))


def at_locations(connection: Connection, locations: Sequence[Location]) -> list[FieldRecording]:
    """Read those that were last seen at any of these places, the newest first."""
    columns = [root_id for root_id, _ in locations], [path for _, path in locations]
    return _read(connection, "field_recordings_at", *columns)


def of_file(connection: Connection, file_sha256: bytes) -> FieldRecording | None:
    """Read the one whose file has this digest."""
    return next(iter(_read(connection, "field_recording_of_file", file_sha256)), None)


def of_audio(connection: Connection, audio_sha256: bytes) -> FieldRecording | None:
    """Read the one whose samples have this digest."""
    return next(iter(_read(connection, "field_recording_of_audio", audio_sha256)), None)


def ids_under(connection: Connection, roots: Roots, path: Path, tail: str) -> list[int]:
    """List those at or below an absolute path, or else those whose path ends in `tail`."""
    wanted = {"names": list(roots.by_name), "folders": list(roots.by_name.values())}
    rows = connection.execute(
        query("field_recording_ids_under"), {**wanted, "path": str(path), "tail": tail}
    )
    return [row.id for row in rows]


def files(connection: Connection) -> list[StoredFile]:
    """Read the files of all field recordings."""
    return list(map(StoredFile._make, connection.execute(query("field_files"), binary=True)))


def save_places(connection: Connection, moved: Iterable[StoredFile]) -> None:
    """Store where field recordings' files are, and nothing else."""
    connection.cursor().executemany(query("move_field_recording"), map(StoredFile._asdict, moved))


def sites(connection: Connection) -> list[str]:
    """List the sites that have field recordings."""
    return [row.site for row in connection.execute(query("field_sites"))]


def save(connection: Connection, recording: FieldRecording) -> int:
    """Add a field recording, or update the one with the same audio, and return its id."""
    return int(connection.execute(query("save_field_recording"), vars(recording)).fetchall()[0].id)


def _read(connection: Connection, name: str, *parameters: Any) -> list[FieldRecording]:
    return [FieldRecording(**row._asdict()) for row in connection.execute(query(name), parameters)]

"""Reads of recordings with their labels, and of the library's totals."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from psycopg.rows import dict_row

from birddb.db.database import HIGHEST_INTEGER, Connection
from birddb.db.roots import Location
from birddb.db.shipped import query
from birddb.errors import InputError
from birddb.results import Span, in_order

_AT_ONCE = 2_000

MANUAL = "manual"
"""The source of a label that a person set, which no ingest overrides."""


@dataclass(frozen=True, kw_only=True)
class StoredRecording:
    """A row of `recordings` with its labels. `id` is 0 until it has been saved.

    In a record that has no audio, what describes the file and its audio is empty or 0.
    """

    id: int = 0
    root_id: int
    path: str
    catalogue_id: str | None = None
    file_bytes: int = 0
    file_modified_ns: int = 0
    file_sha256: bytes = b""
    audio_sha256: bytes = b""
    duration_s: float = 0
    sample_rate_hz: int = 0
    channels: int = 0
    scientific_name: str
    label_source: str
    given_as: str | None = None
    spans: tuple[Span, ...] = ()
    common_name: str | None = None
    background_species: list[str] = field(default_factory=list)
    latitude: float | None = None
    longitude: float | None = None
    elevation_m: float | None = None
    recorded_on: dt.date | None = None
    local_time: dt.time | None = None
    utc_offset_min: int | None = None
    sound_type: str | None = None
    recordist: str | None = None
    licence: str | None = None
    original: dict[str, str] = field(default_factory=dict)
    removed: bool = False

    @property
    def has_audio(self) -> bool:
        """Whether its audio has ever been ingested."""
        return bool(self.audio_sha256)

    @property
    def location(self) -> Location:
        """Where the file was last seen."""
        return self.root_id, self.path


class StoredFile(NamedTuple):
    """Just enough of a reference or a field recording to know its file again."""

    id: int
    root_id: int
    path: str
    file_bytes: int
    file_modified_ns: int
    file_sha256: bytes

    @property
    def location(self) -> Location:
        """Where the file was last seen."""
        return self.root_id, self.path


class Totals(NamedTuple):
    """How much a library holds."""

    recordings: int
    species: int
    hours: float
    removed: int
    without_audio: int


class State(NamedTuple):
    """The row of `library`."""

    revision: int
    edits: int
    default_method: str


def state(connection: Connection) -> State:
    """Read the library's counters and settings."""
    return State(*connection.execute(query("library_state")).fetchall()[0])


def totals(connection: Connection) -> Totals:
    """Count what the library holds."""
    return Totals(*connection.execute(query("library_totals")).fetchall()[0])


def by_ids(connection: Connection, ids: Iterable[int]) -> list[StoredRecording]:
    """Read recordings, in the order of their ids."""
    return [StoredRecording(**row) for row in rows_of(connection, ids)]


def rows_of(connection: Connection, ids: Iterable[int]) -> Iterator[dict[str, Any]]:
    """Give the fields of each `StoredRecording`, holding only a batch of them at a time."""
    wanted = sorted(set(ids))
    for start in range(0, len(wanted), _AT_ONCE):
        with connection.cursor(row_factory=dict_row, binary=True) as cursor:
            rows = cursor.execute(
                query("recordings"), (wanted[start : start + _AT_ONCE],)
            ).fetchall()
        for row in rows:
            row["spans"] = in_order(map(Span._make, row["spans"])) if row["spans"] else ()
            yield row


def find(connection: Connection, recording_id: int) -> StoredRecording | None:
    """Read one recording, removed or not, by an id that may be any number."""
    ids = [recording_id] if 0 < recording_id <= HIGHEST_INTEGER else []
    return next(iter(by_ids(connection, ids)), None)


def by_id(connection: Connection, recording_id: int) -> StoredRecording:
    """Read one recording, removed or not, or raise InputError."""
    if found := find(connection, recording_id):
        return found
    raise InputError(f"There is no recording {recording_id}. `birddb list` shows ids.")


def ids_listed(
    connection: Connection,
    *,
    species_id: int | None = None,
    removed: bool = False,
    without_audio: bool = False,
) -> list[int]:
    """List the recordings in the library, or those removed, or those that never had audio."""
    wanted = {"species_id": species_id, "removed": removed, "without_audio": without_audio}
    return [row.id for row in connection.execute(query("ids_listed"), wanted, prepare=False)]


def listed(connection: Connection) -> list[StoredRecording]:
    """Read the recordings in the library."""
    return by_ids(connection, ids_listed(connection))


def files(connection: Connection, ids: list[int] | None = None) -> Iterator[StoredFile]:
    """Read the files of some recordings, or of all in the library."""
    rows = connection.execute(query("reference_files"), {"ids": ids}, prepare=False, binary=True)
    return map(StoredFile._make, rows)


def in_catalogue(connection: Connection, numbers: Iterable[str | None]) -> list[StoredRecording]:
    """Read the recordings that have any of these catalogue ids."""
    rows = connection.execute(query("ids_in_catalogue"), (list(filter(None, numbers)),))
    return by_ids(connection, (row.id for row in rows))


def at_locations(connection: Connection, locations: Sequence[Location]) -> list[StoredRecording]:
    """Read the recordings that were last seen at any of these places."""
    columns = [root_id for root_id, _ in locations], [path for _, path in locations]
    return by_ids(connection, (r.id for r in connection.execute(query("ids_at_paths"), columns)))


def ending_in(connection: Connection, tail: str) -> list[StoredRecording]:
    """Read the recordings whose path ends in these whole names."""
    rows = connection.execute(query("ids_ending_in"), {"tail": tail})
    return by_ids(connection, (row.id for row in rows))


def with_audio(connection: Connection, digests: Iterable[bytes]) -> list[StoredRecording]:
    """Read the recordings whose samples have any of these digests."""
    rows = connection.execute(query("ids_with_audio"), (list(digests),))
    return by_ids(connection, (row.id for row in rows))


def files_of_sizes(connection: Connection, sizes: Iterable[int]) -> dict[int, dict[bytes, int]]:
    """For each of these sizes that a stored file has, map files' digests to recording ids."""
    found: dict[int, dict[bytes, int]] = {}
    for row in connection.execute(query("files_of_sizes"), (list(set(sizes)),)):
        found.setdefault(row.file_bytes, {})[row.file_sha256] = row.id
    return found

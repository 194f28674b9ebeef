"""Writing recordings with their labels and spans, in bulk."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from birddb.db import species
from birddb.db.database import Connection, copy_rows
from birddb.db.recordings import StoredFile, StoredRecording
from birddb.db.shipped import query
from birddb.names import name_key

_TYPES = (
    *("int4", "int4", "text", "text", "int8", "int8", "bytea", "bytea", "float8", "int4", "int2"),
    *("float8", "float8", "float8", "date", "time", "int2", "text", "text", "text", "text"),
)
_JSONB_VERSION = "\x01"  # In binary, jsonb is this byte and then the text.


def save(connection: Connection, recordings: Sequence[StoredRecording]) -> list[int]:
    """Add or update recordings and their labels within `writing`, and return their ids."""
    if not recordings:
        return []
    fresh = _new_ids(connection, "recordings", sum(not r.id for r in recordings))
    ids = [recording.id or next(fresh) for recording in recordings]
    pairs = list(zip(ids, recordings, strict=True))
    copy_rows(connection, "copy_recordings", _TYPES, (_row(key, r) for key, r in pairs if not r.id))
    if known := [recording for recording in recordings if recording.id]:
        rows = ((*_row(r.id, r)[1:-1], json.dumps(r.original), r.removed, r.id) for r in known)
        connection.cursor().executemany(query("update_recording"), rows)
        connection.execute(query("clear_labels"), ([recording.id for recording in known],))
    _save_labels(connection, pairs)
    species.note_changes(connection, ids)
    return ids


def save_places(connection: Connection, moved: Sequence[StoredFile]) -> None:
    """Store where recordings' files are, and nothing else, within `writing`."""
    connection.cursor().executemany(query("move_recording"), map(StoredFile._asdict, moved))


def _save_labels(connection: Connection, pairs: Sequence[tuple[int, StoredRecording]]) -> None:
    labels: dict[tuple[int, str], tuple[str, str, str | None]] = {}
    names: dict[tuple[str, str | None], None] = {}
    for key, r in pairs:
        names[r.scientific_name, r.common_name] = None
        labels[key, name_key(r.scientific_name)] = "primary", r.label_source, r.given_as
        others = [(span.species, "annotated", "annotation") for span in r.spans]
        others += [(name, "background", "table") for name in r.background_species]
        for name, role, source in others:
            names[name, None] = None
            labels.setdefault((key, name_key(name)), (role, source, None))
    species_ids = species.save(connection, names)
    ids = dict(zip(labels, _new_ids(connection, "labels", len(labels)), strict=True))
    rows = ((ids[at], at[0], species_ids[at[1]], *label) for at, label in labels.items())
    copy_rows(connection, "copy_labels", ["int4"] * 3 + ["text"] * 3, rows)
    spans = [(ids[key, name_key(s.species)], *s[1:]) for key, r in pairs for s in r.spans]
    copy_rows(connection, "copy_spans", ["int4", "float8", "float8"], spans)


def _row(key: int, r: StoredRecording) -> tuple[Any, ...]:
    file = r.file_bytes, r.file_modified_ns, r.file_sha256
    audio = (*file, r.audio_sha256, r.duration_s, r.sample_rate_hz, r.channels)
    return (
        *(key, r.root_id, r.path, r.catalogue_id),
        *(audio if r.has_audio else [None] * len(audio)),
        *(r.latitude, r.longitude, r.elevation_m, r.recorded_on, r.local_time, r.utc_offset_min),
        *(r.sound_type, r.recordist, r.licence, _JSONB_VERSION + json.dumps(r.original)),
    )


def _new_ids(connection: Connection, table: str, count: int) -> Iterator[int]:
    (row,) = connection.execute(query("new_ids"), (f"birddb.{table}", count), binary=True)
    return map(int, row.ids)

"""Listing, relabelling and removing recordings, and the library's status."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeAlias

from birddb.db import indexes, recordings, saving
from birddb.db.database import Connection, writing
from birddb.db.recordings import MANUAL, StoredRecording
from birddb.db.roots import Roots, absolute
from birddb.errors import InputError
from birddb.memory import without_collecting
from birddb.names import is_text
from birddb.overviews import IndexStatus, Status
from birddb.reports import Preview
from birddb.results import Recording, in_order
from birddb.sources.record import Reading
from birddb.workflows.details import Details, label_of
from birddb.workflows.ingest import has_audio
from birddb.workflows.lookup import name_meant, species_meant
from birddb.workflows.missing import missing_references
from birddb.workflows.naming import named
from birddb.workflows.opened import open_index, unusable

Selector: TypeAlias = int | str | os.PathLike[str]
"""A recording's id, its file, or the end of its path."""

_SHARED = [field.name for field in fields(Recording) if field.name != "has_audio"]


def listing(
    connection: Connection,
    *,
    species: str | None = None,
    removed: bool = False,
    missing: bool = False,
    without_audio: bool = False,
) -> list[Recording]:
    """List recordings, of one species if any of its names is given."""
    species_id = None if species is None else species_meant(connection, species).id
    roots = Roots(connection)
    ids = recordings.ids_listed(
        connection, species_id=species_id, removed=removed, without_audio=without_audio
    )
    if missing and not without_audio:
        ids = [
            file.id for file in missing_references(connection, recordings.files(connection, ids))
        ]
    with without_collecting():
        return [
            _as_recording(row, roots.text((row["root_id"], row["path"])))
            for row in recordings.rows_of(connection, ids)
        ]


def count_missing(connection: Connection) -> int:
    """Count the recordings whose audio has moved or changed."""
    return sum(1 for _ in missing_references(connection, recordings.files(connection)))


def preview(connection: Connection, found: Reading) -> Preview:
    """Show records as the recordings that they would be, and change nothing."""
    details = Details()
    rows = []
    for record in named(connection, found):
        values = {**label_of(record), **details.of(record)}
        stored = StoredRecording(root_id=0, path=str(record.path), **values)
        rows.append(replace(_as_recording(vars(stored), stored.path), has_audio=has_audio(record)))
    notes = *found.notes, *(f"{table}: a taxonomy, to be imported." for table in found.taxonomies)
    return Preview(recordings=tuple(rows), failures=tuple(found.failures), notes=notes)


def relabel(connection: Connection, which: Sequence[Selector], species: str) -> list[Recording]:
    """Give recordings a label that no later ingest overrides. Other species' spans stay."""
    name = name_meant(connection, species)

    def relabelled(r: StoredRecording) -> StoredRecording:
        spans = [s._replace(species=name) if s.species == r.scientific_name else s for s in r.spans]
        r = replace(r, scientific_name=name, common_name=None, given_as=None)
        return replace(r, label_source=MANUAL, spans=in_order(spans))

    return _edit(connection, which, relabelled)


def set_removed(
    connection: Connection, which: Sequence[Selector], removed: bool
) -> list[Recording]:
    """Take recordings out of the library, or put them back. Their rows stay, as tombstones."""
    return _edit(connection, which, lambda recording: replace(recording, removed=removed))


def status(connection: Connection, url: str) -> Status:
    """Count what the library holds."""
    return Status(
        url=url,
        **recordings.totals(connection)._asdict(),
        missing_audio=count_missing(connection),
        roots=Roots(connection).by_name,
        indexes=tuple(index_statuses(connection)),
    )


def index_statuses(connection: Connection) -> list[IndexStatus]:
    """Describe each index."""
    default = recordings.state(connection).default_method
    found = []
    for stored in indexes.all_indexes(connection).values():
        totals = indexes.totals(connection, stored)
        problem = unusable(stored)
        prefix = None if problem else open_index(connection, stored).prefix
        found.append(
            IndexStatus(
                method=stored.method,
                default=stored.method == default,
                recordings=totals.recordings,
                behind=totals.behind,
                codes=totals.codes,
                pruned_codes=totals.pruned_codes,
                buckets=prefix.buckets if prefix else 0,
                size_bytes=indexes.size_in_bytes(connection, stored.id),
                fitted_for=stored.fitted_for,
                calibrated=bool(stored.calibration and stored.calibration["audio"]),
                parameters=stored.parameters,
                problem=problem,
            )
        )
    return found


def _edit(
    connection: Connection,
    which: Sequence[Selector],
    change: Callable[[StoredRecording], StoredRecording],
) -> list[Recording]:
    """Change all of the recordings or, if one cannot be found, none."""
    with writing(connection):
        roots = Roots(connection)
        chosen = {r.id: r for r in (_select(connection, roots, selector) for selector in which)}
        ids = saving.save(connection, [change(recording) for recording in chosen.values()])
        return [public(stored, roots) for stored in recordings.by_ids(connection, ids)]


def _select(connection: Connection, roots: Roots, selector: Selector) -> StoredRecording:
    text = os.fspath(selector) if isinstance(selector, os.PathLike) else str(selector)
    found = []
    if text.isascii() and text.isdigit():
        found = recordings.by_ids(connection, [int(text)] if len(text) < 10 else [])
    elif is_text(text):
        found = recordings.at_locations(connection, roots.locations(absolute(Path(text))))
        if not found and not os.path.exists(text):
            found = recordings.ending_in(connection, Path(text).as_posix())
    if not found:
        raise InputError(f"{text}: not in the library. `birddb list` shows ids and paths.")
    if len(found) > 1:
        ids = ", ".join(str(recording.id) for recording in found[:10])
        raise InputError(f"{text}: could be any of recordings {ids}. Give an id.")
    return found[0]


def public(stored: StoredRecording, roots: Roots) -> Recording:
    """Show a recording with its path on this machine."""
    return _as_recording(vars(stored), roots.text(stored.location))


def _as_recording(stored: Mapping[str, Any], path: str) -> Recording:
    values = {name: stored[name] for name in _SHARED}
    values.update(path=path, background_species=tuple(stored["background_species"]))
    return Recording(**values, has_audio=bool(stored["audio_sha256"]))

"""Records whose audio is absent: keeping them as metadata, and knowing the audio when it comes."""

import functools
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from birddb.db import recordings, saving
from birddb.db.database import Connection
from birddb.db.recordings import MANUAL, StoredRecording
from birddb.db.roots import Location, Roots
from birddb.names import name_key
from birddb.reports import IngestReport
from birddb.sources.record import Record
from birddb.workflows.details import Details, is_same, label_of
from birddb.workflows.survey import Arrival


def keep_metadata(connection: Connection, records: Sequence[Record], report: IngestReport) -> None:
    """Store records with no audio, or update those that the library has, within `writing`."""
    places = _locations(Roots(connection), records)
    at_place = {r.location: r for r in recordings.at_locations(connection, places)}
    numbered = defaultdict(list)
    unplaced = (r.catalogue_id for r, at in zip(records, places, strict=True) if at not in at_place)
    for stored in recordings.in_catalogue(connection, unplaced):
        numbered[stored.catalogue_id].append(stored)

    details, changes = Details(), []
    seen: dict[Location | int, Record] = {}
    for record, place in zip(records, places, strict=True):
        same = [at_place[place]] if place in at_place else numbered.get(record.catalogue_id, [])
        first = seen.setdefault(same[0].id if same else place, record)
        if first is not record and name_key(first.species) == name_key(record.species):
            report.duplicates += 1
        elif first is not record:
            _conflict(record, first.species, report)
        elif same:
            changes += _updated(record, same, details, report)
        else:
            report.metadata_only += 1
            fields = {**label_of(record), **details.of(record)}
            changes.append(StoredRecording(root_id=place[0], path=place[1], **fields))
    saving.save(connection, changes)


def _updated(
    record: Record, same: Sequence[StoredRecording], details: Details, report: IngestReport
) -> list[StoredRecording]:
    """Apply a record to the recordings that it describes, of which several are clips of one."""
    if not (same := [stored for stored in same if not stored.removed]):
        report.still_removed += 1
        return []
    changed = []
    for stored in same:
        wanted = stored
        differs = name_key(record.species) != name_key(stored.scientific_name)
        if differs and stored.has_audio and stored.label_source != MANUAL:
            _conflict(record, stored.scientific_name, report)
            return []
        if stored.label_source != MANUAL and (differs or record.spans):
            wanted = replace(stored, **label_of(record))
        if wanted.scientific_name != stored.scientific_name and differs:
            wanted = replace(wanted, common_name=None)
            report.relabelled.append(
                f"{record.path}: was {stored.scientific_name}, and is now {record.species}."
            )
        wanted = replace(wanted, **details.of(record, wanted))
        if not is_same(wanted, stored):
            changed.append(wanted)
    report.updated += bool(changed)
    report.unchanged += not changed
    return changed


def _conflict(record: Record, species: str, report: IngestReport) -> None:
    report.failures.append(
        record.explain(
            f"{record.path}: conflict: it is given as {record.species}, but the same recording is"
            f" {species}. Correct one of them, or use `birddb relabel`."
        )
    )


def _locations(roots: Roots, records: Sequence[Record]) -> list[Location]:
    """Locate each folder once, because a catalogue has many thousands of files in each."""

    @functools.cache
    def folder_of(folder: str, root: Path) -> Location:
        inside = Path(os.path.realpath(folder), "_")
        root_id, path = roots.locate(inside, Path(os.path.realpath(root)))
        return root_id, path[:-1]

    places = []
    for record in records:
        folder, name = os.path.split(record.path)
        root_id, below = folder_of(folder, record.root)
        places.append((root_id, below + name))
    return places


class Waiting:
    """The records with no audio that some arriving files could belong to. Each is claimed once."""

    def __init__(self, connection: Connection, roots: Roots, arrivals: Sequence[Arrival]) -> None:
        places = [place for arrival in arrivals for place in roots.locations(arrival.path)]
        found = recordings.at_locations(connection, places)
        found += recordings.in_catalogue(connection, (a.record.catalogue_id for a in arrivals))
        self._waiting = {r.id: (roots.path(r.location), r) for r in found if not r.has_audio}
        self._paths = {arrival.path for arrival in arrivals}

    def claim(self, arrival: Arrival) -> StoredRecording | None:
        """Return the record at the file's place, or else one with its catalogue id."""
        number = arrival.record.catalogue_id
        matches = [r for path, r in self._waiting.values() if path == arrival.path] or [
            r
            for path, r in self._waiting.values()
            if number and r.catalogue_id == number and path not in self._paths
        ]
        return self._waiting.pop(matches[0].id)[1] if matches else None

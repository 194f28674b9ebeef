"""What an arriving record changes in the library: the rules for copies, moves and corrections."""

import os
from dataclasses import replace
from pathlib import Path

from birddb.db.recordings import MANUAL, StoredRecording
from birddb.db.roots import Location, Roots
from birddb.names import name_key
from birddb.results import IngestReport
from birddb.sources.record import Record
from birddb.workflows.originals import fault_in
from birddb.workflows.survey import Arrival


class Reconciler:
    """Decides each record's fate over one ingest, and keeps the report."""

    def __init__(self, report: IngestReport) -> None:
        self.report = report
        self._seen: dict[bytes, Arrival] = {}
        self._common_names: dict[str, str] = {}

    def reconcile(
        self, arrival: Arrival, stored: StoredRecording | None, roots: Roots
    ) -> StoredRecording | None:
        """Return the recording as it should be saved, or None if nothing is to change."""
        assert arrival.audio
        record = arrival.record
        if first := self._seen.get(arrival.audio.audio_sha256):
            if name_key(first.record.species) == name_key(record.species):
                self.report.duplicates += 1
                if first.path != arrival.path:
                    self.report.notes.append(
                        f"{record.path}: the same audio as {first.record.path}; kept once."
                    )
            else:
                self._conflict(
                    arrival, first.record.path, first.record.species, "Correct one of them"
                )
            return None
        if stored and stored.removed:
            self.report.still_removed += 1
            return None
        wanted = self._corrected(arrival, stored, roots) if stored else self._new(arrival, roots)
        if wanted is None:
            return None
        self._seen[arrival.audio.audio_sha256] = arrival
        wanted = self._with_details(wanted, arrival)
        if stored is None:
            self.report.added += 1
        elif _comparable(wanted) == _comparable(stored):
            self.report.unchanged += 1
            return None if wanted.file_modified_ns == stored.file_modified_ns else wanted
        else:
            self.report.updated += 1
        return wanted

    def _new(self, arrival: Arrival, roots: Roots) -> StoredRecording:
        root_id, path = _locate(arrival, roots)
        return StoredRecording(
            root_id=root_id,
            path=path,
            file_bytes=arrival.file_bytes,
            file_modified_ns=arrival.file_modified_ns,
            file_sha256=arrival.file_sha256,
            scientific_name=arrival.record.species,
            label_source=arrival.record.source,
            **vars(arrival.audio),
        )

    def _corrected(
        self, arrival: Arrival, stored: StoredRecording, roots: Roots
    ) -> StoredRecording | None:
        """Apply the record's label and place on disk, or return None for a conflict."""
        record = arrival.record
        stored_path = roots.path(stored.location)
        same_place = stored_path == arrival.path
        is_copy = not same_place and not fault_in(stored, stored_path)
        outranks = _outranks(record, stored, moved=not same_place)
        wanted = stored
        if name_key(record.species) == name_key(stored.scientific_name):
            if outranks and stored.label_source != MANUAL:
                wanted = replace(stored, label_source=record.source)
        elif stored.label_source == MANUAL:
            self.report.notes.append(
                f"{record.path}: stays {stored.scientific_name}, as it was relabelled, and not"
                f" {record.species}. `birddb relabel` changes that."
            )
        elif is_copy or not outranks:
            advice = f"If that is wrong, use `birddb relabel {stored.id}`"
            self._conflict(arrival, stored_path, stored.scientific_name, advice)
            return None
        else:
            self.report.relabelled.append(
                f"{record.path}: was {stored.scientific_name}, and is now {record.species}."
            )
            wanted = replace(
                stored, scientific_name=record.species, common_name=None, label_source=record.source
            )
        if is_copy:
            return wanted
        root_id, path = stored.location if same_place else _locate(arrival, roots)
        return replace(
            wanted,
            root_id=root_id,
            path=path,
            file_bytes=arrival.file_bytes,
            file_modified_ns=arrival.file_modified_ns,
            file_sha256=arrival.file_sha256,
        )

    def _with_details(self, recording: StoredRecording, arrival: Arrival) -> StoredRecording:
        """Take over whatever else the record states."""
        record = arrival.record
        key = name_key(recording.scientific_name)
        if record.common_name and key == name_key(record.species):
            self._common_names.setdefault(key, record.common_name)
        background = (
            recording.background_species if record.background is None else record.background
        )
        return replace(
            recording,
            common_name=self._common_names.get(key, recording.common_name),
            background_species=list(
                {name_key(n): n for n in background if name_key(n) != key}.values()
            ),
            original={
                k: text for k, text in (recording.original | record.original).items() if text
            },
            **record.metadata,
        )

    def _conflict(self, arrival: Arrival, other: Path, species: str, advice: str) -> None:
        record = arrival.record
        self.report.failures.append(
            record.explain(
                f"{record.path}: conflict: it is given as {record.species}, but the same audio is"
                f" {species} at {other}. {advice}."
            )
        )


def _outranks(record: Record, stored: StoredRecording, *, moved: bool) -> bool:
    """Tell whether a record's label is sure enough to replace a stored one."""
    if record.source == "folder":
        # A folder's name may be anything, such as a year. Only moving a file says "wrong folder".
        return stored.label_source == "folder" and moved
    # A common name that the library does not know may be the same species in another language.
    return record.species != record.common_name or stored.common_name == stored.scientific_name


def _locate(arrival: Arrival, roots: Roots) -> Location:
    return roots.locate(arrival.path, Path(os.path.realpath(arrival.record.root)))


def _comparable(recording: StoredRecording) -> StoredRecording:
    return replace(
        recording,
        file_modified_ns=0,
        background_species=list(map(name_key, recording.background_species)),
    )

"""What an arriving record changes in the library: the rules for copies, moves and corrections."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from birddb.db.recordings import MANUAL, StoredRecording
from birddb.db.roots import Location, Roots
from birddb.names import is_unlabelled, name_key
from birddb.reports import IngestReport
from birddb.sources.record import Record
from birddb.workflows.details import Details, is_same, label_of
from birddb.workflows.originals import fault_in
from birddb.workflows.survey import Arrival


class Reconciler:
    """Decides each record's fate over one ingest, and keeps the report."""

    def __init__(self, report: IngestReport) -> None:
        self.report = report
        self._seen: dict[bytes, Arrival] = {}
        self._details = Details()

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
        if (fitting := self._within_audio(record, arrival.audio.duration_s)) is None:
            return None
        record, arrival = fitting, replace(arrival, record=fitting)
        assert arrival.audio
        if stored and stored.has_audio:
            wanted = self._corrected(arrival, stored, roots)
        else:
            wanted = self._new(arrival, stored, roots)
        if wanted is None:
            return None
        self._seen[arrival.audio.audio_sha256] = arrival
        wanted = replace(wanted, **self._details.of(record, wanted))
        if not (stored and stored.has_audio):
            self.report.added += 1
        elif is_same(wanted, stored):
            self.report.unchanged += 1
            return None if wanted.file_modified_ns == stored.file_modified_ns else wanted
        else:
            self.report.updated += 1
        return wanted

    def _within_audio(self, record: Record, duration_s: float) -> Record | None:
        """Leave out spans that begin after the audio's end, and refuse a record with only those."""
        spans = tuple(span for span in record.spans if span.start_s < duration_s)
        if spans == record.spans:
            return record
        problem = (
            f"{record.path}: ends at {duration_s:.1f} s, so {len(record.spans) - len(spans)} of its"
            f" {len(record.spans)} labelled spans are left out. Check that the annotations are of"
            " this file, and in seconds."
        )
        if not spans:
            self.report.failures.append(record.explain(problem))
            return None
        self.report.notes.append(problem)
        if all(span.species != record.species for span in spans):
            record = replace(record, species=spans[0].species, common_name=None, given_as=None)
        return replace(record, spans=spans)

    def _new(
        self, arrival: Arrival, waiting: StoredRecording | None, roots: Roots
    ) -> StoredRecording | None:
        """Make a recording of new audio, from any record that was waiting for it."""
        fields = {**_file_of(arrival, _locate(arrival, roots)), **vars(arrival.audio)}
        if waiting:
            return self._corrected(arrival, replace(waiting, **fields), roots)
        return StoredRecording(**fields, **label_of(arrival.record))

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
        labels = {stored.scientific_name, *(span.species for span in stored.spans)}
        agrees = name_key(record.species) in map(name_key, labels)
        if stored.spans and not record.spans:
            outranks = False  # A label for the whole file says less than the spans do.
        if agrees and record.spans and stored.label_source != MANUAL:
            wanted = self._annotated(record, stored)
        elif is_unlabelled(record.species):
            pass  # It says nothing against any label.
        elif agrees:
            if outranks and stored.label_source != MANUAL:
                wanted = replace(stored, label_source=record.source)
        elif stored.label_source == MANUAL:
            self.report.notes.append(
                f"{record.path}: stays {stored.scientific_name}, as it was relabelled, and not"
                f" {record.species}. `birddb relabel` changes that."
            )
        elif (is_copy or not outranks) and not is_unlabelled(stored.scientific_name):
            advice = f"If that is wrong, use `birddb relabel {stored.id}`"
            self._conflict(arrival, stored_path, stored.scientific_name, advice)
            return None
        else:
            self.report.relabelled.append(
                f"{record.path}: was {stored.scientific_name}, and is now {record.species}."
            )
            wanted = replace(stored, common_name=None, **label_of(record))
        if is_copy:
            return wanted
        location = stored.location if same_place else _locate(arrival, roots)
        return replace(wanted, **_file_of(arrival, location))

    def _annotated(self, record: Record, stored: StoredRecording) -> StoredRecording:
        seconds = {span[1:] for span in record.spans}
        if dropped := sum(span[1:] not in seconds for span in stored.spans):
            self.report.notes.append(
                f"{record.path}: {dropped} of its earlier spans are not in these annotations, and"
                " are dropped. To keep those of several files, ingest them together."
            )
        is_as_before = name_key(record.species) == name_key(stored.scientific_name)
        common_name = stored.common_name if is_as_before else None
        return replace(stored, common_name=common_name, **label_of(record))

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
    if record.source == "tags":
        return stored.label_source in ("tags", "folder")
    if record.source == "folder":
        # A folder's name may be anything, such as a year. Only moving a file says "wrong folder".
        return stored.label_source == "folder" and moved
    # A common name that the library does not know may be the same species in another language.
    typed = record.given_as or record.species
    return typed != record.common_name or stored.common_name == stored.scientific_name


def _locate(arrival: Arrival, roots: Roots) -> Location:
    return roots.locate(arrival.path, Path(os.path.realpath(arrival.record.root)))


def _file_of(arrival: Arrival, location: Location) -> dict[str, Any]:
    return {
        "root_id": location[0],
        "path": location[1],
        "file_bytes": arrival.file_bytes,
        "file_modified_ns": arrival.file_modified_ns,
        "file_sha256": arrival.file_sha256,
    }

"""Adding recordings: decode on all cores, and commit a batch at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from birddb.audio.decoding import AudioFile
from birddb.db import indexes, recordings
from birddb.db.database import Connection, reading, writing
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots
from birddb.errors import InputError
from birddb.index.entries import Entries
from birddb.parallel import batches, ordered_map, reported
from birddb.results import IngestReport, Progress
from birddb.sources.record import Reading
from birddb.workflows.bucketing import append_missing
from birddb.workflows.naming import Names
from birddb.workflows.opened import Encoded, open_indexes, unusable
from birddb.workflows.reconciling import Reconciler
from birddb.workflows.survey import Arrival, survey
from birddb.workflows.upkeep import keep_up, prepare_for


class _Decoded(NamedTuple):
    arrival: Arrival
    codes_by_index: dict[int, Entries]


def ingest(connection: Connection, found: Reading, progress: Progress) -> IngestReport:
    """Bring the library into line with some records. All are searchable on return."""
    report = IngestReport(failures=list(found.failures), notes=list(found.notes))
    records = list(map(Names(connection).of, found.records))
    arrivals = survey(connection, records, report.failures, progress)
    if not arrivals:
        return report
    encoded = prepare_for(connection, [a.path for a in arrivals if not a.audio], progress)
    run = _Run(connection, report, encoded)
    results = reported(ordered_map(run.decode, arrivals), len(arrivals), "Ingesting", progress)
    for batch in batches(results):
        report.failures += [result for result in batch if isinstance(result, str)]
        with writing(connection):
            run.store([result for result in batch if not isinstance(result, str)])
    report.notes += keep_up(connection, progress, may_refit=True)
    return report


class _Run:
    def __init__(
        self, connection: Connection, report: IngestReport, encoded: dict[Path, Encoded]
    ) -> None:
        self._encoded = encoded
        self._connection = connection
        self._report = report
        self._reconciler = Reconciler(report)
        with reading(connection):
            self._indexes = open_indexes(connection)

    def decode(self, arrival: Arrival) -> _Decoded | str:
        """Encode a file that was not recognised, or say why it cannot be. Runs on any thread."""
        if arrival.audio:
            return _Decoded(arrival, {})
        begun = self._encoded.pop(arrival.path, Encoded(AudioFile(arrival.record.path), {}))
        audio, codes = begun.audio, begun.codes
        try:
            for index in self._indexes:
                if index.stored.id not in codes:
                    codes[index.stored.id] = index.encoder.encode(audio)
            return _Decoded(
                replace(arrival, file_sha256=audio.file_sha256(), audio=audio.facts()), codes
            )
        except InputError as error:
            return arrival.record.explain(error)

    def store(self, batch: Sequence[_Decoded]) -> None:
        """Save recordings with their labels, codes and buckets, within `writing`."""
        connection = self._connection
        roots = Roots(connection)
        digests = [arrival.audio.audio_sha256 for arrival, _ in batch if arrival.audio]
        stored = {r.audio_sha256: r for r in recordings.with_audio(connection, digests)}
        changes = [
            (wanted, codes)
            for (arrival, codes), digest in zip(batch, digests, strict=True)
            if (wanted := self._reconciler.reconcile(arrival, stored.get(digest), roots))
        ]
        self._remark_on([(wanted, codes) for wanted, codes in changes if not wanted.id], roots)
        ids = recordings.save(connection, [wanted for wanted, _ in changes])
        new = {
            key: codes for key, (wanted, codes) in zip(ids, changes, strict=True) if not wanted.id
        }
        if not new:
            return
        self._follow_rebuilds()
        for index in self._indexes:
            # Codes made for an index that has just been replaced are left to `keep_up`.
            key = index.stored.id
            encoded = ((r, codes[key]) for r, codes in new.items() if key in codes)
            index.encoder.store_codes(connection, encoded)
            append_missing(connection, index)

    def _follow_rebuilds(self) -> None:
        current = indexes.all_indexes(self._connection).values()
        served = [(index.id, index.generation) for index in current if not unusable(index)]
        if served != [(index.stored.id, index.stored.generation) for index in self._indexes]:
            self._indexes = open_indexes(self._connection)

    def _remark_on(
        self, new: Sequence[tuple[StoredRecording, dict[int, Entries]]], roots: Roots
    ) -> None:
        for recording, codes in new:
            if codes and not any(map(len, codes.values())):
                self._report.notes.append(
                    f"{roots.path(recording.location)}: added, but nothing in it stands above the"
                    " noise, so it will match nothing."
                )
        for earlier in recordings.at_locations(self._connection, [r.location for r, _ in new]):
            if not earlier.removed:
                self._report.notes.append(
                    f"{roots.path(earlier.location)}: holds new audio. What it held before is still"
                    f" in the library; `birddb remove {earlier.id}` takes it out."
                )

"""Adding recordings: have a crew decode them, and commit a batch at a time."""

import contextlib
import itertools
import os
from collections.abc import Sequence

from birddb.db import indexes, recordings, saving, species, vacuuming
from birddb.db.database import Connection, reading, writing
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots
from birddb.errors import InputError
from birddb.index.entries import Entries
from birddb.memory import without_collecting
from birddb.names import name_key
from birddb.parallel import batches, reported
from birddb.reports import IngestReport
from birddb.results import Progress
from birddb.sources.record import Reading, Record
from birddb.workflows.bucketing import add_codes
from birddb.workflows.cataloguing import Waiting, keep_metadata
from birddb.workflows.crew import Crew, Threads
from birddb.workflows.encoding import Decoded, Encoding
from birddb.workflows.naming import named
from birddb.workflows.opened import Encoder, open_indexes, unusable
from birddb.workflows.reconciling import Reconciler
from birddb.workflows.survey import survey
from birddb.workflows.taxonomy import import_taxonomy
from birddb.workflows.upkeep import keep_up, prepare_for


def ingest(
    connection: Connection,
    found: Reading,
    progress: Progress,
    *,
    keep_missing: bool = False,
    non_bird: bool = False,
    crew: Crew | None = None,
) -> IngestReport:
    """Bring the library into line with some records. All are searchable on return."""
    report = IngestReport(failures=found.failures, notes=found.notes)
    for table in found.taxonomies:
        try:
            imported = import_taxonomy(connection, table)
            report.notes += [f"{table}: imported {imported.species:,} species.", *imported.notes()]
        except InputError as error:
            report.failures.append(str(error))
    records = named(connection, found)
    if non_bird:
        _mark_non_birds(connection, records)
    present: list[Record] = []
    absent: list[Record] = []
    for record in records:
        (present if has_audio(record) else absent).append(record)
    if absent and keep_missing:
        with without_collecting(), writing(connection):
            keep_metadata(connection, absent, report)
        vacuuming.analyse(connection, len(absent))
    elif absent:
        present = records  # Each is then reported with its cause.
        report.notes.append("--keep-missing keeps the rows whose audio is absent, as metadata.")
    arrivals = survey(connection, present, report.failures, progress)
    if not (arrivals or found.taxonomies or (absent and keep_missing)):
        return report

    if arrivals:
        encoded = prepare_for(connection, [a.path for a in arrivals if not a.audio], progress)
        run = _Run(connection, report)
        encoding = Encoding(crew or Threads(), run.encoders, encoded)
        with contextlib.closing(encoding.of(arrivals)) as results:
            for batch in batches(reported(results, len(arrivals), "Ingesting", progress)):
                report.failures += [result for result in batch if isinstance(result, str)]
                with writing(connection):
                    run.store([result for result in batch if not isinstance(result, str)])
    _learn_codes(connection, records)
    report.notes += keep_up(connection, progress, may_refit=True)
    return report


def has_audio(record: Record) -> bool:
    """Tell whether anything is at a record's path."""
    return not record.known_absent and os.path.lexists(record.path)


def _mark_non_birds(connection: Connection, records: Sequence[Record]) -> None:
    """Mark labels before any is stored, but let no slip of the option silence a known bird."""
    names = {span.species for r in records for span in r.spans} | {r.species for r in records}
    with writing(connection):
        ids = species.save(connection, [(name, None) for name in names])
        for one in species.by_ids(connection, list(ids.values())):
            if not one.non_bird and (one.is_reference or one.code):
                raise InputError(
                    f"{one.scientific_name} is a bird in the library or its taxonomy. Leave out"
                    " --non-bird, or change that first with `birddb species mark --non-bird`."
                )
            species.mark_non_bird(connection, one.id, True)


def _learn_codes(connection: Connection, records: Sequence[Record]) -> None:
    """Remember the codes that records give their species."""
    if codes := {other: name_key(r.species) for r in records for other in r.other_names}:
        with writing(connection):
            ids = {name_key(one.scientific_name): one.id for one in species.by_ids(connection)}
            known = {code: ids[key] for code, key in codes.items() if key in ids and key != code}
            species.add_names(connection, known, "table")


class _Run:
    def __init__(self, connection: Connection, report: IngestReport) -> None:
        self._connection = connection
        self._report = report
        self._reconciler = Reconciler(report)
        with reading(connection):
            self._indexes = open_indexes(connection)

    def encoders(self) -> list[Encoder]:
        """List those of the indexes as they stood at the last batch."""
        return [index.encoder for index in self._indexes]

    def store(self, batch: Sequence[Decoded]) -> None:
        """Save recordings with their labels, codes and buckets, within `writing`."""
        connection = self._connection
        roots = Roots(connection)
        self._report.notes += [decoded.remark for decoded in batch if decoded.remark]
        digests = [arrival.audio.audio_sha256 for arrival, _, _ in batch if arrival.audio]
        stored = {r.audio_sha256: r for r in recordings.with_audio(connection, digests)}
        waiting = Waiting(connection, roots, [decoded.arrival for decoded in batch])
        changes = []
        for (arrival, codes, _), digest in zip(batch, digests, strict=True):
            same = stored.get(digest) or waiting.claim(arrival)
            if wanted := self._reconciler.reconcile(arrival, same, roots):
                changes.append((wanted, codes))
        is_new = [wanted.audio_sha256 not in stored for wanted, _ in changes]
        self._remark_on(list(itertools.compress(changes, is_new)), roots)
        ids = saving.save(connection, [wanted for wanted, _ in changes])
        new = {key: codes for key, (_, codes), yes in zip(ids, changes, is_new, strict=True) if yes}
        if not new:
            return
        self._follow_rebuilds()
        for index in self._indexes:
            # Codes made for an index that has just been replaced are left to `keep_up`.
            key = index.stored.id
            encoded = ((r, codes[key]) for r, codes in new.items() if key in codes)
            add_codes(connection, index, encoded)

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
            if earlier.has_audio and not earlier.removed:
                self._report.notes.append(
                    f"{roots.path(earlier.location)}: holds new audio. What it held before is still"
                    f" in the library; `birddb remove {earlier.id}` takes it out."
                )

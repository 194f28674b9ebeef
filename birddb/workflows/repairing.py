"""Putting right what a check finds: buckets from the codes, and codes from the audio."""

import contextlib
from collections.abc import Iterator

from birddb.db import checks, indexes, recordings, species, store, supports, vacuuming
from birddb.db.database import Connection, preparing, reading, rebuilding, writing
from birddb.db.indexes import StoredIndex
from birddb.db.roots import Roots
from birddb.errors import InputError
from birddb.index.entries import Entries
from birddb.methods import make_method
from birddb.parallel import batches, reported
from birddb.reports import CheckReport
from birddb.results import Progress
from birddb.scoring import discrimination
from birddb.workflows.bucketing import write_generation
from birddb.workflows.building import build
from birddb.workflows.checking import Examination, examine
from birddb.workflows.opened import Encoder, OpenIndex, open_index
from birddb.workflows.originals import encode_again
from birddb.workflows.roster import count_spans
from birddb.workflows.upkeep import keep_up
from birddb.workflows.verifying import Findings


def check(connection: Connection, progress: Progress, *, repair: bool) -> CheckReport:
    """Check a library. After a repair, check again to see what that did."""
    first = last = examine(connection, progress)
    notes = []
    if repair and first.damage:
        with rebuilding(connection):
            notes = list(_repair(connection, first, progress))
        last = examine(connection, progress)
        if all(damage.part == "store" for damage in last.damage):
            notes += keep_up(connection, progress, may_refit=False)
    return CheckReport(
        codes=sum(found.codes for found in last.indexes.values() if found),
        stored_files=last.stored_files,
        damage=tuple(last.damage),
        repaired=tuple(
            old
            for old in first.damage
            if not any(
                (old.part, old.method) == (new.part, new.method)
                and (old == new or set(old.recording_ids) & set(new.recording_ids))
                for new in last.damage
            )
        ),
        notes=(*last.notes, *notes),
    )


def _repair(connection: Connection, found: Examination, progress: Progress) -> Iterator[str]:
    """Repair, within `rebuilding`, and say why for whatever has to be left."""
    if sum(_mend_file(connection, name) for name in found.files) < len(found.files):
        yield (
            "This machine has no sound copy of some managed audio. Run the repair on one that has"
            " used it, or add the same file again."
        )
    checks.summarise_afresh(connection)
    if found.sightings:
        with writing(connection):
            species.note_changes(connection, found.sightings)
    for stored in indexes.all_indexes(connection).values():
        try:
            if (findings := found.indexes.get(stored.id, Findings())) is None:
                method = make_method(stored.method, stored.parameters)
                build(connection, stored.method, method, progress, pruned=stored.pruned)
            elif findings != Findings(findings.codes):
                _mend_index(connection, stored, findings, progress)
        except InputError as error:
            yield str(error)


def _mend_file(connection: Connection, name: str) -> bool:
    for copy in store.copies_of(name):
        with contextlib.suppress(InputError), writing(connection):
            store.save(connection, copy)
            return True
    return False


def _mend_index(
    connection: Connection, stored: StoredIndex, found: Findings, progress: Progress
) -> None:
    with reading(connection):
        index = open_index(connection, stored)
    _encode_afresh(connection, index, found, progress)
    if index.prefix:
        with preparing(connection):
            # The same prefix gives the same answers as before the damage.
            fresh = write_generation(connection, index.encoder, stored.generation + 1, index.prefix)
            with writing(connection):
                fresh.serve(connection)
    with writing(connection):
        recounted = found.miscounted | found.malformed | found.altered
        checks.forget_span_counts(connection, stored.id, recounted)
        count_spans(connection, index.encoder)
    vacuuming.tidy_up(connection)


def _encode_afresh(
    connection: Connection, index: OpenIndex, found: Findings, progress: Progress
) -> None:
    """Let the audio settle what the codes are. With no audio, those that are well formed stand."""
    doubted = recordings.by_ids(connection, found.malformed | found.altered)
    removed = {recording.id for recording in doubted if recording.removed}
    results = encode_again(index.encoder, Roots(connection), doubted)
    faults = []
    for batch in batches(reported(results, len(doubted), "Encoding again", progress)):
        with writing(connection):
            for key, codes in batch:
                if not isinstance(codes, InputError):
                    _replace(connection, index.encoder, key, codes)
                elif key in found.malformed and key in removed:
                    checks.drop_codes(connection, index.stored.id, key)
                elif key in found.malformed:
                    faults.append(codes)
    if faults:
        raise InputError(
            f"The {index.stored.method} index's buckets are kept as they are, as some damaged codes"
            f" can only be made again from audio that has gone. {faults[0]} Run `birddb relocate`,"
            " or remove those recordings, and then repair again."
        )


def _replace(connection: Connection, encoder: Encoder, key: int, codes: Entries) -> None:
    """Store a recording's codes, with what pruning found of them if that still fits."""
    kept = count = len(codes)
    support = supports.of(connection, encoder.index_id, [key]).get(key)
    if support is not None and len(support) == count:
        kept = int(discrimination.kept(support).sum())
    blob = encoder.to_blob(key, codes)
    checks.replace_codes(connection, encoder.index_id, key, blob, count=count, kept=kept)

"""Keeping each index in step with the library: catching up, refitting, pruning and the rest.

Whether a step is due is worked out from what is stored, so an interrupted run loses none.
"""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from birddb.db import indexes, recordings, vacuuming
from birddb.db.database import Connection, preparing, reading, rebuilding, writing
from birddb.db.indexes import StoredIndex
from birddb.errors import InputError
from birddb.methods import make_method
from birddb.methods.base import HashedMethod
from birddb.results import Progress
from birddb.workflows import pruning
from birddb.workflows.bucketing import write_generation
from birddb.workflows.building import build
from birddb.workflows.calibrating import calibrate
from birddb.workflows.catchup import catch_up
from birddb.workflows.classifying import Classification
from birddb.workflows.missing import first_missing
from birddb.workflows.opened import Encoded, open_named, unusable
from birddb.workflows.warm import open_searchable

_GROWTH = 1.5
_SETTLED_AT = 4_000  # Recordings. A refit reads all the audio, and by then changes little.
_LARGE_INGEST = 32
_DEAD_SHARE = 0.2
_EDITED_SHARE = 0.05
_PRUNED_AT_ONCE = 2_000_000  # Codes. Pruning reads them all, so more wait for more changes.


def prepare_for(
    connection: Connection, arriving: Sequence[Path], progress: Progress
) -> dict[Path, Encoded]:
    """Fit before an ingest if there is no index, or if the files would be encoded twice.

    Returns the files that have been encoded on the way.
    """

    def due() -> list[tuple[str, dict[str, object], bool]]:
        stored = indexes.all_indexes(connection)
        default = recordings.state(connection).default_method
        return ([] if default in stored else [(default, {}, False)]) + [
            (index.method, index.parameters, index.pruned)
            for index in stored.values()
            if len(arriving) >= max(index.fitted_for, _LARGE_INGEST)
            and _refit_is_due(connection, index, len(arriving))
        ]

    encoded: dict[Path, Encoded] = {}
    if due():
        with rebuilding(connection):
            for name, parameters, pruned in due():
                method = make_method(name, parameters)
                with contextlib.suppress(InputError):  # `keep_up` tries again, and reports it.
                    built = build(
                        connection, name, method, progress, expected=arriving, pruned=pruned
                    )
                    for path, more in built.items():
                        encoded.setdefault(path, more).codes.update(more.codes)
    return encoded


def keep_up(connection: Connection, progress: Progress, *, may_refit: bool) -> list[str]:
    """Do whatever is due for each index, and return what the user should know."""
    notes = []
    for name, stored in indexes.all_indexes(connection).items():
        if problem := unusable(stored):
            notes.append(f"{problem} It has not been updated.")
            continue
        notes += catch_up(connection, name, progress)
        # Each step is checked again under the lock, because another client may have just done it.
        if may_refit and _refit_is_due(connection, stored):
            with rebuilding(connection):
                notes += _refit(connection, name, progress)
        if not _is_hashed(stored):
            _train(connection, name)
        else:
            if _pruning_is_due(connection, name):
                with rebuilding(connection):
                    if _pruning_is_due(connection, name):
                        pruning.prune(connection, name, progress, only_stale=True)
            if _compaction_is_due(connection, name):
                with rebuilding(connection):
                    _compact(connection, name)
        if _calibration_is_due(connection, name):
            calibrate(connection, name, progress)
    return notes


def _is_hashed(stored: StoredIndex) -> bool:
    return isinstance(make_method(stored.method), HashedMethod)


def _refit_is_due(connection: Connection, index: StoredIndex, arriving: int = 0) -> bool:
    if unusable(index) or not _is_hashed(index) or index.fitted_for >= _SETTLED_AT:
        return False
    size = indexes.totals(connection, index).recordings + arriving
    return size > index.fitted_for and size >= _GROWTH * index.fitted_for


def _refit(connection: Connection, name: str, progress: Progress) -> list[str]:
    stored = indexes.all_indexes(connection).get(name)
    try:
        if stored and _refit_is_due(connection, stored):
            method = make_method(name, stored.parameters)
            # Every ingest comes here until the audio is back, so one missing file must end it.
            if not method.describes_like(method) and (gone := first_missing(connection)):
                return [
                    f"The old {name} index is kept, with all its recordings, because a refit needs"
                    f" audio that has moved or changed, such as {gone}. Run `birddb relocate` on"
                    " the folder that it is in now, or remove what `birddb list --missing` shows."
                ]
            build(connection, name, method, progress, pruned=stored.pruned)
    except InputError as error:
        return [str(error)]
    return []


def _train(connection: Connection, name: str) -> None:
    """Store a classifier's model of today's labels, to save each query from training its own."""
    with reading(connection):
        stored = indexes.all_indexes(connection).get(name)
        searchable = stored and open_searchable(connection, stored)
        if not (isinstance(searchable, Classification) and searchable.is_stale):
            return
        model = searchable.model(connection)
    with writing(connection):
        indexes.save_model(connection, searchable.index.stored.id, model)


def _pruning_is_due(connection: Connection, name: str) -> bool:
    stored = indexes.all_indexes(connection).get(name)
    if not (stored and stored.pruned):
        return False
    is_large = indexes.totals(connection, stored).codes > _PRUNED_AT_ONCE
    if is_large and not _calibration_is_due(connection, name):
        return False
    return pruning.is_stale(connection, stored)


def _compaction_is_due(connection: Connection, name: str) -> bool:
    if not (index := indexes.all_indexes(connection).get(name)):
        return False
    totals = indexes.totals(connection, index)
    return (
        totals.codes > _GROWTH * index.bucketed_codes
        or totals.dead_codes > _DEAD_SHARE * totals.codes
    )


def _compact(connection: Connection, name: str) -> None:
    """Rebuild the buckets, which merges their segments and drops removed recordings' codes."""
    with preparing(connection):
        if _compaction_is_due(connection, name) and (index := open_named(connection, name)):
            generation = write_generation(connection, index.encoder, index.stored.generation + 1)
            with writing(connection):
                generation.serve(connection)
    vacuuming.tidy_up(connection)


def _calibration_is_due(connection: Connection, name: str) -> bool:
    if not (index := indexes.all_indexes(connection).get(name)):
        return False
    if index.calibrated_at_edit is None:
        return True
    edits = recordings.state(connection).edits - index.calibrated_at_edit
    return edits > _EDITED_SHARE * indexes.totals(connection, index).recordings

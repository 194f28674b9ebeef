"""Checking all that a library derives or keeps by digest, and saying what is wrong."""

import hashlib
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from birddb.db import checks, indexes, store
from birddb.db.database import Connection, reading
from birddb.db.indexes import StoredIndex
from birddb.names import first_of
from birddb.parallel import reported
from birddb.reports import Damage, Part
from birddb.results import Progress
from birddb.workflows.opened import open_index, unusable
from birddb.workflows.verifying import Findings, verify

_UNREADABLE = (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError)


@dataclass
class Examination:
    """What one state of a library was found to be.

    Attributes:
        indexes: By index id, what is wrong in it, or None if its arrays cannot be read.
        files: The names of the store's damaged files.
    """

    indexes: dict[int, Findings | None] = field(default_factory=dict)
    sightings: list[int] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    stored_files: int = 0
    damage: list[Damage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def examine(connection: Connection, progress: Progress) -> Examination:
    """Check one snapshot. This writes nothing, and holds up no writer."""
    found = Examination()
    with reading(connection):
        for stored in indexes.all_indexes(connection).values():
            if problem := unusable(stored):
                found.notes.append(f"{problem} It was not checked.")
                continue
            findings = found.indexes[stored.id] = _verify(connection, stored, progress)
            found.damage += _described(stored.method, findings)
            if behind := indexes.totals(connection, stored).behind:
                found.notes.append(
                    f"The {stored.method} index has yet to describe {behind:,} of the recordings."
                )
        found.sightings = checks.wrong_sightings(connection)
        if ids := tuple(found.sightings):
            problem = f"The context prior has the wrong place, hour or species for {_named(ids)}."
            found.damage.append(Damage(part="sightings", problem=problem, recording_ids=ids))
        if checks.wrong_summaries(connection):
            problem = "The stored counts of the indexes' recordings and codes are wrong."
            found.damage.append(Damage(part="summaries", problem=problem))
        files = checks.stored_files(connection)
        found.stored_files = len(files)
        for name in reported(files, len(files), "Checking managed audio", progress):
            digest = hashlib.sha256()
            for part in store.parts(connection, name):
                digest.update(part)
            if digest.hexdigest() != name and (ids := tuple(files[name])):
                problem = f"The managed audio of {_named(ids)} is missing or damaged."
                found.files.append(name)
                found.damage.append(Damage(part="store", problem=problem, recording_ids=ids))
    return found


def _verify(connection: Connection, stored: StoredIndex, progress: Progress) -> Findings | None:
    try:
        index = open_index(connection, stored)
        _ = index.prefix, index.encoder.unpack(b""), indexes.foils(connection, stored.id)
    except _UNREADABLE:
        return None
    return verify(connection, index, progress)


def _described(method: str, found: Findings | None) -> Iterator[Damage]:
    if found is None:
        problem = f"The {method} index's fitted arrays cannot be read."
        yield Damage(part="arrays", method=method, problem=problem)
        return
    if bad := len(found.bad_buckets):
        problem = f"In the {method} index, buckets are cut short or hold others' codes: {bad:,}."
        yield Damage(part="buckets", method=method, problem=problem)
    kinds: tuple[tuple[Part, set[int], str], ...] = (
        ("codes", found.malformed, "the stored codes of {} are malformed"),
        ("codes", found.altered, "the stored codes of {} are not those in the buckets"),
        ("buckets", found.unbucketed, "the buckets lack or repeat codes of {}"),
        ("spans", found.miscounted, "the codes in the spans of {} are miscounted"),
    )
    for part, ids, wording in kinds:
        if ids:
            problem = f"In the {method} index, {wording.format(_named(ids))}."
            yield Damage(
                part=part, method=method, problem=problem, recording_ids=tuple(sorted(ids))
            )


def _named(ids: Collection[int]) -> str:
    return f"recording{'s' * (len(ids) > 1)} {first_of(list(map(str, sorted(ids))), 10)}"

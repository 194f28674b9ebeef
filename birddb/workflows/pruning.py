"""Pruning codes that no neighbour's label supports, keeping that true, and undoing it.

Callers hold the `rebuilding` lock.
"""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from birddb.arrays import Bytes
from birddb.db import indexes, species, supports, vacuuming
from birddb.db.database import Connection, reading, writing
from birddb.db.indexes import StoredIndex
from birddb.db.supports import Member
from birddb.parallel import ordered_map, reported
from birddb.reports import SpeciesPruning
from birddb.results import Progress
from birddb.scoring import discrimination
from birddb.workflows.bucketing import chunks, write_generation
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.warm import open_hashed

_FEWEST_PASSES, _CODES_IN_A_PASS = 16, 500_000


def prune(connection: Connection, method: str, progress: Progress, *, only_stale: bool) -> None:
    """Search each code among all the other recordings' codes, and rebuild the buckets."""
    with reading(connection):
        search = open_hashed(connection, method)
        stored = search.index.stored
        members = supports.members(connection, stored.id)
        digests = _digests(members)
        asked = [m for m in members if not only_stale or m.pruned_for != digests[m.species_id]]
        found = find_supports(connection, search.unpruned(connection), members, asked, progress)
    rows = [
        (
            support.tobytes(),
            int(discrimination.kept(support).sum()),
            digests[m.species_id],
            m.recording_id,
        )
        for m, support in zip(asked, found, strict=True)
    ]
    with writing(connection):
        supports.mark_pruned(connection, stored.id)
        supports.save(connection, stored.id, rows)
        # Fewer codes have further neighbours, so a full prune calibrates the probing again.
        same = search.prefix if len(asked) < len(members) else None
        write_generation(connection, search.index.encoder, stored.generation + 1, same).serve(
            connection
        )
    vacuuming.tidy_up(connection)


def find_supports(
    connection: Connection,
    search: CodeSearch,
    members: Sequence[Member],
    asked: Sequence[Member],
    progress: Progress,
) -> list[Bytes]:
    """Walk the neighbour graph, keeping one byte for each code."""
    census = search.census
    folds = {member.recording_id: member.fold for member in members}
    fold_bits = np.zeros(len(census.species_of), np.uint8)
    voters = census.recording_ids
    fold_bits[voters] = [1 << folds[key] for key in search.roster.recording_of[voters].tolist()]

    def supports_of(ids: Sequence[int]) -> Iterator[tuple[int, Bytes]]:
        """Codes of one bucket visit much the same others, so they are searched together."""
        codes = search.index.encoder.stored_codes(connection, ids)
        order = np.argsort(search.prefix.assign(codes["code"]), kind="stable")
        species_ids = census.species_of[codes["recording"]]
        bits = np.empty(len(codes), np.uint8)
        for found in search.neighbours(connection, codes[order], None, apart=True):
            rows, order = np.split(order, [len(found.recordings)])
            is_ally = census.species_of.take(found.recordings) == species_ids[rows, None]
            bits[rows] = discrimination.support(np.where(is_ally, found.recordings, -1), fold_bits)
        return zip(ids, np.split(bits, np.cumsum([counts[key] for key in ids[:-1]])), strict=True)

    counts = {member.recording_id: member.codes for member in asked if not member.has_spans}
    passes = chunks(counts, min(sum(counts.values()) // _FEWEST_PASSES, _CODES_IN_A_PASS))
    results = itertools.chain.from_iterable(ordered_map(supports_of, passes))
    found = dict(reported(results, len(counts), "Pruning", progress))
    # Someone has chosen an annotated recording's seconds already.
    return [
        np.full(m.codes, 0xFF, np.uint8) if m.has_spans else found[m.recording_id] for m in asked
    ]


def undo(connection: Connection, method: str) -> None:
    """Put back every code, with the prefix and the calibration from before."""
    with writing(connection):
        search = open_hashed(connection, method)
        stored = search.index.stored
        if not stored.pruned:
            return
        prefix = search.method.load_prefix(supports.unpruned_arrays(connection, stored.id))
        supports.clear(connection, stored.id)
        write_generation(connection, search.index.encoder, stored.generation + 1, prefix).serve(
            connection
        )
        supports.mark_unpruned(connection, stored.id)
    vacuuming.tidy_up(connection)


def is_stale(connection: Connection, stored: StoredIndex) -> bool:
    """Tell whether a species has gained or lost a recording since its codes were pruned."""
    members = supports.members(connection, stored.id) if stored.pruned else []
    digests = _digests(members)
    return any(member.pruned_for != digests[member.species_id] for member in members)


def summary(connection: Connection, method: str) -> list[SpeciesPruning]:
    """Count what is pruned from each species."""
    members = supports.members(connection, indexes.all_indexes(connection)[method].id)
    names = {one.id: one.scientific_name for one in species.by_ids(connection)}
    found = [
        SpeciesPruning(
            scientific_name=names[species_id],
            recordings=len(own),
            kept_whole=sum(member.kept == member.codes for member in own),
            codes=sum(member.codes for member in own),
            pruned=sum(member.codes - member.kept for member in own),
        )
        for species_id, own in _by_species(members).items()
    ]
    return sorted(found, key=lambda row: row.scientific_name)


def _by_species(members: Sequence[Member]) -> dict[int, list[Member]]:
    grouped = defaultdict(list)
    for member in members:
        grouped[member.species_id].append(member)
    return grouped


def _digests(members: Sequence[Member]) -> dict[int, bytes]:
    return {
        species_id: hashlib.sha256(
            repr([(m.recording_id, -1 if m.has_spans else m.fold) for m in own]).encode()
        ).digest()
        for species_id, own in _by_species(members).items()
    }

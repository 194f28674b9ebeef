"""Finding the places in the library that sound most like a clip, whatever their labels."""

import itertools
from collections.abc import Iterator

import numpy as np

from birddb.arrays import Bools
from birddb.db import recordings
from birddb.db.database import Connection
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots
from birddb.index.entries import Entries
from birddb.index.hamming import all_distances
from birddb.names import is_unlabelled
from birddb.results import Place
from birddb.scoring.places import best_stretch, crowded
from birddb.workflows.codesearch import CodeSearch

_SHORTEST_MS, _LONGEST_MS = 1_000, 30_000
_MOST_CODES = 400
_FEWEST_TRIED = 60


def similar(connection: Connection, search: CodeSearch, query: Entries, top: int) -> list[Place]:
    """List the places that do not overlap a better one, the best first."""
    if not len(query):
        return []
    found: list[tuple[float, int, int, int]] = []
    for place in sorted(_measured(connection, search, query, max(4 * top, _FEWEST_TRIED))):
        _, key, first_ms, last_ms = place
        if not any(key == k and first_ms <= b and a <= last_ms for _, k, a, b in found):
            found.append(place)
    stored = {r.id: r for r in recordings.by_ids(connection, {key for _, key, _, _ in found[:top]})}
    roots, method = Roots(connection), search.method

    def public(distance: float, key: int, first_ms: int, last_ms: int) -> Place:
        recording = stored[key]
        start_s, end_s = method.seconds(first_ms, last_ms, recording.duration_s)
        return Place(
            recording_id=key,
            recording=str(roots.path(recording.location)),
            start_s=start_s,
            end_s=end_s,
            similarity=round(1 - distance / method.bits, 3),
            scientific_name=_label(recording, start_s, end_s),
            recordist=recording.recordist,
            licence=recording.licence,
        )

    return list(itertools.starmap(public, found[:top]))


def _measured(
    connection: Connection, search: CodeSearch, query: Entries, tried: int
) -> Iterator[tuple[float, int, int, int]]:
    """Let the index propose stretches, and measure each exactly."""
    length_ms = int(np.clip(np.ptp(query["time_ms"]), _SHORTEST_MS, _LONGEST_MS))
    query = _thinned(query)
    matches = search.unfiltered().neighbours(connection, query, _removed(connection))
    stretches = sorted(crowded(matches, length_ms=length_ms, bits=search.method.bits, most=tried))
    for key, own in itertools.groupby(stretches, key=lambda stretch: stretch[0]):
        codes = search.index.encoder.stored_codes(connection, [key])
        for _, start_ms in own:
            edges = max(start_ms - length_ms, 0), start_ms + 2 * length_ms
            near = _thinned(codes[slice(*np.searchsorted(codes["time_ms"], edges))], 3)
            distances = all_distances(query["code"], near["code"])
            distance, *times_ms = best_stretch(distances, near["time_ms"], length_ms=length_ms)
            yield distance, key, times_ms[0], times_ms[1]


def _removed(connection: Connection) -> Bools:
    """Mark the recordings whose codes linger in the buckets until those are rebuilt."""
    return np.bincount(recordings.ids_listed(connection, removed=True)) > 0


def _thinned(codes: Entries, lengths: int = 1) -> Entries:
    return codes[:: -(-len(codes) // (lengths * _MOST_CODES))]


def _label(recording: StoredRecording, start_s: float, end_s: float) -> str | None:
    """Name the species whose label covers the most of some seconds, if any covers them."""
    if not recording.spans:
        return None if is_unlabelled(recording.scientific_name) else recording.scientific_name
    shared_s, species = max(
        (min(end_s, span.end_s) - max(start_s, span.start_s), span.species)
        for span in recording.spans
    )
    return species if shared_s > 0 else None

"""Deriving an index's buckets from its stored codes. None of this reads audio."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from birddb.db import indexes
from birddb.db.database import Connection
from birddb.index import entries
from birddb.index.entries import Entries
from birddb.index.prefixes import ExactNeighbours, LearnedPrefix, fit_centroids, prefix_bits
from birddb.workflows.opened import Encoder

_CODES_IN_A_SEGMENT = 4_000_000  # Bounds the memory that a rebuild takes.
_SAMPLE_PER_CENTROID = 128
_CALIBRATION_RECORDINGS, _CALIBRATION_CODES = 250, 2_000


@dataclass(frozen=True)
class Generation:
    """Buckets that have been written but are not yet served."""

    encoder: Encoder
    number: int
    prefix: LearnedPrefix
    counts: Mapping[int, int]
    segments: int

    def serve(self, connection: Connection) -> None:
        """Switch to these buckets and add what was committed meanwhile, within `writing`."""
        index_id = self.encoder.index_id
        indexes.mark_bucketed(connection, index_id, self.number, self.counts)
        indexes.switch_generation(
            connection,
            index_id,
            self.number,
            prefix_arrays=self.prefix.to_arrays(),
            bucketed_codes=sum(self.counts.values()),
            segments=self.segments,
        )
        append_missing(connection, self.encoder, self.prefix, self.number)


def write_generation(connection: Connection, encoder: Encoder, number: int) -> Generation:
    """Learn a prefix from the stored codes, fill its buckets, and calibrate their probing."""
    rng = np.random.default_rng(0)
    counts = indexes.code_counts(connection, encoder.index_id)
    buckets = 2 ** prefix_bits(sum(counts.values()))
    shuffled = {int(key): counts[key] for key in rng.permutation(list(counts))}

    size = buckets * _SAMPLE_PER_CENTROID
    sample = _sample(connection, encoder, next(_chunks(shuffled, 4 * size), []), size, rng)
    prefix = LearnedPrefix(fit_centroids(sample["code"], count=buckets, rng=rng))

    askers = list(shuffled)[-_CALIBRATION_RECORDINGS:] if buckets > 1 else []
    queries = _sample(connection, encoder, askers, _CALIBRATION_CODES, rng)
    exact = ExactNeighbours(queries["code"], queries["recording"], k=encoder.method.neighbours)
    chunks = list(_chunks(counts, _CODES_IN_A_SEGMENT))
    for segment, recording_ids in enumerate(chunks):
        stored = encoder.stored_codes(connection, recording_ids)
        prefixes = prefix.assign(stored["code"])
        exact.add(stored["code"], stored["recording"], prefixes)
        rows = entries.by_prefix(stored, prefixes)
        indexes.add_segment(connection, encoder.index_id, number, segment, rows)
    prefix = prefix.calibrated(exact.queries, exact.buckets, recall=encoder.method.recall)
    return Generation(encoder, number, prefix, counts, len(chunks))


def append_missing(
    connection: Connection, encoder: Encoder, prefix: LearnedPrefix, generation: int
) -> None:
    """Append the stored codes that the served buckets lack, within `writing`."""
    counts = indexes.code_counts(connection, encoder.index_id, outside_generation=generation)
    for recording_ids in _chunks(counts, _CODES_IN_A_SEGMENT):
        stored = encoder.stored_codes(connection, recording_ids)
        rows = entries.by_prefix(stored, prefix.assign(stored["code"]))
        segment = indexes.next_segment(connection, encoder.index_id)
        indexes.add_segment(connection, encoder.index_id, generation, segment, rows)
        indexes.mark_bucketed(connection, encoder.index_id, generation, recording_ids)


def _sample(
    connection: Connection,
    encoder: Encoder,
    recording_ids: Iterable[int],
    size: int,
    rng: np.random.Generator,
) -> Entries:
    stored = encoder.stored_codes(connection, recording_ids)
    return stored[np.sort(rng.permutation(len(stored))[:size])]


def _chunks(counts: Mapping[int, int], codes: int) -> Iterator[list[int]]:
    """Group recording ids so that each group has about this many codes."""
    chunk: list[int] = []
    held = 0
    for recording_id, count in counts.items():
        chunk.append(recording_id)
        held += count
        if held >= codes:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk

"""Deriving an index's buckets from its stored codes. None of this reads audio."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from birddb.arrays import Ints
from birddb.db import context, indexes
from birddb.db.database import Connection
from birddb.index import entries
from birddb.index.entries import Entries
from birddb.index.exact import ExactNeighbours
from birddb.index.prefixes import Prefix, prefix_bits
from birddb.methods.base import HashedMethod
from birddb.workflows.opened import Encoder, OpenIndex

_CODES_IN_A_SEGMENT = 8_000_000  # Bounds the memory that a rebuild takes.
_APPENDS_BETWEEN_MERGES = 16
_SAMPLE_PER_BUCKET, _LARGEST_SAMPLE = 256, 4_200_000
_CALIBRATION_RECORDINGS, _CALIBRATION_CODES = 250, 2_000


@dataclass(frozen=True)
class Generation:
    """Buckets that have been written but are not yet served."""

    encoder: Encoder
    number: int
    prefix: Prefix
    counts: Mapping[int, int]
    segments: int
    has_new_prefix: bool

    def serve(self, connection: Connection) -> None:
        """Switch to these buckets and add what was committed meanwhile, within `writing`."""
        index_id = self.encoder.index_id
        indexes.switch_generation(
            connection,
            index_id,
            self.number,
            recording_ids=self.counts,
            search_arrays=self.prefix.to_arrays(),
            bucketed_codes=sum(self.counts.values()) if self.has_new_prefix else None,
            segments=self.segments,
        )
        _append_missing(connection, self.encoder, self.prefix, self.number)


def write_generation(
    connection: Connection, encoder: Encoder, number: int, prefix: Prefix | None = None
) -> Generation:
    """Fill buckets with the kept codes. With no `prefix`, fit one to them and calibrate it."""
    method = encoder.method
    assert isinstance(method, HashedMethod)
    rng = np.random.default_rng(0)
    counts = indexes.code_counts(connection, encoder.index_id)
    exact = None
    if prefix is None:
        total = sum(counts.values())
        shuffled = {int(key): counts[key] for key in rng.permutation(list(counts))}
        size = min(_SAMPLE_PER_BUCKET * 2 ** prefix_bits(total), _LARGEST_SAMPLE)
        sample = _sample(connection, encoder, next(chunks(shuffled, 2 * size), []), size, rng)
        prefix = method.fit_prefix(sample["code"], total, encoder.fitted, rng)
        askers = list(shuffled)[-_CALIBRATION_RECORDINGS:] if prefix.buckets > 1 else []
        queries = _sample(connection, encoder, askers, _CALIBRATION_CODES, rng)
        origin_of = _origins(connection, max(counts, default=0))
        origins = origin_of[queries["recording"]]
        exact = ExactNeighbours(queries["code"], origins, k=method.neighbours)

    segments = list(chunks(counts, _CODES_IN_A_SEGMENT))
    for segment, recording_ids in enumerate(segments):
        kept = encoder.kept_codes(connection, recording_ids)
        rows = entries.by_prefix(kept, prefix.assign(kept["code"]))
        indexes.add_segment(connection, encoder.index_id, number, segment, rows)
        if exact:
            exact.add(kept["code"], origin_of[kept["recording"]])
    if exact:
        prefix = prefix.calibrated(exact.queries, *exact.pairs(), recall=method.recall, codes=total)
    return Generation(
        encoder, number, prefix, counts, len(segments), has_new_prefix=exact is not None
    )


def add_codes(
    connection: Connection, index: OpenIndex, encoded: Iterable[tuple[int, Entries]]
) -> None:
    """Store new recordings' codes and append them to the served buckets, within `writing`."""
    pairs = list(encoded)
    index.encoder.store_codes(connection, pairs)
    if index.prefix and pairs:
        codes = np.concatenate([codes for _, codes in pairs])
        _append(connection, index.stored.id, index.prefix, index.stored.generation, codes)


def append_missing(connection: Connection, index: OpenIndex) -> None:
    """Append the stored codes that the served buckets lack, within `writing`."""
    if index.prefix:
        _append_missing(connection, index.encoder, index.prefix, index.stored.generation)


def _append_missing(
    connection: Connection, encoder: Encoder, prefix: Prefix, generation: int
) -> None:
    counts = indexes.code_counts(connection, encoder.index_id, unbucketed=True)
    for recording_ids in chunks(counts, _CODES_IN_A_SEGMENT):
        kept = encoder.kept_codes(connection, recording_ids)
        _append(connection, encoder.index_id, prefix, generation, kept)
        indexes.mark_bucketed(connection, encoder.index_id, recording_ids)


def _append(
    connection: Connection, index_id: int, prefix: Prefix, generation: int, codes: Entries
) -> None:
    rows = entries.by_prefix(codes, prefix.assign(codes["code"]))
    segment = indexes.next_segment(connection, index_id)
    indexes.add_segment(connection, index_id, generation, segment, rows)
    if segment % _APPENDS_BETWEEN_MERGES == _APPENDS_BETWEEN_MERGES - 2:
        indexes.merge_slivers(connection, index_id, generation)


def _origins(connection: Connection, last_id: int) -> Ints:
    """Number each recording's recordist or site, whose other recordings are too easy to find."""
    origin_of = np.arange(last_id + 1)
    for group in context.origins(connection)[1]:
        ids = [key for key in group if key <= last_id]
        origin_of[ids] = ids[:1]
    return origin_of


def _sample(
    connection: Connection,
    encoder: Encoder,
    recording_ids: Iterable[int],
    size: int,
    rng: np.random.Generator,
) -> Entries:
    stored = encoder.kept_codes(connection, recording_ids)
    return stored[np.sort(rng.permutation(len(stored))[:size])]


def chunks(counts: Mapping[int, int], codes: int) -> Iterator[list[int]]:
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

"""A stored index joined to its method, ready to turn audio into codes."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from birddb.arrays import Fitted, Floats
from birddb.audio.decoding import AudioArray, AudioFile
from birddb.db import codes, indexes, supports
from birddb.db.database import Connection
from birddb.db.indexes import StoredIndex
from birddb.errors import BirddbError
from birddb.features.descriptors import Descriptors
from birddb.index import entries
from birddb.index.entries import Entries
from birddb.index.prefixes import Prefix
from birddb.methods import make_method, method_class
from birddb.methods.base import HashedMethod, Method
from birddb.parallel import batches
from birddb.scoring import discrimination

_RECORDINGS_AT_ONCE = 1_024


@dataclass(frozen=True)
class Encoder:
    """A method with the arrays fitted for one index."""

    index_id: int
    method: Method
    fitted: Fitted
    format_version: int = indexes.FORMAT_VERSION

    def encode(self, audio: AudioFile | AudioArray) -> Entries:
        """Decode, describe and hash audio, holding only a block of it at a time."""
        return self.hash(
            self.method.describe(audio.blocks(self.method.sample_rate_hz), self.fitted)
        )

    def hash(self, described: Iterable[Descriptors]) -> Entries:
        """Turn descriptors into codes."""
        keeps = self.method.kept_width(self.fitted)
        parts = [
            entries.make(self.method.encode(rows, self.fitted), times, rows if keeps else None)
            for rows, times in described
        ]
        return np.concatenate([self.unpack(b""), *parts])

    def unpack(self, blob: bytes | bytearray) -> Entries:
        """View the bytes of this method's entries as entries."""
        return entries.unpack(blob, self.method.code_bytes, self.method.kept_width(self.fitted))

    def profile(self, found: Entries, logits: Floats | None = None) -> Floats:
        """Sum up a sound's codes, of which there are some. Give its logits if they are at hand."""
        logits = self.method.logits(found) if logits is None else logits
        return self.method.profile(found, logits, self._derived)

    @functools.cached_property
    def _derived(self) -> Fitted:
        return self.method.with_derived(self.fitted)

    @property
    def stored_bytes(self) -> int:
        """The size of an entry in a recording's own blob."""
        return self.unpack(b"").itemsize - entries.ID_BYTES * (self.format_version > 1)

    def to_blob(self, recording_id: int, found: Entries) -> bytes:
        """Give a recording's entries its id, and pack them as this index stores them."""
        found["recording"] = recording_id
        return entries.without_ids(found) if self.format_version > 1 else found.tobytes()

    def from_blobs(self, blobs: Mapping[int, bytes]) -> Entries:
        """Undo `to_blob` for some recordings, given by id."""
        if self.format_version == 1:
            return self.unpack(b"".join(blobs.values()))
        return entries.with_ids(blobs, self.method.code_bytes, self.method.kept_width(self.fitted))

    def stored_codes(self, connection: Connection, recording_ids: Iterable[int]) -> Entries:
        """Read some recordings' codes."""
        return self._read(recording_ids, lambda ids: codes.blobs(connection, self.index_id, ids))

    def kept_codes(
        self,
        connection: Connection,
        recording_ids: Iterable[int],
        *,
        without_fold: int | None = None,
    ) -> Entries:
        """Read the codes that pruning leaves, or would leave if it had not seen a fold."""
        entry = np.dtype(f"V{self.stored_bytes}")

        def kept_blobs(ids: list[int]) -> dict[int, bytes]:
            blobs = codes.blobs(connection, self.index_id, ids)
            for key, support in supports.of(connection, self.index_id, blobs).items():
                kept = discrimination.kept(support, without_fold=without_fold)
                blobs[key] = np.frombuffer(blobs[key], entry)[kept].tobytes()
            return blobs

        return self._read(recording_ids, kept_blobs)

    def _read(self, ids: Iterable[int], fetch: Callable[[list[int]], dict[int, bytes]]) -> Entries:
        """Read in the order of the ids' values, in parts, so that the codes are held only once."""
        joined = bytearray()
        for some in batches(sorted(set(ids)), size=_RECORDINGS_AT_ONCE):
            joined += self.from_blobs(fetch(some)).view(np.uint8).data
        return self.unpack(joined)

    def store_codes(self, connection: Connection, encoded: Iterable[tuple[int, Entries]]) -> None:
        """Store codes whole, by recording id. The same transaction must put them in buckets."""
        rows = [(key, len(found), self.to_blob(key, found)) for key, found in encoded]
        codes.add(connection, self.index_id, rows)


@dataclass(frozen=True)
class Encoded:
    """A file that has been read to its end, and its codes by index id."""

    audio: AudioFile
    codes: dict[int, Entries]


@dataclass(frozen=True)
class OpenIndex:
    """An index as it stood when it was read."""

    stored: StoredIndex
    encoder: Encoder
    search_arrays: Fitted

    @functools.cached_property
    def prefix(self) -> Prefix | None:
        """How codes are put in buckets, if the method has any."""
        method = self.encoder.method
        return method.load_prefix(self.search_arrays) if isinstance(method, HashedMethod) else None


def open_index(connection: Connection, stored: StoredIndex) -> OpenIndex:
    """Load an index's arrays, in the transaction that read `stored`."""
    if problem := unusable(stored):
        raise BirddbError(problem)
    fitted, search_arrays = indexes.arrays(connection, stored.id)
    method = make_method(stored.method, stored.parameters)
    encoder = Encoder(stored.id, method, fitted, stored.format_version)
    return OpenIndex(stored, encoder, search_arrays)


def open_named(connection: Connection, method: str) -> OpenIndex | None:
    """Load a method's index, if there is one, within a transaction."""
    stored = indexes.all_indexes(connection).get(method)
    return open_index(connection, stored) if stored else None


def open_indexes(connection: Connection) -> list[OpenIndex]:
    """Load every index that this client can compute, within a transaction."""
    stored = indexes.all_indexes(connection).values()
    return [open_index(connection, index) for index in stored if not unusable(index)]


def unusable(stored: StoredIndex) -> str | None:
    """Say why this client cannot compute an index's codes, if it cannot."""
    known = method_class(stored.method)
    if (
        known is None
        or stored.format_version > indexes.FORMAT_VERSION
        or stored.descriptor_version > known.descriptor_version
    ):
        return f"The {stored.method} index was built by a newer birddb. Upgrade birddb to use it."
    if stored.descriptor_version < known.descriptor_version:
        return (
            f"The {stored.method} index was built by an older birddb. Run"
            f" `birddb index build {stored.method}`."
        )
    lack = make_method(stored.method, stored.parameters).unavailable()
    return lack and f"The {stored.method} index cannot be used here. {lack}"

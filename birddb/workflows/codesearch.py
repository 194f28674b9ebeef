"""Searching a hashed index: probe, fetch, find neighbours, and let the method score them."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from birddb.context import Context
from birddb.db import indexes, supports
from birddb.db.database import Connection
from birddb.index import entries
from birddb.index.cache import BucketCache
from birddb.index.entries import Entries
from birddb.index.hamming import CodeTable
from birddb.index.prefixes import Prefix
from birddb.methods.base import HashedMethod
from birddb.scoring.confidence import Trial
from birddb.scoring.evidence import Pair, Support
from birddb.scoring.votes import Census, Matches
from birddb.workflows.opened import OpenIndex
from birddb.workflows.searching import Ranking, Searchable, best_first

_CODES_AT_ONCE = 512
_MOST_EVIDENCE = 3


class CodeSearch(Searchable):
    """A hashed index, with the buckets that have been fetched so far."""

    def __init__(self, connection: Connection, index: OpenIndex, method: HashedMethod) -> None:
        super().__init__(connection, index)
        self.method = method
        self.prefix = method.load_prefix(index.search_arrays)
        self._in_memory: dict[int, bytes] | None = None
        self._cache = self._empty_cache()

    def explain(
        self, connection: Connection, query: Entries, context: Context | None, top: int
    ) -> tuple[Ranking, dict[int, list[Pair]]]:
        """Score every species, and give the best few in order, each with its evidence."""
        support = Support(self.census, bits=self.method.bits)
        audio = self.trial(connection, query, self.census, watcher=support.add)
        ranking = self._placed(connection, self.census, audio, context)
        return ranking, {
            species: support.pairs(species, most=_MOST_EVIDENCE)
            or [self._closest_pair(connection, query, species)]
            for species in best_first(ranking, top)
        }

    def views(
        self, connection: Connection, unlearn: Mapping[int, Sequence[int]]
    ) -> Iterator[tuple[Searchable, list[int]]]:
        """Only pruning learns from labels. Redo it without each fold, which holds whole origins."""
        if not self.index.stored.pruned:
            yield self, list(unlearn)
            return
        folds = {
            row.recording_id: row.fold for row in supports.members(connection, self.index.stored.id)
        }
        for fold in sorted({folds.get(key, 0) for key in unlearn}):
            codes = self.index.encoder.kept_codes(connection, folds, without_fold=fold)
            yield (
                self.over(codes, self.prefix),
                [key for key in unlearn if folds.get(key, 0) == fold],
            )

    def unpruned(self, connection: Connection) -> "CodeSearch":
        """Return the index as it is without pruning."""
        if not self.index.stored.pruned:
            return self
        ids = self.census.recording_ids.tolist()
        prefix = self.method.load_prefix(supports.unpruned_arrays(connection, self.index.stored.id))
        return self.over(self.index.encoder.stored_codes(connection, ids), prefix)

    def matches(self, connection: Connection, query: Entries, census: Census) -> Iterator[Matches]:
        """Find the query's neighbours among the recordings of the census, a chunk at a time."""

        def fetch(prefixes: Sequence[int]) -> Iterator[tuple[int, Entries]]:
            if (memory := self._in_memory) is None:
                blobs = indexes.buckets(connection, self.index.stored, prefixes)
            else:
                blobs = ((prefix, memory[prefix]) for prefix in prefixes if prefix in memory)
            for prefix, blob in blobs:
                yield prefix, self._live(self.index.encoder.unpack(blob))

        barred = None if census is self.census else census.species_of < 0
        for start in range(0, len(query), _CODES_AT_ONCE):
            part = query[start : start + _CODES_AT_ONCE]
            probes = self.prefix.probes(part["code"])
            k = self.method.neighbours
            found = self._cache.search(part["code"], probes, fetch, k=k, barred=barred)
            yield Matches(part["time_ms"], *found)

    def trial(
        self,
        connection: Connection,
        query: Entries,
        census: Census,
        watcher: Callable[[Matches], None] = lambda _matches: None,
    ) -> Trial:
        """Score on sound alone, showing `watcher` the neighbours as they pass."""
        nearest = []

        def chunks() -> Iterator[Matches]:
            for matches in self.matches(connection, query, census):
                nearest.append(matches.distances[:, 0].copy())
                watcher(matches)
                yield matches

        scores = self.method.score(chunks(), census)
        remoteness = float(np.concatenate(nearest).mean()) / self.method.bits if nearest else 0.5
        return Trial(scores, min(remoteness, 0.5), len(query))

    def _listen(self, connection: Connection, query: Entries, census: Census) -> Trial:
        return self.trial(connection, query, census)

    def _live(self, bucket: Entries) -> Entries:
        """Drop removed recordings, and order the rest so that ties do not depend on history."""
        present = self.census.votes(bucket["recording"])
        if not present.all():
            bucket = bucket[present]
        if (np.diff(bucket["recording"]) < 0).any():
            bucket = bucket[np.argsort(bucket["recording"], kind="stable")]
        return bucket

    def over(self, codes: Entries, prefix: Prefix) -> "CodeSearch":
        """Return a copy that searches these codes in place of the stored buckets."""
        other = copy.copy(self)
        other.prefix = prefix
        other.census = self.census.recounted(codes["recording"])
        other._in_memory = dict(entries.by_prefix(codes, prefix.assign(codes["code"])))
        other._cache = other._empty_cache()
        return other

    def _empty_cache(self) -> BucketCache:
        codes = int(self.census.codes.sum())
        return BucketCache(
            buckets=self.prefix.buckets, code_bytes=self.method.code_bytes, codes=codes
        )

    def _closest_pair(self, connection: Connection, query: Entries, species: int) -> Pair:
        """Show how near a species with no votes came, from a few of its recordings."""
        ids = np.flatnonzero(self.census.species_of == species)[:_MOST_EVIDENCE]
        stored = self.index.encoder.stored_codes(connection, ids.tolist())
        slots, distances = CodeTable.of(stored["code"]).search(query["code"][:1_000], k=1)
        row = int(distances.argmin())
        nearest = stored[slots[row, 0]]
        times_ms = int(query["time_ms"][row]), int(nearest["time_ms"])
        return Pair(int(nearest["recording"]), *times_ms, int(distances[row, 0]))

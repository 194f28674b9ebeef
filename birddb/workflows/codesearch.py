"""Searching a hashed index: probe, fetch, find neighbours, and let the method score them."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from birddb.arrays import Bools
from birddb.context import Context
from birddb.db import indexes, supports
from birddb.db.database import Connection
from birddb.index import entries
from birddb.index.cache import BucketCache
from birddb.index.entries import Entries
from birddb.index.hamming import CodeTable
from birddb.index.prefixes import Prefix
from birddb.methods.base import HashedMethod
from birddb.scoring.evidence import Pair, Support
from birddb.scoring.highlights import PASSAGE_MS, Highlights
from birddb.scoring.votes import Census, Matches
from birddb.workflows.opened import OpenIndex
from birddb.workflows.searching import Ranking, Searchable, Votes, best_first

_CODES_AT_ONCE = 512
MOST_EVIDENCE = 3
_LONG_MS, _MOST_PASSAGES = 35_000, 6

Watcher: TypeAlias = Callable[[Matches], None]


class CodeSearch(Searchable):
    """A hashed index, with the buckets that have been fetched so far."""

    def __init__(self, connection: Connection, index: OpenIndex, method: HashedMethod) -> None:
        super().__init__(connection, index)
        self.method = method
        assert index.prefix
        self.prefix = index.prefix
        self._voting: Callable[[Entries], Entries] = self.roster.voting
        self._in_memory: dict[int, bytes] | None = None
        self._cache = self._empty_cache()

    def explain(
        self, connection: Connection, query: Entries, context: Context | None, top: int
    ) -> tuple[Ranking, dict[int, list[Pair]]]:
        """Score every species, and give the best few in order, each with its evidence."""
        support = Support(self.census, bits=self.method.bits)
        heard = self._listen(connection, query, self.census, [support.add])
        ranking = self.placed(heard, self.gaps(connection, context))
        return ranking, {
            species: support.pairs(species, most=MOST_EVIDENCE)
            or [self.closest_pair(connection, query, species)]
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
        fold_of = {key: folds.get(self.roster.recording(key), 0) for key in unlearn}
        for fold in sorted(set(fold_of.values())):
            codes = self.index.encoder.kept_codes(connection, folds, without_fold=fold)
            yield self.over(codes, self.prefix), [key for key in unlearn if fold_of[key] == fold]

    def unpruned(self, connection: Connection) -> "CodeSearch":
        """Return the index as it is without pruning."""
        if not self.index.stored.pruned:
            return self
        ids = self.roster.recording_of[self.census.recording_ids].tolist()
        prefix = self.method.load_prefix(supports.unpruned_arrays(connection, self.index.stored.id))
        return self.over(self.index.encoder.stored_codes(connection, ids), prefix)

    def matches(self, connection: Connection, query: Entries, census: Census) -> Iterator[Matches]:
        """Find the query's neighbours among the recordings of the census, a chunk at a time."""
        return self.neighbours(
            connection, query, None if census is self.census else census.species_of < 0
        )

    def neighbours(
        self, connection: Connection, query: Entries, barred: Bools | None, *, apart: bool = False
    ) -> Iterator[Matches]:
        """Find the query's neighbours, but in no recording that is `barred` by its id.

        With `apart`, each code is kept from its own recording too.
        """

        def fetch(prefixes: Sequence[int]) -> Iterator[tuple[int, Entries]]:
            if (memory := self._in_memory) is None:
                blobs = indexes.buckets(connection, self.index.stored, prefixes)
            else:
                blobs = ((prefix, memory[prefix]) for prefix in prefixes if prefix in memory)
            for prefix, blob in blobs:
                yield prefix, self._live(entries.unpack(blob, self.method.code_bytes))

        for start in range(0, len(query), _CODES_AT_ONCE):
            part = query[start : start + _CODES_AT_ONCE]
            probes = self.prefix.probes(part["code"])
            k, own = self.method.neighbours, part["recording"] if apart else None
            found = self._cache.search(part["code"], probes, fetch, k=k, barred=barred, own=own)
            yield Matches(part["time_ms"], *found)

    def vote(
        self,
        connection: Connection,
        query: Entries,
        census: Census,
        watchers: Sequence[Watcher] = (),
    ) -> Votes:
        """Find the query's neighbours, and `tally` them."""
        return self.tally(self.matches(connection, query, census), census, watchers)

    def tally(
        self, found: Iterable[Matches], census: Census, watchers: Sequence[Watcher] = ()
    ) -> Votes:
        """Let the method score the neighbours, showing them to `watchers` as they pass."""
        support = np.zeros(len(census.species_of))
        if not self.species:
            return Votes(np.zeros(0), support)

        def chunks() -> Iterator[Matches]:
            for matches in found:
                np.add.at(support, matches.recordings.ravel(), 1.0)
                for watcher in watchers:
                    watcher(matches)
                yield matches

        return Votes(self.method.score(chunks(), census), support)

    def _listen(
        self,
        connection: Connection,
        query: Entries,
        census: Census,
        watchers: Sequence[Watcher] = (),
    ) -> Ranking:
        """Score the whole query and, if it is long or mostly a nuisance, its best passages too."""

        def hear(codes: Entries, watchers: Sequence[Watcher] = ()) -> Ranking:
            votes = self.vote(connection, codes, census, watchers)
            return self.weighed(connection, codes, census, votes)

        times_ms = query["time_ms"]
        span_ms = np.ptp(times_ms) if len(query) and self.method.brief_weight else 0
        highlights = Highlights(
            lambda passage: self.method.score([passage], census), full=self.method.brief_codes
        )
        whole = hear(query, [*watchers, highlights.add] if span_ms > _LONG_MS else watchers)
        if whole.nuisance and 2 * PASSAGE_MS < span_ms <= _LONG_MS:
            self.vote(connection, query, census, [highlights.add])
        for start_ms in highlights.starts_ms(_MOST_PASSAGES):
            passage = query[slice(*np.searchsorted(times_ms, [start_ms, start_ms + PASSAGE_MS]))]
            whole = _joined(whole, hear(passage), self.method.brief_weight)
        return whole

    def _live(self, bucket: Entries) -> Entries:
        """Keep the codes that vote, ordered so that ties do not depend on history."""
        bucket = self._voting(bucket)
        owners = bucket["recording"].copy()
        if (owners[1:] < owners[:-1]).any():
            bucket = bucket[np.argsort(owners, kind="stable")]
        return bucket

    def over(self, codes: Entries, prefix: Prefix) -> "CodeSearch":
        """Return a copy that searches these codes in place of the stored buckets."""
        other = copy.copy(self)
        other.prefix = prefix
        other.census = self.census.recounted(self.roster.voting(codes)["recording"])
        other._in_memory = dict(entries.by_prefix(codes, prefix.assign(codes["code"])))
        other._cache = other._empty_cache()
        return other

    def unfiltered(self) -> "CodeSearch":
        """Return a copy whose `neighbours` are of any recording, labelled or not, even removed."""
        other = copy.copy(self)
        other._voting = lambda codes: codes
        other._cache = other._empty_cache()
        return other

    def _empty_cache(self) -> BucketCache:
        codes = int(self.census.codes.sum())
        return BucketCache(
            buckets=self.prefix.buckets, code_bytes=self.method.code_bytes, codes=codes
        )

    def closest_pair(self, connection: Connection, query: Entries, species: int) -> Pair:
        """Show how near a species with no votes came, from a few of its recordings."""
        ids = np.flatnonzero(self.census.species_of == species)[:MOST_EVIDENCE]
        stored = self.roster.codes_of(connection, ids)
        slots, distances = CodeTable.of(stored["code"]).search(query["code"][:1_000], k=1)
        row = int(distances.argmin())
        nearest = stored[slots[row, 0]]
        times_ms = int(query["time_ms"][row]), int(nearest["time_ms"])
        return Pair(int(nearest["recording"]), *times_ms, int(distances[row, 0]))


def _joined(whole: Ranking, passage: Ranking, weight: float) -> Ranking:
    """Give each species the better of its scores, and the answer the traits of the best one's."""
    if passage.nuisance:
        return whole
    ours, theirs = whole.audio, passage.audio
    better = weight * theirs.scores > ours.scores
    scores = np.where(better, weight * theirs.scores, ours.scores)
    resemblance = np.where(better, weight * theirs.resemblance, ours.resemblance)
    leader = passage if better[scores.argmax()] else whole
    trial = leader.audio._replace(scores=scores, resemblance=resemblance)
    return replace(whole, audio=trial, final=trial, nuisance=leader.nuisance)

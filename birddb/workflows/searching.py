"""From a query's codes to species scores. Identify, evaluate and calibration all come here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from birddb.arrays import Floats
from birddb.context import Context
from birddb.db import context as context_queries
from birddb.db import indexes, recordings
from birddb.db.database import Connection
from birddb.errors import BirddbError
from birddb.index.cache import BucketCache
from birddb.index.entries import Entries
from birddb.methods import make_method
from birddb.scoring import confidence, prior
from birddb.scoring.confidence import Trial
from birddb.scoring.evidence import Support
from birddb.scoring.votes import Census, Matches
from birddb.workflows.opened import open_index

_CODES_AT_ONCE = 512


@dataclass(frozen=True)
class Ranking:
    """A query's scores by species, on sound alone and after the context.

    `gaps` is None when there was no context, and then `final` is `audio`.
    """

    census: Census
    audio: Trial
    final: Trial
    gaps: Floats | None


class Searchable:
    """One index at one revision of the library, with the buckets that have been fetched so far."""

    def __init__(self, connection: Connection, stored: indexes.StoredIndex, revision: int) -> None:
        self.revision = revision
        self.index = open_index(connection, stored)
        self.method = self.index.encoder.method
        self.census = Census.of(*indexes.census(connection, stored.id).T)
        names = {species.id: species for species in recordings.all_species(connection)}
        self.species = [names[species_id] for species_id in self.census.species_ids.tolist()]
        self._calibration = stored.calibration or {}
        self.widths = prior.widths(np.array(self._calibration.get("spreads", [None] * 3), float))
        self._cache = BucketCache(
            buckets=self.index.prefix.buckets,
            code_bytes=self.method.bits // 8,
            codes=int(self.census.codes.sum()),
        )

    def rank(
        self,
        connection: Connection,
        query: Entries,
        context: Context | None,
        *,
        held_out: Sequence[int] = (),
        widths: Floats | None = None,
        support: Support | None = None,
    ) -> Ranking:
        """Score every species, in a snapshot at this revision.

        Args:
            connection: In that snapshot.
            query: The codes to look up.
            context: Where and when, if it is to count.
            held_out: Recordings to treat as absent from the library.
            widths: The prior's widths, in place of the library's.
            support: Told of every neighbour, if evidence is wanted.
        """
        census = self.census.without(held_out) if held_out else self.census
        nearest = []

        def chunks() -> Iterator[Matches]:
            for matches in self._matches(connection, query, census if held_out else None):
                nearest.append(matches.distances[:, 0].copy())
                if support:
                    support.add(matches)
                yield matches

        scores = self.method.score(chunks(), census)
        remoteness = float(np.concatenate(nearest).mean()) / self.method.bits if nearest else 0.5
        audio = Trial(scores, min(remoteness, 0.5), len(query))
        gaps = self._gaps(connection, context, held_out) if context else None
        if gaps is None:
            return Ranking(census, audio, audio, None)
        rescored = prior.rescored(scores, gaps, self.widths if widths is None else widths)
        return Ranking(census, audio, audio._replace(scores=rescored), gaps)

    def confidences(self, ranking: Ranking) -> Floats | None:
        """Give each species its chance of being right, if the library could be calibrated."""
        weights = self._calibration.get("audio" if ranking.gaps is None else "context")
        if weights is None or not ranking.final.codes:
            return None
        return confidence.confidences(ranking.final, weights)

    def _matches(
        self, connection: Connection, query: Entries, voters: Census | None
    ) -> Iterator[Matches]:
        def fetch(prefixes: Sequence[int]) -> Iterator[tuple[int, Entries]]:
            for prefix, blob in indexes.buckets(connection, self.index.stored, prefixes):
                entries = self.index.encoder.unpack(blob)
                present = self.census.votes(entries["recording"])  # Not those removed.
                yield prefix, entries if present.all() else entries[present]

        barred = None if voters is None else voters.species_of < 0
        for start in range(0, len(query), _CODES_AT_ONCE):
            part = query[start : start + _CODES_AT_ONCE]
            probes = self.index.prefix.probes(part["code"])
            k = self.method.neighbours
            found = self._cache.search(part["code"], probes, fetch, k=k, barred=barred)
            yield Matches(part["time_ms"], *found)

    def _gaps(
        self, connection: Connection, context: Context, held_out: Sequence[int]
    ) -> Floats | None:
        if context == Context():
            return None
        species_ids, found = context_queries.nearest_records(connection, context, held_out)
        _, ours, theirs = np.intersect1d(self.census.species_ids, species_ids, return_indices=True)
        gaps = np.full((len(self.species), 3), np.nan)
        gaps[ours] = found[theirs]
        return None if np.isnan(gaps).all() else gaps


class Warm:
    """Keeps each method's buckets between calls, for as long as the library is unchanged."""

    def __init__(self) -> None:
        self._kept: dict[str, Searchable] = {}

    def searchable(self, connection: Connection, method: str | None) -> Searchable | None:
        """Return a method's index as the connection's snapshot has it, or None if it is empty."""
        state = recordings.state(connection)
        name = method or state.default_method
        stored = indexes.all_indexes(connection).get(name)
        if stored is None:
            make_method(name)
            if recordings.totals(connection).recordings:
                raise BirddbError(f"There is no {name} index. Run `birddb index build {name}`.")
            return None
        kept = self._kept.get(name)
        if kept is None or (kept.revision, kept.index.stored) != (state.revision, stored):
            kept = self._kept[name] = Searchable(connection, stored, state.revision)
        return kept if kept.species else None

"""From a query's codes to species scores. Identify, evaluate and calibration all come here."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from birddb.arrays import Floats
from birddb.context import Context
from birddb.db import context as context_queries
from birddb.db import indexes, recordings
from birddb.db.database import Connection
from birddb.index.entries import Entries
from birddb.scoring import confidence
from birddb.scoring.confidence import Trial
from birddb.scoring.evidence import Pair
from birddb.scoring.votes import Census
from birddb.workflows.opened import OpenIndex


@dataclass(frozen=True)
class Ranking:
    """A query's scores by species, on sound alone and after the context.

    `gaps` is None when there was no context, and then `final` is `audio`.
    """

    census: Census
    audio: Trial
    final: Trial
    gaps: Floats | None


class Searchable(ABC):
    """One index in one snapshot of the library. Calls take a connection that sees that snapshot."""

    def __init__(self, connection: Connection, index: OpenIndex) -> None:
        self.index = index
        self.name = index.stored.method
        self.prior = index.encoder.method.prior
        self.census = Census.of(*indexes.census(connection, index.stored.id).T)
        names = {species.id: species for species in recordings.all_species(connection)}
        self.species = [names[species_id] for species_id in self.census.species_ids.tolist()]
        self.behind = indexes.totals(connection, index.stored).behind
        self._calibration = index.stored.calibration or {}
        self.widths = self.prior.widths(
            np.array(self._calibration.get("spreads", [None] * 3), float)
        )

    def rank(
        self,
        connection: Connection,
        query: Entries,
        context: Context | None,
        *,
        held_out: Sequence[int] = (),
        widths: Floats | None = None,
    ) -> Ranking:
        """Score every species.

        Args:
            connection: In the snapshot.
            query: The codes to look up.
            context: Where and when, if it is to count.
            held_out: Recordings to treat as absent. Use one of `views` to have them unlearnt too.
            widths: The prior's widths, in place of the library's.
        """
        census = self.census.without(held_out) if held_out else self.census
        audio = self._listen(connection, query, census)
        return self._placed(connection, census, audio, context, held_out, widths)

    def explain(
        self, connection: Connection, query: Entries, context: Context | None, top: int
    ) -> tuple[Ranking, dict[int, list[Pair]]]:
        """Score every species, and give the best few in order, each with any evidence."""
        ranking = self.rank(connection, query, context)
        return ranking, {species: [] for species in best_first(ranking, top)}

    def confidences(self, ranking: Ranking) -> Floats | None:
        """Give each species its chance of being right, if the library could be calibrated."""
        weights = self._calibration.get("audio" if ranking.gaps is None else "context")
        if weights is None or not ranking.final.codes:
            return None
        return confidence.confidences(ranking.final, weights)

    @abstractmethod
    def views(
        self, connection: Connection, unlearn: Mapping[int, Sequence[int]]
    ) -> Iterator[tuple["Searchable", list[int]]]:
        """Share out recordings among versions of the index that have not learnt their labels.

        Args:
            connection: In the snapshot.
            unlearn: For each recording to be asked about, those whose labels must not help it.
        """

    @abstractmethod
    def _listen(self, connection: Connection, query: Entries, census: Census) -> Trial:
        """Score on sound alone, from the recordings of the census."""

    def _placed(
        self,
        connection: Connection,
        census: Census,
        audio: Trial,
        context: Context | None,
        held_out: Sequence[int] = (),
        widths: Floats | None = None,
    ) -> Ranking:
        gaps = np.full((len(self.species), 3), np.nan)
        if context and context != Context():
            ids, found = context_queries.nearest_records(connection, context, held_out)
            _, ours, theirs = np.intersect1d(census.species_ids, ids, return_indices=True)
            gaps[ours] = found[theirs]
        if np.isnan(gaps).all():
            return Ranking(census, audio, audio, None)
        scores = self.prior.rescored(audio.scores, gaps, self.widths if widths is None else widths)
        return Ranking(census, audio, audio._replace(scores=scores), gaps)


def best_first(ranking: Ranking, top: int) -> list[int]:
    """List the best species, breaking ties by the sound alone."""
    order = np.lexsort((-ranking.audio.scores, -ranking.final.scores))
    return [int(species) for species in order[:top]]

"""From a query's codes to species scores. Identify, evaluate and calibration all come here."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from birddb.arrays import Floats, Ints
from birddb.context import Context
from birddb.db import context as context_queries
from birddb.db import indexes, species
from birddb.db.database import Connection
from birddb.index.entries import Entries
from birddb.scoring import confidence
from birddb.scoring.confidence import Trial
from birddb.scoring.evidence import Pair
from birddb.scoring.resemblance import SHORTLIST, shortlist
from birddb.scoring.votes import Census
from birddb.workflows.classmap import ClassMap
from birddb.workflows.comparing import Profiles
from birddb.workflows.foiling import Foils
from birddb.workflows.opened import OpenIndex
from birddb.workflows.roster import Roster

# A real nuisance is less like a synthetic one than a bird is like its kin, and the more references
# there are, the likelier it is that one is like it by chance.
_FOIL_ADVANTAGE = 0.6


class Votes(NamedTuple):
    """What a method makes of a query before any whole sounds are compared.

    Attributes:
        scores: By species.
        support: By recording id, how often it was a neighbour.
    """

    scores: Floats
    support: Floats


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """A query's scores by species, on sound alone and after the context.

    Attributes:
        gaps: None when there was no context, and then `final` is `audio`.
        nuisance: What it sounds more like than any label, such as `rain`.
        unreferenced: Logits of the model's classes, but -inf for those that are in the census.
    """

    census: Census
    audio: Trial
    final: Trial
    unreferenced: Floats
    gaps: Floats | None = None
    nuisance: str | None = None

    @property
    def trust(self) -> float:
        """What to multiply confidences by: for a nuisance, less than `no_match` needs."""
        return 0.19 if self.nuisance else 1


class Searchable(ABC):
    """One index in one snapshot of the library. Calls take a connection that sees that snapshot."""

    def __init__(self, connection: Connection, index: OpenIndex) -> None:
        self.index = index
        self.name = index.stored.method
        self.prior = index.encoder.method.prior
        self.roster = Roster(connection, index.encoder)
        self.census = self.roster.census
        self.species = species.by_ids(connection, self.census.species_ids.tolist())
        self.behind = indexes.totals(connection, index.stored).behind
        self.foils = Foils.stored(indexes.foils(connection, index.stored.id), index.encoder)
        self.classes = ClassMap(connection, index.encoder.method.model_classes(), self.species)
        self._profiles = Profiles(index.encoder, self.roster)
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
    ) -> Ranking:
        """Score every species.

        Args:
            connection: In the snapshot.
            query: The codes to look up.
            context: Where and when, if it is to count.
            held_out: Recordings to treat as absent. Use one of `views` to have them unlearnt too.
        """
        census = self.census.without(self.roster.voters_of(held_out)) if held_out else self.census
        heard = self._listen(connection, query, census)
        return self.placed(heard, self.gaps(connection, context, held_out))

    def explain(
        self, connection: Connection, query: Entries, context: Context | None, top: int
    ) -> tuple[Ranking, dict[int, list[Pair]]]:
        """Score every species, and give the best few in order, each with any evidence."""
        ranking = self.rank(connection, query, context)
        return ranking, {at: [] for at in best_first(ranking, top)}

    def confidences(self, ranking: Ranking) -> Floats | None:
        """Give each species its chance of being right, if the library could be calibrated."""
        weights = self._calibration.get("audio" if ranking.gaps is None else "context")
        if weights is None or not ranking.final.codes:
            return None
        return confidence.confidences(ranking.final, weights) * ranking.trust

    def against(self, foils: Foils) -> Self:
        """Return a copy that has other foils."""
        other = copy.copy(self)
        other.foils = foils
        return other

    @abstractmethod
    def views(
        self, connection: Connection, unlearn: Mapping[int, Sequence[int]]
    ) -> Iterator[tuple["Searchable", list[int]]]:
        """Share out voters among versions of the index that have not learnt their labels.

        Args:
            connection: In the snapshot.
            unlearn: For each voter to be asked about, the recordings whose labels must not help it.
        """

    @abstractmethod
    def _listen(self, connection: Connection, query: Entries, census: Census) -> Ranking:
        """Score on sound alone, from the recordings of the census, by way of `weighed`."""

    def weighed(
        self, connection: Connection, query: Entries, census: Census, votes: Votes
    ) -> Ranking:
        """Add how the query compares as a whole, and what the model's own classes say."""
        method, nothing = self.index.encoder.method, np.zeros(len(self.species))
        if not len(query):
            trial = Trial(nothing, nothing, 0)
            return Ranking(census=census, audio=trial, final=trial, unreferenced=np.zeros(0))
        class_logits = method.logits(query)
        logits = self.classes.by_species(class_logits)
        listed = shortlist(method.blend(votes.scores, nothing, logits), census, votes.support)
        own = self.index.encoder.profile(query, class_logits)
        like = self._profiles.compare(connection, own, listed, census, self.foils)
        scores = method.blend(votes.scores, like.species, logits) * (census.codes > 0)

        unreferenced = self.classes.unreferenced(class_logits, census.codes)
        outside = method.class_scores(unreferenced)
        best = max(scores.max(initial=0), outside[~self.classes.is_noise].max(initial=0))
        foil = like.nuisances.max(initial=0) * (1 + _FOIL_ADVANTAGE * len(listed) / SHORTLIST)
        closeness = foil / (like.species.max(initial=0) + 1e-3)
        if len(class_logits):  # A bird that the model is sure of need not be like any reference.
            as_label = method.blend(np.full(1, 0.5), np.full(1, foil), np.full(1, -np.inf))[0]
            closeness = min(closeness, as_label / best)
        nuisance = self.foils.nuisances[like.nuisances.argmax()] if closeness > 1 else None
        if outside.max(initial=0) > best:
            noise = self.classes.classes[int(outside.argmax())]
            nuisance = f"the model's class '{noise.common_name}'"
        trial = Trial(scores, like.species, len(query), closeness, outside.max(initial=0))
        return Ranking(
            census=census, audio=trial, final=trial, unreferenced=unreferenced, nuisance=nuisance
        )

    def gaps(
        self, connection: Connection, context: Context | None, held_out: Sequence[int] = ()
    ) -> Floats | None:
        """Measure how far a context is from each species' records, if anything can be compared."""
        if not context or context == Context():
            return None
        return self.own_gaps(*context_queries.nearest_records(connection, context, held_out))

    def own_gaps(self, species_ids: Ints, found: Floats) -> Floats | None:
        """Put some species' gaps in the order of this index's, if any of those is known."""
        gaps = np.full((len(self.species), 3), np.nan)
        _, ours, theirs = np.intersect1d(self.census.species_ids, species_ids, return_indices=True)
        gaps[ours] = found[theirs]
        return None if np.isnan(gaps).all() else gaps

    def placed(self, heard: Ranking, gaps: Floats | None, widths: Floats | None = None) -> Ranking:
        """Apply the context prior, with the library's widths unless others are given."""
        if gaps is None:
            return heard
        widths = self.widths if widths is None else widths
        scores = self.prior.rescored(heard.audio.scores, gaps, widths)
        return replace(heard, final=heard.audio._replace(scores=scores), gaps=gaps)


def best_first(ranking: Ranking, top: int) -> list[int]:
    """List the best species, breaking ties by the sound alone."""
    order = np.lexsort((-ranking.audio.scores, -ranking.final.scores))
    return [int(at) for at in order[:top]]

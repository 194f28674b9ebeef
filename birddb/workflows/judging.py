"""From a long recording's descriptors to scored bouts, with the scoring that `identify` uses."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from birddb.arrays import Floats
from birddb.db.database import Connection
from birddb.features.descriptors import Descriptors
from birddb.index.entries import Entries
from birddb.scoring import presence
from birddb.scoring.bouts import WINDOW_MS, Bout, Window, leaders
from birddb.scoring.votes import Census, Matches
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.searching import Ranking


class Judgement(NamedTuple):
    """A bout's neighbours, its ranking as a query, and its features for `presence.chance`."""

    matches: Matches
    ranking: Ranking
    features: Floats


class Judge:
    """Scores windows and bouts against the recordings of a census. Threads may share it."""

    def __init__(self, connection: Connection, search: CodeSearch, census: Census) -> None:
        self._connection = connection
        self._search = search
        self._census = census
        self._species = max(int(np.count_nonzero(census.codes)), 1)

    def windows(
        self, layers: Sequence[Descriptors], least_logits: Floats | None = None
    ) -> list[Window]:
        """Look up a stretch's layers, and score each window without comparing whole sounds.

        The model's own classes that have no reference are proposed too, if they reach their
        `least_logits`. They are numbered after the library's species.
        """
        found: list[Window] = []
        for layer, described in enumerate(layers):
            if len(described.times_s):
                codes = self._search.index.encoder.hash([described])
                found += self._windows(codes, layer, least_logits)
        return sorted(found, key=lambda window: window.first_ms)

    def _windows(self, codes: Entries, layer: int, least_logits: Floats | None) -> Iterator[Window]:
        search, census, method = self._search, self._census, self._search.method
        matches = Matches.joined(search.matches(self._connection, codes, census))
        numbers = codes["time_ms"] // WINDOW_MS
        edges = [0, *(np.flatnonzero(np.diff(numbers)) + 1), len(codes)]
        rows = list(itertools.starmap(slice, itertools.pairwise(edges)))
        for own, logits in zip(rows, method.peak_logits(codes, edges[:-1]), strict=True):
            near = matches.part(own)
            votes = method.score([near], census) if search.species else np.zeros(0)
            scores = method.glance(votes, search.classes.by_species(logits)) * (census.codes > 0)
            proposed = leaders(scores, least=method.least_glance)
            if least_logits is not None:
                heard = search.classes.unreferenced(logits, census.codes) >= least_logits
                proposed += (np.flatnonzero(heard) + len(scores)).tolist()
            yield Window(codes[own], near, scores, proposed, layer)

    def of_bout(self, bout: Bout, gaps: Floats | None) -> Judgement:
        """Score a bout of one of the library's species, given the gaps from its context."""
        search, census = self._search, self._census
        codes, matches = bout.codes(), bout.matches()
        votes = search.tally([matches], census)
        ranking = search.placed(search.weighed(self._connection, codes, census, votes), gaps)
        described = presence.features(
            bout, ranking.audio, ranking.final.scores, votes.scores, self._species
        )
        return Judgement(matches, ranking, described)

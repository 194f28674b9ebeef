"""Answering with a classifier, whose stored model is used only while its labels are current."""

import copy
import threading
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from birddb.arrays import Fitted, Floats, Ints
from birddb.db.database import Connection
from birddb.index.entries import Entries
from birddb.methods.base import Classifier
from birddb.scoring.votes import Census
from birddb.workflows.opened import OpenIndex
from birddb.workflows.searching import Ranking, Searchable, Votes

_FOLDS = 5


class Classification(Searchable):
    """A classifier's index. If the labels have changed since it was trained, it trains afresh."""

    def __init__(self, connection: Connection, index: OpenIndex, method: Classifier) -> None:
        super().__init__(connection, index)
        self._method = method
        self._lock = threading.Lock()
        self.is_stale = not np.array_equal(
            index.search_arrays.get("trained_on", []), self._labels()
        )
        self._model = None if self.is_stale else index.search_arrays

    def model(self, connection: Connection) -> Fitted:
        """Return a model of the census's labels, which says what those were."""
        with self._lock:
            if self._model is None:
                labels = self._labels()
                codes = self.index.encoder.stored_codes(connection, labels[0].tolist())["code"]
                species = self.census.species_of[labels[0]]
                trained = self._method.train(codes, species) if len(codes) else {}
                self._model = {**trained, "trained_on": labels}
            return self._model

    def views(
        self, connection: Connection, unlearn: Mapping[int, Sequence[int]]
    ) -> Iterator[tuple[Searchable, list[int]]]:
        """Train once for each fifth of the groups, without them."""
        groups = sorted(set(map(tuple, unlearn.values())))
        for fold in range(min(_FOLDS, len(groups))):
            held_out = set(groups[fold::_FOLDS])
            other = copy.copy(self)
            other.census = self.census.without([key for group in held_out for key in group])
            other._model = None
            other.model(connection)
            yield other, [key for key, group in unlearn.items() if tuple(group) in held_out]

    def _listen(self, connection: Connection, query: Entries, census: Census) -> Ranking:
        scores: Floats = np.zeros(len(self.species))
        if len(query) and self.census.codes.any():
            scores = self._method.predict(query["code"][0], self.model(connection), len(scores))
        votes = Votes(scores, np.zeros(len(census.species_of)))
        return self.weighed(connection, query, census, votes)

    def _labels(self) -> Ints:
        """Return the ids of the recordings, above those of their species."""
        ids = self.census.recording_ids
        return np.stack([ids, self.census.species_ids[self.census.species_of[ids]]])

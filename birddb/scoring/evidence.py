"""Which reference recordings, and which of their seconds, drew a query's votes."""

from typing import NamedTuple

import numpy as np

from birddb.scoring.votes import Census, Matches, vote_weights


class Pair(NamedTuple):
    """The closest pair of codes between the query and one recording."""

    recording_id: int
    query_time_ms: int
    reference_time_ms: int
    distance: int


class Support:
    """A running account for each recording, whose size does not grow with the query."""

    def __init__(self, census: Census, *, bits: int) -> None:
        self._census = census
        self._bits = bits
        # One place more than there are recordings, where recording -1 lands.
        self._weights = np.zeros(len(census.species_of))
        self._closest = np.full((len(census.species_of), 3), np.iinfo(np.int64).max)

    def add(self, matches: Matches) -> None:
        """Take in more of the query's neighbours."""
        recordings = matches.recordings.ravel()
        np.add.at(self._weights, recordings, vote_weights(matches, bits=self._bits).ravel())
        # The distance in the high bits and the position in the low, so one minimum finds both.
        keys = matches.distances.ravel().astype(np.int64) << 32 | np.arange(len(recordings))
        least = np.full(len(self._weights), np.iinfo(np.int64).max)
        np.minimum.at(least, recordings, keys)
        closer = np.flatnonzero((least >> 32 < self._closest[:, 2]) & (self._weights > 0))
        positions = least[closer] & 0xFFFF_FFFF
        closer, positions = (part[positions < len(recordings)] for part in (closer, positions))
        self._closest[closer, 0] = matches.query_times_ms[positions // matches.recordings.shape[1]]
        self._closest[closer, 1] = matches.times_ms.ravel()[positions]
        self._closest[closer, 2] = least[closer] >> 32

    def pairs(self, species: int, *, most: int) -> list[Pair]:
        """Return the closest pair from each of the species' best-supported recordings."""
        ids = np.flatnonzero((self._census.species_of == species) & (self._weights > 0))
        ids = ids[np.argsort(-self._weights[ids], kind="stable")[:most]]
        return [Pair(int(key), *self._closest[key].tolist()) for key in ids]

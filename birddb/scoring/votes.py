"""From each query code's neighbours to a score for each species."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from birddb.arrays import Bools, Bytes, Floats, Ints

_FALLOFF = 1 / 40  # Of a code's bits: the extra distance over which a vote falls by a factor e.
_BALANCE = 0.9
_TRIFLING_SHARE = 0.08


class Matches(NamedTuple):
    """Some query codes' neighbours, nearest first: (codes, k). A missing one has recording -1."""

    query_times_ms: Ints
    recordings: Ints
    times_ms: Ints
    distances: Bytes

    @classmethod
    def joined(cls, parts: Iterable["Matches"]) -> "Matches":
        """Put some parts, at least one, end to end."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def part(self, rows: slice) -> "Matches":
        """Take those of some of the query's codes."""
        return Matches._make(column[rows] for column in self)


@dataclass(frozen=True)
class Census:
    """Who may vote. Species are numbered by their place in `species_ids`.

    Attributes:
        species_ids: The species that have codes, in order.
        species_of: By recording id, its species, or -1. The last is -1, for recording -1.
        codes_of: By recording id, how many codes it has.
        codes: By species, how many codes it has.
    """

    species_ids: Ints
    species_of: Ints
    codes_of: Ints
    codes: Ints

    @classmethod
    def of(cls, recording_ids: Ints, species_ids: Ints, codes: Ints) -> "Census":
        """Build a census from one row for each recording."""
        present, species = np.unique(species_ids, return_inverse=True)
        species_of = np.full(recording_ids.max(initial=0) + 2, -1, np.int32)
        codes_of = np.zeros(len(species_of), np.int64)
        species_of[recording_ids], codes_of[recording_ids] = species, codes
        return cls(present, species_of, codes_of, np.bincount(species, codes).astype(np.int64))

    @functools.cached_property
    def recording_ids(self) -> Ints:
        """The recordings that may vote, in order."""
        return np.flatnonzero(self.species_of >= 0)

    def recordings_of(self, species: Ints) -> Ints:
        """List the recordings of some species that may vote."""
        is_wanted = np.zeros(len(self.codes) + 1, bool)
        is_wanted[species] = True
        return np.flatnonzero(is_wanted.take(self.species_of))

    def without(self, recording_ids: Sequence[int]) -> "Census":
        """Leave some recordings out. Species keep their numbers."""
        ids = np.unique(np.array(recording_ids, np.int64))
        ids = ids[self.votes(ids)]
        species_of, codes = self.species_of.copy(), self.codes.copy()
        np.subtract.at(codes, species_of[ids], self.codes_of[ids])
        species_of[ids] = -1
        return replace(self, species_of=species_of, codes=codes)

    def recounted(self, owners: Ints) -> "Census":
        """Count another selection of the same recordings' codes, given each one's recording."""
        codes_of = np.bincount(owners, minlength=len(self.species_of))
        ids = np.flatnonzero(codes_of)
        codes = np.bincount(self.species_of[ids], codes_of[ids], len(self.codes))
        return replace(self, codes_of=codes_of, codes=codes.astype(np.int64))

    def votes(self, recording_ids: Ints) -> Bools:
        """Tell which of any recordings may vote."""
        return self.species_of.take(recording_ids, mode="clip") >= 0


def vote_weights(matches: Matches, *, bits: int) -> Floats:
    """Weigh each neighbour by how nearly it ties with the nearest: (codes, k)."""
    by_gap = np.exp(-np.arange(256) / (_FALLOFF * bits))
    weights: Floats = by_gap.take(matches.distances - matches.distances[:, :1])
    return weights * (matches.recordings >= 0)


def balanced_vote(
    chunks: Iterable[Matches], census: Census, *, bits: int, spare_codes: int
) -> Floats:
    """Score species from 0, for no votes, to 1, for every vote of every code.

    Votes are evened out for how much audio each species has. They are pooled in logs, so that a
    species which suits every code a little beats one that suits a few perfectly.
    """
    count = len(census.codes)
    balance = (census.codes + spare_codes) ** -_BALANCE
    total, codes = np.zeros(count), 0
    for matches in chunks:
        rows = len(matches.recordings)
        cells = np.maximum(census.species_of.take(matches.recordings), 0)
        cells += count * np.arange(rows, dtype=cells.dtype)[:, None]
        sums = np.bincount(cells.ravel(), vote_weights(matches, bits=bits).ravel(), rows * count)
        votes: Floats = sums.reshape(rows, count) * balance
        votes /= _TRIFLING_SHARE * votes.sum(axis=1, keepdims=True) + 1e-300
        total += np.log1p(votes).sum(axis=0)
        codes += rows
    scores: Floats = total / (max(codes, 1) * np.log1p(1 / _TRIFLING_SHARE))
    return scores

"""Measures of rankings, in which ties count against the right answer, and of timed events."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from birddb.arrays import Floats


def rank(scores: Floats, species: int) -> int:
    """Return a species' rank, from 1."""
    return int((scores >= scores[species]).sum())


def average_precision(scores: Floats, relevant: Collection[int]) -> float:
    """Return the mean, over the relevant species, of the precision at each one's rank."""
    is_relevant = np.zeros(len(scores), bool)
    is_relevant[list(relevant)] = True
    ranks = np.flatnonzero(is_relevant[np.lexsort((is_relevant, -scores))]) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def first_choice(scores: Floats) -> int | None:
    """Return the species that alone has the highest score, if there is one."""
    best = np.flatnonzero(scores == scores.max(initial=0))
    return int(best[0]) if len(best) == 1 and scores[best[0]] > 0 else None


class Timed(NamedTuple):
    """A species and some seconds of a recording."""

    species: int
    start_s: float
    end_s: float


class Tally(NamedTuple):
    """Annotations and how many an event overlaps, and events and how many overlap none."""

    annotations: int = 0
    found: int = 0
    events: int = 0
    false_events: int = 0

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        """Add some up."""
        return cls(*map(sum, zip(*tallies, strict=True)))

    def ratios(self) -> tuple[float | None, float | None, float | None]:
        """Return precision, recall and F1, each None if there is nothing to count."""
        precision = 1 - self.false_events / self.events if self.events else None
        recall = self.found / self.annotations if self.annotations else None
        if precision and recall:
            return precision, recall, 2 * precision * recall / (precision + recall)
        return precision, recall, 0.0 if self.events or self.annotations else None


def tally_events(events: Sequence[Timed], annotations: Sequence[Timed]) -> dict[int, Tally]:
    """Count, for each species in one recording, what overlaps what."""
    tallies = {}
    for species in {one.species for one in (*events, *annotations)}:
        ours, theirs = (
            np.array(sorted(one[1:] for one in some if one.species == species)).reshape(-1, 2)
            for some in (events, annotations)
        )
        true, found = _overlapping(ours, theirs), _overlapping(theirs, ours)
        tallies[species] = Tally(len(theirs), found, len(ours), len(ours) - true)
    return tallies


def _overlapping(spans: Floats, others: Floats) -> int:
    """Count the spans that overlap any of the others, which are in order of their starts."""
    reached = np.concatenate([[-np.inf], np.maximum.accumulate(others[:, 1])])
    return int((reached[np.searchsorted(others[:, 0], spans[:, 1])] > spans[:, 0]).sum())

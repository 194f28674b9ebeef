"""Measures of a ranking of species. Ties always count against the right answer."""

from collections.abc import Collection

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

"""Comparing whole sounds: how much of a query each species explains, and no rival does.

A profile is a unit vector that sums up all the codes of a sound. The query's is compared with
those of a shortlist of references, after whitening by that same shortlist, which plays down what
they have in common: a channel, a forest, a family's timbre. Nothing is fitted beforehand, so a new
species counts at once, and a held-out recording leaves no trace.
"""

import numpy as np

from birddb.arrays import Floats, Ints
from birddb.scoring.votes import Census

SHORTLIST, _MOST_OF_A_SPECIES = 80, 16
_RIDGE = 0.1


def shortlist(scores: Floats, census: Census, support: Floats) -> Ints:
    """Choose recordings of the best species, and within each, those with the most support."""
    # Each species gives at least one, so no others can reach the list.
    best = np.argsort(np.where(census.codes > 0, -scores, np.inf), kind="stable")[:SHORTLIST]
    ids = census.recordings_of(best)
    species = census.species_of[ids]
    order = np.lexsort((ids, -support[ids], species, -scores[species]))
    ids, species = ids[order], species[order]
    places = np.arange(len(ids))
    firsts = np.maximum.accumulate(places * (np.diff(species, prepend=-1) != 0))
    return ids[places - firsts < _MOST_OF_A_SPECIES][:SHORTLIST]


def resemblance(query: Floats, profiles: Floats, groups: Ints, count: int) -> Floats:
    """Return the whitened query's length along each group's mean: 0 for none, and at most 1.

    Args:
        query: A profile, (dimensions,).
        profiles: (shortlist, dimensions).
        groups: Each profile's group, such as its species.
        count: How many groups there are. Those with no profile get 0.
    """
    size = len(profiles)
    inverse = np.linalg.inv((profiles @ profiles.T).astype(np.float64) + _RIDGE * np.eye(size))
    products = np.eye(size) - _RIDGE * inverse  # Of the whitened profiles with each other.
    along = np.bincount(groups, inverse @ (profiles @ query), count)
    squares = np.bincount(groups, (products * (groups[:, None] == groups)).sum(axis=1), count)
    found: Floats = np.clip(along / np.sqrt(squares + 1e-12), 0, 1)
    return found


def second_order_profile(vectors: Floats) -> Floats:
    """Sum up vectors by the square root of their second moments.

    The root keeps a note that is repeated many times from drowning the others.
    """
    if len(vectors) < vectors.shape[1]:  # The same root, from the smaller problem.
        values, mixes = np.linalg.eigh(vectors @ vectors.T)
        axes = mixes.T @ vectors
        root = (axes.T / np.sqrt(np.maximum(values, 1e-6))) @ axes
    else:
        values, axes = np.linalg.eigh(vectors.T @ vectors)
        root = (axes * np.sqrt(np.maximum(values, 0))) @ axes.T
    root[np.diag_indices(len(root))] /= np.sqrt(2)  # The other entries stand for two each.
    return normalised(root[np.tri(len(root), dtype=bool)])


def normalised(vector: Floats) -> Floats:
    """Scale to length 1."""
    return np.array(vector / (np.linalg.norm(vector) + 1e-12), np.float32)

"""Joly's scoring: weighted votes in a sliding window, max pooling, and a top-K classifier."""

from collections.abc import Iterable

import numba
import numpy as np

from birddb.arrays import Floats, Ints
from birddb.scoring.votes import Census, Matches


def recording_scores(
    chunks: Iterable[Matches], census: Census, *, window: int, weighting: bool
) -> Floats:
    """Score each recording, by id, with its share of the votes in its best window of the query.

    Args:
        chunks: The neighbours of the query's frames, in order.
        census: Which species each recording is.
        window: How many frames vote together.
        weighting: Whether a frame counts only as much as its neighbours agree on a species.
    """
    running, best = np.zeros((2, len(census.species_of)))
    recordings, weights = None, np.zeros(0)
    for matches in chunks:
        if recordings is None:
            recordings = matches.recordings[:0]
        # The frames that are still in the window are carried over from the last chunk.
        recordings, weights = recordings[-window:], weights[-window:]
        start = len(weights)
        more = (
            coherence(matches.recordings, census) if weighting else np.ones(len(matches.recordings))
        )
        recordings, weights = np.vstack([recordings, matches.recordings]), np.append(weights, more)
        _slide(recordings, weights, start, window, running, best)
    best[-1] = 0  # Where missing neighbours voted.
    votes = 1 if recordings is None else recordings[-window:].size
    scores: Floats = best / votes
    return scores


def coherence(recordings: Ints, census: Census) -> Floats:
    """Return the share of each frame's k neighbours that have its commonest label."""
    k: int = recordings.shape[1]
    return _commonest(recordings, census.species_of, len(census.codes)) / k


def top_recordings_vote(scores: Floats, census: Census, *, top: int) -> Floats:
    """Give each species the sum of its recordings' scores among the `top` best, up to 1."""
    best = np.argsort(-scores, kind="stable")[:top]
    best = best[scores[best] > 0]
    sums = np.bincount(census.species_of[best], scores[best], len(census.codes))
    return np.minimum(sums.astype(np.float64), 1)


@numba.njit(cache=True, nogil=True)
def _slide(
    recordings: Ints, weights: Floats, start: int, window: int, running: Floats, best: Floats
) -> None:
    for frame in range(start, len(weights)):
        if frame >= window:
            for recording in recordings[frame - window]:
                running[recording] -= weights[frame - window]
        for recording in recordings[frame]:
            running[recording] += weights[frame]
            best[recording] = max(best[recording], running[recording])


@numba.njit(cache=True, nogil=True)
def _commonest(recordings: Ints, species_of: Ints, species: int) -> Floats:
    counts = np.zeros(species + 1, np.int32)
    most = np.zeros(len(recordings))
    for frame in range(len(recordings)):
        for recording in recordings[frame]:
            counts[species_of[recording]] += 1
        counts[species] = 0
        for recording in recordings[frame]:
            most[frame] = max(most[frame], counts[species_of[recording]])
            counts[species_of[recording]] = 0
    return most

"""Signs in a recording's neighbours that it is mislabelled, or that it repeats another."""

import numpy as np

from birddb.arrays import Floats
from birddb.scoring.votes import Matches

_NEAREST = 3
_OFFSET_STEP_MS = 100
_FEWEST_CODES = 10
_SLIGHT_SCORE = 0.02


class Echoes:
    """Counts the codes whose nearest neighbours lie in one recording, at one offset in time."""

    def __init__(self, *, bits: int) -> None:
        self._close = 3 * bits // 16
        self._keys = [np.zeros(0, np.int64)]
        self._codes = 0

    def add(self, matches: Matches) -> None:
        """Take in more of the recording's neighbours."""
        offsets_ms = (
            matches.times_ms[:, :_NEAREST].astype(np.int64) - matches.query_times_ms[:, None]
        )
        places = matches.recordings[:, :_NEAREST].astype(np.int64) << 32
        places += offsets_ms // _OFFSET_STEP_MS + (1 << 31)
        places[matches.distances[:, :_NEAREST] > self._close] = -2
        # Each also counts for the next step, as a true offset may lie between two.
        keys = np.sort(np.hstack([places, places + 1]), axis=1)
        self._keys.append(keys[(keys >= 0) & (np.diff(keys, axis=1, prepend=-1) != 0)])
        self._codes += len(keys)

    def strongest(self) -> tuple[int, float]:
        """Return a recording's id and the share of the codes that it repeats, or (-1, 0)."""
        keys, counts = np.unique(np.concatenate(self._keys), return_counts=True)
        if counts.max(initial=0) < _FEWEST_CODES:
            return -1, 0
        return int(keys[counts.argmax()] >> 32), int(counts.max()) / self._codes


def mislabelling(scores: Floats, label: int, *, others_with_label: int) -> tuple[int, float]:
    """Return the other species that a recording is most like, and how suspicious that is.

    A low score for its own label says little if that species has few other recordings, as they may
    well be of other calls.
    """
    rivals = np.where(np.arange(len(scores)) == label, -1, scores)
    rival = int(rivals.argmax())
    if rivals[rival] <= 0:
        return -1, 0
    own = scores[label] + _SLIGHT_SCORE * (1 + 10 / (1 + others_with_label) ** 2)
    return rival, float(rivals[rival] / (rivals[rival] + own))

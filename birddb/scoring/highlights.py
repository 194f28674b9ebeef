"""Finding the few seconds of a long query in which some species stands out."""

from collections.abc import Callable

import numpy as np

from birddb.arrays import Floats
from birddb.scoring.votes import Matches

PASSAGE_MS = 4_000


class Highlights:
    """Keeps each species' best passage as the neighbours go by, whatever the query's length."""

    def __init__(self, vote: Callable[[Matches], Floats], *, full: int) -> None:
        """Take a way to score neighbours, and how many codes make a passage count in full."""
        self._vote = vote
        self._full = full
        self._best: dict[int, tuple[float, int]] = {}

    def add(self, matches: Matches) -> None:
        """Score each half-overlapping passage."""
        times_ms, hop_ms = matches.query_times_ms.astype(np.int64), PASSAGE_MS // 2
        for start_ms in (np.unique(times_ms // hop_ms) * hop_ms).tolist():
            rows = slice(*np.searchsorted(times_ms, [start_ms, start_ms + PASSAGE_MS]))
            passage = matches.part(rows)
            votes = self._vote(passage) * min(len(passage.recordings) / self._full, 1)
            species = int(votes.argmax())
            found = float(votes[species]), start_ms
            self._best[species] = max(found, self._best.get(species, found))

    def starts_ms(self, most: int) -> list[int]:
        """Return where the best passages start, each of another species."""
        return [start_ms for _, start_ms in sorted(self._best.values(), reverse=True)[:most]]

"""Where in the recordings a clip's neighbours gather."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from birddb.arrays import Ints
from birddb.scoring.votes import Matches


def crowded(
    chunks: Iterable[Matches], *, length_ms: int, bits: int, most: int
) -> list[tuple[int, int]]:
    """Give the recording and start of the stretches that draw the most votes, the best first.

    Each query code gives a stretch one vote at most, which is the greater the nearer it is.
    """
    totals: Counter[int] = Counter()
    for matches in chunks:
        rows, ranks = np.nonzero(matches.recordings >= 0)
        keys = matches.recordings[rows, ranks].astype(np.int64) << 32
        keys |= matches.times_ms[rows, ranks] // length_ms
        stretches, numbers = np.unique(keys, return_inverse=True)
        _, nearest = np.unique(rows * len(stretches) + numbers, return_index=True)
        weights = np.exp(-10 / bits * matches.distances[rows, ranks][nearest])
        sums = np.bincount(numbers[nearest], weights)
        totals.update(dict(zip(stretches.tolist(), sums.tolist(), strict=True)))
    return [(key >> 32, (key & 0xFFFF_FFFF) * length_ms) for key, _ in totals.most_common(most)]


def best_stretch(distances: Ints, times_ms: Ints, *, length_ms: int) -> tuple[float, int, int]:
    """Find the stretch that is nearest to a clip. Give its distance, and its first and last time.

    The distance is the mean from each of the clip's codes to the nearest in the stretch.

    Args:
        distances: (query codes, some of a recording's codes).
        times_ms: Those codes' times, in order.
        length_ms: The most that the stretch may span.
    """
    stops = np.searchsorted(times_ms, times_ms.astype(np.int64) + length_ms, side="right")
    found = []
    for start in range(0, len(times_ms), -(-len(times_ms) // 64)):
        mean = distances[:, start : stops[start]].min(axis=1).mean()
        found.append((float(mean), int(times_ms[start]), int(times_ms[stops[start] - 1])))
    return min(found)

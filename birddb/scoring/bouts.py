"""Grouping the windows of a long recording into bouts: stretches that may be one species'."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from birddb.arrays import Floats
from birddb.scoring.votes import Matches

WINDOW_MS = 2_000
PAUSE_MS = 6_000
"""A longer pause ends a bout, and an event."""
_LONGEST_MS = 30_000
_MOST_AT_ONCE = 3
_SHARE_OF_LEADER = 0.6


class Window(NamedTuple):
    """The codes of one WINDOW_MS, of which there are some, and what a quick look makes of them.

    Attributes:
        scores: By species.
        proposed: The species that are worth a closer look.
        layer: 0 for the whole sound. Others are parts of it, and have bouts of their own.
    """

    codes: NDArray[Any]
    matches: Matches
    scores: Floats
    proposed: Sequence[int]
    layer: int

    @property
    def first_ms(self) -> int:
        """The time of its first code."""
        return int(self.matches.query_times_ms[0])

    @property
    def last_ms(self) -> int:
        """The time of its last code."""
        return int(self.matches.query_times_ms[-1])


class Bout(NamedTuple):
    """The windows that propose a species, and the mean scores of all those within a pause of it."""

    species: int
    windows: Sequence[Window]
    around: Floats

    @property
    def first_ms(self) -> int:
        """The time of its first code."""
        return self.windows[0].first_ms

    @property
    def last_ms(self) -> int:
        """The time of its last code."""
        return self.windows[-1].last_ms

    def codes(self) -> NDArray[Any]:
        """Join its windows' codes."""
        return np.concatenate([window.codes for window in self.windows])

    def matches(self) -> Matches:
        """Join its windows' neighbours."""
        return Matches.joined(window.matches for window in self.windows)


def leaders(scores: Floats, *, least: float) -> list[int]:
    """Pick the species that lead a window or come close, since several may sing at once."""
    best = np.argsort(-scores, kind="stable")[:_MOST_AT_ONCE]
    bar = max(least, _SHARE_OF_LEADER * scores.max(initial=0))
    return [int(species) for species in best if scores[species] >= bar]


def bouts(windows: Iterable[Window], *, least_support: float) -> Iterator[Bout]:
    """Give each bout once it has ended, holding under a minute of windows.

    A bout is left out unless its scores, summed over its codes, reach `least_support`. They count
    for less where another species leads all round it.
    """
    recent: deque[Window] = deque()
    running: dict[tuple[int, int], list[Window]] = {}

    def ended(species: int, layer: int) -> Iterator[Bout]:
        own = running.pop((species, layer))
        near = [w for w in recent if w.layer == layer and w.last_ms >= own[0].first_ms - PAUSE_MS]
        sizes = np.array([len(window.codes) for window in near])
        around = sizes @ [window.scores for window in near] / sizes.sum()
        if species >= len(around) or least_support * around.max() <= around[species] * sum(
            len(window.codes) * window.scores[species] for window in own
        ):
            yield Bout(species, own, around)

    for window in windows:
        now_ms = window.first_ms
        for key, own in list(running.items()):
            if now_ms - own[-1].last_ms > PAUSE_MS or now_ms - own[0].first_ms > _LONGEST_MS:
                yield from ended(*key)
        while recent and recent[0].last_ms < now_ms - _LONGEST_MS - PAUSE_MS:
            recent.popleft()
        recent.append(window)
        for species in window.proposed:
            running.setdefault((species, window.layer), []).append(window)
    for key in list(running):
        yield from ended(*key)

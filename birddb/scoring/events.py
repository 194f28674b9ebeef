"""Events: the bouts that are sure enough, joined up."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from birddb.scoring.bouts import PAUSE_MS
from birddb.scoring.evidence import Pair

_LONGEST_MS = 120_000  # So that an hour of song counts as more than one call does.


class Event(NamedTuple):
    """A species from one code's time to another's, with its chance and its closest references."""

    species: int
    first_ms: int
    last_ms: int
    chance: float
    pairs: Sequence[Pair]


def merged(events: Iterable[Event]) -> list[Event]:
    """Join a species' events across short pauses, keeping the surer's chance, and sort by start."""
    joined: list[Event] = []
    for event in sorted(events, key=lambda event: event[:2]):
        if (
            joined
            and (last := joined[-1]).species == event.species
            and event.first_ms - last.last_ms <= PAUSE_MS
            and (event.last_ms - last.first_ms <= _LONGEST_MS or event.first_ms <= last.last_ms)
        ):
            surer = max(last, event, key=lambda one: one.chance)
            joined[-1] = surer._replace(
                first_ms=last.first_ms, last_ms=max(last.last_ms, event.last_ms)
            )
        else:
            joined.append(event)
    return sorted(joined, key=lambda event: (event.first_ms, -event.chance, event.species))

"""Asking the library about its own recordings, each with its whole group held out."""

import functools
import threading
from collections.abc import Iterator, Mapping, Sequence

from birddb.arrays import Floats
from birddb.context import Context
from birddb.db import context as context_queries
from birddb.db.database import Connection
from birddb.db.recordings import StoredRecording
from birddb.parallel import ordered_map
from birddb.workflows.searching import Ranking, Searchable
from birddb.workflows.sightings import Sightings

_FOLDS = 5


class CrossValidation:
    """The library's recordings in the groups that are held out together."""

    def __init__(self, connection: Connection, searchable: Searchable) -> None:
        self._connection = connection
        self._searchable = searchable
        self.rule, self._groups = context_queries.origins(connection)
        self._group_of = {key: at for at, group in enumerate(self._groups) for key in group}
        self._fold_widths = functools.cache(self._widths_without)
        self._lock = threading.Lock()

    def group(self, recording_id: int) -> list[int]:
        """Return the ids of a recording's group."""
        return self._groups[self._group_of[recording_id]]

    def widths(self, recording_id: int) -> Floats:
        """Return the prior's widths, from a library that lacks this recording's group."""
        with self._lock:  # Or each thread would work out the same fold's.
            return self._fold_widths(self._group_of[recording_id] % _FOLDS)

    def rankings(
        self,
        contexts: Mapping[int, Context | None],
        held_out: Mapping[int, Sequence[int]],
        *,
        most_codes: Mapping[int, int] | None = None,
    ) -> Iterator[tuple[int, Ranking]]:
        """Rank the species for stored recordings, from their stored codes, in no set order.

        Args:
            contexts: The voters to ask about, each with its place and time.
            held_out: For each, the recordings that nothing may have learnt from.
            most_codes: How much of each recording to use.
        """
        roster = self._searchable.roster
        sightings = Sightings(self._connection) if any(contexts.values()) else None

        def rank(view: Searchable, key: int) -> tuple[int, Ranking]:
            query = roster.codes_of(self._connection, [key])[
                : most_codes[key] if most_codes else None
            ]
            ranking = view.rank(self._connection, query, None, held_out=held_out[key])
            if sightings and (context := contexts[key]):
                gaps = view.own_gaps(*sightings.nearest(context, held_out[key]))
                ranking = view.placed(ranking, gaps, self.widths(roster.recording(key)))
            return key, ranking

        for view, keys in self._searchable.views(self._connection, held_out):
            yield from ordered_map(functools.partial(rank, view), keys)

    def _widths_without(self, fold: int) -> Floats:
        # A fifth of the groups at a time: one query for each group would cost more than the search.
        held_out = [key for group in self._groups[fold::_FOLDS] for key in group]
        return self._searchable.prior.widths(context_queries.spreads(self._connection, held_out))


def context_of(recording: StoredRecording) -> Context:
    """Return where and when a recording was made."""
    return Context(
        latitude=recording.latitude,
        longitude=recording.longitude,
        elevation_m=recording.elevation_m,
        time=recording.local_time,
    )

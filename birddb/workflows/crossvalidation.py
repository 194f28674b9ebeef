"""Asking the library about its own recordings, each with its whole group held out."""

import functools
from collections.abc import Sequence

import numpy as np

from birddb.arrays import Floats
from birddb.context import Context
from birddb.db import context as context_queries
from birddb.db import indexes, recordings
from birddb.db.database import Connection, reading, writing
from birddb.db.recordings import StoredRecording
from birddb.parallel import ordered_map, reported
from birddb.results import Progress
from birddb.scoring import confidence, prior
from birddb.scoring.confidence import Trial
from birddb.workflows.searching import Ranking, Searchable, Warm

_FOLDS = 5
_MOST_TRIALS, _MOST_STRANGERS, _MOST_CODES = 600, 200, 1_000


class Groups:
    """The library's recordings in the groups that are held out together."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.rule, self._groups = context_queries.origins(connection)
        self._group_of = {key: at for at, group in enumerate(self._groups) for key in group}
        self._fold_widths = functools.cache(self._widths_without)

    def of(self, recording_id: int) -> list[int]:
        """Return the ids of a recording's group."""
        return self._groups[self._group_of[recording_id]]

    def widths(self, recording_id: int) -> Floats:
        """Return the prior's widths, from a library that lacks this recording's group."""
        return self._fold_widths(self._group_of[recording_id] % _FOLDS)

    def _widths_without(self, fold: int) -> Floats:
        # A fifth of the groups at a time: one query for each group would cost more than the search.
        held_out = [key for group in self._groups[fold::_FOLDS] for key in group]
        return prior.widths(context_queries.spreads(self._connection, held_out))


def rank_held_out(
    connection: Connection,
    searchable: Searchable,
    groups: Groups,
    recording: StoredRecording,
    *,
    use_context: bool = True,
    also_held_out: Sequence[int] = (),
    most_codes: int | None = None,
) -> Ranking:
    """Rank the species for a stored recording from its stored codes, without its group."""
    context = Context(
        latitude=recording.latitude,
        longitude=recording.longitude,
        elevation_m=recording.elevation_m,
        time=recording.local_time,
    )
    return searchable.rank(
        connection,
        searchable.index.encoder.stored_codes(connection, [recording.id])[:most_codes],
        context if use_context else None,
        held_out=[*groups.of(recording.id), *also_held_out],
        widths=groups.widths(recording.id) if use_context else None,
    )


def calibrate(connection: Connection, method: str, progress: Progress) -> None:
    """Store the prior's widths and the confidence models that the library supports today."""
    with reading(connection):
        edits = recordings.state(connection).edits
        stored = indexes.all_indexes(connection).get(method)
        if stored is None:
            return
        searchable = Warm().searchable(connection, method)
        trials = _trials(connection, searchable, progress) if searchable else []
        spreads = context_queries.spreads(connection)
    calibration = {
        "spreads": [None if np.isnan(spread) else spread for spread in spreads.tolist()],
        "audio": confidence.fit([audio for audio, _ in trials]),
        "context": confidence.fit([final for _, final in trials]),
    }
    with writing(connection):
        indexes.save_calibration(connection, stored.id, calibration, edits)


def _trials(
    connection: Connection, searchable: Searchable, progress: Progress
) -> list[tuple[Trial, Trial]]:
    """Try a sample of the recordings, and some again as strangers, with their species held out."""
    species_of = searchable.census.species_of
    ids = np.random.default_rng(0).permutation(np.flatnonzero(species_of >= 0))
    if len(ids) < confidence.FEWEST_TRIALS or len(searchable.species) < 2:
        return []
    groups = Groups(connection)
    strangers = set(ids[:_MOST_STRANGERS].tolist())

    def attempt(recording: StoredRecording) -> list[tuple[Trial, Trial]]:
        species = int(species_of[recording.id])
        held_out: list[list[int]] = [[]]
        if recording.id in strangers:
            held_out.append(np.flatnonzero(species_of == species).tolist())
        found = []
        for more in held_out:
            ranking = rank_held_out(
                connection,
                searchable,
                groups,
                recording,
                also_held_out=more,
                most_codes=_MOST_CODES,
            )
            truth = species if ranking.census.codes[species] else -1
            if ranking.audio.scores.any():
                found.append(
                    (ranking.audio._replace(truth=truth), ranking.final._replace(truth=truth))
                )
        return found

    sample = recordings.by_ids(connection, ids[:_MOST_TRIALS].tolist())
    results = reported(ordered_map(attempt, sample), len(sample), "Calibrating", progress)
    return [pair for found in results for pair in found]

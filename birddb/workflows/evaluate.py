"""Measuring accuracy on labelled queries, or by cross-validating the library."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from birddb.audio.decoding import AudioFile
from birddb.db import recordings
from birddb.db.database import Connection
from birddb.db.recordings import StoredRecording
from birddb.errors import InputError
from birddb.names import name_key
from birddb.parallel import ordered_map, reported
from birddb.results import Evaluation, Progress, SpeciesScore
from birddb.scoring import metrics
from birddb.sources.record import Reading, Record
from birddb.workflows.crossvalidation import Groups, rank_held_out
from birddb.workflows.identify import verdict_of
from birddb.workflows.searching import Ranking, Searchable


class _Outcome(NamedTuple):
    """How one query went. `rank` is None if its species had no reference."""

    species: str
    choice: str | None
    is_match: bool
    rank: int | None = None
    with_background: float = 0


class Evaluator:
    """Evaluates one index in one snapshot of the library."""

    def __init__(
        self, connection: Connection, searchable: Searchable, *, use_context: bool
    ) -> None:
        self._connection = connection
        self._searchable = searchable
        self._use_context = use_context
        self._groups = Groups(connection)
        self._numbers = {name_key(s.scientific_name): at for at, s in enumerate(searchable.species)}

    def of_queries(self, found: Reading, progress: Progress) -> Evaluation:
        """Identify labelled files. One that is in the library is hidden from itself."""
        results = ordered_map(self._try_file, found.records)
        outcomes = list(reported(results, len(found.records), "Evaluating", progress))
        failures = [*found.failures, *(o for o in outcomes if isinstance(o, str))]
        return self._summary(
            [o for o in outcomes if not isinstance(o, str)], None, failures, found.notes
        )

    def of_library(self, progress: Progress) -> Evaluation:
        """Identify each recording from its stored codes, with its group held out."""
        stored = recordings.listed(self._connection)
        results = ordered_map(self._try_recording, stored)
        outcomes = list(reported(results, len(stored), "Cross-validating", progress))
        return self._summary(outcomes, self._groups.rule)

    def _try_file(self, record: Record) -> _Outcome | str:
        audio = AudioFile(record.path)
        try:
            query = self._searchable.index.encoder.encode(audio)
        except InputError as error:
            return record.explain(error)
        same = recordings.with_audio(self._connection, [audio.facts().audio_sha256])
        own = [recording.id for recording in same if not recording.removed]
        ranking = self._searchable.rank(
            self._connection,
            query,
            record.context() if self._use_context else None,
            held_out=own,
            widths=self._groups.widths(own[0]) if own else None,
        )
        return self._outcome(ranking, record.species, record.background or ())

    def _try_recording(self, recording: StoredRecording) -> _Outcome:
        ranking = rank_held_out(
            self._connection,
            self._searchable,
            self._groups,
            recording,
            use_context=self._use_context,
        )
        return self._outcome(ranking, recording.scientific_name, recording.background_species)

    def _outcome(self, ranking: Ranking, species: str, background: Iterable[str]) -> _Outcome:
        names = [known.scientific_name for known in self._searchable.species]
        present = ranking.census.codes > 0
        scores = np.where(present, ranking.final.scores, -np.inf)
        choice = metrics.first_choice(scores)
        is_match = verdict_of(self._searchable.confidences(ranking)) == "match"
        chosen = None if choice is None else names[choice]
        truth = self._numbers.get(name_key(species))
        if truth is None or not present[truth]:
            return _Outcome(species, chosen, is_match)
        heard = (self._numbers.get(name_key(name)) for name in background)
        relevant = {truth, *(other for other in heard if other is not None and present[other])}
        precision = metrics.average_precision(scores, relevant)
        return _Outcome(names[truth], chosen, is_match, metrics.rank(scores, truth), precision)

    def _summary(
        self,
        outcomes: Sequence[_Outcome],
        grouped_by: str | None,
        failures: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> Evaluation:
        scored = [outcome for outcome in outcomes if outcome.rank]
        ranks = [outcome.rank for outcome in scored if outcome.rank]
        matches = [] if grouped_by else [o.rank == 1 for o in outcomes if o.is_match]
        return Evaluation(
            method=self._searchable.method.name,
            context=self._use_context,
            grouped_by=grouped_by,
            map=_mean([1 / rank for rank in ranks]),
            map_with_background=_mean([outcome.with_background for outcome in scored]),
            top1=_mean([rank == 1 for rank in ranks]),
            top5=_mean([rank <= 5 for rank in ranks]),
            queries=len(scored),
            queries_without_reference=len(outcomes) - len(scored),
            matches=None if grouped_by else len(matches),
            match_precision=_mean(matches),
            per_species=_per_species(scored),
            failures=tuple(failures),
            notes=tuple(notes),
        )


def _per_species(outcomes: Sequence[_Outcome]) -> tuple[SpeciesScore, ...]:
    asked = Counter(outcome.species for outcome in outcomes)
    chosen = Counter(outcome.choice for outcome in outcomes if outcome.choice)
    right = Counter(outcome.species for outcome in outcomes if outcome.choice == outcome.species)
    return tuple(
        SpeciesScore(
            scientific_name=name,
            queries=asked[name],
            precision=round(right[name] / chosen[name], 4) if chosen[name] else None,
            recall=round(right[name] / asked[name], 4) if asked[name] else None,
            f1=round(2 * right[name] / (asked[name] + chosen[name]), 4),
        )
        for name in sorted(asked | chosen)
    )


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 4) if values else None

"""Measuring accuracy on labelled queries, or by cross-validating the library."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from birddb.audio.decoding import AudioFile
from birddb.context import Context
from birddb.db import recordings
from birddb.db.database import Connection
from birddb.errors import InputError
from birddb.evaluations import Evaluation, SpeciesScore
from birddb.names import is_unlabelled, name_key
from birddb.parallel import ordered_map, reported
from birddb.results import Progress
from birddb.scoring import metrics
from birddb.sources.record import Reading, Record
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.crossvalidation import CrossValidation, context_of
from birddb.workflows.identify import verdict_of
from birddb.workflows.naming import Names
from birddb.workflows.roster import within
from birddb.workflows.searching import Ranking, Searchable
from birddb.workflows.soundscapes import evaluate_events

_FEW_QUERIES = 10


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
        self._numbers = {name_key(s.scientific_name): at for at, s in enumerate(searchable.species)}

    @functools.cached_property
    def _folds(self) -> CrossValidation:
        return CrossValidation(self._connection, self._searchable)

    def of_queries(self, found: Reading, progress: Progress, min_confidence: float) -> Evaluation:
        """Identify labelled files, and detect in annotated ones. Each is hidden from itself."""
        outcomes, failures, notes = [], list(found.failures), list(found.notes)
        stored: dict[int, Record] = {}
        read: list[tuple[Record, int | None]] = []
        records = list(map(Names(self._connection, found.records).of, found.records))
        tried = ordered_map(self._try_file, records)
        results = reported(tried, len(records), "Evaluating", progress)
        for result, record in zip(results, records, strict=True):
            if isinstance(result, InputError):
                failures.append(record.explain(result))
            elif isinstance(result, _Outcome):
                outcomes.append(result)
                read.append((record, None))
            elif stored.setdefault(result, record) is not record:
                notes.append(
                    f"{record.path}: the same audio as {stored[result].path}; scored once."
                )
        contexts = {key: self._context(record.context()) for key, record in stored.items()}
        rankings = self._folds.rankings(contexts, {key: [key] for key in stored}) if stored else []
        for key, ranking in reported(rankings, len(stored), "Cross-validating", progress):
            outcomes.append(
                self._outcome(ranking, stored[key].species, stored[key].background or ())
            )
        summary = self._summary(outcomes, None, failures, notes)
        read += [(record, key) for key, record in stored.items()]
        annotated = [pair for pair in read if pair[0].spans]
        if not (annotated and isinstance(self._searchable, CodeSearch)):
            return summary
        events = evaluate_events(
            self._connection,
            self._searchable,
            annotated,
            progress,
            use_context=self._use_context,
            min_confidence=min_confidence,
        )
        return replace(summary, events=events)

    def of_library(self, progress: Progress) -> Evaluation:
        """Identify each recording from its stored codes, with its group held out."""
        listed = recordings.listed(self._connection)
        stored = {r.id: r for r in listed if not is_unlabelled(r.scientific_name)}
        contexts = {key: self._context(context_of(recording)) for key, recording in stored.items()}
        rankings = self._folds.rankings(contexts, {key: self._folds.group(key) for key in stored})
        outcomes = [
            self._outcome(ranking, stored[key].scientific_name, stored[key].background_species)
            for key, ranking in reported(rankings, len(stored), "Cross-validating", progress)
        ]
        return self._summary(outcomes, self._folds.rule)

    def _try_file(self, record: Record) -> _Outcome | int | InputError:
        """Return a query's outcome or, if it is in the library, its id."""
        audio = AudioFile(record.path)
        try:
            query = self._searchable.index.encoder.encode(audio)
        except InputError as error:
            return error
        for same in recordings.with_audio(self._connection, [audio.facts().audio_sha256]):
            if self._searchable.census.votes(np.array(same.id)):
                return same.id
        if record.spans:
            seconds = [span[1:] for span in record.spans if span.species == record.species]
            query = within(query, self._searchable.index.encoder.method, seconds)
        ranking = self._searchable.rank(self._connection, query, self._context(record.context()))
        return self._outcome(ranking, record.species, record.background or ())

    def _context(self, context: Context) -> Context | None:
        return context if self._use_context else None

    def _outcome(self, ranking: Ranking, species: str, background: Iterable[str]) -> _Outcome:
        names = [known.scientific_name for known in self._searchable.species]
        present = ranking.census.codes > 0
        scores = np.where(present, ranking.final.scores, -np.inf)
        choice = metrics.first_choice(scores)
        confidences = self._searchable.confidences(ranking)
        is_match = False
        if choice is not None and confidences is not None:
            non_bird = self._searchable.species[choice].non_bird
            is_match = verdict_of(ranking, confidences[choice], non_bird=non_bird) == "match"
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
        if 0 < len(scored) < _FEW_QUERIES:
            notes = [
                *notes,
                f"Only {len(scored)} of the queries could be scored, so these figures say little.",
            ]
        return Evaluation(
            method=self._searchable.name,
            context=self._use_context,
            grouped_by=grouped_by,
            map=_mean([1 / rank for rank in ranks]),
            map_with_background=_mean([outcome.with_background for outcome in scored]),
            map_top5=_mean([1 / rank if rank <= 5 else 0 for rank in ranks]),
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

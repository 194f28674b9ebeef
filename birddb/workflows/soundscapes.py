"""Measuring `detect` on annotated recordings."""

from collections.abc import Iterable, Sequence

from birddb.audio.decoding import AudioFile
from birddb.db.database import Connection
from birddb.evaluations import EventScore, EventScores
from birddb.names import name_key
from birddb.parallel import cores, ordered_map, reported
from birddb.results import Progress
from birddb.scoring.events import Event, merged
from birddb.scoring.metrics import Tally, Timed, tally_events
from birddb.sources.record import Record
from birddb.sources.recorders import with_recorded
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.detecting import Detector, Wanted

_THRESHOLDS = 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9


def evaluate_events(
    connection: Connection,
    search: CodeSearch,
    annotated: Sequence[tuple[Record, int | None]],
    progress: Progress,
    *,
    use_context: bool,
    min_confidence: float,
) -> EventScores:
    """Detect in each file, and count against its spans.

    Each record comes with its id if it is in the library, and is then hidden from itself.
    """
    numbers = {name_key(one.scientific_name): at for at, one in enumerate(search.species)}
    wanted = Wanted(min_confidence=min(min_confidence, *_THRESHOLDS))

    def hear(pair: tuple[Record, int | None]) -> tuple[list[Event], list[Timed], float]:
        record, key = pair
        census = search.census.without(search.roster.voters_of([key])) if key else search.census
        audio = AudioFile(record.path)
        events, _ = Detector(connection, search, wanted, census).events(
            audio,
            with_recorded(record.context(), record.path) if use_context else None,
            workers=-(-cores() // len(annotated)),
        )
        spans = [Timed(numbers.get(name_key(s.species), -1), *s[1:]) for s in record.spans]
        known = [span for span in spans if span.species >= 0 and census.codes[span.species]]
        return (
            events,
            [s for s in known if not search.species[s.species].non_bird],
            audio.duration_s,
        )

    files = list(reported(ordered_map(hear, annotated), len(annotated), "Detecting", progress))

    def tallies(threshold: float) -> dict[int, Tally]:
        by_species: dict[int, Tally] = {}
        for events, spans, duration_s in files:
            found = [
                Timed(e.species, *search.method.seconds(e.first_ms, e.last_ms, duration_s))
                for e in merged(e for e in events if e.chance >= threshold)
            ]
            for species, tally in tally_events(found, spans).items():
                by_species[species] = Tally.total([tally, by_species.get(species, Tally())])
        return by_species

    each = {search.species[at].scientific_name: t for at, t in tallies(min_confidence).items()}
    spans = sum(len(record.spans) for record, _ in annotated)
    return EventScores(
        overall=_score(None, min_confidence, each.values()),
        annotations_without_reference=spans - sum(len(known) for _, known, _ in files),
        per_species=tuple(_score(name, min_confidence, [each[name]]) for name in sorted(each)),
        per_threshold=tuple(_score(None, at, tallies(at).values()) for at in _THRESHOLDS),
    )


def _score(name: str | None, threshold: float, tallies: Iterable[Tally]) -> EventScore:
    total = Tally.total(tallies)
    precision, recall, f1 = (None if r is None else round(r, 4) for r in total.ratios())
    return EventScore(
        scientific_name=name,
        min_confidence=threshold,
        **total._asdict(),
        precision=precision,
        recall=recall,
        f1=f1,
    )

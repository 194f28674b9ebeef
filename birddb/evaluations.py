"""What `Library.evaluate` returns. The field names are those of the JSON."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SpeciesScore:
    """How one species fared as a first choice. A ratio with nothing to count is None."""

    scientific_name: str
    queries: int
    precision: float | None
    recall: float | None
    f1: float


@dataclass(frozen=True, kw_only=True)
class EventScore:
    """How `detect` fared, for one species or for all. A ratio with nothing to count is None.

    Attributes:
        found: The annotations that an event of their species overlaps.
        false_events: The events that overlap no annotation of their species.
    """

    scientific_name: str | None
    min_confidence: float
    annotations: int
    found: int
    events: int
    false_events: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, kw_only=True)
class EventScores:
    """How `detect` fared on annotated recordings. Species with no reference are not counted."""

    overall: EventScore
    annotations_without_reference: int
    per_species: tuple[EventScore, ...]
    per_threshold: tuple[EventScore, ...]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Accuracy over the `queries` whose species had a reference; None if there were none.

    Attributes:
        grouped_by: What cross-validation held out together, or None for a table.
        queries_without_reference: Queries whose species had no other recording to be found by.
        matches: Queries of either kind that got the verdict `match`. None in cross-validation,
            because confidence is fitted on those same answers.
        match_precision: The share of those that were right.
        events: Given if any query has labelled spans.
    """

    method: str
    context: bool
    grouped_by: str | None
    map: float | None
    map_with_background: float | None
    map_top5: float | None
    top1: float | None
    top5: float | None
    queries: int
    queries_without_reference: int
    matches: int | None
    match_precision: float | None
    per_species: tuple[SpeciesScore, ...]
    failures: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    events: EventScores | None = None

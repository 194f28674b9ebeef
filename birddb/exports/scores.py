"""How `detect` fared in an evaluation, for people to read and as columns of CSV."""

from collections.abc import Iterator
from typing import Any

from birddb.evaluations import Evaluation, EventScore, EventScores, SpeciesScore
from birddb.exports import plain
from birddb.exports.spreadsheet import columns_of

_EVENT_COLUMNS = {
    name: f"event_{name}" if name in columns_of(SpeciesScore) else name
    for name in columns_of(EventScore, without=["scientific_name"])
}
_HEADINGS = [">Annotations", ">Found", ">Events", ">False", ">Precision", ">Recall", ">F1"]


def table(result: Evaluation) -> str:
    """Show the figures for whole files, and then any for events."""
    return "\n".join([plain.evaluation(result), *(_events(result.events) if result.events else [])])


def columns(result: Evaluation) -> list[str]:
    """Name the columns of `rows`."""
    return [*columns_of(SpeciesScore), *(_EVENT_COLUMNS.values() if result.events else [])]


def rows(result: Evaluation) -> list[dict[str, Any]]:
    """Give a row for each species that was a query, a first choice, an annotation or an event."""
    by_name = {score.scientific_name: dict(vars(score)) for score in result.per_species}
    for score in result.events.per_species if result.events else ():
        name = score.scientific_name or ""
        row = by_name.setdefault(name, {"scientific_name": name, "queries": 0})
        row |= {column: getattr(score, field) for field, column in _EVENT_COLUMNS.items()}
    return [by_name[name] for name in sorted(by_name)]


def _events(scores: EventScores) -> Iterator[str]:
    overall = scores.overall
    for heading, figures in (
        ("Events of", [_row(s.scientific_name or "", s) for s in scores.per_species]),
        ("Least confidence", [_row(f"{s.min_confidence:g}", s) for s in scores.per_threshold]),
    ):
        if figures:
            yield from ["", *plain.aligned([heading, *_HEADINGS], figures)]
    precision, recall, f1 = _row("", overall)[-3:]
    yield ""
    yield (
        f"At confidence {overall.min_confidence:g}, detect found {overall.found} of"
        f" {overall.annotations} annotations, and {overall.false_events} of its {overall.events}"
        f" events matched none: precision {precision}, recall {recall}, F1 {f1}."
    )
    if unscored := scores.annotations_without_reference:
        yield f"Annotations not scored, as their species is no bird with a reference: {unscored}."


def _row(label: str, score: EventScore) -> list[str]:
    counts = score.annotations, score.found, score.events, score.false_events
    return [label, *map(str, counts), *map(plain.ratio, (score.precision, score.recall, score.f1))]

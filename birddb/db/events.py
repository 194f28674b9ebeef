"""Reads of stored detections, with what people have made of them."""

import datetime as dt
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from birddb.db.database import Connection
from birddb.db.runs import EVIDENCE_FIELDS
from birddb.db.shipped import query
from birddb.detections import Review

_AT_ONCE = 1_000


class Event(NamedTuple):
    """A row of the `events` view. `species_id` is the new one if it was relabelled."""

    detection_id: int | None
    field_recording_id: int
    detected_species_id: int
    species_id: int
    start_s: float
    end_s: float
    confidence: float | None
    review: Review | None


class Details(NamedTuple):
    """What is too bulky to sort with an event."""

    method: str
    evidence: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Choice:
    """Which events to read. None lets all pass.

    Attributes:
        until: The first moment that is left out.
        hidden: The kinds of review that are left out, of which `unreviewed` is one.
    """

    species_ids: list[int] | None
    sites: list[str] | None
    file_ids: list[int] | None
    since: dt.datetime | None
    until: dt.datetime | None
    min_confidence: float | None
    hidden: list[str]
    run_id: int | None


def count(connection: Connection, choice: Choice) -> int:
    """Count events, within a transaction."""
    connection.execute(query("plan_for_events"))
    rows = connection.execute(_around("count_events"), _values(choice), prepare=False)
    return int(rows.fetchall()[0][0])


def chosen(
    connection: Connection, choice: Choice, *, by_confidence: bool, limit: int | None, offset: int
) -> Generator[list[Event], None, None]:
    """Read events a batch at a time, within a transaction."""
    connection.execute(query("plan_for_events"))
    page = {"by_confidence": by_confidence, "limit": limit, "offset": offset}
    with connection.cursor("events") as cursor:
        cursor.execute(_around("page_of_events"), _values(choice) | page)
        while rows := cursor.fetchmany(_AT_ONCE):
            yield _events(rows)


def of_analysis(connection: Connection, analysis_id: int) -> list[Event]:
    """Read all that one pass found, by start."""
    return _events(connection.execute(query("events_of_analysis"), (analysis_id,)))


def by_id(connection: Connection, detection_id: int) -> list[Event]:
    """Read one detection of any run, or none."""
    return _events(connection.execute(query("event_by_id"), (detection_id,)))


def details(connection: Connection, ids: Iterable[int]) -> dict[int, Details]:
    """Read the methods and evidence of some detections."""
    return {
        row.id: Details(
            row.method, [dict(zip(EVIDENCE_FIELDS, piece, strict=True)) for piece in row.evidence]
        )
        for row in connection.execute(query("event_details"), (list(ids),))
    }


def _events(rows: Iterable[Any]) -> list[Event]:
    return [Event._make(getattr(row, name) for name in Event._fields) for row in rows]


def _around(name: str) -> bytes:
    text = query(name).replace(b"{order}", query("order_of_events"))
    for kind in (b"found", b"missed"):
        events = query("events_chosen").replace(b"{view}", kind + b"_events")
        text = text.replace(b"{%s}" % kind, events)
    return text


def _values(choice: Choice) -> dict[str, Any]:
    values = dict(vars(choice))
    for name, bound in (("since", choice.since), ("until", choice.until)):
        values[name] = bound and bound.replace(tzinfo=None)
        values[f"{name}_instant"] = bound if bound and bound.tzinfo else None
    return values

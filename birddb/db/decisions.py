"""Reads and writes of people's decisions."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from birddb.db.database import HIGHEST_INTEGER, Connection
from birddb.db.shipped import query
from birddb.decisions import Decision
from birddb.errors import InputError


class Reviewable(NamedTuple):
    """What a review records of a detection."""

    species_id: int
    scientific_name: str
    start_s: float
    end_s: float
    field_recording_id: int


class Entry(NamedTuple):
    """A row of `decisions` that is yet to be added. `before` is what undoing it needs."""

    action: str
    species_id: int
    made_by: str
    new_species_id: int | None = None
    field_recording_id: int | None = None
    start_s: float | None = None
    end_s: float | None = None
    recording_id: int | None = None
    before: dict[str, Any] | None = None


def reviewable(connection: Connection, detection_id: int) -> Reviewable:
    """Read a detection, or raise InputError."""
    if not (row := connection.execute(query("detection_to_review"), (detection_id,)).fetchone()):
        raise InputError(f"There is no detection {detection_id}. `birddb detections` shows ids.")
    return Reviewable._make(row)


def add(connection: Connection, entry: Entry) -> Decision:
    """Record a decision."""
    values = entry._asdict() | {"before": entry.before and json.dumps(entry.before, default=str)}
    return by_id(connection, connection.execute(query("add_decision"), values).fetchall()[0].id)


def listed(connection: Connection, limit: int | None, offset: int) -> list[Decision]:
    """Read a page of decisions, newest first."""
    return _read(connection, {"id": None, "limit": limit, "offset": offset})


def count(connection: Connection) -> int:
    """Count the decisions, with those that were undone."""
    return int(connection.execute(query("count_decisions")).fetchall()[0].decisions)


def by_id(connection: Connection, decision_id: int) -> Decision:
    """Read a decision, or raise InputError."""
    wanted = {"id": decision_id, "limit": 1, "offset": 0}
    if not (0 < decision_id <= HIGHEST_INTEGER and (found := _read(connection, wanted))):
        raise InputError(f"There is no decision {decision_id}. `birddb review list` shows ids.")
    return found[0]


def standing_reviews(connection: Connection, of: Reviewable | Decision) -> list[Decision]:
    """Read the decisions in force on a detection's species and seconds, newest first."""
    where = of.field_recording_id, of.scientific_name, of.start_s, of.end_s
    rows = connection.execute(query("standing_reviews"), where).fetchall()
    return [by_id(connection, row.id) for row in rows]


def standing_on(connection: Connection, recording_id: int) -> list[Decision]:
    """Read the decisions in force on a reference, newest first."""
    rows = connection.execute(query("standing_on_reference"), (recording_id,)).fetchall()
    return [by_id(connection, row.id) for row in rows]


def any_on(connection: Connection, recording_id: int) -> bool:
    """Tell whether anyone has ever decided on a reference."""
    return bool(connection.execute(query("any_on_reference"), (recording_id,)).fetchone())


def change_of(connection: Connection, decision_id: int) -> dict[str, Any] | None:
    """Read what a decision did to a reference, if anything."""
    (row,) = connection.execute(query("decision_change"), (decision_id,)).fetchall()
    return dict(row.before) if row.before else None


def mark_undone(connection: Connection, decision_id: int) -> Decision:
    """Record that a decision was taken back."""
    connection.execute(query("undo_decision"), (decision_id,))
    return by_id(connection, decision_id)


def vouched_for(connection: Connection) -> set[int]:
    """Return the ids of the references whose label a person has checked."""
    return {row.recording_id for row in connection.execute(query("vouched_for"))}


def _read(connection: Connection, wanted: Mapping[str, int | None]) -> list[Decision]:
    rows = connection.execute(query("decisions"), wanted, prepare=False)
    return [Decision(**row._asdict()) for row in rows]

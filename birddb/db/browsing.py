"""Reads for looking through the library: pages, and where and when a species was recorded."""

from typing import Any, NamedTuple

from psycopg.rows import dict_row

from birddb.db.database import Connection
from birddb.db.shipped import query


class Spread(NamedTuple):
    """How many records a species has at each place, band of elevation, hour and month."""

    places: list[tuple[float, float, int]]
    elevations: dict[int, int]
    hours: dict[int, int]
    months: dict[int, int]


def page_of_recordings(
    connection: Connection, species_id: int | None, limit: int, offset: int
) -> tuple[list[int], int]:
    """Return some ids of the recordings that have audio, and how many there are in all."""
    wanted = {"species_id": species_id, "limit": limit, "offset": offset}
    (row,) = connection.execute(query("page_of_recordings"), wanted, prepare=False).fetchall()
    return row.ids, row.total


def coverage(connection: Connection, species_id: int | None = None) -> list[dict[str, Any]]:
    """Read rows of `coverage_gaps`, the neediest first."""
    with connection.cursor(row_factory=dict_row) as cursor:
        # One plan cannot serve both one species and all.
        return cursor.execute(
            query("coverage"), {"species_id": species_id}, prepare=False
        ).fetchall()


def spread(connection: Connection, species_id: int, *, band_m: int, most_places: int) -> Spread:
    """Count a species' records, with audio or without."""
    wanted = {"species_id": species_id, "band_m": band_m, "most": most_places}
    return Spread(
        connection.execute(query("species_places"), wanted).fetchall(),
        dict(connection.execute(query("species_elevations"), wanted).fetchall()),
        dict(connection.execute(query("species_hours"), (species_id,)).fetchall()),
        dict(connection.execute(query("species_months"), (species_id,)).fetchall()),
    )


def audit_version(connection: Connection) -> tuple[int, int]:
    """Return what must change for an audit to find anything new."""
    (row,) = connection.execute(query("audit_version")).fetchall()
    return row.revision, row.undone

"""The aggregates behind the context prior, and the groups that cross-validation holds out."""

from collections.abc import Sequence

import numpy as np
from psycopg.rows import tuple_row

from birddb.arrays import Floats, Ints
from birddb.context import Context
from birddb.db.database import Connection
from birddb.db.shipped import query


def nearest_records(
    connection: Connection, context: Context, held_out: Sequence[int] = ()
) -> tuple[Ints, Floats]:
    """Return species ids and their gaps in km, metres and hours: (species, 3), NaN if unknown."""
    moment = context.local_moment()
    place = context.latitude, context.longitude, context.elevation_m
    known = [None if value is None else float(value) for value in place]
    parameters = (*known, moment and moment.time(), list(held_out))
    rows = connection.execute(query("nearest_records"), parameters, binary=True).fetchall()
    table = np.array(rows, np.float64).reshape(-1, 4)
    return table[:, 0].astype(np.int64), table[:, 1:]


def sightings(connection: Connection) -> Floats:
    """Return each record's species, recording, x, y, z, elevation and hour, in order of species."""
    with connection.cursor(row_factory=tuple_row, binary=True) as cursor:
        return np.array(cursor.execute(query("sightings")).fetchall(), np.float64).reshape(-1, 7)


def spreads(connection: Connection, held_out: Sequence[int] = ()) -> Floats:
    """Return how widely the gaps between a species' own records vary: (3,), NaN if unknown."""
    rows = connection.execute(query("context_spreads"), (list(held_out),)).fetchall()
    return np.array(rows[0], np.float64)


def origins(connection: Connection) -> tuple[str, list[list[int]]]:
    """Group recording ids by recordist, else by site and day, else one by one.

    A recording falls to the next rule if it lacks the metadata, and so does a whole library that
    would be a single group. Returns the first rule that was applied, and the groups.
    """
    for rule in ("recordist", "site and day", "recording"):
        groups = [row.ids for row in connection.execute(query("origins"), (rule,))]
        if len(groups) > 1:
            break
    return rule, groups

"""The context prior's gaps for many queries, from one reading of the library's records."""

import datetime as dt
from collections.abc import Sequence

import numpy as np

from birddb.arrays import Floats, Ints
from birddb.context import Context
from birddb.db import context as context_queries
from birddb.db.database import Connection

_EARTH_RADIUS_KM = 6371.0088


class Sightings:
    """Does in memory what `nearest_records` does, which scans the table for each query."""

    def __init__(self, connection: Connection) -> None:
        table = context_queries.sightings(connection)
        species, self._recordings = table[:, :2].T.astype(np.int64)
        self._species_ids, self._firsts = np.unique(species, return_index=True)
        self._columns = np.ascontiguousarray(table[:, 2:].T)

    def nearest(self, context: Context, held_out: Sequence[int]) -> tuple[Ints, Floats]:
        """Return species ids and their gaps in km, metres and hours, with NaN if unknown."""
        places, elevations_m, hours = self._columns[:3], self._columns[3], self._columns[4]
        barred = np.isin(self._recordings, held_out, kind="table" if held_out else None)

        def least(gaps: Floats) -> Floats:
            gaps[barred] = np.nan
            return np.fmin.reduceat(gaps, self._firsts)

        found = np.full((len(self._firsts), 3), np.nan)
        if context.latitude is not None and context.longitude is not None:
            north, east = np.radians([context.latitude, context.longitude])
            here = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
            chords = np.sqrt(abs(2 + 2 * least(-np.array(here) @ places)))
            found[:, 0] = 2 * _EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1))
        if context.elevation_m is not None:
            found[:, 1] = least(abs(elevations_m - context.elevation_m))
        if moment := context.local_moment():
            midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
            hour = (moment - midnight) / dt.timedelta(hours=1)
            found[:, 2] = least(12 - abs(12 - abs(hours - hour)))
        return self._species_ids, found

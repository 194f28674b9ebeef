"""Doing at start what a first query would otherwise wait for."""

import numpy as np

from birddb.audio.decoding import AudioArray
from birddb.context import Context
from birddb.db.database import Connection
from birddb.index.cache import room_for
from birddb.synthesis.songs import RATE_HZ, VOICES, sing
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.identify import Identifier
from birddb.workflows.searching import Searchable

_MOST_RECORDINGS, _RECORDINGS_AT_ONCE, _CODES_AT_ONCE = 1_600, 16, 128


def warm_up(connection: Connection, searchable: Searchable) -> None:
    """Load the kernels, and if they fit in the cache, the buckets and references' profiles."""
    song = AudioArray(sing(VOICES[0], np.random.default_rng(0), duration_s=3), RATE_HZ)
    Identifier(connection, searchable, Context(latitude=0, longitude=0), 1).identify(song)
    census = searchable.census
    if not isinstance(searchable, CodeSearch):
        return
    if census.codes.sum() > room_for(searchable.method.code_bytes):
        return
    # A library's own codes lead to the buckets and the recordings that queries will need.
    ids = census.recording_ids
    ids = ids[:: len(ids) // _MOST_RECORDINGS + 1]
    for start in range(0, len(ids), _RECORDINGS_AT_ONCE):
        codes = searchable.roster.codes_of(connection, ids[start : start + _RECORDINGS_AT_ONCE])
        sample = codes[:: len(codes) // _CODES_AT_ONCE + 1].copy()
        sample["time_ms"] = 0
        searchable.rank(connection, sample, None)

"""Evidence as this machine sees it. A worker may keep the library's audio elsewhere, or lack it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from birddb.db import recordings
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.detections import Detection
from birddb.results import Candidate

Finding = TypeVar("Finding", Candidate, Detection)


class Citations:
    """The references' paths in one snapshot of the library, each looked up once."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._roots = Roots(connection)
        self._paths: dict[int, str] = {}

    def here(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        """Give each piece of evidence the path that its recording has on this machine."""
        paths = self._paths
        cited = {piece.recording_id for one in findings for piece in one.evidence}
        if new := [key for key in cited if key not in paths]:
            for stored in recordings.by_ids(self._connection, new):
                paths[stored.id] = str(self._roots.path(stored.location))
        return tuple(
            replace(
                one,
                evidence=tuple(replace(e, recording=paths[e.recording_id]) for e in one.evidence),
            )
            for one in findings
        )

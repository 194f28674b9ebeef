"""Keeping an audit's result, since it takes seconds and a reviewer decides in less."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from birddb.db import browsing, decisions, recordings
from birddb.db.database import Connection, Database
from birddb.overviews import Suspect, Suspects
from birddb.workflows.auditing import audit
from birddb.workflows.warm import open_hashed


class StandingAudit:
    """The last audit of the default index. Another runs when it is asked for and out of date."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._version: tuple[int, int] | None = None
        self._suspects: list[Suspect] = []
        self._running: Future[None] | None = None

    def read(self, database: Database, *, wait: bool) -> Suspects:
        """Give what is known, or with `wait`, what an audit of the library as it is now finds."""
        with database.snapshot() as connection:
            wanted = browsing.audit_version(connection)
        # One that is running may have begun before the last change, but the next cannot have.
        for _ in range(2 if wait else 1):
            running = self._start_unless_at(wanted, database)
            if running and (wait or running.done()):
                running.result()
        with database.snapshot() as connection:
            auditing = not wait and self._version != wanted
            return Suspects(_unsettled(connection, self._suspects), auditing)

    def _start_unless_at(self, version: tuple[int, int], database: Database) -> Future[None] | None:
        with self._lock:
            running = self._running
            if running and running.done():
                self._running = None
                if running.exception():
                    return running
            if self._version != version and not self._running:
                pool = ThreadPoolExecutor(1, thread_name_prefix="birddb-audit")
                self._running = pool.submit(self._audit, database)
                pool.shutdown(wait=False)
            return self._running

    def _audit(self, database: Database) -> None:
        with database.snapshot() as connection:
            version, found = browsing.audit_version(connection), []
            if recordings.totals(connection).recordings:
                search = open_hashed(connection, None)
                found = audit(connection, search, lambda *_: None, everything=False)
        self._suspects, self._version = found, version


def _unsettled(connection: Connection, suspects: list[Suspect]) -> list[Suspect]:
    cited = {key for one in suspects for key in (one.recording_id, one.like_recording_id)}
    labels = {
        stored.id: {stored.scientific_name, *(span.species for span in stored.spans)}
        for stored in recordings.by_ids(connection, cited)
        if not stored.removed
    }
    vouched = decisions.vouched_for(connection)
    return [
        one
        for one in suspects
        if one.recording_id not in vouched
        and one.scientific_name in labels.get(one.recording_id, ())
        and (one.problem != "duplicate" or one.like_recording_id in labels)
    ]

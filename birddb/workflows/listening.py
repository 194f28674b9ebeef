"""The work on one field recording. It stores nothing, so it can be done anywhere."""

import functools
from dataclasses import replace
from pathlib import Path

from birddb.audio.decoding import AudioFile
from birddb.db.database import Connection
from birddb.db.runs import RunKey
from birddb.workflows.codesearch import CodeSearch
from birddb.workflows.crew import Desk, Job, Watch, Work
from birddb.workflows.detecting import Detector, Wanted
from birddb.workflows.ledger import Ledger, Listened, Visit
from birddb.workflows.warm import hashed


def listening(
    connection: Connection,
    search: CodeSearch,
    wanted: Wanted,
    ledger: Ledger | None,
    *,
    use_context: bool,
) -> Job[Visit]:
    """Make the job that takes a `Visit`, and gives it back either done or listened to."""
    work = functools.partial(_listen, Detector(connection, search, wanted), ledger, use_context)
    key = ledger.key if ledger else None
    recipe = functools.partial(_work, search.name, wanted, key, use_context)
    return Job("detect", work, recipe, connection)


def _work(
    method: str, wanted: Wanted, key: RunKey | None, use_context: bool, desk: Desk
) -> Work[Visit]:
    search = desk.searchable(method)
    assert search
    # In the snapshot, it knows the files that were done before the job began.
    ledger = Ledger(desk.connection, key, {}) if key else None
    return listening(desk.connection, hashed(search), wanted, ledger, use_context=use_context).work


def _listen(
    detector: Detector,
    ledger: Ledger | None,
    use_context: bool,
    path: Path,
    visit: Visit,
    watch: Watch,
) -> Visit:
    audio = AudioFile(path)
    if ledger and not visit.file_sha256:
        visit = ledger.by_digest(replace(visit, file_sha256=audio.file_sha256()))
        if visit.done:
            return visit
    context = visit.placement.context if use_context else None
    hearing = detector.hear(audio, context, workers=watch.cores(), advance=watch.advance)
    facts = audio.facts()
    remark = audio.remark and audio.remark.removeprefix(f"{path}: ")
    return replace(visit, listened=Listened(facts, hearing, remark))

"""Detecting in many files: in parallel, in order, and only where that has not been done."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from birddb.audio.decoding import file_status
from birddb.audio.folders import expand_folders
from birddb.db.roots import absolute
from birddb.detections import FileDetections
from birddb.errors import InputError
from birddb.names import is_text
from birddb.results import Progress
from birddb.workflows.citing import Citations
from birddb.workflows.crew import Shift, ready
from birddb.workflows.ledger import Ledger, Visit
from birddb.workflows.pacing import Pace
from birddb.workflows.situating import Placer, situated

_Started: TypeAlias = tuple[Path | None, Future[Visit | InputError]]

_SAMPLE_BYTES = 4096


class Batch:
    """One pass over some files and folders. With no ledger, nothing is looked up or stored."""

    def __init__(
        self,
        sources: Iterable[Path],
        placer: Placer,
        ledger: Ledger | None,
        citations: Citations,
        progress: Progress,
        *,
        use_context: bool,
    ) -> None:
        self._placer = placer
        self._ledger = ledger
        self._citations = citations
        self._use_context = use_context
        self._found = _files_in(sources)
        self.paths = [path for path, _ in self._found if isinstance(path, Path)]
        self._pace = Pace(self.paths, progress)
        self._stored: dict[Path, FileDetections | None] = {}
        self._samples: dict[Path | None, bytes] = {}

    def results(
        self, shift: Shift[Visit], notes: list[str]
    ) -> Iterator[FileDetections | InputError]:
        """Give each file's result or error. The first result also gets `notes`."""
        started = (self._start(shift, *pair) for pair in self._found)
        try:
            for path, visit in shift.in_order(started, self._store_finished):
                self._samples.pop(path, None)
                result = self._result(shift, visit)
                if isinstance(result, FileDetections):
                    result, notes = replace(result, notes=(*notes, *result.notes)), []
                yield result
        finally:
            self._pace.stop()

    def _start(self, shift: Shift[Visit], path: Path | InputError, folder: Path) -> _Started:
        if isinstance(path, InputError):
            return None, ready(path)
        watch = self._pace.follow(path)
        try:
            status, placement = file_status(path), self._placer.place(path, folder)
            key = placement.key() if self._use_context else ""
            visit = Visit(
                path=path, folder=folder, status=status, placement=placement, context_key=key
            )
            if self._ledger:
                _require_text(path)
                visit = self._ledger.by_path(visit)
        except InputError as error:
            watch.finish()
            return None, ready(error)
        if visit.done:
            watch.finish()
            return path, ready(visit)
        return path, shift.submit(path, visit, watch)

    def _store_finished(self, waiting: Sequence[_Started]) -> None:
        """Store the files that wait for their turn, so that an interruption does not lose them.

        One that may be a copy of an earlier file keeps waiting: the first of them is to count.
        """
        if not self._ledger:
            return
        earlier = set()
        for path, future in waiting:
            if path is None or path in self._stored:
                continue
            sample = self._samples[path] = self._samples.get(path) or _sample(path)
            visit = future.result() if future.done() and not future.exception() else None
            if isinstance(visit, Visit) and visit.listened and sample not in earlier:
                self._stored[path] = self._ledger.enter(visit)
            else:
                earlier.add(sample)

    def _result(
        self, shift: Shift[Visit], visit: Visit | InputError
    ) -> FileDetections | InputError:
        if isinstance(visit, InputError):
            return visit
        if not self._ledger:
            result = _unstored(visit, self._citations)
        elif stored := self._stored.pop(visit.path, None) or self._ledger.enter(visit):
            result = stored
        else:
            again = shift.submit(visit.path, replace(visit, done=None))
            ((_, redone),) = shift.in_order([(visit.path, again)])
            return self._result(shift, redone)
        return replace(result, notes=(*visit.placement.notes, *result.notes))


def _sample(path: Path) -> bytes:
    """Read a little from the middle of a file, which is the same in its copies."""
    try:
        with path.open("rb") as file:
            file.seek(file.seek(0, os.SEEK_END) // 2)
            return file.read(_SAMPLE_BYTES)
    except OSError:
        return b""


def _files_in(sources: Iterable[Path]) -> list[tuple[Path | InputError, Path]]:
    """List each file once, with the folder that was named for it or else its own."""
    found: dict[object, tuple[Path | InputError, Path]] = {}
    for source in sources:
        folder = source if os.path.isdir(source) else source.parent
        for path in expand_folders([source]):
            key = path if isinstance(path, InputError) else os.path.abspath(path)
            found.setdefault(key, (path, folder))
    return list(found.values())


def _unstored(visit: Visit, citations: Citations) -> FileDetections:
    assert visit.listened
    facts, hearing, remark = visit.listened
    where = visit.placement.whereabouts(facts.duration_s)
    found = [replace(one, file=str(visit.path)) for one in citations.here(hearing.detections)]
    return FileDetections(
        file=str(visit.path),
        duration_s=facts.duration_s,
        detections=tuple(situated(found, where)),
        intervals=tuple(hearing.intervals),
        notes=(f"{visit.path}: {remark}",) if remark else (),
        site=where.site,
    )


def _require_text(path: Path) -> None:
    if not is_text(str(absolute(path))):
        raise InputError(f"{path}: the name is not valid text here. Rename it, or give --no-store.")

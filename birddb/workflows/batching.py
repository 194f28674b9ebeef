"""Detecting in many files: in parallel, in order, and only where that has not been done."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from birddb.audio.decoding import AudioFile, file_status
from birddb.audio.folders import expand_folders
from birddb.db.roots import absolute
from birddb.detections import FileDetections
from birddb.errors import InputError
from birddb.parallel import cores, ordered_map
from birddb.results import Progress
from birddb.workflows.detecting import Detector
from birddb.workflows.ledger import Ledger, Visit
from birddb.workflows.listening import listen
from birddb.workflows.pacing import Pace
from birddb.workflows.situating import Placer, situated


class Batch:
    """One pass over some files and folders. With no ledger, nothing is looked up or stored."""

    def __init__(
        self,
        sources: Iterable[Path],
        detector: Detector,
        placer: Placer,
        ledger: Ledger | None,
        progress: Progress,
        *,
        use_context: bool,
    ) -> None:
        self._detector = detector
        self._placer = placer
        self._ledger = ledger
        self._use_context = use_context
        self._found = _files_in(sources)
        self.paths = [path for path, _ in self._found if isinstance(path, Path)]
        self._pace = Pace(self.paths, progress)

    def results(self, notes: list[str]) -> Iterator[FileDetections | InputError]:
        """Give each file's result or error. The first result also gets `notes`."""
        visits = (self._visit(*pair) for pair in self._found)
        with contextlib.closing(ordered_map(self._work, visits)) as worked:
            try:
                for visit in worked:
                    result = self._result(visit)
                    if isinstance(result, FileDetections):
                        result, notes = replace(result, notes=(*notes, *result.notes)), []
                    yield result
            finally:
                self._pace.stop()

    def _visit(self, path: Path | InputError, folder: Path) -> Visit | InputError:
        if isinstance(path, InputError):
            return path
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
            self._pace.follow(path)[1]()
            return error
        if visit.done:
            self._pace.follow(path)[1]()
        return visit

    def _work(self, visit: Visit | InputError) -> Visit | InputError:
        if isinstance(visit, InputError) or visit.done:
            return visit
        advance, finish = self._pace.follow(visit.path)
        try:
            if self._ledger and not visit.file_sha256:
                digest = AudioFile(visit.path).file_sha256()
                visit = self._ledger.by_digest(replace(visit, file_sha256=digest))
                if visit.done:
                    return visit
            context = visit.placement.context if self._use_context else None
            workers = -(-cores() // max(self._pace.files_left, 1))
            listened = listen(self._detector, visit.path, context, workers=workers, advance=advance)
            return replace(visit, listened=listened)
        except InputError as error:
            return error
        finally:
            finish()

    def _result(self, visit: Visit | InputError) -> FileDetections | InputError:
        if isinstance(visit, InputError):
            return visit
        result = self._ledger.enter(visit) if self._ledger else _unstored(visit)
        if result is None:
            return self._result(self._work(replace(visit, done=None)))
        return replace(result, notes=(*visit.placement.notes, *result.notes))


def _files_in(sources: Iterable[Path]) -> list[tuple[Path | InputError, Path]]:
    """List each file once, with the folder that was named for it or else its own."""
    found: dict[object, tuple[Path | InputError, Path]] = {}
    for source in sources:
        folder = source if os.path.isdir(source) else source.parent
        for path in expand_folders([source]):
            key = path if isinstance(path, InputError) else os.path.abspath(path)
            found.setdefault(key, (path, folder))
    return list(found.values())


def _unstored(visit: Visit) -> FileDetections:
    assert visit.listened
    facts, hearing, remark = visit.listened
    where = visit.placement.whereabouts(facts.duration_s)
    return FileDetections(
        file=str(visit.path),
        duration_s=facts.duration_s,
        detections=tuple(situated(hearing.detections, where)),
        intervals=tuple(hearing.intervals),
        notes=(f"{visit.path}: {remark}",) if remark else (),
        site=where.site,
    )


def _require_text(path: Path) -> None:
    try:
        str(absolute(path)).encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{path}: the name is not valid text here. Rename it, or give --no-store."
        ) from None

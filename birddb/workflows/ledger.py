"""What a run has done so far: recognising files, and storing each in one transaction."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from birddb.audio.decoding import AudioFacts
from birddb.db import events, field, runs, species
from birddb.db.database import Connection
from birddb.db.field import FieldRecording
from birddb.db.roots import Roots, absolute
from birddb.db.runs import Analysis, RunKey
from birddb.detections import FileDetections
from birddb.names import name_key
from birddb.workflows.detecting import Hearing
from birddb.workflows.naming import Names
from birddb.workflows.recalling import described
from birddb.workflows.situating import Placement


class Listened(NamedTuple):
    """What a file's audio is and what is heard in it. `remark` says how it is damaged."""

    facts: AudioFacts
    hearing: Hearing
    remark: str | None


@dataclass(frozen=True, kw_only=True)
class Visit:
    """A file on its way through a batch.

    Attributes:
        folder: The one that the user named, or else the file's own.
        context_key: The place and time that count in detecting.
        file_sha256: Empty until the file has been recognised or read.
        done: The stored recording, if the run has analysed it already.
    """

    path: Path
    folder: Path
    status: os.stat_result
    placement: Placement
    context_key: str
    file_sha256: bytes = b""
    done: FieldRecording | None = None
    listened: Listened | None = None


class Ledger:
    """One run's record. Storing needs a connection of its own. Threads may share it."""

    def __init__(
        self, connection: Connection, key: RunKey, listened_for: dict[str, str | None]
    ) -> None:
        self._connection = connection
        self.key = key
        self._listened_for = listened_for
        self._lock = threading.Lock()
        self._names: tuple[int, Names] | None = None
        self._met: set[int] = set()

    def by_path(self, visit: Visit) -> Visit:
        """Recognise a file that is done by its path, size and time, without reading it."""
        with self._lock:
            locations = Roots(self._connection).locations(absolute(visit.path))
            for known in field.at_locations(self._connection, locations):
                # Two recorders' cards, mounted in turn, can agree in all three. Their sites do not.
                placed = visit.placement.over(known, known.duration_s, file_changed=False)
                if _is_unchanged(known, visit.status) and replace(known, **vars(placed)) == known:
                    return self._if_done(replace(visit, file_sha256=known.file_sha256), known)
        return visit

    def by_digest(self, visit: Visit) -> Visit:
        """Recognise a file that is done by its bytes, wherever it was."""
        with self._lock:
            return self._if_done(visit, field.of_file(self._connection, visit.file_sha256))

    def enter(self, visit: Visit) -> FileDetections | None:
        """Store what is new of a file, and return its result as stored.

        Returns None if it was taken for done, but its run has been dropped since.
        """
        connection, audio = self._connection, visit.listened.facts if visit.listened else visit.done
        assert audio
        with self._lock, field.storing(connection) as revision:
            known = field.of_audio(connection, audio.audio_sha256)
            run_id = runs.find(connection, self.key)
            analysis = self._analysis(run_id, known, visit)
            already_done, notes = analysis is not None, list[str]()
            if not (analysis or visit.listened):
                return None
            is_repeat = known is not None and known.id in self._met
            recording = self._keep(visit, known, notes, is_repeat=is_repeat)
            if run_id is None:
                run_id = runs.add(connection, self.key)
                listened_for = self._species_ids(self._listened_for.items(), revision)
                runs.add_species(connection, run_id, listened_for.values())
            analysis = analysis or self._add(run_id, recording.id, visit, revision)
            if not (analysis.is_latest or is_repeat):
                runs.make_latest(connection, recording.id, analysis.id)
            self._met.add(recording.id)
            found = described(connection, events.of_analysis(connection, analysis.id))
            return FileDetections(
                file=str(visit.path),
                duration_s=recording.duration_s,
                detections=tuple(replace(one, file=str(visit.path)) for one in found),
                intervals=runs.intervals(connection, analysis.id),
                notes=tuple(f"{visit.path}: {note}" for note in (analysis.remark, *notes) if note),
                already_done=already_done,
                site=recording.site,
                run_id=run_id,
                field_recording_id=recording.id,
            )

    def _if_done(self, visit: Visit, known: FieldRecording | None) -> Visit:
        is_done = known and self._analysis(runs.find(self._connection, self.key), known, visit)
        return replace(visit, done=known) if is_done else visit

    def _analysis(
        self, run_id: int | None, known: FieldRecording | None, visit: Visit
    ) -> Analysis | None:
        if run_id is None or known is None:
            return None
        return runs.find_analysis(self._connection, run_id, known.id, visit.context_key)

    def _keep(
        self, visit: Visit, known: FieldRecording | None, notes: list[str], *, is_repeat: bool
    ) -> FieldRecording:
        """Store where a file is, and where and when it was recorded."""
        roots, path = Roots(self._connection), absolute(visit.path)
        if known is None:
            assert visit.listened
            facts = visit.listened.facts
            recording = FieldRecording(
                **_file_of(visit, roots),
                **vars(visit.placement.whereabouts(facts.duration_s)),
                audio_sha256=facts.audio_sha256,
                duration_s=facts.duration_s,
                sample_rate_hz=facts.sample_rate_hz,
            )
            self._retire_beginnings(recording, notes)
        else:
            before = roots.path(known.location)
            is_copy = before != path and _is_at(known, before)
            if is_copy:
                notes.append(f"has the same audio as {before}, which is counted once.")
            if is_repeat:
                return known
            changed = not is_copy and (before.name, known.file_sha256) != (
                path.name,
                visit.file_sha256,
            )
            placed = visit.placement.over(known, known.duration_s, file_changed=changed)
            recording = replace(known, **vars(placed), **{} if is_copy else _file_of(visit, roots))
        if recording == known:
            return recording
        return replace(recording, id=field.save(self._connection, recording))

    def _retire_beginnings(self, new: FieldRecording, notes: list[str]) -> None:
        """Stop counting what a file held while it was still being recorded or copied."""
        for old in field.at_locations(self._connection, [new.location]):
            same_start = (old.site, old.moment_at(0)) == (new.site, new.moment_at(0))
            if same_start and old.moment_at(0) and old.duration_s < new.duration_s:
                runs.make_latest(self._connection, old.id, None)
                notes[:] = ["has grown. Its earlier, shorter audio is no longer counted."]
            elif not notes:
                notes.append("holds new audio. What it held before is still counted too.")

    def _add(self, run_id: int, recording_id: int, visit: Visit, revision: int) -> Analysis:
        assert visit.listened
        _, (detections, intervals), remark = visit.listened
        analysis = runs.add_analysis(
            self._connection, run_id, recording_id, visit.context_key, remark, intervals
        )
        ids = self._species_ids({(d.scientific_name, d.common_name) for d in detections}, revision)
        runs.add_detections(self._connection, analysis.id, detections, ids)
        runs.add_species(self._connection, run_id, ids.values())
        return analysis

    def _species_ids(
        self, named: Iterable[tuple[str, str | None]], revision: int
    ) -> dict[str, int]:
        """Find species as they are now, after any merge, and add those that only a model knows."""
        if self._names is None or self._names[0] != revision:
            self._names = revision, Names(self._connection)
        names, ids, new = self._names[1], {}, []
        for name, common_name in named:
            if one := names.called(names.meant_by(name)):
                ids[name] = one.id
            else:
                new.append((name, common_name))
        added = species.save(self._connection, new) if new else {}
        return ids | {name: added[name_key(name)] for name, _ in new}


def _file_of(visit: Visit, roots: Roots) -> dict[str, Any]:
    root_id, below = roots.locate(absolute(visit.path), Path(os.path.realpath(visit.folder)))
    return {
        "root_id": root_id,
        "path": below,
        "file_bytes": visit.status.st_size,
        "file_modified_ns": visit.status.st_mtime_ns,
        "file_sha256": visit.file_sha256,
    }


def _is_unchanged(known: FieldRecording, status: os.stat_result) -> bool:
    return (known.file_bytes, known.file_modified_ns) == (status.st_size, status.st_mtime_ns)


def _is_at(known: FieldRecording, path: Path) -> bool:
    try:
        return _is_unchanged(known, path.stat())
    except OSError:
        return False

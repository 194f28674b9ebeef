"""Making references of uploads and of detections, with their audio in the managed store."""

import contextlib
import datetime as dt
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Final

from birddb.audio import excerpts
from birddb.audio.decoding import AudioFile, file_status
from birddb.context import Context
from birddb.db import decisions, recordings, saving, store
from birddb.db.database import Connection, deciding, writing
from birddb.db.decisions import Entry
from birddb.db.field import FieldRecording, field_recording
from birddb.db.recordings import MANUAL, StoredRecording
from birddb.db.roots import Roots
from birddb.decisions import Decision
from birddb.errors import InputError, UsageError
from birddb.names import name_key, species_name, tidy
from birddb.results import Progress, Span, in_order
from birddb.sources.record import Metadata, Reading, Record
from birddb.workflows import changes, reviewing
from birddb.workflows.clipping import heard_path
from birddb.workflows.details import Details, label_of
from birddb.workflows.ingest import ingest
from birddb.workflows.naming import named
from birddb.workflows.originals import fault_in
from birddb.workflows.upkeep import keep_up
from birddb.workflows.uploads import Upload, upload_name

_SOURCE: Final = "argument"
_MARGIN_S = 8  # As far as a frame's noise floor and its activity threshold look.


def add_reference(
    connection: Connection,
    upload: Upload,
    progress: Progress,
    *,
    species: str,
    seconds: tuple[float | None, float | None],
    common_name: str | None,
    credits: Metadata,
    context: Context | None,
    non_bird: bool,
    by: str | None,
) -> Decision:
    """Keep an upload as a reference, for all of its length or for some seconds."""
    from birddb.sources.completing import complete

    label = species_name(species)
    with deciding(connection), _offered(connection, upload) as audio:
        spans = _spans(label, *seconds, audio.duration_s)
        record = replace(
            _record(audio.path, label, spans, credits),
            common_name=species_name(common_name) if common_name else None,
        )
        found = Reading([record])
        complete(found, context or Context())
        (record,) = named(connection, Reading(found.records))

        def entry(is_change: bool) -> Entry:
            return Entry(
                "add" if is_change else "confirm",
                reviewing.species_id(connection, record.species),
                reviewing.person(by),
                start_s=spans[0].start_s if spans else None,
                end_s=spans[0].end_s if spans else None,
            )

        return _add(connection, found, audio, entry, progress, non_bird=non_bird)


def teach(
    connection: Connection,
    detection_id: int,
    progress: Progress,
    *,
    species: str | None,
    recordist: str | None,
    by: str | None,
) -> Decision:
    """Confirm or relabel a detection, and keep its seconds as a reference."""
    with deciding(connection):
        event = decisions.reviewable(connection, detection_id)
        standing = decisions.standing_reviews(connection, event)
        if species is None:
            species = (standing and standing[0].relabelled_as) or event.scientific_name
        heard = reviewing.meant(connection, species)
        reviewing.refuse_if_taught(connection, standing, heard)
        for earlier in standing:
            if reviewing.is_taught(connection, earlier):
                remark = f"These seconds are recording {earlier.recording_id} already."
                return replace(earlier, notes=(remark,))

        file = field_recording(connection, event.field_recording_id)
        source = heard_path(connection, file.id)
        first_s = max(0, math.floor(event.start_s - _MARGIN_S))
        clip = excerpts.flac(source, first_s, min(file.duration_s, event.end_s + _MARGIN_S))
        name = upload_name(f"{source.stem} from {first_s} s.flac")
        with _offered(connection, Upload([clip], name)) as audio:
            start_s, end_s = (round(at - first_s, 3) for at in (event.start_s, event.end_s))
            spans = _spans(heard, start_s, end_s, audio.duration_s)
            details = _moment(file, first_s) | credits_of(recordist, None)
            origin = {"cut_from": file.path, "cut_at_s": str(first_s), "site": file.site or ""}
            record = replace(_record(audio.path, heard, spans, details), original=origin)

            def entry(_is_change: bool) -> Entry:
                return reviewing.verdict_on(connection, event, heard, by)

            notes = reviewing.if_new(connection, heard)
            made = _add(connection, Reading([record]), audio, entry, progress, non_bird=False)
            return replace(made, notes=(*notes, *made.notes))


def credits_of(recordist: str | None, licence: str | None) -> Metadata:
    """Return those of a reference's credits that are given."""
    given = Metadata()
    if name := tidy(recordist or ""):
        given["recordist"] = name
    if terms := tidy(licence or ""):
        given["licence"] = terms
    return given


def _add(
    connection: Connection,
    found: Reading,
    audio: AudioFile,
    entry: Callable[[bool], Entry],
    progress: Progress,
    *,
    non_bird: bool,
) -> Decision:
    """Ingest new audio, or label audio that the library has, and record that."""
    digests = [audio.facts().audio_sha256]
    is_new, notes = False, found.notes
    # An ingest leaves removed audio as it is, but it does mark a non-bird label.
    if all(known.removed for known in recordings.with_audio(connection, digests)):
        report = ingest(connection, found, progress, non_bird=non_bird)
        if report.failures:
            raise InputError(report.failures[0])
        is_new = report.added > 0
    elif non_bird:
        notes.append("Its label is left as it is. `birddb species mark --non-bird` changes that.")
    with writing(connection):
        (old,) = recordings.with_audio(connection, digests)
        is_first = is_new or _was_cut_off(connection, old)
        if not is_new:
            (record,) = named(connection, found)
            wanted = _labelled(old, record, notes)
            saving.save(connection, [_housed(connection, wanted, audio)])
        (new,) = recordings.by_ids(connection, [old.id])
        change = changes.between(replace(old, removed=True) if is_first else old, new)
        row = entry(bool(change))._replace(recording_id=new.id, before=change)
        decision = decisions.add(connection, row)
    if not is_new:
        notes += keep_up(connection, progress, may_refit=False)
    return replace(decision, notes=tuple(_plain(note, audio.path) for note in notes))


def _was_cut_off(connection: Connection, recording: StoredRecording) -> bool:
    """Tell whether an earlier call stored this audio, and was killed before its decision."""
    return (
        recording.root_id == Roots(connection).store_id
        and recording.label_source == _SOURCE
        and not (recording.removed or decisions.any_on(connection, recording.id))
    )


def _labelled(old: StoredRecording, record: Record, notes: list[str]) -> StoredRecording:
    """Return a recording with what a person now says of its audio, unless that contradicts it."""
    if old.removed:
        notes.append(f"This audio is recording {old.id}, which was removed. It is back.")
        back = replace(old, removed=False, common_name=None, **label_of(record))
        return replace(back, label_source=MANUAL, **Details().of(record, back))
    key = name_key(record.species)
    if old.spans and record.spans:
        spans = in_order([*old.spans, *(s for s in record.spans if not _has(old.spans, s))])
        if spans != old.spans:
            notes.append(f"This audio is recording {old.id}, which now has these seconds too.")
            return replace(old, spans=spans, label_source=MANUAL)
    elif key not in map(name_key, (old.scientific_name, *(s.species for s in old.spans))):
        raise InputError(
            f"{record.path}: the same audio is recording {old.id}, labelled {old.scientific_name}."
            f" If that is wrong, use `birddb relabel {old.id}`."
        )
    notes.append(f"This audio is recording {old.id} already, with that label.")
    return old


def _has(spans: tuple[Span, ...], new: Span) -> bool:
    return any(
        name_key(span.species) == name_key(new.species)
        and span.start_s <= new.start_s
        and new.end_s <= span.end_s
        for span in spans
    )


def _housed(
    connection: Connection, recording: StoredRecording, audio: AudioFile
) -> StoredRecording:
    """Keep the upload as a recording's file if its own has gone. A stored one is saved anew."""
    roots = Roots(connection)
    own = roots.path(recording.location)
    if own != audio.path and not fault_in(recording, own):
        return recording
    root_id, path = roots.locate(audio.path, audio.path.parent)
    status = file_status(audio.path)
    file = replace(recording, file_bytes=status.st_size, file_modified_ns=status.st_mtime_ns)
    return replace(file, root_id=root_id, path=path, file_sha256=audio.file_sha256())


@contextlib.contextmanager
def _offered(connection: Connection, upload: Upload) -> Iterator[AudioFile]:
    """Give an upload as a file, and call it by its own name in errors."""
    with store.offered(connection, upload.content, upload.name) as path:
        try:
            yield AudioFile(path)
        except InputError as error:
            raise InputError(_plain(str(error), path)) from None


def _plain(message: str, copy: Path) -> str:
    return message.replace(str(copy), copy.name)


def _record(path: Path, species: str, spans: tuple[Span, ...], details: Metadata) -> Record:
    return Record(
        path=path,
        root=path.parent,
        species=species,
        source=_SOURCE,
        spans=spans,
        metadata=details,
    )


def _spans(
    species: str, start_s: float | None, end_s: float | None, duration_s: float
) -> tuple[Span, ...]:
    if start_s is None and end_s is None:
        return ()
    start_s, end_s = start_s or 0, duration_s if end_s is None else min(end_s, duration_s)
    if not 0 <= start_s < end_s:
        raise UsageError(
            f"The seconds to label must start before they end, within the audio's {duration_s:.1f}."
        )
    return (Span(species, float(start_s), float(end_s)),)


def _moment(file: FieldRecording, at_s: int) -> Metadata:
    """Return where a field recording was made, and the local time some seconds into it."""
    # An hour is of use to the context prior even with no day.
    moment = replace(file, recorded_on=file.recorded_on or dt.date(2000, 1, 1)).moment_at(at_s)
    offset = moment.utcoffset() if moment else None
    return Metadata(
        latitude=file.latitude,
        longitude=file.longitude,
        elevation_m=file.elevation_m,
        recorded_on=moment.date() if moment and file.recorded_on else file.recorded_on,
        local_time=moment.time() if moment else None,
        utc_offset_min=None if offset is None else offset // dt.timedelta(minutes=1),
    )

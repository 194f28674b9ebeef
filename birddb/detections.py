"""What the calls on field recordings return. The field names are those of the JSON."""

import datetime as dt
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from birddb.results import Evidence

Review: TypeAlias = Literal["confirmed", "rejected", "relabelled"]
ReviewFilter: TypeAlias = Review | Literal["unreviewed", "all"]


@dataclass(frozen=True, kw_only=True)
class Detection:
    """A stretch of a field recording in which a species is heard.

    Attributes:
        file: None for an array of samples.
        start: Seconds from the start of the file, as are `end` and the evidence's query times.
        confidence: The chance that the species is there.
        id: None unless it is stored, and for a reviewed event whose run has been dropped.
        field_recording_id: The stored file that it is in.
        file_duration_s: The length of the whole file.
        starts_at: When it starts, on the local clock, with the UTC offset if that is known.
        review: What a person has made of it.
        relabelled_as: The species that they heard in its place.
        audio_sha256: The digest of the file's samples, which no move or retagging changes.
    """

    file: str | None
    start: float
    end: float
    scientific_name: str
    common_name: str | None
    confidence: float
    evidence: tuple[Evidence, ...] = ()
    id: int | None = None
    field_recording_id: int | None = None
    file_duration_s: float = 0
    method: str = ""
    site: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    starts_at: dt.datetime | None = None
    review: Review | None = None
    relabelled_as: str | None = None
    relabelled_common_name: str | None = None
    audio_sha256: str | None = None


@dataclass(frozen=True, kw_only=True)
class FileDetections:
    """What `detect_many` found in one file.

    Attributes:
        intervals: The seconds that were analysed, as starts and ends.
        notes: Remarks on the file. The first result also has those on the whole batch.
        already_done: Whether it had been analysed in the same way before.
        run_id: None unless it is stored, as is `field_recording_id`.
    """

    file: str
    duration_s: float
    detections: tuple[Detection, ...]
    intervals: tuple[tuple[float, float], ...]
    notes: tuple[str, ...] = ()
    already_done: bool = False
    site: str | None = None
    run_id: int | None = None
    field_recording_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """All that was analysed with one method, one state of the library and the same settings.

    Attributes:
        revision: The library's, which every change to its references advances.
        latest_for: How many of its files the views count it for.
        hours: Of audio that it analysed.
    """

    id: int
    method: str
    revision: int
    settings: dict[str, Any]
    started_at: dt.datetime
    finished_at: dt.datetime | None
    files: int
    latest_for: int
    hours: float
    detections: int

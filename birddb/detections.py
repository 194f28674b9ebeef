"""What the calls on field recordings return. The field names are those of the JSON."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal, TypeAlias

from birddb.results import Evidence

Review: TypeAlias = Literal["confirmed", "rejected", "relabelled"]


@dataclass(frozen=True, kw_only=True)
class Detection:
    """A stretch of a field recording in which a species is heard.

    Attributes:
        file: None for an array of samples.
        start: Seconds from the start of the file, as are `end` and the evidence's query times.
        confidence: The chance that the species is there.
        id: None unless it is stored.
        field_recording_id: The stored file that it is in.
        file_duration_s: The length of the whole file.
        starts_at: When it starts, on the local clock, with the UTC offset if that is known.
        review: What a person has made of it.
        relabelled_as: The species that they heard in its place.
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

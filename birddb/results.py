"""Recordings, and what a search of them returns. The field names are those of the JSON."""

import datetime as dt
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from birddb.context import Context

Verdict: TypeAlias = Literal["match", "uncertain", "no_match"]

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a stage's name, how many of its steps are done, and how many it has."""


class Span(NamedTuple):
    """A stretch of a recording in which a species is heard."""

    species: str
    start_s: float
    end_s: float


def in_order(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sort spans by time, without repeats."""
    return tuple(sorted(set(spans), key=lambda span: (span.start_s, span.end_s, span.species)))


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Seconds of the query that sound like seconds of a reference recording.

    `similarity` is the share of bits that their codes have in common: 0.5 for unrelated sounds.
    """

    recording_id: int
    recording: str
    query_start_s: float
    query_end_s: float
    reference_start_s: float
    reference_end_s: float
    similarity: float
    recordist: str | None
    licence: str | None


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A species that the audio could be.

    Attributes:
        score: What candidates are ranked by, after the context. It compares within one file only.
        audio_rank: The rank on sound alone, from 1.
        confidence: The chance that this is the species, or None if the library is too small to say.
        distance_km: How far the place is from the species' nearest record.
        note: Why the context speaks against the species, or that it has no reference.
        non_bird: Whether the label is one of the library's nuisance sounds.
        has_reference: False for a species that only the model knows.
    """

    scientific_name: str
    common_name: str | None
    score: float
    audio_rank: int
    confidence: float | None
    distance_km: float | None
    note: str | None
    evidence: tuple[Evidence, ...]
    non_bird: bool = False
    has_reference: bool = True


@dataclass(frozen=True, kw_only=True)
class Identification:
    """The answer for one file, or for an array, where `file` is None.

    `context` is the place and local time that counted, whether given or read from the file.
    """

    file: str | None
    verdict: Verdict
    candidates: tuple[Candidate, ...] = ()
    note: str | None = None
    context: Context | None = None


@dataclass(frozen=True, kw_only=True)
class Place:
    """Seconds of a recording that sound like a clip, with their label if they have one.

    `similarity` is the mean share of bits that each of the clip's codes has in common with its
    nearest there.
    """

    recording_id: int
    recording: str
    start_s: float
    end_s: float
    similarity: float
    scientific_name: str | None
    recordist: str | None
    licence: str | None


@dataclass(frozen=True, kw_only=True)
class Recording:
    """A recording in the library. With any `spans`, only those seconds are references."""

    id: int
    path: str
    scientific_name: str
    common_name: str | None
    background_species: tuple[str, ...]
    label_source: str
    duration_s: float
    latitude: float | None
    longitude: float | None
    elevation_m: float | None
    recorded_on: dt.date | None
    local_time: dt.time | None
    sound_type: str | None
    recordist: str | None
    licence: str | None
    catalogue_id: str | None = None
    has_audio: bool = True
    spans: tuple[Span, ...] = ()

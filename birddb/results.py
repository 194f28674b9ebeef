"""What the library's calls return. The field names are those of the command line's JSON."""

import datetime as dt
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from birddb.context import Context
from birddb.names import first_of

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


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What an ingest would read. Nothing is stored or decoded, so ids and durations are 0."""

    recordings: tuple[Recording, ...]
    failures: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Relocation:
    """How many recordings whose audio had gone were found, and how many were not."""

    found: int
    still_missing: int


@dataclass(frozen=True, kw_only=True)
class SpeciesEntry:
    """A species or other label, and how many recordings it labels, with audio and without."""

    scientific_name: str
    common_name: str | None
    code: str | None
    family: str | None
    non_bird: bool
    recordings: int
    without_audio: int
    other_names: tuple[str, ...]


@dataclass(kw_only=True)
class TaxonomyReport:
    """What an import did: the labels that it renamed or merged, and those that it does not list."""

    species: int
    changes: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        """Put both lists into words."""
        names = first_of(self.unmatched)
        return self.changes + (
            [f"Not in the taxonomy, and left as they are: {names}."] if names else []
        )


@dataclass(kw_only=True)
class IngestReport:
    """What became of each record. `notes` are remarks that cost no recording.

    `metadata_only` counts the new records that have no audio.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    duplicates: int = 0
    still_removed: int = 0
    relabelled: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    metadata_only: int = 0


@dataclass(frozen=True, kw_only=True)
class SpeciesScore:
    """How one species fared as a first choice. A ratio with nothing to count is None."""

    scientific_name: str
    queries: int
    precision: float | None
    recall: float | None
    f1: float


@dataclass(frozen=True, kw_only=True)
class EventScore:
    """How `detect` fared, for one species or for all. A ratio with nothing to count is None.

    Attributes:
        found: The annotations that an event of their species overlaps.
        false_events: The events that overlap no annotation of their species.
    """

    scientific_name: str | None
    min_confidence: float
    annotations: int
    found: int
    events: int
    false_events: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, kw_only=True)
class EventScores:
    """How `detect` fared on annotated recordings. Species with no reference are not counted."""

    overall: EventScore
    annotations_without_reference: int
    per_species: tuple[EventScore, ...]
    per_threshold: tuple[EventScore, ...]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Accuracy over the `queries` whose species had a reference; None if there were none.

    Attributes:
        grouped_by: What cross-validation held out together, or None for a table.
        queries_without_reference: Queries whose species had no other recording to be found by.
        matches: Queries of either kind that got the verdict `match`. None in cross-validation,
            because confidence is fitted on those same answers.
        match_precision: The share of those that were right.
        events: Given if any query has labelled spans.
    """

    method: str
    context: bool
    grouped_by: str | None
    map: float | None
    map_with_background: float | None
    map_top5: float | None
    top1: float | None
    top5: float | None
    queries: int
    queries_without_reference: int
    matches: int | None
    match_precision: float | None
    per_species: tuple[SpeciesScore, ...]
    failures: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    events: EventScores | None = None


@dataclass(frozen=True, kw_only=True)
class SpeciesPruning:
    """How many of a species' codes are pruned, and how many of its recordings lose none."""

    scientific_name: str
    recordings: int
    kept_whole: int
    codes: int
    pruned: int


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """A reference that may be mislabelled or repeated.

    Attributes:
        suspicion: From 0 to 1. It orders the list, and is not a probability.
        resembles: The other species that it sounds most like, or that of the recording it repeats.
        like_recording_id: The recording that it repeats, or that is most like it in that species.
    """

    recording_id: int
    path: str
    scientific_name: str
    problem: Literal["mislabelled", "duplicate"]
    suspicion: float
    resembles: str
    like_recording_id: int
    like_recording: str


@dataclass(frozen=True, kw_only=True)
class IndexStatus:
    """One method's index.

    Attributes:
        behind: How many recordings it lacks.
        problem: Why this client cannot use it, if it cannot.
    """

    method: str
    default: bool
    recordings: int
    behind: int
    codes: int
    pruned_codes: int
    buckets: int
    size_bytes: int
    fitted_for: int
    calibrated: bool
    parameters: dict[str, float | str]
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class Status:
    """What a library holds. `roots` maps each audio root's name to its folder on this machine."""

    url: str
    recordings: int
    species: int
    hours: float
    removed: int
    missing_audio: int
    roots: dict[str, str]
    indexes: tuple[IndexStatus, ...]
    without_audio: int = 0

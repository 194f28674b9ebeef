"""What the calls that fill and maintain a library return. The field names are those of the JSON."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from birddb.names import first_of
from birddb.results import Recording

Part: TypeAlias = Literal["arrays", "codes", "buckets", "spans", "sightings", "summaries", "store"]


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
class Preview:
    """What an ingest would read. Nothing is stored or decoded, so ids and durations are 0."""

    recordings: tuple[Recording, ...]
    failures: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Relocation:
    """How many recordings whose audio had gone were found, and how many were not.

    The first two count references, and the others the field recordings of stored detections.
    """

    found: int
    still_missing: int
    field_found: int = 0
    field_still_missing: int = 0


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


@dataclass(frozen=True, kw_only=True)
class SpeciesPruning:
    """How many of a species' codes are pruned, and how many of its recordings lose none."""

    scientific_name: str
    recordings: int
    kept_whole: int
    codes: int
    pruned: int


@dataclass(frozen=True, kw_only=True)
class Backup:
    """A backup that has been written or restored.

    Attributes:
        schema: The version of the schema that the library had.
        rows: How many rows each table has.
    """

    file: str
    size_bytes: int
    made_at: dt.datetime
    schema: str
    rows: dict[str, int]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Damage:
    """Something stored that is not as it should be.

    Attributes:
        method: The index that it is in, if any.
        recording_ids: The recordings that it is known to touch.
    """

    part: Part
    method: str | None = None
    problem: str
    recording_ids: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """What a check found.

    Attributes:
        codes: How many stored codes were read, over all indexes.
        stored_files: How many files of managed audio were read.
        damage: What is wrong now.
        repaired: What was wrong, and has been put right.
    """

    codes: int
    stored_files: int
    damage: tuple[Damage, ...] = ()
    repaired: tuple[Damage, ...] = ()
    notes: tuple[str, ...] = ()

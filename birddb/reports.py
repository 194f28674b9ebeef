"""What the calls that back up and check a library return. The field names are those of the JSON."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal, TypeAlias

Part: TypeAlias = Literal["arrays", "codes", "buckets", "spans", "sightings", "summaries", "store"]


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

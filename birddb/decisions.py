"""What the calls that review and teach return. The field names are those of the JSON."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal, TypeAlias

Action: TypeAlias = Literal["confirm", "reject", "relabel"]


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What a person decided about a detection or a reference.

    A detection that was taught has both a `field_recording_id` and a `recording_id`.

    Attributes:
        scientific_name: The species that the detection or reference had, or was added as.
        relabelled_as: The species that they heard in its place.
        file: The name of the field recording, or else of the reference.
        start_s: The seconds of that file that it is about, with `end_s`. None for all of it.
        field_recording_id: The stored file of a detection.
        recording_id: The reference that it is about, or that it made.
        notes: Remarks of the call that made it. They are not stored.
    """

    id: int
    action: Action | Literal["add"]
    scientific_name: str
    relabelled_as: str | None
    file: str
    start_s: float | None
    end_s: float | None
    field_recording_id: int | None
    recording_id: int | None
    made_by: str
    made_at: dt.datetime
    undone_at: dt.datetime | None
    notes: tuple[str, ...] = ()

"""The one record type that every label reader gives."""

import datetime as dt
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypedDict

from birddb.context import Context
from birddb.errors import InputError


class Metadata(TypedDict, total=False):
    """What a source says of a recording. None means "unknown"; an absent key says nothing."""

    latitude: float | None
    longitude: float | None
    elevation_m: float | None
    recorded_on: dt.date | None
    local_time: dt.time | None
    utc_offset_min: int | None
    sound_type: str | None
    recordist: str | None
    licence: str | None


@dataclass(frozen=True, kw_only=True)
class Record:
    """One labelled audio file.

    Attributes:
        path: The file.
        root: The folder that the user thinks of as the collection.
        source: What kind of thing gave the label.
        background: Other species that can be heard, or None if the source does not say.
        original: The source's own fields, as typed, empty ones included.
        cited_at: The table and line, for messages.
    """

    path: Path
    root: Path
    species: str
    source: Literal["table", "folder", "argument"]
    common_name: str | None = None
    background: tuple[str, ...] | None = None
    metadata: Metadata = field(default_factory=lambda: Metadata())
    original: dict[str, str] = field(default_factory=dict)
    cited_at: str = ""

    def context(self) -> Context:
        """Return the place and time."""
        return Context(
            latitude=self.metadata.get("latitude"),
            longitude=self.metadata.get("longitude"),
            elevation_m=self.metadata.get("elevation_m"),
            date=self.metadata.get("recorded_on"),
            time=self.metadata.get("local_time"),
        )

    def placed(self, given: Context, notes: list[str]) -> "Record":
        """Take over what is given for all records, and put the time on the place's own clock."""
        stated = {key: value for key, value in vars(given).items() if value is not None}
        context = replace(self.context(), **stated)
        if context.time and context.time.tzinfo:
            context = replace(context, timezone=None)  # A time's own zone outranks a general one.
        found = self.metadata.copy()
        if given.latitude is not None:
            found.update({"latitude": given.latitude, "longitude": given.longitude})
        if given.elevation_m is not None:
            found["elevation_m"] = given.elevation_m
        moment = context.local_moment()
        if context.date:
            found["recorded_on"] = moment.date() if moment else context.date
        if context.time:
            offset = moment.utcoffset() if moment else None
            found["local_time"] = moment.time() if moment else None
            found["utc_offset_min"] = None if offset is None else round(offset.total_seconds() / 60)
            if moment is None:
                where = self.cited_at or self.path
                notes.append(f"{where}: a UTC time with no place has no local hour. Not used.")
        return replace(self, metadata=found)

    def explain(self, problem: object) -> str:
        """Add the table and line, if any, to a message about this record's file."""
        return f"{problem} ({self.cited_at})" if self.cited_at else str(problem)


@dataclass
class Reading:
    """What the readers found: records, inputs that failed, and remarks that cost no recording."""

    records: list[Record] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def fail(self, error: InputError) -> None:
        """Record an input that cannot be used."""
        self.failures.append(str(error))

"""The one record type that every label reader gives."""

import datetime as dt
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypedDict

from birddb.context import Context, parse_zone
from birddb.errors import InputError
from birddb.results import Span

CREDITS = "sound_type", "recordist", "licence"
"""The keys of `Metadata` that are neither place nor time."""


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
        path: The file, or where it would be expected.
        root: The folder that the user thinks of as the collection.
        source: What kind of thing gave the label.
        given_as: The name as typed, once `species` has been changed to the library's own.
        other_names: Further names that the source gives for the species, such as an eBird code.
        spans: The labelled stretches, sorted. With any, `species` is the one labelled longest.
        catalogue_id: A number that outlives the path, such as `XC129462`.
        from_audio: What the audio file gave, and no table or option: keys of `metadata`, and
            `common_name`. These only fill gaps in the library, or they would undo a table.
        known_absent: Whether a listing has shown that there is no such file. False says nothing.
        background: Other species that can be heard, or None if the source does not say.
        original: The source's own fields, as typed, empty ones included.
        cited_at: The table and line, for messages.
    """

    path: Path
    root: Path
    species: str
    source: Literal["table", "folder", "argument", "annotation", "tags"]
    given_as: str | None = None
    common_name: str | None = None
    other_names: tuple[str, ...] = ()
    spans: tuple[Span, ...] = ()
    catalogue_id: str | None = None
    from_audio: frozenset[str] = frozenset()
    known_absent: bool = False
    background: tuple[str, ...] | None = None
    metadata: Metadata = field(default_factory=lambda: Metadata())
    original: dict[str, str] = field(default_factory=dict)
    cited_at: str = ""

    def context(self) -> Context:
        """Return the place and time."""
        return context_of(self.metadata)

    def placed(self, given: Context, notes: list[str], recorded: Context | None = None) -> "Record":
        """Put the time on the place's own clock.

        What is `given` for all records outranks this one's values, which outrank those `recorded`
        in the audio.
        """
        stated = {key: value for key, value in vars(given).items() if value is not None}
        context = replace(self.context(), **stated)
        if context.time and context.time.tzinfo:
            context = replace(context, timezone=None)  # A time's own zone outranks a general one.
        if recorded:
            context = filled(context, recorded)
        found = self.metadata.copy()
        if context.latitude is not None:
            found.update({"latitude": context.latitude, "longitude": context.longitude})
        if context.elevation_m is not None:
            found["elevation_m"] = context.elevation_m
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
    """What the readers found: records, inputs that failed, and remarks that cost no recording.

    `taxonomies` are the tables that list species and no recordings.
    """

    records: list[Record] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    taxonomies: list[Path] = field(default_factory=list)
    _said: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    def fail(self, error: InputError) -> None:
        """Record an input that cannot be used."""
        self.failures.append(str(error))

    def note_once(self, where: object, remark: str) -> None:
        """Add a remark, unless it has been made of another file."""
        if remark not in self._said:
            self._said.add(remark)
            self.notes.append(f"{where}: {remark}")

    def left_out(self, source: Path, count: int, thing: str, why: str) -> None:
        """Say how many things a source held that give no record, if any."""
        if count:
            self.notes.append(f"{source}: left out {count:,} {thing}{'s' * (count > 1)} {why}.")


def context_of(metadata: Metadata) -> Context:
    """Return the place and time in some metadata."""
    return Context(
        latitude=metadata.get("latitude"),
        longitude=metadata.get("longitude"),
        elevation_m=metadata.get("elevation_m"),
        date=metadata.get("recorded_on"),
        time=metadata.get("local_time"),
    )


def filled(given: Context, recorded: Context) -> Context:
    """Complete a context from a recorder's. The given zone serves for a time that has none."""
    place = recorded if given.latitude is None else given
    merged = Context(
        latitude=place.latitude,
        longitude=place.longitude,
        elevation_m=recorded.elevation_m if given.elevation_m is None else given.elevation_m,
        date=recorded.date,
        time=recorded.time,
        timezone=recorded.timezone or given.timezone,
    )
    if given.time:
        # The recorder's date must be that of the given clock, which may be past midnight.
        clock = parse_zone(given.timezone) if isinstance(given.timezone, str) else given.timezone
        clock = clock or given.time.tzinfo
        day = recorded.date
        if day and recorded.timezone and (moment := merged.local_moment()):
            day = (moment.astimezone(clock) if clock else moment).date()
        return replace(merged, date=given.date or day, time=given.time, timezone=given.timezone)
    if given.date and recorded.timezone and (moment := merged.local_moment()):
        return replace(merged, date=given.date, time=moment.time(), timezone=moment.tzinfo)
    return replace(merged, date=given.date or recorded.date)

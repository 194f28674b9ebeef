"""Joining what a source says of each record with the options and with its audio file."""

import os
from dataclasses import replace
from typing import cast

from birddb.context import Context
from birddb.sources.locating import catalogue_id_in
from birddb.sources.record import CREDITS, Metadata, Reading, Record
from birddb.sources.recorders import parse_fields, recorded_fields, zoned_context
from birddb.sources.spans import merge_spans
from birddb.sources.tags import repaired

_OPTION_OF = {"recorded_on": "date", "local_time": "time", "utc_offset_min": "time"}


def complete(reading: Reading, given: Context) -> None:
    """Merge annotations, fill gaps from the audio, and put times on each place's clock."""
    has_options = given != Context()
    unplaced: list[str] = []
    records = merge_spans(reading.records)
    for at, record in enumerate(records):
        is_here = not record.known_absent and os.path.isfile(record.path)
        fields = recorded_fields(record.path) if is_here else {}
        if not record.catalogue_id and (
            number := fields.get("catalogue_id") or catalogue_id_in(record.path.name)
        ):
            record = replace(record, catalogue_id=number)
        time = record.metadata.get("local_time")
        if fields and record.source != "tags":
            record = _with_audio(record, repaired(fields), given, reading.notes, unplaced)
        elif has_options or (time and time.tzinfo):
            record = record.placed(given, unplaced)
        if record.source == "tags":
            own = (key for key in record.metadata if not _is_given(key, given))
            record = replace(record, from_audio=frozenset({*own, "common_name"}))
        records[at] = record
    reading.records = records
    if unplaced:
        more = f" Nor are {len(unplaced) - 1:,} more." if unplaced[1:] else ""
        reading.notes.append(f"{unplaced[0]}{more} Give --lat and --lon.")


def _with_audio(
    record: Record, fields: dict[str, str], given: Context, notes: list[str], unplaced: list[str]
) -> Record:
    recorded = parse_fields(fields, record.path, notes if not record.metadata else [])
    placed = record.placed(given, unplaced, zoned_context(recorded))
    credits = {key: recorded.get(key) for key in CREDITS if not record.metadata.get(key)}
    metadata = {**placed.metadata, **{key: text for key, text in credits.items() if text}}
    stated = {key for key, value in record.metadata.items() if value is not None}
    if "local_time" in stated:
        stated.add("utc_offset_min")
    from_audio = frozenset(
        key
        for key in metadata.keys() - stated
        if recorded.get("local_time" if key == "utc_offset_min" else key) is not None
        and not _is_given(key, given)
    )
    return replace(placed, metadata=cast(Metadata, metadata), from_audio=from_audio)


def _is_given(key: str, given: Context) -> bool:
    return getattr(given, _OPTION_OF.get(key, key), None) is not None

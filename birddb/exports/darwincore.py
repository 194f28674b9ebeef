"""Darwin Core occurrences, as CSV."""

import json
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from birddb.detections import Detection
from birddb.exports.events import full_path, relabelled, seconds, write_commas

_COLUMNS = (
    *("occurrenceID", "basisOfRecord", "occurrenceStatus", "eventDate", "scientificName"),
    *("vernacularName", "locationID", "decimalLatitude", "decimalLongitude", "geodeticDatum"),
    *("identifiedBy", "identificationVerificationStatus", "identificationRemarks"),
    "associatedMedia",
)
# Published records are known by their ids, so neither this nor what goes into them may change.
_NAMESPACE = uuid.UUID("5d1c7a0e-8b3f-4c62-9e47-b1d0db6f2a93")


def write(detections: Iterable[Detection], out: TextIO) -> None:
    """Write a row for each detection. A rejected one shows neither presence nor absence."""
    write_commas(_COLUMNS, (_row(one) for one in detections if one.review != "rejected"), out)


def _row(one: Detection) -> dict[str, Any]:
    shown, media = relabelled(one), None
    if one.file:
        media = f"{Path(full_path(one)).as_uri()}#t={seconds(one.start)},{seconds(one.end)}"
    remarks = f"Detected as {one.scientific_name} with confidence {one.confidence:.2f}"
    return {
        "occurrenceID": _occurrence_id(one),
        "basisOfRecord": "MachineObservation",
        "occurrenceStatus": "present",
        "eventDate": one.starts_at and one.starts_at.isoformat(timespec="seconds"),
        "scientificName": shown.scientific_name,
        "vernacularName": shown.common_name,
        "locationID": one.site,
        "decimalLatitude": one.latitude,
        "decimalLongitude": one.longitude,
        "geodeticDatum": None if one.latitude is None else "EPSG:4326",
        "identifiedBy": f"birddb ({one.method})" if one.method else "birddb",
        "identificationVerificationStatus": "verified" if one.review else "unverified",
        "identificationRemarks": remarks + (f"; {one.review} by a person." if one.review else "."),
        "associatedMedia": media,
    }


def _occurrence_id(one: Detection) -> str:
    """Name an event by what no review, rerun, move or choice of library changes."""
    audio = one.audio_sha256 or str(one.starts_at)
    times = [round(1000 * at) for at in (one.file_duration_s, one.start, one.end)]
    return uuid.uuid5(_NAMESPACE, json.dumps([audio, *times, one.scientific_name])).urn

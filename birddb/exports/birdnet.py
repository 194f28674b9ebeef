"""BirdNET-Analyzer's CSV."""

from collections.abc import Iterable
from typing import TextIO

from birddb.detections import Detection
from birddb.exports.events import full_path, seconds, standing, write_commas

_COLUMNS = ("Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File")


def write(detections: Iterable[Detection], out: TextIO) -> None:
    """Write a row for each detection."""
    write_commas(_COLUMNS, map(_row, standing(detections)), out)


def _row(one: Detection) -> dict[str, str | None]:
    times = seconds(one.start), seconds(one.end)
    cells = *times, one.scientific_name, one.common_name, f"{one.confidence:.4f}", full_path(one)
    return dict(zip(_COLUMNS, cells, strict=True))

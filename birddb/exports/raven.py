"""Raven's selection tables."""

from collections.abc import Iterable
from typing import TextIO

from birddb.detections import Detection
from birddb.exports.events import full_path, seconds, standing, write_tabs

_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Scientific Name", "Common Name", "Confidence"),
    *("Begin Path", "File Offset (s)"),
)
_BAND_HZ = 0, 12_000  # A detection has no band of its own, and Raven needs one.


def write(detections: Iterable[Detection], out: TextIO) -> None:
    """Write one table. Raven lays files end to end, so each one's times follow the last one's."""
    write_tabs(_COLUMNS, out)
    begins_s: dict[str, float] = {}
    total_s = 0.0
    for number, one in enumerate(standing(detections), 1):
        if (path := full_path(one)) not in begins_s:
            begins_s[path] = total_s
            total_s = round(total_s + (one.file_duration_s or one.end), 6)
        times = (seconds(begins_s[path] + round(at, 6)) for at in (one.start, one.end))
        label = one.scientific_name, one.common_name or "", f"{one.confidence:.4f}"
        place = path, seconds(one.start)
        write_tabs((number, "Spectrogram 1", 1, *times, *_BAND_HZ, *label, *place), out)

"""Audacity's label files."""

from collections.abc import Iterable
from typing import TextIO

from birddb.detections import Detection
from birddb.exports.events import seconds, standing, write_tabs


def write(detections: Iterable[Detection], out: TextIO) -> None:
    """Write the labels of one audio file."""
    for one in standing(detections):
        write_tabs((seconds(one.start), seconds(one.end), one.scientific_name), out)

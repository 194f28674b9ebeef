"""LifeCLEF's run files: `MediaId;ClassId;Probability;Rank`, with no header."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import TextIO

from birddb.exports.plain import one_line
from birddb.exports.spreadsheet import inert
from birddb.results import Identification

_NUMBERED = re.compile(r"(?i)LIFECLEF\d+_\w*_RN(\d+)")


def write(answers: Iterable[Identification], class_ids: Mapping[str, str], out: TextIO) -> None:
    """Write a line for each candidate. A species with no class id goes by its scientific name."""
    writer = csv.writer(out, delimiter=";", lineterminator="\n")
    for answer in answers:
        stem = PurePath(answer.file or "").stem
        media_id = number[1] if (number := _NUMBERED.fullmatch(stem)) else stem
        chance = 1.0
        for rank, one in enumerate(answer.candidates, 1):
            # A scorer may sort by this column, so it never rises down the ranks.
            chance = min(chance, 1 / (rank + 1) if one.confidence is None else one.confidence)
            names = media_id, class_ids.get(one.scientific_name, one.scientific_name)
            writer.writerow([*(inert(one_line(name)) for name in names), f"{chance:.6f}", rank])
        out.flush()

"""Telling what kind of table a file is, and reading it as that."""

import re
from collections.abc import Mapping
from pathlib import Path

from birddb.names import first_of
from birddb.sources.audacity import audacity_table, is_audacity
from birddb.sources.cells import heading_key
from birddb.sources.columns import SPELLINGS, match_columns
from birddb.sources.files import first_bytes
from birddb.sources.layouts import BIRDNET, RAVEN, layout_of
from birddb.sources.locating import Locator
from birddb.sources.record import Reading
from birddb.sources.stamps import Stamps
from birddb.sources.table import add_table, read_table
from birddb.sources.workbook import WORKBOOK_SUFFIXES

_MOST_TITLE_LINES = 5


def read_tabular(
    path: Path, reading: Reading, mapping: Mapping[str, str], locator: Locator
) -> None:
    """Read a table or an annotation file."""
    lines = _first_lines(path)
    if is_audacity(lines):
        add_table(audacity_table(path), reading, {}, locator)
    elif not mapping and any(map(_is_taxonomy_header, lines[:_MOST_TITLE_LINES])):
        reading.taxonomies.append(path)
    else:
        read_table(path, reading, mapping, locator)


def annotations_among(folder: Path, names: list[str], notes: list[str]) -> list[Path]:
    """Pick out the files that Raven, Audacity or BirdNET wrote.

    birddb's own results are guesses, which must not become references just by lying there.
    """
    found = []
    for name in names:
        if name.lower().endswith((".txt", ".csv", ".tsv")):
            lines = _first_lines(folder / name)
            layouts = (layout_of(re.split(r"[\t,;]", line)) for line in lines[:_MOST_TITLE_LINES])
            if is_audacity(lines) or any(layout in (RAVEN, BIRDNET) for layout in layouts):
                found.append(folder / name)
    if not found:
        return []
    own = dict.fromkeys(filter(Stamps(folder).wrote, found))
    if own:
        notes.append(
            f"{folder}: passed over birddb's own results ({first_of([p.name for p in own], 3)}). To"
            " make references of those detections, give the result files themselves."
        )
    return [path for path in found if path not in own]


def _is_taxonomy_header(line: str) -> bool:
    headings = re.split(r"[\t,;]", line)
    keys = set(map(heading_key, headings))
    is_of_files = match_columns(headings, SPELLINGS).keys() & {"file", "catalogue_id"}
    return "category" in keys and bool(keys & {"speciescode", "taxonorder"}) and not is_of_files


def _first_lines(path: Path) -> list[str]:
    """Return the ASCII in a text file's first lines, which is enough to know its format by."""
    head = b"" if path.suffix.lower() in WORKBOOK_SUFFIXES else first_bytes(path)
    return head.replace(b"\0", b"").decode("ascii", "ignore").splitlines()

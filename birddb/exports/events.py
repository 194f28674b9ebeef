"""What the writers of detections share, and birddb's own table, JSON and CSV of them."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TextIO

from birddb.detections import Detection
from birddb.exports import jsonl, spreadsheet
from birddb.exports.plain import aligned, one_line
from birddb.names import both_names

_PAGE_ROWS = 1000
_COLUMNS = (
    *("file", "start", "end", "scientific_name", "common_name", "confidence", "id", "method"),
    *("site", "latitude", "longitude", "starts_at", "review", "detected_as"),
    *("reference", "reference_start_s", "reference_end_s", "reference_recordist"),
    "reference_licence",
)


def relabelled(one: Detection) -> Detection:
    """Put a detection under the species that a person heard, if they heard another."""
    if not one.relabelled_as:
        return one
    name, common_name = one.relabelled_as, one.relabelled_common_name
    return replace(one, scientific_name=name, common_name=common_name, confidence=1.0)


def standing(detections: Iterable[Detection]) -> Iterator[Detection]:
    """Give what is still held to be there, for formats that have no place for a review."""
    return (relabelled(one) for one in detections if one.review != "rejected")


def full_path(one: Detection) -> str:
    """Return a path that leads to the audio wherever the table is kept."""
    return os.path.abspath(one.file) if one.file else ""


def seconds(value: float) -> str:
    """Write a time to the microsecond, and never with an exponent."""
    text = f"{value:.6f}".rstrip("0")
    return text + "0" * text.endswith(".")


def write_tabs(cells: Iterable[object], out: TextIO) -> None:
    """Write a row for Raven or Audacity, which split at tabs and know no quoting."""
    texts = (spreadsheet.inert(one_line(str(cell))) for cell in cells)
    # A spreadsheet does know it, and would read on from an opening quote to the next.
    guarded = ("'" + text if text.lstrip().startswith('"') else text for text in texts)
    print(*guarded, sep="\t", file=out)


def write_commas(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], out: TextIO) -> None:
    """Write CSV with one line for each row."""
    lines = ({k: one_line(v) if isinstance(v, str) else v for k, v in r.items()} for r in rows)
    spreadsheet.write(columns, lines, out)


def write_json(detections: Iterable[Detection], out: TextIO) -> None:
    """Write every field of each detection."""
    for one in detections:
        jsonl.write(one, out)


def write_csv(detections: Iterable[Detection], out: TextIO) -> None:
    """Write a row for each detection, with its best evidence."""
    write_commas(_COLUMNS, map(_row, detections), out)


def write_table(detections: Iterable[Detection], out: TextIO) -> None:
    """Show each file's detections under its name, leaving out columns that are empty."""
    headings = [">Id", ">Start", ">End", "Time", "Species", ">Confidence", "Review"]
    for file, group in itertools.groupby(detections, lambda one: one.file):
        print(one_line(file or "(samples)"), file=out)
        rows = map(_cells, group)
        while page := list(itertools.islice(rows, _PAGE_ROWS)):
            used = [any(column) for column in zip(*page, strict=True)]
            header, *body = (list(itertools.compress(row, used)) for row in (headings, *page))
            print(*(f"  {line}" for line in aligned(header, body)), "", sep="\n", file=out)


def _row(one: Detection) -> dict[str, Any]:
    row = vars(relabelled(one)) | {
        "file": full_path(one),
        "starts_at": one.starts_at and one.starts_at.isoformat(),
        "detected_as": one.relabelled_as and one.scientific_name,
    }
    for best in one.evidence[:1]:
        # Under its own heading, ingest would take the recordist for that of this file.
        row |= vars(best) | {"reference": best.recording}
        row |= {"reference_recordist": best.recordist, "reference_licence": best.licence}
    return row


def _cells(one: Detection) -> list[str]:
    shown = relabelled(one)
    name = both_names(shown.scientific_name, shown.common_name)
    return [
        "" if one.id is None else str(one.id),
        f"{one.start:.1f}",
        f"{one.end:.1f}",
        f"{one.starts_at:%Y-%m-%d %H:%M:%S}" if one.starts_at else "",
        one_line(name),
        "-" if one.relabelled_as else f"{one.confidence:.2f}",
        one_line(f"was {one.scientific_name}") if one.relabelled_as else one.review or "",
    ]

"""CSV that stays text when a spreadsheet opens it."""

import csv
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO

from birddb.results import Candidate, Evidence, Identification, Span


def columns_of(kind: Any, *, without: Sequence[str] = ()) -> list[str]:
    """Return a result type's field names."""
    return [field.name for field in dataclasses.fields(kind) if field.name not in without]


_MARKS = ["non_bird", "has_reference"]
IDENTIFICATION_COLUMNS = [
    "file",
    "verdict",
    "rank",
    *columns_of(Candidate, without=["evidence", *_MARKS]),
    *columns_of(Evidence),
    *_MARKS,
]


def identification_rows(answer: Identification) -> Iterator[dict[str, Any]]:
    """Give a row for each candidate with its best evidence, or one row if there is none."""
    shared = {"file": answer.file, "verdict": answer.verdict}
    if not answer.candidates:
        yield shared | {"note": answer.note}
    for rank, candidate in enumerate(answer.candidates, 1):
        best = vars(candidate.evidence[0]) if candidate.evidence else {}
        yield shared | {"rank": rank} | vars(candidate) | best


def write(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], out: TextIO) -> None:
    """Write a header and some rows."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_cell(row.get(column)) for column in columns)


def inert(text: str) -> str:
    """Mark as text what a spreadsheet would run as a formula."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _cell(value: Any) -> Any:
    if isinstance(value, Mapping):
        value = tuple(f"{key}={item}" for key, item in value.items())
    if isinstance(value, tuple):
        value = ";".join(map(_item, value))
    return inert(value) if isinstance(value, str) else value


def _item(item: object) -> str:
    return (
        f"{item.start_s:g}-{item.end_s:g} {item.species}" if isinstance(item, Span) else str(item)
    )

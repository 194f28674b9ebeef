"""The rows of a text table or a workbook, below whichever row is its header."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from birddb.errors import InputError, UsageError
from birddb.names import tidy
from birddb.sources.workbook import WORKBOOK_SUFFIXES, read_sheets

MAX_TABLE_BYTES = 1 << 30
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16"),
    *("cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030"),
)

HeaderScore = Callable[[list[str]], int]


class Table(NamedTuple):
    """Cells as typed, and for each row the file and line that messages cite."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    places: list[str]
    is_tidy: bool = False


def read_cells(path: Path, header_score: HeaderScore, notes: list[str]) -> Table:
    """Return the header and the rows below it that are not empty.

    The header is the early row that `header_score` rates highest, under any separator and on any
    sheet.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        rows = _sheet_rows(path, header_score, notes)
    else:
        rows = _text_rows(path, header_score)
    filled = [(place, cells) for place, cells in rows if any(map(str.strip, cells))]
    if not filled:
        raise InputError(f"{path}: the table is empty.")
    header = list(map(tidy, filled[0][1]))
    keys = list(map(heading_key, header))
    below = [
        (place, cells)
        for place, cells in filled[1:]
        # Joined tables repeat their header.
        if not all(heading_key(cell) == key for cell, key in zip(cells, keys, strict=False))
        or len(cells) < 2
    ]
    return Table(path, header, [cells for _, cells in below], [place for place, _ in below])


def heading_key(heading: str) -> str:
    """Return a heading without its case and punctuation."""
    return re.sub(r"[\W_]", "", tidy(heading)).casefold()


def padded(cells: list[str], width: int) -> list[str]:
    """Give a row as many cells as the header, or raise UsageError if it has more."""
    if any(cell.strip() for cell in cells[width:]):
        raise UsageError(
            f"has {len(cells)} cells under {width} headings. Put quotes around any cell that holds"
            " the separator"
        )
    return cells[:width] + [""] * (width - len(cells))


def padded_rows(table: Table) -> list[list[str]]:
    """Pad every row, for a table that is of no use if one is wrong. Raises InputError then."""
    rows = []
    for place, cells in zip(table.places, table.rows, strict=True):
        try:
            rows.append(padded(cells, len(table.header)))
        except UsageError as error:
            raise InputError(f"{place}: {error}.") from None
    return rows


def _sheet_rows(
    path: Path, header_score: HeaderScore, notes: list[str]
) -> Iterator[tuple[str, list[str]]]:
    sheets = read_sheets(path)
    scores = {
        (name, at): header_score(cells)
        for name, rows in sheets.items()
        for at, cells in enumerate(rows[:_MOST_TITLE_LINES])
    }
    if not scores:
        return
    name, first = max(scores, key=scores.__getitem__)
    if others := [other for other in sheets if other != name]:
        notes.append(f"{path}: read the sheet '{name}', and not: {', '.join(others)}.")
    for number, cells in enumerate(sheets[name][first:], first + 1):
        yield f"{path}, row {number}", cells


def _text_rows(path: Path, header_score: HeaderScore) -> Iterator[tuple[str, list[str]]]:
    text = read_text(path)
    best, separator, header_line = -1, ",", 1
    head = itertools.islice(io.StringIO(text, newline=""), _MOST_TITLE_LINES)
    for number, line in enumerate(head, 1):
        for candidate in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=candidate, skipinitialspace=True))
            if (score := header_score(cells)) > best:
                best, separator, header_line = score, candidate, number
    return _rows(path, text, separator, header_line)


def read_text(path: Path) -> str:
    """Decode a text file, in whichever of the usual encodings it is."""
    import chardet

    with path.open("rb") as file:
        data = file.read(1 << 16)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{path}: is a workbook or an archive. Save it as CSV or XLSX.")
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: is over {MAX_TABLE_BYTES >> 30} GiB. Split the table.")
        data += file.read(MAX_TABLE_BYTES)
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeError:
        raise InputError(
            f"{path}: is not a text table. Save a table as UTF-8 CSV; for audio, give --species."
        ) from None


def _rows(
    path: Path, text: str, separator: str, header_line: int
) -> Iterator[tuple[str, list[str]]]:
    lines = itertools.islice(io.StringIO(text, newline=""), header_line - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = header_line
    try:
        for cells in reader:
            # An unclosed quote takes the rows below it into one cell.
            if any(separator in cell and _swallows_rows(cell) for cell in cells):
                raise csv.Error("a quote is never closed")
            yield f"{path}, line {start}", cells
            start = header_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}. Check the quotes there.") from None


def _swallows_rows(cell: str) -> bool:
    return re.search(r"(?i)[\r\n].*\.(wav|flac|mp3|ogg)\s*([,;\t|]|$)", cell) is not None

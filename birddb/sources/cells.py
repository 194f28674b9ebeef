"""The rows of a delimited text file, below whichever line is its header."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from birddb.errors import InputError

MAX_TABLE_BYTES = 1 << 30
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030"),
)

Row = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""


def read_rows(path: Path, header_score: Callable[[list[str]], int]) -> list[Row]:
    """Return the header and the rows below it that are not empty.

    The header is the early line that `header_score` rates highest, under any separator.
    """
    text = _decode(path)
    best, separator, header_line = -1, ",", 1
    head = itertools.islice(io.StringIO(text, newline=""), _MOST_TITLE_LINES)
    for number, line in enumerate(head, 1):
        for candidate in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=candidate, skipinitialspace=True))
            if (score := header_score(cells)) > best:
                best, separator, header_line = score, candidate, number
    return list(_rows(path, text, separator, header_line))


def _decode(path: Path) -> str:
    import chardet

    with path.open("rb") as file:
        data = file.read(1 << 16)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{path}: is a workbook or an archive. Save the table as CSV.")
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


def _rows(path: Path, text: str, separator: str, header_line: int) -> Iterator[Row]:
    lines = itertools.islice(io.StringIO(text, newline=""), header_line - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = header_line
    try:
        for cells in reader:
            # An unclosed quote takes the rows below it into one cell.
            if any(separator in cell and _swallows_rows(cell) for cell in cells):
                raise csv.Error("a quote is never closed")
            if any(cell.strip() for cell in cells):
                yield start, cells
            start = header_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}. Check the quotes there.") from None


def _swallows_rows(cell: str) -> bool:
    return re.search(r"(?i)[\r\n].*\.(wav|flac|mp3|ogg)\s*([,;\t|]|$)", cell) is not None

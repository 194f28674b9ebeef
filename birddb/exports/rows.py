"""A query's rows, whatever their types, as aligned text, JSON Lines or a spreadsheet's cells."""

import datetime as dt
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from birddb.exports.plain import aligned, one_line, printable

_PAGE_ROWS = 1000
_ASCII, _UNICODE = json.JSONEncoder(), json.JSONEncoder(ensure_ascii=False)


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """Align rows a page at a time, with numbers to the right. A later page may widen a column."""
    rows = iter(rows)
    page = list(itertools.islice(rows, _PAGE_ROWS))
    sides = [">" if any(_is_number(row[at]) for row in page) else "" for at in range(len(columns))]
    widest = [""] * len(columns)
    page.insert(0, columns)
    while page:
        cells = [[one_line(_text(value)) for value in row] for row in page]
        yield "\n".join(aligned(sides, [widest, *cells])[2:])
        widest = [max(column, key=cell_len) for column in zip(widest, *cells, strict=True)]
        page = list(itertools.islice(rows, _PAGE_ROWS))


def json_line(columns: Sequence[str], row: Sequence[Any]) -> str:
    """Write a row as one object, in ASCII."""
    return _json(dict(zip(columns, row, strict=True)), _ASCII)


def cells(columns: Sequence[str], row: Sequence[Any], *, for_terminal: bool) -> dict[str, Any]:
    """Give a row for `spreadsheet.write`, which must not take a negative number for a formula."""
    texts = (printable(_text(value)) if for_terminal else _text(value) for value in row)
    return {
        column: Decimal(text) if _is_number(value) and text.startswith("-") else text
        for column, value, text in zip(columns, row, texts, strict=True)
    }


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case Decimal():
            return format(value, "f")
        case bool():
            return "true" if value else "false"
        case float():
            return repr(value) if math.isfinite(value) else json.dumps(value)
        case dt.date() | dt.time():
            return value.isoformat()
        case bytes():
            return r"\x" + value.hex()
        case list() | dict():
            return _json(value, _UNICODE)
    return str(value)


def _json(value: Any, encoder: json.JSONEncoder) -> str:
    """Write JSON that keeps every digit of a Decimal, which `json` has no way to do."""
    if isinstance(value, dict):
        members = (f"{encoder.encode(key)}: {_json(item, encoder)}" for key, item in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_json(item, encoder) for item in value) + "]"
    if value is None:
        return "null"
    text = _text(value)
    # JSON has no NaN or Infinity, so those are strings, as in PostgreSQL's own to_json.
    if isinstance(value, bool) or (_is_number(value) and text[-1].isdigit()):
        return text
    return encoder.encode(text)

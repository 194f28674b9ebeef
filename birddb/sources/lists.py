"""Small tables that steer a job: lists of species, and their thresholds."""

import re
from collections.abc import Mapping
from pathlib import Path

from birddb.errors import InputError
from birddb.names import tidy
from birddb.sources.cells import read_text
from birddb.sources.columns import SPELLINGS, columns_in, lacking, match_columns, table_at
from birddb.sources.values import is_unknown
from birddb.sources.workbook import WORKBOOK_SUFFIXES

_NAMES = {
    "scientific_name": f"{SPELLINGS['scientific_name']} name",
    **{field: SPELLINGS[field] for field in ("genus", "common_name", "species_code")},
}
_THRESHOLDS = {**_NAMES, "threshold": "threshold minconfidence minconf confidence cutoff"}

Listed = tuple[str, ...]
"""The names that one row gives for a species, the surest first."""


def read_species_list(path: Path, notes: list[str]) -> list[Listed]:
    """Read a table with a column of names, or one name a line."""
    table = table_at(path, _NAMES, notes)
    if match_columns(table.header, _NAMES):
        found = _names(columns_in(table, _NAMES, None)[0])
    else:
        rows = [table.header, *table.rows]
        if path.suffix.lower() not in WORKBOOK_SUFFIXES:  # With no header, no separator was found.
            rows = [re.split(r'[\t;,|"]', line) for line in read_text(path).splitlines()]
        found = [tuple(filter(None, map(tidy, cells))) for cells in rows]
    listed = [names for names in found if names and not names[0].startswith("#")]
    if not listed:
        raise InputError(f"{path}: lists no species.")
    return listed


def read_thresholds(path: Path, notes: list[str]) -> list[tuple[Listed, float]]:
    """Read each species' least confidence. A species with an empty cell has none of its own."""
    table = table_at(path, _THRESHOLDS, notes)
    columns, _ = columns_in(table, _THRESHOLDS, None, needs=["threshold"])
    if not columns.keys() & _NAMES.keys():
        raise lacking(table, "species")
    found = []
    for place, names, text in zip(table.places, _names(columns), columns["threshold"], strict=True):
        if is_unknown(text):
            continue
        if not names:
            raise InputError(f"{place}: the threshold has no species. Name one, or delete the row.")
        try:
            found.append((names, _share(text)))
        except ValueError:
            raise InputError(
                f"{place}: threshold '{text[:60]}' is not between 0 and 1. Write it as 0.8 or 80%."
            ) from None
    return found


def _names(columns: Mapping[str, list[str]]) -> list[Listed]:
    cells = {field: columns[field] for field in _NAMES if field in columns}
    if "genus" in cells and "scientific_name" in cells:
        pairs = zip(cells.pop("genus"), cells["scientific_name"], strict=True)
        cells["scientific_name"] = [n if " " in n else f"{g} {n}".strip() for g, n in pairs]
    return [tuple(filter(None, row)) for row in zip(*cells.values(), strict=True)]


def _share(text: str) -> float:
    value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not 0 <= value <= 1:
        raise ValueError(text)
    return round(value, 10)

"""The species of an eBird or Clements taxonomy."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from birddb.errors import InputError
from birddb.names import name_key, tidy
from birddb.sources.cells import heading_key, padded_rows
from birddb.sources.columns import lacking, match_columns, table_at
from birddb.sources.metadata import known_text

_SPELLINGS = {
    "scientific_name": "sciname scientificname",
    "common_name": "primarycomname commonname comname englishname",
    "code": "speciescode ebirdspeciescode ebirdcode",
    "category": "category",
    "family": "familysciname family",
    "order": "order1 order",
    "report_as": "reportas",
}
_FORMS = ("issf", "form", "intergrade", "domestic", "subspecies", "group")


class Taxon(NamedTuple):
    """A species. `other_names` has the names and codes of the forms that are reported as it."""

    scientific_name: str
    common_name: str | None
    code: str | None
    family: str | None
    order: str | None
    other_names: tuple[str, ...]


def read_taxonomy(path: Path) -> list[Taxon]:
    """Return each species of a CSV or XLSX taxonomy, or raise InputError."""
    rows = _rows(path)
    species = {name_key(row["scientific_name"]): row for row in rows if _category(row) == "species"}
    if not species:
        raise InputError(f"{path}: lists no species. Give an eBird or Clements taxonomy.")
    by_code = {row["code"]: key for key, row in species.items() if row.get("code")}
    others: dict[str | None, list[str | None]] = defaultdict(list)
    for row in rows:
        if _category(row).startswith(_FORMS):
            # Clements has no such column, but a form's name begins with that of its species.
            binomial = name_key(" ".join(row["scientific_name"].split()[:2]))
            key = by_code.get(row["report_as"]) if "report_as" in row else binomial
            others[key] += [row.get(field) for field in ("scientific_name", "common_name", "code")]
    taxa = []
    for key, row in species.items():
        own = row["scientific_name"], row.get("common_name") or None, row.get("code") or None
        family = re.sub(r" ?\(.*", "", row.get("family", ""))
        names = dict.fromkeys(name for name in others[key] if name and name not in own)
        taxa.append(Taxon(*own, family or None, row.get("order") or None, tuple(names)))
    return taxa


def _category(row: dict[str, str]) -> str:
    return heading_key(unicodedata.normalize("NFKC", row["category"]))


def _rows(path: Path) -> list[dict[str, str]]:
    table = table_at(path, _SPELLINGS, [])
    # Clements puts the edition into some headings.
    header = [re.sub(r"(?i)\bv?\d{4}\b", "", heading) for heading in table.header]
    columns = match_columns(header, _SPELLINGS)
    for field, heading in (("scientific_name", "SCI_NAME"), ("category", "CATEGORY")):
        if field not in columns:
            raise lacking(table, heading, "Give an eBird or Clements taxonomy")
    rows = [
        {field: known_text(tidy(cells[at])) or "" for field, at in columns.items()}
        for cells in padded_rows(table)
    ]
    return [row for row in rows if row["scientific_name"]]

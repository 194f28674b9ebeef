"""Labels and metadata from a table with one row for each audio file."""

import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from birddb.errors import InputError, UsageError
from birddb.names import species_name, tidy
from birddb.sources import values
from birddb.sources.cells import read_rows
from birddb.sources.record import Metadata, Reading, Record

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})

# Each field's spellings, without case or punctuation. Where a table has two, the earlier wins.
SPELLINGS = {
    "file": "file path filepath filename audiofile audiopath soundfile",
    "scientific_name": "scientificname latinname sciname species speciesname taxon label",
    "common_name": "commonname englishname vernacularname",
    "background_species": "backgroundspecies background otherspecies also",
    "latitude": "latitude lat decimallatitude latitudedeg",
    "longitude": "longitude lon lng long decimallongitude longitudedeg",
    "elevation": "elevation elevationm altitude altitudem alt elev",
    "date": "date recordedon eventdate datetime timestamp",
    "time": "time localtime eventtime timeofday",
    "sound_type": "soundtype type vocalizationtype vocalisationtype",
    "recordist": "recordist recordedby author rec",
    "licence": "licence license lic",
}

Value = TypeVar("Value")


def read_table(path: Path, reading: Reading) -> None:
    """Add a table's rows to `reading`. Audio paths are relative to the table's folder."""
    rows = read_rows(path, lambda cells: len(_match_columns(cells)))
    if not rows:
        raise InputError(f"{path}: the table is empty.")
    table = _Table(path, [tidy(cell) for cell in rows[0][1]], [row for _, row in rows[1:]], reading)
    if len(rows) == 1:
        raise InputError(f"{path}: the table has a header but no rows.")
    for line, cells in rows[1:]:
        try:
            if _match_columns(cells) != table.columns:  # Joined tables repeat their header.
                reading.records.append(table.record(f"{path}, line {line}", cells))
        except UsageError as error:
            reading.fail(InputError(f"{path}, line {line}: {error}."))


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


_FIELD_OF = {
    spelling: (field, rank)
    for field, spellings in SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
}


def _match_columns(header: list[str]) -> dict[str, int]:
    """Return the position of each field that a header has."""
    keys = map(_key, header)
    found = [(*_FIELD_OF[key], at) for at, key in enumerate(keys) if key in _FIELD_OF]
    return {field: at for field, _, at in sorted(found, reverse=True)}


class _Table:
    """A table's columns, and the conventions that only a whole column shows."""

    def __init__(
        self, path: Path, header: list[str], rows: list[list[str]], reading: Reading
    ) -> None:
        self.folder = path.parent
        self.header = header
        self.columns = _match_columns(header)
        self.notes = reading.notes
        self._check_header(path)
        self.day_first = values.day_comes_first(self._cell(row, "date") for row in rows)
        self.fractions = values.times_are_fractions(self._cell(row, "time") for row in rows)
        self.decimal_mark = values.decimal_mark_of(
            self._cell(row, axis) for row in rows for axis in ("latitude", "longitude")
        )

    def record(self, place: str, cells: list[str]) -> Record:
        """Read one row, or raise UsageError."""
        if any(cell.strip() for cell in cells[len(self.header) :]):
            raise UsageError(
                f"has {len(cells)} cells under {len(self.header)} headings. Put quotes around"
                " any cell that holds the separator"
            )
        if not self._cell(cells, "file"):
            raise UsageError("names no file")
        species = self._text(cells, "scientific_name")
        if "scientific_name" not in self.columns:
            species = self._text(cells, "common_name")
        if species is None:
            raise UsageError(f"names no species for {self._cell(cells, 'file')}")
        if genus := self._genus(cells, species):
            species = f"{genus} {species}"
        background = None
        if "background_species" in self.columns:
            names = re.split(r"[;,|]", self._cell(cells, "background_species"))
            names = [name.strip(" []'\"_") for name in names]
            background = tuple(species_name(name) for name in names if not values.is_unknown(name))
        return Record(
            path=self._audio_path(cells[self.columns["file"]].strip()),
            root=self.folder,
            species=species_name(species),
            source="table",
            common_name=self._text(cells, "common_name"),
            background=background,
            metadata=self._metadata(place, cells),
            original={
                heading: tidy(cell)
                for heading, cell in zip(self.header, cells, strict=False)
                if heading
            },
            cited_at=place,
        )

    def _check_header(self, path: Path) -> None:
        has = self.columns.keys()
        for needed, enough in (("file", "file"), ("scientific_name", "common_name")):
            if not {needed, enough} & has:
                raise InputError(
                    f"{path}: has no '{needed}' column. Its headings are:"
                    f" {', '.join(self.header)[:200]}."
                )
        keys = list(map(_key, self.header))
        for at in self.columns.values():
            if keys.count(keys[at]) > 1:
                raise InputError(f"{path}: has two '{self.header[at]}' columns. Rename one.")
        used = set(self.columns.values())
        unused = [name for at, name in enumerate(self.header) if name and at not in used]
        if unused := [name for name in unused if _key(name) != "genus"]:
            self.notes.append(f"{path}: columns kept as text but not used: {', '.join(unused)}.")

    def _metadata(self, place: str, cells: list[str]) -> Metadata:
        def parsed(field: str, text: str, parse: Callable[[str], Value | None]) -> Value | None:
            try:
                return parse(text)
            except ValueError as cause:
                self.notes.append(f"{place}: {field} '{text[:60]}' {cause}. Taken as unknown.")
                return None

        found = Metadata()
        if {"latitude", "longitude"} & self.columns.keys():
            north, east = self._cell(cells, "latitude"), self._cell(cells, "longitude")
            latitude = parsed("latitude", north, lambda t: values.parse_coordinate(t, "latitude"))
            longitude = parsed("longitude", east, lambda t: values.parse_coordinate(t, "longitude"))
            if values.is_unknown(north) != values.is_unknown(east):
                self.notes.append(f"{place}: only one coordinate is given. Taken as unknown.")
            if latitude is None or longitude is None:
                latitude = longitude = None
            found.update({"latitude": latitude, "longitude": longitude})
        if "elevation" in self.columns:
            found["elevation_m"] = parsed(
                "elevation",
                self._cell(cells, "elevation"),
                lambda text: values.parse_elevation(text, self.decimal_mark),
            )
        day, clock = values.split_timestamp(self._cell(cells, "date"))
        if "date" in self.columns:
            found["recorded_on"] = parsed(
                "date", day, lambda t: values.parse_date(t, self.day_first)
            )
        own_cell = self._cell(cells, "time")
        if not values.is_unknown(own_cell):
            clock = values.split_timestamp(own_cell)[1] or own_cell
        if clock or "time" in self.columns:
            found["local_time"] = parsed(
                "time", clock, lambda t: values.parse_time(t, self.fractions)
            )
            found["utc_offset_min"] = None
        for field in ("sound_type", "recordist", "licence"):
            if field in self.columns:
                found[field] = self._text(cells, field)
        return found

    def _genus(self, cells: list[str], species: str) -> str | None:
        """Return the genus, where it has its own column and `species` is a bare epithet."""
        for heading, cell in zip(self.header, cells, strict=False):
            if _key(heading) == "genus" and " " not in species and not values.is_unknown(cell):
                return tidy(cell)
        return None

    def _audio_path(self, text: str) -> Path:
        """Find a file whose name may have come from Windows or macOS."""
        name = os.path.expanduser(text.replace("\0", ""))
        spellings = [name, name.replace("\\", "/")]
        spellings += [unicodedata.normalize(form, spellings[1]) for form in ("NFC", "NFD")]
        paths = [self.folder / spelling for spelling in dict.fromkeys(spellings)]
        return next(filter(os.path.exists, paths), paths[0]) if len(paths) > 1 else paths[0]

    def _cell(self, cells: list[str], field: str) -> str:
        at = self.columns.get(field, len(cells))
        return tidy(cells[at]) if at < len(cells) else ""

    def _text(self, cells: list[str], field: str) -> str | None:
        text = self._cell(cells, field)
        # birddb's own CSV puts a quote before what a spreadsheet would run.
        return None if values.is_unknown(text) else re.sub(r"^'(?=[=+@-])", "", text)

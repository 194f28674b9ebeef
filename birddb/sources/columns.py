"""Which heading of a table holds which field."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from birddb.errors import InputError, UsageError
from birddb.names import tidy
from birddb.sources.cells import Table, heading_key, padded_rows, read_cells

# Each field's spellings, without case or punctuation. Where a table has two, the earlier wins.
SPELLINGS = {
    "file": "file path filepath filename audiofile audiopath soundfile soundfiles",
    "scientific_name": "scientificname latinname sciname species speciesname taxon label"
    " specificepithet",
    "genus": "genus",
    "common_name": "commonname englishname vernacularname",
    "species_code": "speciescode ebirdcode",
    "annotation": "annotation",
    "background_species": "backgroundspecies background otherspecies also secondarylabels",
    "latitude": "latitude lat decimallatitude latitudedeg latituden latn latitudedd latdd"
    " latitudewgs84",
    "longitude": "longitude lon lng long decimallongitude longitudedeg longitudee lone longe"
    " longitudedd londd longdd longitudewgs84",
    "elevation": "elevation elevationm altitude altitudem alt elev elevationft altitudeft",
    "date": "date recordedon eventdate datetime timestamp dateutc datetimeutc timestamputc",
    "time": "time localtime eventtime timeofday timeutc",
    "sound_type": "soundtype type vocalizationtype vocalisationtype",
    "recordist": "recordist recordedby author rec",
    "licence": "licence license lic",
    "catalogue_id": "catalogueid xcid xcnumber xenocantoid",
    "start": "starts starttimes begintimes startsec onsets start starttime begintime onset",
    "end": "ends endtimes endsec offsets end endtime offset",
}
NAME_FIELDS = ("scientific_name", "common_name", "species_code", "annotation")


class Layout(NamedTuple):
    """How one program's tables differ from the usual.

    Attributes:
        marks: The headings that give it away.
        spellings: Those that replace the usual ones, by field.
        known: Headings that are of no use, but are no mistake.
        scattered: Whether audio may be anywhere near, under a name other than the one given.
        window_s: The length of the spans, where only their ends are given.
    """

    marks: str = ""
    spellings: Mapping[str, str] = {}
    known: str = ""
    scattered: bool = False
    window_s: float | None = None


def check_mapping(mapping: Mapping[str, str]) -> None:
    """Refuse a user's mapping of fields to headings that names no field."""
    for field in mapping:
        if field not in SPELLINGS:
            raise UsageError(f"'{field}' is not a field. Map one of: {', '.join(SPELLINGS)}.")


def match_columns(header: list[str], spellings: Mapping[str, str]) -> dict[str, int]:
    """Return the position of each field that a header has."""
    positions: dict[str, int] = {}
    for at, heading in enumerate(header):
        positions.setdefault(heading_key(heading), at)
    found = {}
    for field, keys in spellings.items():
        if key := next((key for key in keys.split() if key in positions), None):
            found[field] = positions[key]
    return found


def table_at(path: Path, spellings: Mapping[str, str], notes: list[str]) -> Table:
    """Read a table, whose header is the early row that has most of these fields."""
    try:
        return read_cells(path, lambda cells: len(match_columns(cells, spellings)), notes)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def choose_columns(table: Table, layout: Layout, mapping: Mapping[str, str]) -> dict[str, int]:
    """Return the position of each field. The user's `mapping` outranks the usual spellings."""
    keys = list(map(heading_key, table.header))
    mapped = {}
    for field, heading in mapping.items():
        if heading in table.header:
            mapped[field] = table.header.index(heading)
        elif heading_key(heading) and heading_key(heading) in keys:
            mapped[field] = keys.index(heading_key(heading))
        else:
            raise lacking(table, heading, f"Correct --column {field}={heading}")
    free = ["" if at in mapped.values() else name for at, name in enumerate(table.header)]
    usual = match_columns(free, {**SPELLINGS, **layout.spellings})
    columns = usual | mapped
    for field, at in columns.items():
        twins = table.header.count(table.header[at]) if field in mapped else keys.count(keys[at])
        if twins > 1:
            raise InputError(f"{table.path}: has two '{table.header[at]}' columns. Rename one.")
    if "background_species" in columns:  # warbleR numbers the columns after the first.
        pattern = re.escape(keys[columns["background_species"]]) + r"\d+"
        more = [at for at, key in enumerate(keys) if re.fullmatch(pattern, key)]
        columns |= {f"background_species {at}": at for at in more}
    return columns


def columns_in(
    table: Table, spellings: Mapping[str, str], notes: list[str] | None, needs: Sequence[str] = ()
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Return each field's tidy cells, and its heading's key. Other columns are noted."""
    layout = Layout(spellings={**dict.fromkeys(SPELLINGS, ""), **spellings})
    positions = choose_columns(table, layout, {})
    for field in needs:
        if field not in positions:
            raise lacking(table, field)
    unused = [name for at, name in enumerate(table.header) if name and at not in positions.values()]
    if unused and notes is not None:
        notes.append(f"{table.path}: columns not used: {', '.join(unused)}.")
    rows = padded_rows(table)
    return (
        {field: [tidy(row[at]) for row in rows] for field, at in positions.items()},
        {field: heading_key(table.header[at]) for field, at in positions.items()},
    )


def lacking(
    table: Table, name: str, advice: str = "Add one, or rename the column that holds it"
) -> InputError:
    """Make the error for a column that a table does not have."""
    headings = ", ".join(table.header)[:200]
    return InputError(
        f"{table.path}: has no '{name}' column. Its headings are: {headings}. {advice}."
    )


def unused_remark(table: Table, layout: Layout, columns: Mapping[str, int]) -> str | None:
    """Name the columns that give no field, and the field that each may have been meant for."""
    missing = {
        key: field
        for field, keys in SPELLINGS.items()
        if field not in columns and field not in layout.spellings
        for key in keys.split()
    }
    unused = []
    for at, heading in enumerate(table.header):
        key = heading_key(heading)
        if key and at not in columns.values() and key not in layout.known.split():
            near = key not in missing and difflib.get_close_matches(key, missing, 1, 0.8)
            unused.append(f"{heading} (did you mean {missing[near[0]]}?)" if near else heading)
    return f"columns kept as text but not used: {', '.join(unused)}." if unused else None

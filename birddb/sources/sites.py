"""A table of the sites where recorders stand, and which of them a file belongs to."""

import datetime as dt
import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from birddb.context import Context, parse_zone
from birddb.errors import InputError, UsageError
from birddb.names import first_of, tidy
from birddb.sources.cells import heading_key
from birddb.sources.columns import SPELLINGS, columns_in, table_at
from birddb.sources.metadata import known_text, read_metadata
from birddb.sources.record import context_of

_SPELLINGS = {
    "site": "site sitename siteid sitecode station stationname stationid location locationname"
    " locationid locality plot point name id",
    **{field: SPELLINGS[field] for field in ("latitude", "longitude", "elevation")},
    "timezone": "timezone tz zone utcoffset",
    "pattern": f"pattern glob filepattern folder directory dir prefix {SPELLINGS['file']} files",
}


class Site(NamedTuple):
    """A site's name, and its place and the zone of its recorder's clock."""

    name: str
    context: Context


class Sites:
    """The rows of a table of sites. Remarks on it go to `notes`."""

    def __init__(self, path: Path, notes: list[str]) -> None:
        self.path = path
        table = table_at(path, _SPELLINGS, notes)
        columns, headings = columns_in(table, _SPELLINGS, notes, needs=["site"])
        metadata = read_metadata(columns, table.places, notes, headings)
        self._above = Path(os.path.abspath(path)).parent.parent
        self._all: dict[str, set[Site]] = defaultdict(set)
        self._named: dict[str, set[Site]] = defaultdict(set)
        self._literal: dict[str, set[Site]] = defaultdict(set)
        self._globs: list[tuple[re.Pattern[str], Site]] = []
        blank = [""] * len(metadata)
        cells = (columns.get(field, blank) for field in ("site", "timezone", "pattern"))
        for place, row, name, zone, pattern in zip(table.places, metadata, *cells, strict=True):
            if not name:
                raise InputError(f"{place}: the site has no name. Give it one, or delete the row.")
            site = Site(name, replace(context_of(row), timezone=_zone(zone, place)))
            self._all[_key(name)].add(site)
            if pattern:
                self._add_pattern(pattern, site)
            else:
                self._named[_key(name)].add(site)
                if len(self._named[_key(name)]) > 1:
                    raise InputError(
                        f"{place}: '{name}' has an earlier row that differs. Keep one, or say in"
                        " a 'pattern' column which files each is for."
                    )
        if not self._all:
            raise InputError(f"{path}: lists no sites.")

    def called(self, name: str) -> Site:
        """Return the site of this name, or raise UsageError."""
        found = self._all.get(_key(name), set())
        if len(found) != 1:
            raise UsageError(
                f"{self.path} has {len(found) or 'no'} rows for the site '{name}'. Name one that"
                " it lists once."
            )
        return next(iter(found))

    def of(self, file: Path, folder: Path) -> Site | None:
        """Return the site of a file found in a folder, or raise InputError if several claim it."""
        for found in self._claims(Path(os.path.abspath(file)), Path(os.path.abspath(folder))):
            if len(found) > 1:
                raise InputError(
                    f"{file}: matches several rows of {self.path}"
                    f" ({first_of(sorted(site.name for site in found))}). Tell them apart in a"
                    " 'pattern' column, or give --site."
                )
            if found:
                return next(iter(found))
        return None

    def _claims(self, file: Path, folder: Path) -> Iterator[set[Site]]:
        """Give the sites that claim a file, by the surest rule first."""
        parts = tidy(file.as_posix()).casefold().split("/")
        runs = ["/".join(parts[a:b]) for b in range(1, len(parts) + 1) for a in range(b)]
        # `S1` starts `S1_0600.wav`, but not `S10_0600.wav`.
        name = parts[-1]
        starts = [name[: gap.start()] for gap in re.finditer(r"[\W_]|$", name)][::-1]
        yield {
            *(site for run in runs for site in self._literal.get(run, ())),
            *_first(self._literal.get(start) for start in starts),
            *(site for glob, site in self._globs if any(map(glob.match, runs))),
        }
        inside = [parent for parent in file.parents if parent.is_relative_to(folder)]
        yield {
            *(site for parent in inside for site in self._named.get(_key(parent.name), ())),
            *_first(self._named.get(_key(start)) for start in starts),
        }
        # A folder that holds the table's own, such as `/home`, is no site's.
        outside = (parent for parent in folder.parents if not self._above.is_relative_to(parent))
        yield _first(self._named.get(_key(parent.name)) for parent in outside)

    def _add_pattern(self, text: str, site: Site) -> None:
        pattern = re.sub(r"^(\.\.?/)+", "", text.replace("\\", "/")).rstrip("/_-").casefold()
        self._literal[pattern].add(site)
        if re.search(r"[*?[]", pattern):
            self._globs.append((re.compile(fnmatch.translate(pattern)), site))


def _first(groups: Iterable[set[Site] | None]) -> set[Site]:
    return next(filter(None, groups), set())


def _key(name: str) -> str:
    """Return what `North Ridge`, `north_ridge` and `NorthRidge` share, but not `1-1` and `11`."""
    return "-".join(map(heading_key, re.split(r"(?<=\d)[\W_]+(?=\d)", name))) or name


def _zone(text: str, place: str) -> dt.tzinfo | None:
    if not known_text(text) or text.casefold() == "local":
        return None
    if hours := re.fullmatch(r"([+-]?)(\d\d?)(?:[.,](0+|50*|75))?", text):
        minutes = round(float(f"0.{hours[3] or 0}") * 60)
        text = f"{hours[1] or '+'}{hours[2]}:{minutes:02}"
    try:
        return parse_zone(text.lstrip("'"))
    except UsageError as error:
        raise InputError(f"{place}: {error}") from None

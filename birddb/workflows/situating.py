"""Where and when a field recording was made: from options, a table of sites and the file."""

import bisect
import datetime as dt
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from birddb.context import Context, parse_zone
from birddb.db.field import Whereabouts
from birddb.detections import Detection
from birddb.errors import UsageError
from birddb.names import MAX_NAME_LENGTH, tidy
from birddb.sources.record import filled
from birddb.sources.recorders import with_recorded
from birddb.sources.sites import Site, Sites

# Recorders make such folders themselves, so they tell no site from another.
_RECORDERS_FOLDER = re.compile(r"(?i)data\d?|audio|wav|20\d\d[-_]?\d\d[-_]?\d\d\S*")
_PLACE = ("latitude", "longitude")
_CLOCK = ("local_time", "utc_offset_min", "clock_change_s", "clock_change_min")


@dataclass(frozen=True, kw_only=True)
class Placement:
    """What one pass knows of a file's place and time.

    Attributes:
        stated: What the user said of it.
        context: That, completed from the file.
        site: Its name, if the user gave one.
        folder: What names the site if nothing else does.
    """

    stated: Context
    context: Context
    site: str | None = None
    folder: str | None = None
    notes: tuple[str, ...] = ()

    def key(self) -> str:
        """Spell out the place and time, so that two passes can be compared."""
        local = self.context.localised()
        place = (local.latitude, local.longitude, local.elevation_m)
        values = (*(None if x is None else float(x) for x in place), local.date, local.time)
        return "" if local == Context() else ",".join(map(str, values))

    def whereabouts(self, duration_s: float) -> Whereabouts:
        """Return the place and the time on its clock."""
        local, moment = self.context.localised(), self.context.local_moment()
        offset = moment.utcoffset() if moment else None
        change_s, change_min = _clock_change(moment if local.date else None, duration_s)
        return Whereabouts(
            site=self.site or _position_name(local) or self.folder,
            site_is_named=self.site is not None,
            latitude=local.latitude,
            longitude=local.longitude,
            elevation_m=local.elevation_m,
            recorded_on=local.date,
            local_time=local.time,
            utc_offset_min=None if offset is None else _minutes(offset),
            clock_change_s=change_s,
            clock_change_min=change_min,
        )

    def over(self, known: Whereabouts, duration_s: float, *, file_changed: bool) -> Whereabouts:
        """Update what is known. A file's own word does not undo what a user said before."""
        new, stated = self.whereabouts(duration_s), self.stated
        has_place = stated.latitude is not None
        retimed = stated.time or stated.timezone or (has_place and new.utc_offset_min is not None)
        values: dict[str, Any] = {f.name: getattr(known, f.name) for f in fields(Whereabouts)}
        for names, outranks in (
            (_PLACE, has_place),
            (("elevation_m",), stated.elevation_m is not None),
            (("recorded_on",), stated.date or (retimed and new.local_time)),
            (_CLOCK, retimed),
        ):
            is_news = outranks or file_changed or values[names[0]] is None
            if is_news and getattr(new, names[0]) is not None:
                values |= {name: getattr(new, name) for name in names}
        merged = Whereabouts(**values)
        if self.site:
            return replace(merged, site=self.site, site_is_named=True)
        if known.site_is_named:
            return merged
        return replace(merged, site=_position_name(merged) or known.site or self.folder)


class Placer:
    """Places each file of a batch. Options outrank the table, which outranks the file."""

    def __init__(self, given: Context | None, site: str | None, sites: Sites | None) -> None:
        given = given or Context()
        if isinstance(given.timezone, str):  # Reading a zone's name is slow.
            given = replace(given, timezone=parse_zone(given.timezone))
        self._given = given
        self._sites = sites
        self._site = None
        if site is not None:
            if not 0 < len(tidy(site)) <= MAX_NAME_LENGTH:
                raise UsageError(f"A site's name must be 1 to {MAX_NAME_LENGTH} characters.")
            self._site = sites.called(site) if sites else Site(tidy(site), Context())

    def place(self, file: Path, folder: Path) -> Placement:
        """Place a file that was found in a folder, or raise InputError."""
        site, stated, notes = self._site, self._given, []
        if self._sites and not site and not (site := self._sites.of(file, folder)):
            notes.append(
                f"{file}: matches no site in {self._sites.path}. Name its folder after one, or add"
                " a 'pattern' column."
            )
        if site:
            zone = stated.timezone or site.context.timezone
            place = filled(stated, replace(site.context, timezone=None))
            stated = replace(place, timezone=zone)
        context = with_recorded(stated, file)
        if context.time and not context.local_moment():
            advice = "Give --lat and --lon, or --sites"
            if self._sites:
                advice = f"Give its site a latitude and a longitude in {self._sites.path}"
            notes.append(
                f"{file}: its time is in UTC, and has no local hour without a place. {advice}."
            )
        folders = (tidy(parent.name) for parent in Path(os.path.abspath(file)).parents)
        return Placement(
            stated=stated,
            context=context,
            site=site.name if site else None,
            folder=next((n for n in folders if n and not _RECORDERS_FOLDER.fullmatch(n)), "/"),
            notes=tuple(notes),
        )


def situated(detections: Iterable[Detection], where: Whereabouts) -> list[Detection]:
    """Give events their site, position and local time."""
    return [
        replace(
            one,
            site=where.site,
            latitude=where.latitude,
            longitude=where.longitude,
            starts_at=where.moment_at(one.start),
        )
        for one in detections
    ]


def _position_name(place: Context | Whereabouts) -> str | None:
    if place.latitude is None or place.longitude is None:
        return None
    north, east = round(place.latitude, 3), round(place.longitude, 3)
    return f"{abs(north):.3f}{'NS'[north < 0]} {abs(east):.3f}{'EW'[east < 0]}"


def _clock_change(start: dt.datetime | None, duration_s: float) -> tuple[float | None, int | None]:
    """Return the second at which the local clock changes within a file, and by how many minutes."""
    if start is None or (first := start.utcoffset()) is None:
        return None, None
    instant = start.astimezone(dt.UTC)

    def moved_min(at_s: int) -> int:
        later = (instant + dt.timedelta(seconds=at_s)).astimezone(start.tzinfo)
        return _minutes((later.utcoffset() or dt.timedelta()) - first)

    if not (change_min := moved_min(int(duration_s))):
        return None, None
    seconds = range(int(duration_s) + 1)
    return bisect.bisect_left(seconds, True, key=lambda at_s: moved_min(at_s) != 0), change_min


def _minutes(span: dt.timedelta) -> int:
    return round(span.total_seconds() / 60)

"""Place, time and credits from columns of text. Each distinct text is parsed once."""

import datetime as dt
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from birddb.sources import values
from birddb.sources.record import CREDITS, Metadata

# birddb's own CSV puts a quote before what a spreadsheet would run.
_GUARD = re.compile(r"^'(?=[=+@-])")


def read_metadata(
    columns: Mapping[str, Sequence[str]],
    places: Sequence[str],
    notes: list[str],
    headings: Mapping[str, str] | None = None,
) -> list[Metadata]:
    """Return each row's metadata, and note each value that is ambiguous or impossible.

    Args:
        columns: Tidy text, by field.
        places: How to cite each row.
        notes: Where the remarks go.
        headings: Each field's heading key, which may end in a unit: `ft` or `utc`.
    """
    reader = _Columns(columns, places, notes, headings or {})
    found = reader.place() | reader.moment()
    for field in CREDITS:
        if field in columns:
            found[field] = reader.parsed(field, columns[field], _READERS.get(field, known_text))
    rows = zip(*found.values(), strict=True) if found else [()] * len(places)
    return [cast(Metadata, dict(zip(found, row, strict=True))) for row in rows]


def known_text(text: str) -> str | None:
    """Return a cell's text, or None if it says "unknown"."""
    return None if values.is_unknown(text) else _GUARD.sub("", text)


def listed(text: str) -> list[str]:
    """Split a list, which may be written as a Python literal."""
    items = (item.strip(" []'\"_") for item in re.split(r"[;,|]", text))
    return [item for item in items if not values.is_unknown(item)]


def _sound_type(text: str) -> str | None:
    return known_text(", ".join(listed(text)) if re.match(r"\[['\"\]]", text) else text)


def _licence(text: str) -> str | None:
    return known_text(f"https:{text}" if text.startswith("//") else text)


_READERS = {"sound_type": _sound_type, "licence": _licence}


class _Columns:
    def __init__(
        self,
        columns: Mapping[str, Sequence[str]],
        places: Sequence[str],
        notes: list[str],
        headings: Mapping[str, str],
    ) -> None:
        self._columns = columns
        self._places = places
        self._notes = notes
        self._headings = headings

    def place(self) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        norths, easts = self._texts("latitude"), self._texts("longitude")
        if {"latitude", "longitude"} & self._columns.keys():
            latitudes = self.parsed(
                "latitude", norths, lambda text: values.parse_coordinate(text, "latitude")
            )
            longitudes = self.parsed(
                "longitude", easts, lambda text: values.parse_coordinate(text, "longitude")
            )
            for at, place in enumerate(self._places):
                if (latitudes[at] is None) != (longitudes[at] is None):
                    latitudes[at] = longitudes[at] = None
                    if values.is_unknown(norths[at]) or values.is_unknown(easts[at]):
                        self._notes.append(
                            f"{place}: only one coordinate is given. Taken as unknown."
                        )
            found = {"latitude": latitudes, "longitude": longitudes}
        if "elevation" in self._columns:
            mark = values.decimal_mark_of({*norths, *easts})
            unit = " ft" if self._has_unit("elevation", "ft") else ""
            found["elevation_m"] = self.parsed(
                "elevation",
                self._texts("elevation"),
                lambda text: values.parse_elevation(text + unit * text[-1:].isdigit(), mark),
            )
        return found

    def moment(self) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        split = functools.cache(values.split_timestamp)
        stamps = list(map(split, self._texts("date")))
        if "date" in self._columns:
            days = [day for day, _ in stamps]
            day_first = values.day_comes_first(set(days))
            found["recorded_on"] = self.parsed(
                "date", days, lambda text: values.parse_date(text, day_first)
            )
        own = {
            text: "" if values.is_unknown(text) else split(text)[1] or text
            for text in set(self._texts("time"))
        }
        clocks = [
            own[text] or clock for text, (_, clock) in zip(self._texts("time"), stamps, strict=True)
        ]
        if "time" in self._columns or any(clocks):
            fractions = values.times_are_fractions(own)
            in_utc = self._has_unit("time" if "time" in self._columns else "date", "utc")

            def parse(text: str) -> dt.time | None:
                time = values.parse_time(text, fractions)
                return time.replace(tzinfo=time.tzinfo or dt.UTC) if time and in_utc else time

            found["local_time"] = self.parsed("time", clocks, parse)
            found["utc_offset_min"] = [None] * len(clocks)
        return found

    def parsed(self, field: str, texts: Sequence[str], parse: Callable[[str], Any]) -> list[Any]:
        known: dict[str, Any] = dict.fromkeys(texts)
        causes = {}
        for text in known:
            try:
                known[text] = parse(text)
            except ValueError as cause:
                causes[text] = str(cause)
        cited = defaultdict(list)
        for place, text in zip(self._places, texts, strict=True) if causes else ():
            if text in causes:
                cited[text].append(place)
        for text, (first, *others) in cited.items():
            more = f" here and in {len(others):,} more" if others else ""
            self._notes.append(
                f"{first}: {field} '{text[:60]}' {causes[text]}. Taken as unknown{more}."
            )
        return list(map(known.__getitem__, texts))

    def _texts(self, field: str) -> Sequence[str]:
        return self._columns.get(field) or [""] * len(self._places)

    def _has_unit(self, field: str, unit: str) -> bool:
        return self._headings.get(field, "").endswith(unit)

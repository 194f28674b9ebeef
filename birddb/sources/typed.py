"""A place and a time as a person types them, in options or in a form."""

import datetime as dt
from collections.abc import Callable
from typing import TypeVar

from birddb.context import Context
from birddb.errors import UsageError
from birddb.sources import values

Value = TypeVar("Value")


def typed_context(
    lat: str | None,
    lon: str | None,
    alt: str | None,
    date: str | None,
    time: str | None,
    timezone: str | None,
    *,
    prefix: str = "",
) -> Context:
    """Read them as a table's cells are read, but refuse a bad one, naming it after `prefix`."""

    def parsed(name: str, text: str | None, parse: Callable[[str], Value | None]) -> Value | None:
        try:
            value = parse(text) if text else None
        except ValueError as cause:
            raise UsageError(f"{prefix}{name} '{text}' {cause}.") from None
        if text and value is None:
            raise UsageError(
                f"{prefix}{name} '{text}' gives no value. Leave it out if it is unknown."
            )
        return value

    day, clock = values.split_timestamp(date or "")
    moment: dt.time | None = parsed("time", time or clock, values.parse_time)
    return Context(
        latitude=parsed("lat", lat, lambda text: values.parse_coordinate(text, "latitude")),
        longitude=parsed("lon", lon, lambda text: values.parse_coordinate(text, "longitude")),
        elevation_m=parsed("alt", alt, values.parse_elevation),
        date=parsed("date", day, values.parse_date),
        time=moment,
        timezone=timezone,
    )

"""Options that mean the same in every command."""

import enum
import os
from pathlib import Path
from typing import Annotated

import typer

from birddb.context import Context
from birddb.errors import UsageError


class Format(enum.StrEnum):
    """How results are printed."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _text(name: str, metavar: str, explanation: str) -> object:
    return typer.Option(name, metavar=metavar, help=explanation, show_default=False)


Db = Annotated[str | None, _text("--db", "URL", "A PostgreSQL server, in place of BIRDDB_URL.")]
Output = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="json is one object a line.")
]
PlotFolder = Annotated[
    Path | None,
    typer.Option("--plot", metavar="FOLDER", help="Draw each file's spectrogram with its matches."),
]
MethodName = Annotated[str | None, _text("--method", "METHOD", "The index, if not the default.")]


def _name_model_dir(folder: str | None) -> str | None:
    if folder:
        os.environ["BIRDDB_MODEL_DIR"] = folder
    return folder


ModelDir = Annotated[
    str | None,
    typer.Option(
        "--model-dir",
        metavar="FOLDER",
        help="Where a model's weights are, in place of BIRDDB_MODEL_DIR.",
        callback=_name_model_dir,
    ),
]
Scheduler = Annotated[
    str | None,
    _text("--scheduler", "ADDRESS", "Do the work on a Dask cluster, as in tcp://HOST:8786."),
]
NoContext = Annotated[bool, typer.Option("--no-context", help="Rank on sound alone.")]
Latitude = Annotated[str | None, _text("--lat", "DEGREES", "Latitude; south is negative.")]
Longitude = Annotated[str | None, _text("--lon", "DEGREES", "Longitude; west is negative.")]
Elevation = Annotated[str | None, _text("--alt", "METRES", "Elevation above sea level.")]
Date = Annotated[str | None, _text("--date", "YYYY-MM-DD", "The day of the recording.")]
Time = Annotated[str | None, _text("--time", "HH:MM", "The time of day on the local clock.")]
Zone = Annotated[
    str | None,
    _text("--timezone", "ZONE", "The zone of --time, if not the local one, such as UTC."),
]


def pairs(settings: list[str] | None, usage: str) -> dict[str, str]:
    """Read a repeated option of the form NAME=VALUE."""
    parts = [setting.partition("=") for setting in settings or []]
    if not all(sign for _, sign, _ in parts):
        raise UsageError(usage)
    return {name.strip(): value for name, _, value in parts}


def context_from(
    lat: str | None,
    lon: str | None,
    alt: str | None,
    date: str | None,
    time: str | None,
    timezone: str | None,
) -> Context:
    """Read the place and time options as a table's cells are read, but refuse a bad one."""
    from birddb.sources.typed import typed_context

    return typed_context(lat, lon, alt, date, time, timezone, prefix="--")

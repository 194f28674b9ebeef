"""The commands that add recordings: ingest and fetch."""

import functools
from typing import Annotated, Any, NoReturn

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import count, emit, opened, report, say
from birddb.exports import plain, spreadsheet
from birddb.reports import IngestReport
from birddb.results import Recording


def ingest(
    call: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Tables, annotations, folders or audio files. The format is recognised.",
        ),
    ],
    species: Annotated[
        str | None, typer.Option(metavar="NAME", help="The label for all of the audio.")
    ] = None,
    common_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="That species' common name.")
    ] = None,
    recordist: Annotated[str | None, typer.Option(metavar="NAME", help="Who recorded it.")] = None,
    lat: options.Latitude = None,
    lon: options.Longitude = None,
    alt: options.Elevation = None,
    date: options.Date = None,
    time: options.Time = None,
    timezone: options.Zone = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=HEADING", help="Map a table's column, as in latitude=Breite."),
    ] = None,
    keep_missing: Annotated[
        bool, typer.Option("--keep-missing", help="Keep rows whose audio is absent, as metadata.")
    ] = False,
    non_bird: Annotated[
        bool, typer.Option("--non-bird", help="These are nuisance sounds, to give no_match.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be read, and store nothing.")
    ] = False,
    _model_dir: options.ModelDir = None,
    scheduler: options.Scheduler = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Add labelled recordings to the library.

    Run it again to resume, or to take over corrected labels and metadata. Nothing is added twice.

    Example: birddb ingest wren.wav --species "Troglodytes troglodytes"
    """
    stated: dict[str, Any] = {
        "species": species,
        "common_name": common_name,
        "recordist": recordist,
        "context": options.context_from(lat, lon, alt, date, time, timezone),
        "columns": options.pairs(column, "--column takes FIELD=HEADING, such as latitude=Breite."),
    }
    with opened(call, db) as library:
        result = (
            library.preview(*sources, **stated)
            if dry_run
            else library.ingest(
                *sources,
                **stated,
                keep_missing=keep_missing,
                non_bird=non_bird,
                scheduler=scheduler,
            )
        )
    if isinstance(result, IngestReport):
        _finish(result, output)
    columns = spreadsheet.columns_of(Recording, without=["id", "duration_s"])
    emit(output, result.recordings, table=lambda rows: [plain.preview(rows)], columns=columns)
    report(result.notes, result.failures)
    absent = sum(not recording.has_audio for recording in result.recordings)
    say(
        f"Read {count(len(result.recordings), 'record')}, {absent:,} with no audio. Stored nothing."
    )
    raise typer.Exit(1 if result.failures else 0)


def fetch(
    call: typer.Context,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="In Xeno-canto's search tags.")],
    to: Annotated[
        str, typer.Option(metavar="FOLDER", help="Where the audio is to stay.")
    ] = "xeno-canto",
    limit: Annotated[int | None, typer.Option(min=1, help="The most recordings to take.")] = None,
    _model_dir: options.ModelDir = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Download a Xeno-canto query and ingest it, with your key in XENO_CANTO_KEY.

    Run it again to resume.

    Example: birddb fetch 'sp:"turdus merula" q:A' --limit 20
    """
    with opened(call, db) as library:
        result = library.fetch(query, to, limit=limit)
    _finish(result, output)


def _finish(result: IngestReport, output: Format) -> NoReturn:
    for change in result.relabelled:
        say(f"note: {change}")
    report(result.notes, result.failures)
    columns = spreadsheet.columns_of(IngestReport)
    emit(output, [result], table=functools.partial(map, _summary), columns=columns)
    raise typer.Exit(1 if result.failures else 0)


def _summary(result: IngestReport) -> str:
    others = {
        "kept as metadata alone": result.metadata_only,
        "updated": result.updated,
        "unchanged": result.unchanged,
        "already given": result.duplicates,
        "removed earlier and left out": result.still_removed,
        "failed": len(result.failures),
    }
    rest = [f"{number:,} {outcome}" for outcome, number in others.items() if number]
    return "; ".join([f"Added {count(result.added, 'recording')}", *rest]) + "."

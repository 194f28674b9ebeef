"""The commands on field recordings."""

import contextlib
import datetime as dt
import enum
import functools
import sys
from pathlib import Path
from typing import Annotated, cast

import typer

from birddb.cli import options
from birddb.cli.events import EventFormat, EventOutput, OutputFolder, emit_events
from birddb.cli.options import Format
from birddb.cli.shell import count, emit, opened, say
from birddb.cli.tally import Tally
from birddb.detections import ReviewFilter, Run
from birddb.errors import UsageError
from birddb.exports import spreadsheet
from birddb.exports.runs import runs_table

commands = typer.Typer()

Clips = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Cut each event, into a folder a species.")
]
Species = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this species. Repeat it for more.")
]


class Reviewed(enum.StrEnum):
    """What a person has made of a detection."""

    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    RELABELLED = "relabelled"
    UNREVIEWED = "unreviewed"
    ALL = "all"


class Order(enum.StrEnum):
    """How stored detections are sorted."""

    TIME = "time"
    CONFIDENCE = "confidence"


@commands.command()
def detect(
    call: typer.Context,
    audio: Annotated[list[str], typer.Argument(metavar="AUDIO...", help="Files or folders.")],
    site: Annotated[
        str | None, typer.Option(metavar="NAME", help="The site of all the files.")
    ] = None,
    sites: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Each site's place and time zone.")
    ] = None,
    lat: options.Latitude = None,
    lon: options.Longitude = None,
    alt: options.Elevation = None,
    date: options.Date = None,
    time: options.Time = None,
    timezone: options.Zone = None,
    no_context: options.NoContext = False,
    species: Species = None,
    species_list: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only the species that this file lists.")
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="P", help="The least that an event needs.")
    ] = None,
    thresholds: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="What some species need instead.")
    ] = None,
    all_species: Annotated[
        bool, typer.Option("--all-species", help="Also report species that only BirdNET knows.")
    ] = False,
    no_skip: Annotated[
        bool, typer.Option("--no-skip", help="Run a model on the quiet stretches too.")
    ] = False,
    no_store: Annotated[
        bool, typer.Option("--no-store", help="Analyse every file, and store nothing.")
    ] = False,
    method: options.MethodName = None,
    _model_dir: options.ModelDir = None,
    scheduler: options.Scheduler = None,
    output: EventOutput = EventFormat.TABLE,
    folder: OutputFolder = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Draw each file with its events.")
    ] = None,
    clips: Clips = None,
    db: options.Db = None,
) -> None:
    """Find who sings when in field recordings, and store the events.

    Run it again after an interruption, and it analyses only what is left.

    Example: birddb detect season/ --sites sites.csv --format raven --output tables/
    """
    from birddb.workflows.detecting import LEAST_CONFIDENCE

    named: list[str | Path] = [*(species or []), *filter(None, [species_list])]
    with opened(call, db) as library, _above_the_bar():
        tally = Tally(library, plot=plot, clips=clips)
        results = library.detect_many(
            audio,
            context=options.context_from(lat, lon, alt, date, time, timezone),
            method=method,
            use_context=not no_context,
            min_confidence=LEAST_CONFIDENCE if min_confidence is None else min_confidence,
            species=named or None,
            thresholds=thresholds,
            all_species=all_species,
            skip_quiet=not no_skip,
            site=site,
            sites=sites,
            store=not no_store,
            scheduler=scheduler,
        )
        emit_events(output, tally.events(results), folder, sources=audio, analysed=tally.files)
    tally.conclude()


@commands.command()
def detections(
    call: typer.Context,
    species: Species = None,
    site: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this site. Repeat it for more.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(metavar="PATH", help="Only this file or folder.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="The first day, or a date and time.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day, or a date and time.")
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="P", help="The least confidence.")
    ] = None,
    review: Annotated[
        Reviewed | None, typer.Option(case_sensitive=False, help="By default, all but rejected.")
    ] = None,
    run: Annotated[
        int | None, typer.Option(metavar="ID", help="This run, in place of each file's latest.")
    ] = None,
    order: Annotated[Order, typer.Option(case_sensitive=False, help="How to sort.")] = Order.TIME,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="At most this many.")
    ] = None,
    output: EventOutput = EventFormat.TABLE,
    folder: OutputFolder = None,
    clips: Clips = None,
    db: options.Db = None,
) -> None:
    """List or export stored detections, and cut their clips.

    Example: birddb detections --species "Tawny Owl" --order confidence --limit 20 --clips owls/
    """
    with opened(call, db, streams=True) as library:
        tally = Tally(library, plot=None, clips=clips)
        chosen = functools.partial(
            library.detections,
            species=species,
            site=site,
            file=file,
            since=_moment("--since", since),
            until=_moment("--until", until),
            min_confidence=min_confidence,
            review=cast(ReviewFilter | None, review and review.value),
            run=run,
            order=order.value,
            limit=limit,
        )
        emit_events(output, tally.counted(chosen()), folder)
        tally.cut(chosen())
    tally.conclude()


@commands.command()
def runs(
    call: typer.Context,
    drop: Annotated[
        int | None, typer.Option(metavar="ID", help="Delete this run. Reviews stay.")
    ] = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """List the stored runs of detect, or delete one.

    Example: birddb runs --drop 2
    """
    with opened(call, db) as library:
        found = library.runs()
        if drop is not None:
            library.drop_run(drop)
            for run in (run for run in found if run.id == drop):
                say(
                    f"Dropped run {drop}, with its {count(run.detections, 'detection')} in"
                    f" {count(run.files, 'file')}. Each file falls back on its newest other run, if"
                    " it has one. Reviews and audio stay."
                )
            found = library.runs()
    emit(output, found, table=lambda rows: [runs_table(rows)], columns=spreadsheet.columns_of(Run))


def _above_the_bar() -> contextlib.AbstractContextManager[object]:
    """On a terminal, print through stderr, for whose lines the progress bar makes room."""
    shares = sys.stdout.isatty() and sys.stderr.isatty()
    return contextlib.redirect_stdout(sys.stderr) if shares else contextlib.nullcontext()


def _moment(option: str, text: str | None) -> dt.date | None:
    from birddb.sources import values

    if text is None:
        return None
    day, clock = values.split_timestamp(text)
    try:
        date, time = values.parse_date(day), values.parse_time(clock)
    except ValueError as cause:
        raise UsageError(f"{option} '{text}' {cause}.") from None
    if date is None:
        raise UsageError(f"{option} '{text}' gives no date; write YYYY-MM-DD.")
    return dt.datetime.combine(date, time) if time else date

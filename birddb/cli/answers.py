"""The commands that ask the library: identify, evaluate and demo."""

import enum
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import emit, opened, progress_bar, report, say, show, utf8_out
from birddb.errors import InputError
from birddb.exports import lifeclef, plain, scores, spreadsheet
from birddb.results import Identification


class AnswerFormat(enum.StrEnum):
    """How identifications are printed."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    LIFECLEF = "lifeclef"


def identify(
    call: typer.Context,
    audio: Annotated[list[str], typer.Argument(metavar="AUDIO...", help="Files or folders.")],
    lat: options.Latitude = None,
    lon: options.Longitude = None,
    alt: options.Elevation = None,
    date: options.Date = None,
    time: options.Time = None,
    timezone: options.Zone = None,
    no_context: options.NoContext = False,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    all_species: Annotated[
        bool, typer.Option("--all-species", help="Also offer species that only BirdNET knows.")
    ] = False,
    method: options.MethodName = None,
    _model_dir: options.ModelDir = None,
    scheduler: options.Scheduler = None,
    output: Annotated[
        AnswerFormat,
        typer.Option(
            "--format", case_sensitive=False, help="json is one object a line; lifeclef is a run."
        ),
    ] = AnswerFormat.TABLE,
    plot: options.PlotFolder = None,
    db: options.Db = None,
) -> None:
    """Rank the species in audio files, with the evidence for each.

    Example: birddb identify dawn.wav --lat 18.15 --lon -66.99 --time 06:10
    """
    context = options.context_from(lat, lon, alt, date, time, timezone)
    failures = []

    def fail(error: InputError) -> None:
        failures.append(error)
        say(f"error: {error}")

    def answered(results: Iterable[Identification | InputError]) -> Iterator[Identification]:
        for result in results:
            if isinstance(result, InputError):
                fail(result)
                continue
            yield result
            if plot is not None:
                try:
                    say(f"Drew {library.plot_identification(result, plot)}")
                except InputError as error:
                    fail(error)

    with opened(call, db, streams=True) as library:
        results = library.identify_many(
            audio,
            context=context,
            use_context=not no_context,
            top=top,
            method=method,
            all_species=all_species,
            scheduler=scheduler,
        )
        if output is AnswerFormat.LIFECLEF:
            lifeclef.write(answered(results), library.lifeclef_classes(), utf8_out())
        else:
            emit(
                Format(output),
                answered(results),
                table=functools.partial(map, plain.identification),
                columns=spreadsheet.IDENTIFICATION_COLUMNS,
                rows=spreadsheet.identification_rows,
            )
    raise typer.Exit(1 if failures else 0)


def evaluate(
    call: typer.Context,
    table: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help="Labelled queries, as for ingest.")
    ] = None,
    no_context: options.NoContext = False,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="P", help="The least that an event needs, as in detect."
        ),
    ] = None,
    method: options.MethodName = None,
    _model_dir: options.ModelDir = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Measure accuracy on labelled queries, or by cross-validation.

    With no table, each recordist's recordings are held out of the library in turn. CSV gives the
    figures for each species. Queries with annotated spans also score the events of detect.

    Example: birddb evaluate queries.csv --no-context
    """
    from birddb.workflows.detecting import LEAST_CONFIDENCE

    with opened(call, db) as library:
        result = library.evaluate(
            table,
            use_context=not no_context,
            method=method,
            min_confidence=LEAST_CONFIDENCE if min_confidence is None else min_confidence,
        )
    report(result.notes, result.failures)
    emit(
        output,
        [result],
        table=functools.partial(map, scores.table),
        columns=scores.columns(result),
        rows=scores.rows,
    )
    raise typer.Exit(1 if result.failures else 0)


def demo(
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Leave the audio and tables in a new folder."),
    ] = None,
) -> None:
    """Try birddb on synthetic songs, in a throwaway library.

    Example: birddb demo
    """
    from birddb.demo import run_demo

    with progress_bar() as progress:
        lines = list(run_demo(keep, progress))
    show("\n".join(lines))

"""The `similar` command."""

from collections.abc import Iterable
from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import emit, opened, say
from birddb.exports import plain, spreadsheet
from birddb.results import Place


def similar(
    call: typer.Context,
    clip: Annotated[str, typer.Argument(metavar="CLIP", help="An audio file.")],
    start: Annotated[float, typer.Option(metavar="SECONDS", help="Where the sound begins.")] = 0,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Where it ends.")] = None,
    top: Annotated[int, typer.Option(help="How many places to list.")] = 10,
    method: options.MethodName = None,
    _model_dir: options.ModelDir = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """List the places in the library that sound most like a clip, labelled or not.

    Example: birddb similar mystery.wav --start 12 --end 15
    """
    with opened(call, db) as library:
        places = library.similar(clip, start_s=start, end_s=end, top=top, method=method)
    if not places:
        say("Nothing in the clip, or in the library, stands above the background noise.")
    if places or output is not Format.TABLE:
        emit(output, places, table=_table, columns=spreadsheet.columns_of(Place))


def _table(places: Iterable[Place]) -> list[str]:
    rows = [
        [
            f"{place.similarity:.3f}",
            place.scientific_name or "(unlabelled)",
            f"{place.start_s:.1f}-{place.end_s:.1f}",
            str(place.recording_id),
            place.recording,
        ]
        for place in places
    ]
    return plain.aligned([">Similarity", "Label", ">Seconds", ">Id", "Recording"], rows)

"""The commands that keep the collection: list, relabel, remove, relocate and status."""

import functools
from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import count, emit, opened, say, show
from birddb.exports import plain, spreadsheet
from birddb.overviews import Status
from birddb.results import Recording

Which = Annotated[
    list[str], typer.Argument(metavar="RECORDING...", help="Ids from `birddb list`, or paths.")
]


def list_recordings(
    call: typer.Context,
    species: Annotated[str | None, typer.Option(metavar="NAME", help="Only this species.")] = None,
    removed: Annotated[bool, typer.Option("--removed", help="Only those removed.")] = False,
    missing: Annotated[
        bool, typer.Option("--missing", help="Only those whose audio has moved or changed.")
    ] = False,
    without_audio: Annotated[
        bool, typer.Option("--without-audio", help="Only those that are metadata alone.")
    ] = False,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """List the library's recordings.

    Example: birddb list --species "Turdus merula" --format csv
    """
    with opened(call, db) as library:
        found = library.recordings(
            species, removed=removed, missing=missing, without_audio=without_audio
        )
    columns = spreadsheet.columns_of(Recording)
    emit(output, found, table=lambda rows: [plain.recordings(rows)], columns=columns)


def relabel(
    call: typer.Context,
    recordings: Which,
    species: Annotated[str, typer.Option(metavar="NAME", help="The right label.")],
    db: options.Db = None,
) -> None:
    """Correct recordings' species. Later ingests leave this label alone.

    Example: birddb relabel 12 XC35068.ogg --species "Turdus philomelos"
    """
    with opened(call, db) as library:
        changed = library.relabel(*recordings, species=species)
    show(plain.recordings(changed))
    say(f"Relabelled {count(len(changed), 'recording')}.")


def remove(
    call: typer.Context,
    recordings: Which,
    undo: Annotated[bool, typer.Option("--undo", help="Put removed recordings back.")] = False,
    db: options.Db = None,
) -> None:
    """Take recordings out of the library. Later ingests skip them.

    Their audio files are not touched.

    Example: birddb remove 12 XC35068.ogg
    """
    with opened(call, db) as library:
        changed = library.remove(*recordings, undo=undo)
        behind = undo and any(index.behind for index in library.indexes())
    show(plain.recordings(changed))
    say(f"{count(len(changed), 'recording')} now {'in' if undo else 'out of'} the library.")
    if behind:
        say("note: what `birddb list --missing` shows may not be searched until it is relocated.")


def status(
    call: typer.Context, output: options.Output = Format.TABLE, db: options.Db = None
) -> None:
    """Show what the library holds.

    Example: birddb status --format json
    """
    with opened(call, db) as library:
        found = library.status()
    columns = spreadsheet.columns_of(Status, without=["indexes"])
    emit(output, [found], table=functools.partial(map, plain.status), columns=columns)


def relocate(
    call: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Where the audio is now.")],
    db: options.Db = None,
) -> None:
    """Mend the paths of audio that has moved, even if it was renamed or rearranged.

    Example: birddb relocate /mnt/archive/birds
    """
    with opened(call, db) as library:
        result = library.relocate(folder)
    if not any(vars(result).values()):
        say("No audio is missing.")
        return
    heard = f" and {count(result.field_found, 'field recording')}" if result.field_found else ""
    say(f"Found {count(result.found, 'recording')}{heard}.")
    if result.field_still_missing:
        # No error, since field audio is often deleted once it has been analysed.
        gone = count(result.field_still_missing, "field recording")
        say(f"note: {gone} not found. Detections stay, but cannot be played or taught.")
    if result.still_missing:
        say(f"error: {result.still_missing:,} still missing; `birddb list --missing` shows which.")
        raise typer.Exit(1)

"""The `index` commands."""

from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import emit, opened, say
from birddb.exports import plain, spreadsheet
from birddb.overviews import IndexStatus

index = typer.Typer(help="Build, list and drop indexes.", no_args_is_help=True)


@index.command()
def build(
    call: typer.Context,
    method: Annotated[
        str | None, typer.Argument(metavar="[METHOD]", help="By default, the library's.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A parameter that `index list` shows."),
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Start from the default parameters.")
    ] = False,
    default: Annotated[
        bool, typer.Option("--default", help="Answer with this index when no --method is given.")
    ] = False,
    _model_dir: options.ModelDir = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Fit an index afresh from the audio. The old one serves meanwhile.

    Parameters that were set before are kept, unless --reset is given.

    Example: birddb index build birdnet --default
    """
    parameters = options.pairs(settings, "--set takes NAME=VALUE, such as recall=0.95.")
    with opened(call, db) as library:
        built = library.build_index(method, parameters, reset=reset, default=default)
    _emit_indexes(output, [built])
    if built.behind:
        say("note: the index lacks the recordings that `birddb list --missing` shows.")
    if built.method == "birdnet" and not (built.default or built.behind):
        say(
            "note: birdnet is the most accurate method. `birddb index build birdnet --default`"
            " makes it the library's default, without running the model over the audio again."
        )


@index.command("list")
def list_indexes(
    call: typer.Context, output: options.Output = Format.TABLE, db: options.Db = None
) -> None:
    """List the library's indexes.

    Example: birddb index list
    """
    with opened(call, db) as library:
        _emit_indexes(output, library.indexes())


@index.command()
def drop(
    call: typer.Context,
    method: Annotated[str, typer.Argument(metavar="METHOD", help="The index to delete.")],
    force: Annotated[bool, typer.Option("--force", help="Even if some audio has gone.")] = False,
    db: options.Db = None,
) -> None:
    """Delete an index. The recordings stay, but a new one needs their audio.

    Example: birddb index drop texture
    """
    with opened(call, db) as library:
        library.drop_index(method, force=force)
    say(f"Dropped the {method} index.")


def _emit_indexes(output: Format, found: list[IndexStatus]) -> None:
    columns = spreadsheet.columns_of(IndexStatus)
    emit(output, found, table=lambda rows: [plain.indexes(rows)], columns=columns)

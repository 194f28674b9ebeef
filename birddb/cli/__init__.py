"""The command line: a thin shell over `birddb.Library`."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from birddb.cli import answers, collection, maintenance
from birddb.cli.shell import say
from birddb.errors import BirddbError, UsageError

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,  # They can show local variables, and so passwords.
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    rich_markup_mode=None,
)
for command in (
    collection.ingest,
    answers.identify,
    answers.evaluate,
    collection.relabel,
    collection.remove,
    collection.status,
    answers.demo,
):
    app.command()(command)
app.command("list")(collection.list_recordings)
app.add_typer(maintenance.index, name="index")
app.add_typer(maintenance.db, name="db")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"birddb {version('birddb')}")
        raise typer.Exit


@app.callback()
def _birddb(
    call: typer.Context,
    db: Annotated[str | None, typer.Option(metavar="URL", help="A PostgreSQL server.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Identify birds in audio by searching a library of labelled recordings.

    The library is on the server that --db or BIRDDB_URL names. With neither, an embedded server
    starts on demand under BIRDDB_HOME.
    """
    call.obj = db


def main() -> None:
    """Run a command. The status is 0 for success, 1 if something failed, 2 for a wrong call."""
    # Collecting garbage while Numba loads, and again at exit, takes a quarter of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="birddb")
    except BirddbError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(f"error: {error}")
        sys.exit(1)

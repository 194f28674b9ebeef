"""The command line: a thin shell over `birddb.Library`."""

import gc
import io
import itertools
import os
import re
import sys
from typing import Annotated

import typer

from birddb.cli import (
    answers,
    collection,
    database,
    field,
    indexing,
    ingesting,
    keeping,
    likeness,
    quality,
    serving,
    species,
    sql,
    teaching,
)
from birddb.cli.shell import say
from birddb.errors import BirddbError, UsageError

_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,  # They can show local variables, and so passwords.
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    rich_markup_mode=None,
)
for command in (
    ingesting.ingest,
    ingesting.fetch,
    answers.identify,
    likeness.similar,
    answers.evaluate,
    collection.relabel,
    collection.remove,
    collection.relocate,
    collection.status,
    quality.audit,
    quality.prune,
    answers.demo,
):
    app.command()(command)
app.command("list")(collection.list_recordings)
app.command(context_settings=sql.SETTINGS)(sql.sql)
for group in (field, teaching, keeping, serving):
    app.add_typer(group.commands)
app.add_typer(species.species, name="species")
app.add_typer(indexing.index, name="index")
app.add_typer(database.db, name="db")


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
    gc.set_threshold(100_000)  # Collecting while Numba loads takes a tenth of a short command.
    sys.setswitchinterval(0.0005)  # Threads that leave NumPy should not wait 5 ms for the GIL.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = _run()
    if status == _INTERRUPTED:
        say("Interrupted. Nothing is lost: run the command again to finish.")
    # A normal exit would take Numba apart, and after Ctrl-C wait for threads to finish their files.
    os._exit(status)


def _run() -> int:
    try:
        for before, argument in itertools.pairwise(sys.argv):
            # Caught here, as any other message would repeat the argument and its password.
            if re.match(r"(?!--db=)(-\S*=)?postgres\S*://", argument) and before != "--db":
                raise UsageError("A database URL goes after --db, or in BIRDDB_URL.")
        try:
            app(prog_name="birddb")
        finally:
            sys.stdout.flush()
    except SystemExit as end:
        return int(end.code or 0)
    except BrokenPipeError:
        return 1
    except (BirddbError, OSError) as error:
        say(f"error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    return 0

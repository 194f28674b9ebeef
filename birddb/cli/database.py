"""The `db` commands."""

import sys
from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.shell import count, opened, report, say, show
from birddb.reports import Backup

db = typer.Typer(help="Reach, share, back up, stop and upgrade the database.", no_args_is_help=True)


@db.command()
def url(call: typer.Context, db: options.Db = None) -> None:
    """Print the database's URL, without any password.

    Example: psql "$(birddb db url)"
    """
    with opened(call, db) as library:
        show(library.url())


@db.command()
def reader(
    call: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The role to create.")],
    ask_password: Annotated[
        bool,
        typer.Option("--ask-password", help="Read its password from the terminal, or from stdin."),
    ] = False,
    db: options.Db = None,
) -> None:
    """Create a role that can query and identify but not write, and print its URL.

    Example: birddb db reader ann --ask-password
    """
    password = _read_password() if ask_password else None
    with opened(call, db) as library:
        show(library.create_reader(name, password=password))
    if password is None:
        say("No password was set. If the server asks for one, run this again with --ask-password.")


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.buffer.readline().decode(errors="surrogateescape").rstrip("\r\n")


@db.command()
def stop(call: typer.Context) -> None:
    """Stop the embedded server. The next command starts it again.

    Example: birddb db stop
    """
    with opened(call, None) as library:
        say("Stopped the embedded server." if library.stop() else "The server was not running.")


@db.command()
def upgrade(
    call: typer.Context,
    programs: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="The bin folder of the PostgreSQL that kept the data."),
    ] = None,
    db: options.Db = None,
) -> None:
    """Bring the library's schema up to this version of birddb.

    An embedded server's data from another major version of PostgreSQL is copied across first. The
    old folder stays beside the new one, in BIRDDB_HOME/postgres.

    Example: birddb db upgrade
    """
    with opened(call, db) as library:
        before, after = library.upgrade(programs=programs)
    say(f"The schema is {'already' if before == after else 'now'} at version {after}.")


@db.command()
def backup(
    call: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    db: options.Db = None,
) -> None:
    """Write the whole library to one file, while others go on using it.

    It holds uploads and taught clips, but not the audio in your own folders.

    Example: birddb db backup birds.zip
    """
    with opened(call, db) as library:
        made = library.backup(file, overwrite=overwrite)
    say(f"Wrote {_contents(made)} to {made.file} ({made.size_bytes / 1e6:,.1f} MB).")


@db.command()
def restore(
    call: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="From `birddb db backup`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Lose all that the library holds now.")
    ] = False,
    db: options.Db = None,
) -> None:
    """Load a backup into an empty library, on this or any other server.

    Example: birddb db restore birds.zip --db postgresql://ann@db.example.org/birds
    """
    with opened(call, db) as library:
        loaded = library.restore(file, replace=replace)
    report(loaded.notes, [])
    say(f"Restored {_contents(loaded)}, as of {loaded.made_at.astimezone():%Y-%m-%d %H:%M}.")


def _contents(backup: Backup) -> str:
    nouns = ("recording", "detection", "decision")
    return ", ".join(count(backup.rows.get(f"{noun}s", 0), noun) for noun in nouns)

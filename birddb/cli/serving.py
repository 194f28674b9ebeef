"""The `serve` command."""

import contextlib
import os
from pathlib import Path
from typing import Annotated

import typer

import birddb
from birddb.cli import options
from birddb.cli.shell import say
from birddb.errors import UsageError
from birddb.service.settings import Settings

commands = typer.Typer()


@commands.command()
def serve(
    call: typer.Context,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but a loopback address needs a token.")
    ] = Settings.host,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65_535, help="0 takes any free port.")
    ] = Settings.port,
    token_file: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Holds the token, in place of BIRDDB_TOKEN.")
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Refuse every change to the library.")
    ] = False,
    max_upload_mb: Annotated[
        int, typer.Option(metavar="N", min=1, help="The largest upload.")
    ] = Settings.most_upload_mb,
    max_seconds: Annotated[
        int, typer.Option(metavar="N", min=1, help="The longest audio in an upload.")
    ] = Settings.longest_s,
    _model_dir: options.ModelDir = None,
    db: options.Db = None,
) -> None:
    """Serve the HTTP API, and a page for identifying, reviewing and teaching.

    Example: birddb serve --port 8417 --read-only
    """
    settings = Settings(
        host=host,
        port=port,
        token=_token(token_file),
        read_only=read_only,
        most_upload_mb=max_upload_mb,
        longest_s=max_seconds,
    )
    from birddb.service import running

    def announce(url: str) -> None:
        terms = (", read-only" if read_only else "") + (", with a token" if settings.token else "")
        say(f"Serving on {url}{terms}. Ctrl-C stops it.")

    # Ctrl-C is the usual way to stop, and no failure.
    with contextlib.suppress(KeyboardInterrupt):
        running.serve(birddb.Library(db or call.obj), settings, announce)


def _token(file: Path | None) -> str | None:
    """Read the token. It is no option, since other users can list a process's arguments."""
    if file is None:
        return os.environ.get("BIRDDB_TOKEN", "").strip() or None
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise UsageError(f"--token-file cannot be read: {error.strerror}.") from None

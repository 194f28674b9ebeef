"""The `check` command."""

import typer

commands = typer.Typer()

"""The `serve` command."""

import typer

commands = typer.Typer()

"""The commands on field recordings."""

import typer

commands = typer.Typer()

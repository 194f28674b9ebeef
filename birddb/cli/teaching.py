"""The commands that record people's decisions."""

import typer

commands = typer.Typer()

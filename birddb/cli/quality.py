"""The commands that check the references against each other: prune and audit."""

from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import count, emit, opened, say
from birddb.exports import plain, spreadsheet
from birddb.overviews import Suspect
from birddb.reports import SpeciesPruning


def prune(
    call: typer.Context,
    method: options.MethodName = None,
    _model_dir: options.ModelDir = None,
    undo: Annotated[bool, typer.Option("--undo", help="Search every code again.")] = False,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Stop searching the codes whose neighbours all have other labels.

    Nothing is deleted, and the pruning is kept up to date as the library changes.

    Example: birddb prune --method mfcc
    """
    with opened(call, db) as library:
        found = library.prune(method, undo=undo)
    pruned, codes = sum(row.pruned for row in found), sum(row.codes for row in found)
    if not undo or output is not Format.TABLE:
        columns = spreadsheet.columns_of(SpeciesPruning)
        emit(output, found, table=lambda rows: [plain.pruning(rows)], columns=columns)
    if undo:
        say(f"All {count(codes, 'code')} are searched.")
    else:
        say(f"Pruned {pruned:,} of {count(codes, 'code')} ({pruned / max(codes, 1):.0%}).")


def audit(
    call: typer.Context,
    method: options.MethodName = None,
    _model_dir: options.ModelDir = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Go on through the less suspicious recordings.")
    ] = False,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """List references that are probably mislabelled or duplicated.

    It changes nothing. Listen first, then use relabel or remove.

    Example: birddb audit --format csv
    """
    with opened(call, db) as library:
        found = library.audit(method, everything=everything)
    if found or output is not Format.TABLE:
        columns = spreadsheet.columns_of(Suspect)
        emit(output, found, table=lambda rows: [plain.suspects(rows)], columns=columns)
    if not found:
        say("No recording stands out from those that it can be compared with.")

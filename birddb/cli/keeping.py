"""The command that checks a library."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import count, emit, opened, report, say
from birddb.exports import spreadsheet
from birddb.reports import CheckReport, Damage

commands = typer.Typer()


@commands.command()
def check(
    call: typer.Context,
    repair: Annotated[bool, typer.Option("--repair", help="Put right what is found.")] = False,
    _model_dir: options.ModelDir = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Verify the indexes, the context prior and the managed audio.

    The exit status is 1 if damage is left.

    Example: birddb check --repair
    """
    with opened(call, db) as library:
        found = library.check(repair=repair)
    columns = ["state", *spreadsheet.columns_of(Damage, without=["recording_ids"])]
    emit(output, [found], table=_lines, columns=columns, rows=_rows)
    report(found.notes, [])
    if found.damage:
        say("error: Damage is left." if repair else "error: Run `birddb check --repair`.")
        raise typer.Exit(1)


def _rows(found: CheckReport) -> Iterator[dict[str, Any]]:
    for state, some in (("repaired", found.repaired), ("damaged", found.damage)):
        yield from (vars(damage) | {"state": state} for damage in some)


def _lines(reports: Iterable[CheckReport]) -> Iterator[str]:
    for found in reports:
        yield from (f"{row['state']}: {row['problem']}" for row in _rows(found))
        read = f"{count(found.codes, 'code')} and {count(found.stored_files, 'managed file')}"
        yield f"Checked {read}{'' if found.damage else ': all is sound'}."

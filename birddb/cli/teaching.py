"""The commands that record people's decisions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import emit, opened, report, say
from birddb.decisions import Action, Decision
from birddb.errors import InputError
from birddb.exports import plain, spreadsheet

commands = typer.Typer()
review = typer.Typer(help="Decide on detections and references, or undo.", no_args_is_help=True)
commands.add_typer(review, name="review")

Ids = Annotated[list[int], typer.Argument(metavar="ID...", help="Detections' ids.")]
OfReferences = Annotated[
    bool, typer.Option("--references", help="The ids are of references, as `audit` gives them.")
]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who decides, if not this user.")]


@review.command()
def confirm(
    call: typer.Context,
    ids: Ids,
    references: OfReferences = False,
    by: By = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Say that the species is right.

    Example: birddb review confirm 71 72
    """
    _review(call, db, output, ids, "confirm", references, None, by)


@review.command()
def reject(
    call: typer.Context,
    ids: Ids,
    references: OfReferences = False,
    by: By = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Say that the species is not there. A rejected reference is removed.

    Example: birddb review reject --references 423
    """
    _review(call, db, output, ids, "reject", references, None, by)


@review.command()
def relabel(
    call: typer.Context,
    ids: Ids,
    species: Annotated[str, typer.Option(metavar="NAME", help="The right label.")],
    references: OfReferences = False,
    by: By = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Say that it is another species.

    Example: birddb review relabel 73 --species "Turdus philomelos"
    """
    _review(call, db, output, ids, "relabel", references, species, by)


@review.command()
def teach(
    call: typer.Context,
    ids: Ids,
    species: Annotated[
        str | None, typer.Option(metavar="NAME", help="The right label, if it is another.")
    ] = None,
    recordist: Annotated[str | None, typer.Option(metavar="NAME", help="Whom to credit.")] = None,
    by: By = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Confirm detections, and make their clips references.

    Example: birddb review teach 71
    """
    with opened(call, db) as library:
        _each(ids, lambda k: library.teach(k, species=species, recordist=recordist, by=by), output)


@review.command("list")
def list_decisions(
    call: typer.Context,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Only the newest N.")] = None,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """List decisions, newest first.

    Example: birddb review list --limit 20
    """
    with opened(call, db) as library:
        found = library.decisions(limit=limit)
    _show(found, output)
    if not found:
        say("Nothing has been reviewed.")


@review.command()
def undo(
    call: typer.Context,
    ids: Annotated[list[int], typer.Argument(metavar="ID...", help="Ids from `review list`.")],
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """Take decisions back. No audio is deleted.

    Example: birddb review undo 5
    """
    with opened(call, db) as library:
        _each(sorted(ids, reverse=True), library.undo, output)


def _review(
    call: typer.Context,
    db: str | None,
    output: Format,
    ids: list[int],
    action: Action,
    references: bool,
    species: str | None,
    by: str | None,
) -> None:
    with opened(call, db) as library:
        decide = library.review_reference if references else library.review
        _each(ids, lambda key: decide(key, action, species=species, by=by), output)


def _each(ids: Iterable[int], decide: Callable[[int], Decision], output: Format) -> None:
    """Decide on each id. One that fails costs no other."""
    made, failures = [], []
    for key in dict.fromkeys(ids):
        try:
            made.append(decide(key))
        except InputError as error:
            failures.append(str(error))
    _show(made, output)
    report([note for decision in made for note in decision.notes], failures)
    if failures:
        raise typer.Exit(1)


def _show(found: Sequence[Decision], output: Format) -> None:
    if found or output is not Format.TABLE:
        columns = spreadsheet.columns_of(Decision, without=["notes"])
        emit(output, found, table=_table, columns=columns)


def _table(found: Iterable[Decision]) -> list[str]:
    headings = [">Decision", "Action", "Species", "Audio", ">Reference", "By", "When"]
    rows = [
        [
            str(d.id),
            ("teach" if d.field_recording_id and d.recording_id else d.action)
            + (" (undone)" if d.undone_at else ""),
            " -> ".join(filter(None, (d.scientific_name, d.relabelled_as))),
            d.file if d.start_s is None else f"{d.file} {d.start_s:.1f}-{d.end_s:.1f} s",
            str(d.recording_id or ""),
            d.made_by,
            f"{d.made_at.astimezone():%Y-%m-%d %H:%M}",
        ]
        for d in found
    ]
    return plain.aligned(headings, rows)

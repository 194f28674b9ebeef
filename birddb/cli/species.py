"""The `species` commands."""

from typing import Annotated

import typer

from birddb.cli import options
from birddb.cli.options import Format
from birddb.cli.shell import emit, opened, report, say, show
from birddb.exports import plain, spreadsheet
from birddb.overviews import SpeciesEntry

species = typer.Typer(help="List, import, rename and merge species.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="SPECIES", help="Any of its names.")]


@species.command("list")
def list_species(
    call: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[SPECIES]", help="Only this one.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also those that label no recording.")
    ] = False,
    output: options.Output = Format.TABLE,
    db: options.Db = None,
) -> None:
    """List the library's species, or look one up by any of its names.

    Example: birddb species list eurbla
    """
    with opened(call, db) as library:
        found = library.species(name, everything=everything)
    columns = spreadsheet.columns_of(SpeciesEntry)
    emit(output, found, table=lambda rows: [plain.species(rows)], columns=columns)


@species.command("import")
def import_taxonomy(
    call: typer.Context,
    table: Annotated[str, typer.Argument(metavar="TABLE", help="An eBird or Clements taxonomy.")],
    db: options.Db = None,
) -> None:
    """Take in a taxonomy, so that names, codes and subspecies all lead to one species.

    Example: birddb species import eBird_Taxonomy_v2021.csv
    """
    with opened(call, db) as library:
        result = library.import_taxonomy(table)
    report(result.notes(), [])
    say(f"Imported {result.species:,} species.")


@species.command()
def rename(
    call: typer.Context,
    name: Name,
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new scientific name.")],
    common_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its new common name.")
    ] = None,
    db: options.Db = None,
) -> None:
    """Rename a species. The old name still leads to it.

    Example: birddb species rename "Corvus monedula" "Coloeus monedula"
    """
    with opened(call, db) as library:
        show(plain.species([library.rename_species(name, new, common_name=common_name)]))


@species.command()
def merge(
    call: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="SPECIES...", help="Those to give up.")],
    into: Annotated[str, typer.Option(metavar="SPECIES", help="The one to keep.")],
    db: options.Db = None,
) -> None:
    """Merge species into another. Their names then lead to it.

    Example: birddb species merge "Acanthis cabaret" --into "Acanthis flammea"
    """
    with opened(call, db) as library:
        show(plain.species([library.merge_species(*names, into=into)]))


@species.command()
def alias(
    call: typer.Context,
    name: Name,
    others: Annotated[list[str], typer.Argument(metavar="NAME...", help="Other names for it.")],
    undo: Annotated[bool, typer.Option("--undo", help="Take these names away.")] = False,
    db: options.Db = None,
) -> None:
    """Let other names lead to a species.

    Example: birddb species alias "Turdus merula" Amsel BLAC
    """
    with opened(call, db) as library:
        show(plain.species([library.alias_species(name, *others, undo=undo)]))


@species.command()
def mark(
    call: typer.Context,
    name: Name,
    non_bird: Annotated[bool, typer.Option("--non-bird/--bird", help="What the label is.")],
    db: options.Db = None,
) -> None:
    """Say whether a label is a nuisance sound, which makes its matches no_match.

    Example: birddb species mark "Water pump" --non-bird
    """
    with opened(call, db) as library:
        show(plain.species([library.mark_species(name, non_bird=non_bird)]))

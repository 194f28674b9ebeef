"""Species and their names."""

from collections.abc import Callable
from pathlib import Path

from birddb.db import species as stored
from birddb.db.database import Connection, writing
from birddb.library.base import Base, PathLike
from birddb.names import species_name
from birddb.overviews import Coverage, SpeciesDetails, SpeciesEntry
from birddb.reports import TaxonomyReport
from birddb.workflows import browsing, taxonomy
from birddb.workflows.lookup import species_meant
from birddb.workflows.upkeep import keep_up


class Naming(Base):
    """The calls of `Library` that keep its species. Any of a species' names stands for it."""

    def species(self, name: str | None = None, *, everything: bool = False) -> list[SpeciesEntry]:
        """List one species, those that label a recording, or also the taxonomy's and the rest."""
        with self._database.snapshot() as connection:
            ids = None if name is None else [species_meant(connection, name).id]
            return taxonomy.listing(connection, ids, everything=everything)

    def find_species(self, text: str, *, everything: bool = False) -> list[SpeciesEntry]:
        """List those of `species` whose names hold every word of the text, the closest first."""
        with self._database.snapshot() as connection:
            return browsing.matching_species(connection, text, everything=everything)

    def species_details(self, name: str) -> SpeciesDetails:
        """Say where and when a species was recorded, and what its references lack."""
        with self._database.snapshot() as connection:
            return browsing.species_details(connection, name)

    def coverage_gaps(self) -> list[Coverage]:
        """List the species whose references lack something, the neediest first."""
        with self._database.snapshot() as connection:
            return browsing.gaps(connection)

    def import_taxonomy(self, table: PathLike) -> TaxonomyReport:
        """Take in an eBird taxonomy, and bring the library's labels under its names."""
        with self._database.connect() as connection:
            report = taxonomy.import_taxonomy(connection, Path(table))
            keep_up(connection, self._progress, may_refit=False)
        return report

    def rename_species(self, old: str, new: str, *, common_name: str | None = None) -> SpeciesEntry:
        """Change a species' name. The old one still leads to it."""
        names = species_name(new), None if common_name is None else species_name(common_name)
        return self._edit(lambda connection: taxonomy.rename(connection, old, *names))

    def merge_species(self, *sources: str, into: str) -> SpeciesEntry:
        """Give some species' recordings to another. Their names then lead to it."""
        return self._edit(lambda connection: taxonomy.merge(connection, sources, into))

    def alias_species(self, name: str, *others: str, undo: bool = False) -> SpeciesEntry:
        """Let other names lead to a species, or undo that."""
        tidy = list(map(species_name, others))
        return self._edit(lambda connection: taxonomy.alias(connection, name, tidy, undo=undo))

    def mark_species(self, name: str, *, non_bird: bool) -> SpeciesEntry:
        """Say whether a label is a nuisance sound, which makes its matches `no_match`."""

        def mark(connection: Connection) -> int:
            one = species_meant(connection, name)
            stored.mark_non_bird(connection, one.id, non_bird)
            return one.id

        return self._edit(mark)

    def _edit(self, change: Callable[[Connection], int]) -> SpeciesEntry:
        with self._database.connect() as connection:
            with writing(connection):
                (entry,) = taxonomy.listing(connection, [change(connection)])
            keep_up(connection, self._progress, may_refit=False)
        return entry

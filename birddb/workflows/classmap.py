"""Which of a model's own classes are which species of the library."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from birddb.arrays import Floats, Ints
from birddb.db.database import Connection
from birddb.db.species import Species, other_names
from birddb.methods.base import ModelClass
from birddb.names import binomial, name_key


class ClassMap:
    """Pairs classes with species by scientific name, else by another name or the common one.

    A species that was merged from several has all their classes.
    """

    def __init__(
        self, connection: Connection, classes: Sequence[ModelClass], species: Sequence[Species]
    ) -> None:
        others = defaultdict(list)
        for other in other_names(connection, [one.id for one in species]) if classes else []:
            others[other.species_id].append(other.name)
        self.classes = classes
        self.is_noise = np.array([known.is_noise for known in classes], bool)
        self._count = len(species)
        by_scientific = {known.scientific_name.casefold(): at for at, known in enumerate(classes)}
        by_common = {known.common_name.casefold(): at for at, known in enumerate(classes)}

        def columns(one: Species) -> Iterator[int]:
            names = [one.scientific_name, binomial(one.scientific_name), *others[one.id]]
            keys = [name_key(name) for name in names]
            if exact := [by_scientific[key] for key in keys if key in by_scientific]:
                yield from exact
            else:
                keys.append(name_key(one.common_name or ""))
                yield from (by_common[key] for key in keys if key in by_common)

        pairs = (
            [(at, column) for at, one in enumerate(species) for column in columns(one)]
            if classes
            else []
        )
        self._species, self._columns = np.array(pairs, int).reshape(-1, 2).T

    def by_species(self, logits: Floats) -> Floats:
        """Return each species' logit, or -inf if the model does not know it."""
        found = np.full(self._count, -np.inf)
        np.maximum.at(found, self._species, logits[self._columns])
        return found

    def unreferenced(self, logits: Floats, codes: Ints) -> Floats:
        """Return the classes' logits, but -inf for those of the species that have some codes."""
        rest = logits.copy()
        rest[self._columns[codes[self._species] > 0]] = -np.inf
        return rest

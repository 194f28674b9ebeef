"""Looking up one typed name. `Names` reads them all, which is slow once there is a taxonomy."""

from birddb.db import species
from birddb.db.database import Connection
from birddb.db.species import Species
from birddb.names import name_key
from birddb.workflows.naming import Names


def _surely_meant(connection: Connection, name: str) -> Species | None:
    """Apply the two surest rules of `Names`, which an index can answer."""
    own, other = species.named(connection, name)
    return own if own and (own.is_reference or own.code or own.renamed) else other


def species_meant(connection: Connection, name: str) -> Species:
    """Return the species that a name means, or raise InputError."""
    return _surely_meant(connection, name) or Names(connection).species(name)


def name_meant(connection: Connection, name: str) -> str:
    """Return the scientific name for any other, and an unknown name as it is."""
    if one := _surely_meant(connection, name):
        return name if name_key(name) == name_key(one.scientific_name) else one.scientific_name
    return Names(connection).meant_by(name)

"""Which species of the library a typed name means."""

from collections import Counter
from dataclasses import replace

from birddb.db import recordings
from birddb.db.database import Connection
from birddb.names import name_key
from birddb.sources.record import Record


class Names:
    """Reads a common name as its species, unless it is a label in its own right or is ambiguous."""

    def __init__(self, connection: Connection) -> None:
        known = recordings.all_species(connection)
        labels = {name_key(species.scientific_name) for species in known if species.is_primary}
        common = [(name_key(s.common_name), s.scientific_name) for s in known if s.common_name]
        uses = Counter(key for key, _ in common)
        self._meant = {key: name for key, name in common if uses[key] == 1 and key not in labels}

    def meant_by(self, name: str) -> str:
        """Return the scientific name for a common one, and any other name as it is."""
        return self._meant.get(name_key(name), name)

    def of(self, record: Record) -> Record:
        """Return a record with its species under the library's names."""
        background = record.background and tuple(map(self.meant_by, record.background))
        return replace(record, species=self.meant_by(record.species), background=background)

"""Which species of the library a typed name means."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from birddb.db import species
from birddb.db.database import Connection
from birddb.db.species import Species
from birddb.errors import InputError
from birddb.names import binomial, first_of, is_trinomial, is_unlabelled, name_key, share_epithet
from birddb.results import in_order
from birddb.sources.record import Reading, Record


class Names:
    """Reads any of a species' names as that species.

    From the surest down: a label or taxon in its own right, another name, a code, a common name
    that only one species has, a name that arriving records pair with theirs, and a subspecies.
    """

    def __init__(self, connection: Connection, arriving: Sequence[Record] = ()) -> None:
        known = species.by_ids(connection)
        self._species = {name_key(one.scientific_name): one for one in known}
        self.has_taxonomy = any(one.code for one in known)
        by_id = {one.id: one.scientific_name for one in known}
        self._meant = _unique([(one.common_name, one.scientific_name) for one in known])
        self._meant |= _unique([(one.code, one.scientific_name) for one in known])
        self._meant |= {n.name_key: by_id[n.species_id] for n in species.other_names(connection)}
        self._meant |= {
            key: one.scientific_name
            for key, one in self._species.items()
            if one.is_reference or one.code or one.renamed
        }
        self._learn_from(arriving)

    def meant_by(self, name: str) -> str:
        """Return the scientific name for any other, and an unknown name as it is."""
        key = name_key(name)
        if key not in self._meant and is_trinomial(name):
            return self.meant_by(binomial(name))
        found = self._meant.get(key, name)
        return name if name_key(found) == key else found

    def called(self, name: str) -> Species | None:
        """Return the species whose own scientific name this is, if there is one."""
        return self._species.get(name_key(name))

    def species(self, name: str) -> Species:
        """Return the species that a name means, or raise InputError."""
        if one := self.called(self.meant_by(name)):
            return one
        raise InputError(f"The library has no species '{name}'. `birddb species list` shows them.")

    def of(self, record: Record) -> Record:
        """Return a record with its species under the library's names."""
        meant = self.meant_by(record.species)
        known = self.called(meant)
        if "common_name" in record.from_audio and known and known.common_name:
            record = replace(record, common_name=None)
        background = record.background and tuple(map(self.meant_by, record.background))
        if meant == record.species and background == record.background and not record.spans:
            return record
        spans = in_order(
            span._replace(species=self.meant_by(span.species)) for span in record.spans
        )
        record = replace(record, background=background, spans=spans)
        if meant == record.species:
            return record
        # The common name of a subspecies or a synonym must not replace the species' own.
        keeps = record.common_name != record.species and not (known and known.common_name)
        common_name = record.common_name if keeps and not is_trinomial(record.species) else None
        return replace(record, species=meant, given_as=record.species, common_name=common_name)

    def _learn_from(self, arriving: Sequence[Record]) -> None:
        """Take in what records say of their species' codes and common names."""
        given = {
            (record.species, record.common_name, record.other_names): None
            for record in arriving
            if record.species != record.common_name and record.species not in record.other_names
        }
        pairs = []
        for name, common_name, others in given:
            coded = (self._meant.get(name_key(other)) for other in others)
            meant = self._meant.get(name_key(name)) or next(filter(None, coded), None)
            namesake = self._meant.get(name_key(common_name or ""))
            if not meant and namesake and share_epithet(name, namesake):
                meant = namesake
            if meant or (not is_trinomial(name) and (common_name or others)):
                meant = self._meant.setdefault(name_key(name), meant or name)
                pairs += [(alias, meant) for alias in (common_name, *others)]
        self._meant = _unique(pairs) | self._meant


def named(connection: Connection, found: Reading) -> list[Record]:
    """Put records' species under the library's names, and note what looks like a slip."""
    names = Names(connection, found.records)
    records = list(map(names.of, found.records))
    crossed = set()
    for name, common_name in dict.fromkeys((r.species, r.common_name) for r in records):
        holder = common_name and names.called(names.meant_by(common_name))
        if holder and holder.common_name and name_key(holder.scientific_name) != name_key(name):
            crossed.add((name, common_name))
            found.notes.append(
                f"'{common_name}' is given for {name}, but means {holder.scientific_name}. The"
                " scientific name is used."
            )
    strange = dict.fromkeys(
        r.species for r in records if not (names.called(r.species) or is_unlabelled(r.species))
    )
    if strange and names.has_taxonomy:
        found.notes.append(f"New labels that are not in the taxonomy: {first_of(strange)}.")
    return [
        replace(r, common_name=None) if crossed and (r.species, r.common_name) in crossed else r
        for r in records
    ]


def _unique(pairs: Sequence[tuple[str | None, str]]) -> dict[str, str]:
    """Map each alias's key to its name, leaving out those that two names share."""
    found = {(name_key(alias), name_key(name)): name for alias, name in pairs if alias}
    uses = Counter(alias for alias, _ in found)
    return {alias: name for (alias, _), name in found.items() if uses[alias] == 1}

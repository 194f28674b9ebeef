"""Keeping species' names: importing a taxonomy, renaming, merging and listing.

A code's species is looked up at query time, so none of this touches an index.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from birddb.db import species
from birddb.db.database import Connection, writing
from birddb.db.species import Species
from birddb.errors import InputError
from birddb.names import binomial, name_key, share_epithet
from birddb.overviews import SpeciesEntry
from birddb.reports import TaxonomyReport
from birddb.sources.taxonomy import Taxon, read_taxonomy
from birddb.workflows.naming import Names


def import_taxonomy(connection: Connection, table: Path) -> TaxonomyReport:
    """Add a taxonomy's species, and bring the library's labels under their names."""
    taxa = read_taxonomy(table)
    with writing(connection):
        return _take_in(connection, taxa)


def _take_in(connection: Connection, taxa: Sequence[Taxon]) -> TaxonomyReport:
    report = TaxonomyReport(species=len(taxa))
    others = species.other_names(connection)
    known = species.by_ids(connection)
    chosen = {other.name_key: other.species_id for other in others if other.source == "manual"}
    from_taxonomy = {other.name_key for other in others if other.source == "taxonomy"}
    members = _members(known, taxa)

    kept: dict[int, Species] = {}
    for at, group in members.items():
        taxon = taxa[at]
        group.sort(key=lambda one: (not one.renamed, not _has_name(one, taxon), one.id))
        kept[at], *rest = group
        for one in rest:
            species.merge(connection, one, kept[at].id, "former")
        name = kept[at].scientific_name if kept[at].renamed else taxon.scientific_name
        report.changes += [
            f"{one.scientific_name} is now {name}."
            for one in group
            if one.is_reference and name_key(one.scientific_name) != name_key(name)
        ]
    for at, one in kept.items():
        if not one.renamed and one.scientific_name != taxa[at].scientific_name:
            species.rename(connection, one, taxa[at].scientific_name, None, by_hand=False)

    # A taxon that a person has merged into another, or renamed, stays so.
    keys = [name_key(taxon.scientific_name) for taxon in taxa]
    new = [at for at, key in enumerate(keys) if at not in kept and key not in chosen]
    added = species.save(connection, [(taxa[at].scientific_name, None) for at in new])
    ids = [
        kept[at].id if at in kept else added.get(key) or chosen[key] for at, key in enumerate(keys)
    ]
    rows = [
        (ids[at], *taxon[1:5], at in kept and _is_users_own(kept[at], from_taxonomy))
        for at, taxon in enumerate(taxa)
        if at in kept or keys[at] in added
    ]
    species.describe(connection, rows)
    names = {
        name: key
        for taxon, key in zip(taxa, ids, strict=True)
        for name in (*taxon.other_names, taxon.common_name, taxon.code)
        if name
    }
    species.add_names(connection, names, "taxonomy")
    species.forget_names(connection, [taxa[at].scientific_name for at in new])
    placed = {one.id for group in members.values() for one in group}
    report.unmatched = [o.scientific_name for o in known if o.is_reference and o.id not in placed]
    return report


def _members(known: Sequence[Species], taxa: Sequence[Taxon]) -> dict[int, list[Species]]:
    """By a taxon's place in the list, find the library's species that are it."""
    own = {name_key(taxon.scientific_name): at for at, taxon in enumerate(taxa)}
    aliases = {name_key(name): at for at, taxon in enumerate(taxa) for name in taxon.other_names}
    aliases |= {name_key(name): at for at, t in enumerate(taxa) for name in t[1:3] if name}
    members = defaultdict(list)
    for one in known:
        key, parent = name_key(one.scientific_name), name_key(binomial(one.scientific_name))
        # A code outlasts a change of genus, and so does a common name with the same epithet.
        found = [own.get(key), aliases.get(name_key(one.code or ""))]
        if not (one.renamed or one.non_bird):
            found += [aliases.get(key), own.get(parent), _moved(one, aliases, taxa)]
        if (at := next((at for at in found if at is not None), None)) is not None:
            members[at].append(one)
    return members


def _moved(one: Species, aliases: dict[str, int], taxa: Sequence[Taxon]) -> int | None:
    at = aliases.get(name_key(one.common_name or ""))
    return (
        None
        if at is None or not share_epithet(one.scientific_name, taxa[at].scientific_name)
        else at
    )


def _has_name(one: Species, taxon: Taxon) -> bool:
    return name_key(one.scientific_name) == name_key(taxon.scientific_name)


def _is_users_own(one: Species, from_taxonomy: set[str]) -> bool:
    """Tell whether a species' common name came from a person, perhaps in another language."""
    key = name_key(one.common_name or one.scientific_name)
    return key != name_key(one.scientific_name) and key not in from_taxonomy


def rename(connection: Connection, old: str, new: str, common_name: str | None) -> int:
    """Rename a species within `writing`, and return its id."""
    names = Names(connection)
    one = names.species(old)
    _require_free(names, new, one)
    species.rename(connection, one, new, common_name, by_hand=True)
    if common_name and one.common_name:
        species.add_names(connection, {one.common_name: one.id}, "former")
    return one.id


def merge(connection: Connection, sources: Sequence[str], into: str) -> int:
    """Merge species into another within `writing`, and return its id."""
    names = Names(connection)
    target = names.species(into)
    for source in {names.species(name) for name in sources} - {target}:
        if source.non_bird != target.non_bird:
            raise InputError(
                f"Only one of {source.scientific_name} and {target.scientific_name} is a non-bird"
                " label. If they are the same, say so first with `birddb species mark`."
            )
        species.merge(connection, source, target.id, "manual")
    return target.id


def alias(connection: Connection, name: str, others: Sequence[str], *, undo: bool) -> int:
    """Give a species further names, or take them away, within `writing`. Returns its id."""
    names = Names(connection)
    one = names.species(name)
    if undo:
        has = {other.name_key for other in species.other_names(connection, [one.id])}
        for other in others:
            if name_key(other) not in has:
                raise InputError(f"'{other}' is not another name of {one.scientific_name}.")
        species.forget_names(connection, others)
    else:
        for other in others:
            _require_free(names, other, one)
        species.add_names(connection, dict.fromkeys(others, one.id), "manual")
    return one.id


def _require_free(names: Names, name: str, one: Species) -> None:
    holder = names.called(name) or names.called(names.meant_by(name))
    if holder and holder.id != one.id:
        raise InputError(
            f"'{name}' means {holder.scientific_name} already. `birddb species merge` joins two"
            " species, and `birddb species alias --undo` frees another name."
        )


def listing(
    connection: Connection, ids: Sequence[int] | None = None, *, everything: bool = True
) -> list[SpeciesEntry]:
    """Describe some species or all. Without `everything`, only those that label a recording."""
    counts, others = species.counts(connection, ids), defaultdict(list)
    ids = list(counts) if ids is None and not everything else ids
    for other in species.other_names(connection, ids):
        others[other.species_id].append(other.name)
    entries = [
        SpeciesEntry(
            scientific_name=one.scientific_name,
            common_name=one.common_name,
            code=one.code,
            family=one.family,
            non_bird=one.non_bird,
            recordings=counts.get(one.id, (0, 0))[0],
            without_audio=counts.get(one.id, (0, 0))[1],
            other_names=tuple(name for name in others[one.id] if name not in one[1:4]),
        )
        for one in species.by_ids(connection, ids)
    ]
    return sorted(entries, key=lambda entry: entry.scientific_name.casefold())

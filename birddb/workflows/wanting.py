"""From the species and thresholds that a user names to those that a detector is given."""

import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from birddb.db.database import Connection
from birddb.errors import UsageError
from birddb.names import first_of, name_key, tidy
from birddb.sources.lists import Listed, read_species_list, read_thresholds
from birddb.workflows.detecting import DETECTOR_VERSION, Wanted
from birddb.workflows.naming import Names
from birddb.workflows.searching import Searchable

SpeciesList: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Thresholds: TypeAlias = Mapping[str, float] | str | os.PathLike[str]


class Asked(NamedTuple):
    """What `Library.detect` was asked for, in the user's words."""

    min_confidence: float
    species: SpeciesList | None
    thresholds: Thresholds | None
    all_species: bool
    skip_quiet: bool
    use_context: bool


class Terms(NamedTuple):
    """What to detect.

    Attributes:
        listened_for: The common name for each scientific one that can be absent from the results.
        settings: All that decides the events, but for the library, the place and the time.
    """

    wanted: Wanted
    listened_for: dict[str, str | None]
    settings: dict[str, Any]


def terms_of(connection: Connection, search: Searchable, asked: Asked, notes: list[str]) -> Terms:
    """Put what was asked under the library's names, and note those that cannot be detected."""
    listened_for = {one.scientific_name: one.common_name for one in search.species}
    thresholds: dict[str, float] = {}
    if asked.species is not None or asked.thresholds is not None:
        known = _Detectable(connection, search, all_species=asked.all_species)
        for names, value in _thresholds(asked.thresholds, notes):
            name = known.meant_by(names)
            if name and thresholds.setdefault(name, value) != value:
                raise UsageError(f"{name} has the thresholds {thresholds[name]} and {value}.")
        if asked.species is not None:
            meant = map(known.meant_by, _listed(asked.species, notes))
            listened_for = {name: known.common_names[name] for name in meant if name}
        strange = first_of(known.strange)
        if not listened_for:
            raise UsageError(
                f"The {search.name} index knows none of the species to listen for"
                f" ({strange or 'none is named'}). `birddb species list` shows the library's."
            )
        if strange:
            notes.append(f"The {search.name} index has no reference for, and so omits: {strange}.")
    wanted = Wanted(
        min_confidence=confidence_of(asked.min_confidence, "min_confidence"),
        species=None if asked.species is None else frozenset(listened_for),
        thresholds=thresholds,
        all_species=asked.all_species,
        skip_quiet=asked.skip_quiet,
    )
    if asked.species is None:
        nuisances = {one.scientific_name for one in search.species if one.non_bird}
        listened_for = {name: listened_for[name] for name in listened_for.keys() - nuisances}
    settings = vars(wanted) | {
        "species": wanted.species and sorted(wanted.species),
        "use_context": asked.use_context,
        "detector_version": DETECTOR_VERSION,
    }
    return Terms(wanted, listened_for, settings)


def confidence_of(value: object, name: str) -> float:
    """Return a number from 0 to 1, or raise UsageError."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise UsageError(f"{name} must be between 0 and 1, not {value!r}.")
    return float(value)


class _Detectable:
    """The species that an index can report, by any of their names."""

    def __init__(self, connection: Connection, search: Searchable, *, all_species: bool) -> None:
        self._names = Names(connection)
        classes = [one for one in search.classes.classes if all_species and not one.is_noise]
        self.common_names: dict[str, str | None] = {
            **{one.scientific_name: one.common_name for one in classes},
            **{one.scientific_name: one.common_name for one in search.species},
        }
        self._by_key = {name_key(one.common_name): one.scientific_name for one in classes}
        self._by_key |= {name_key(name): name for name in self.common_names}
        self.strange: dict[str, None] = {}

    def meant_by(self, names: Listed) -> str | None:
        # BirdNET's lists have `Turdus merula_Eurasian Blackbird`.
        halves = [half for name in names if " " in name for half in name.split("_", 1)]
        for name in (*names, *halves):
            for spelling in (self._names.meant_by(name), name):
                if found := self._by_key.get(name_key(spelling)):
                    return found
        self.strange[names[0][:80]] = None
        return None


def _listed(species: SpeciesList, notes: list[str]) -> Iterator[Listed]:
    for item in [species] if isinstance(species, str | os.PathLike) else species:
        yield from (
            [(tidy(item),)] if isinstance(item, str) else read_species_list(Path(item), notes)
        )


def _thresholds(thresholds: Thresholds | None, notes: list[str]) -> list[tuple[Listed, float]]:
    if isinstance(thresholds, str | os.PathLike):
        return read_thresholds(Path(thresholds), notes)
    return [
        ((tidy(name),), confidence_of(value, f"The threshold of {name}"))
        for name, value in (thresholds or {}).items()
    ]

"""Looking through the library a page at a time."""

import unicodedata

from birddb.db import browsing, recordings
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.errors import UsageError
from birddb.names import name_key
from birddb.overviews import Band, Coverage, Locality, Page, SpeciesDetails, SpeciesEntry, Totals
from birddb.results import Recording
from birddb.workflows import taxonomy
from birddb.workflows.curation import public
from birddb.workflows.lookup import species_meant

_BAND_M, _MOST_PLACES = 100, 2_000

MOST_ROWS = 2**62 - 1
"""The highest limit or offset, so that their sum fits a `bigint`."""


def check_page(limit: int | None, offset: int) -> None:
    """Raise UsageError for a limit or an offset that no list could have."""
    if not all(0 <= number <= MOST_ROWS for number in (limit or 0, offset)):
        raise UsageError("The limit and the offset must be 0 or more, and under 2^62.")


def totals(connection: Connection) -> Totals:
    """Count what the library holds, without looking at any file."""
    state, held = recordings.state(connection), recordings.totals(connection)
    return Totals(**held._asdict(), default_method=state.default_method, revision=state.revision)


def recording(connection: Connection, recording_id: int) -> Recording:
    """Read one recording, removed or not, or raise InputError."""
    return public(recordings.by_id(connection, recording_id), Roots(connection))


def page_of_recordings(
    connection: Connection, species: str | None, limit: int, offset: int
) -> Page[Recording]:
    """List recordings that have audio, by id."""
    check_page(limit, offset)
    species_id = None if species is None else species_meant(connection, species).id
    ids, total = browsing.page_of_recordings(connection, species_id, limit, offset)
    roots = Roots(connection)
    found = (public(stored, roots) for stored in recordings.by_ids(connection, ids))
    return Page(items=tuple(found), total=total)


def matching_species(connection: Connection, text: str, *, everything: bool) -> list[SpeciesEntry]:
    """List the species whose names hold every word of the text, the closest first."""
    wanted = _folded(text)
    ranked = []
    for entry in taxonomy.listing(connection, None, everything=everything):
        given = entry.scientific_name, entry.common_name, entry.code, *entry.other_names
        names = [_folded(name) for name in given if name]
        spelt = " ".join(["", *names, _folded(entry.family or "")])
        if all(word in spelt for word in wanted.split()):
            rank = wanted not in names, not entry.recordings, f" {wanted}" not in spelt
            ranked.append((rank if wanted else (), entry))
    return [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])]


def gaps(connection: Connection) -> list[Coverage]:
    """List the species whose references lack something, the neediest first."""
    return [Coverage(**row) for row in browsing.coverage(connection) if row["lacks"]]


def species_details(connection: Connection, name: str) -> SpeciesDetails:
    """Describe the species that any of its names means, or raise InputError."""
    species_id = species_meant(connection, name).id
    (entry,) = taxonomy.listing(connection, [species_id])
    spread = browsing.spread(connection, species_id, band_m=_BAND_M, most_places=_MOST_PLACES)
    return SpeciesDetails(
        species=entry,
        coverage=next((Coverage(**row) for row in browsing.coverage(connection, species_id)), None),
        places=tuple(Locality(latitude=y, longitude=x, records=n) for y, x, n in spread.places),
        elevations=tuple(
            Band(from_m=low, to_m=low + _BAND_M, records=n) for low, n in spread.elevations.items()
        ),
        hours=tuple(spread.hours.get(hour, 0) for hour in range(24)),
        months=tuple(spread.months.get(month, 0) for month in range(1, 13)),
    )


def _folded(name: str) -> str:
    """Let `ruppells` find Rüppell's, and `black capped` find Black-capped."""
    letters = unicodedata.normalize("NFKD", name_key(name.replace("-", " ")))
    return "".join(c for c in letters if not unicodedata.combining(c) and c not in "'\u2019")

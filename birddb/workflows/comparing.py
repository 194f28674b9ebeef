"""Comparing a query as a whole with a shortlist of references, and with the foils."""

from typing import NamedTuple

import numpy as np

from birddb.arrays import Floats, Ints
from birddb.db.database import Connection
from birddb.scoring.resemblance import resemblance
from birddb.scoring.votes import Census
from birddb.workflows.foiling import Foils
from birddb.workflows.opened import Encoder
from birddb.workflows.roster import Roster

_CLOSEST_FOILS = 40
_MOST_BYTES = 200_000_000


class Comparison(NamedTuple):
    """How much a query resembles each species, and each kind of nuisance."""

    species: Floats
    nuisances: Floats


class Profiles:
    """References' profiles, worked out from their codes when first needed. Threads may share it."""

    def __init__(self, encoder: Encoder, roster: Roster) -> None:
        self._roster = roster
        self._encoder = encoder
        self._known: dict[int, Floats] = {}

    def compare(
        self, connection: Connection, own: Floats, shortlist: Ints, census: Census, foils: Foils
    ) -> Comparison:
        """Compare a query's profile with these recordings."""
        count, kinds = len(census.codes), len(foils.nuisances)
        closest = np.argsort(foils.profiles.reshape(-1, len(own)) @ own)[-_CLOSEST_FOILS:]
        profiles = [*self._of(connection, shortlist.tolist()), *foils.profiles[closest]]
        found = resemblance(
            own,
            np.array(profiles, np.float32).reshape(-1, len(own)),
            np.concatenate([census.species_of[shortlist], count + foils.groups[closest]]),
            count + kinds,
        )
        return Comparison(found[:count], found[count : count + kinds])

    def _of(self, connection: Connection, ids: list[int]) -> list[Floats]:
        known, method = self._known, self._encoder.method
        if lacking := [key for key in ids if key not in known]:
            codes = self._roster.codes_of(connection, lacking)
            for own in np.split(codes, np.flatnonzero(np.diff(codes["recording"])) + 1):
                thinned = own[:: -(-len(own) // method.most_profiled)]
                known[int(own["recording"][0])] = self._encoder.profile(thinned)
            if len(known) * known[lacking[0]].nbytes > _MOST_BYTES:
                self._known = {}
        return [known[key] for key in ids]

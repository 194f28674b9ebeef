"""Finding references that are probably mislabelled or repeated, from their codes' neighbours."""

from typing import Literal, NamedTuple

import numpy as np

from birddb.db import decisions, recordings
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.overviews import Suspect
from birddb.parallel import ordered_map, reported
from birddb.results import Progress
from birddb.scoring.evidence import Support
from birddb.scoring.suspicion import Echoes, mislabelling
from birddb.scoring.votes import Matches
from birddb.workflows.codesearch import CodeSearch

_LEAST_ECHO = 0.75
_LEAST_SUSPICION = 0.85


class _Finding(NamedTuple):
    suspicion: float
    problem: Literal["mislabelled", "duplicate"]
    recording_id: int
    like_id: int


def audit(
    connection: Connection, search: CodeSearch, progress: Progress, *, everything: bool
) -> list[Suspect]:
    """Identify each recording from all the others, and list those that stand out.

    Those that a person has confirmed or relabelled in review are passed over.
    """
    search = search.unpruned(connection)  # Pruning has hidden just what disagrees with the labels.
    roster, census, bits = search.roster, search.census, search.method.bits
    ids = census.recording_ids
    sizes = np.bincount(census.species_of[ids])

    def examine(key: int) -> _Finding | None:
        echoes, seen = Echoes(bits=bits), list[Matches]()
        codes = roster.codes_of(connection, [key])
        others = census.without(
            np.flatnonzero(roster.recording_of == roster.recording(key)).tolist()
        )
        scores = search.vote(connection, codes, others, [echoes.add, seen.append]).scores
        repeated, share = echoes.strongest()
        if share >= _LEAST_ECHO:
            return _Finding(share, "duplicate", key, repeated)
        label = int(census.species_of[key])
        rival, suspicion = mislabelling(scores, label, others_with_label=sizes[label] - 1)
        if rival < 0 or not (everything or suspicion >= _LEAST_SUSPICION):
            return None
        support = Support(census, bits=bits)  # As large as the library, so only for a suspect.
        for matches in seen:
            support.add(matches)
        return _Finding(suspicion, "mislabelled", key, support.pairs(rival, most=1)[0].recording_id)

    keys = ids[~np.isin(roster.recording_of[ids], list(decisions.vouched_for(connection)))].tolist()
    found = filter(None, reported(ordered_map(examine, keys), len(keys), "Auditing", progress))
    findings = sorted(
        found, key=lambda finding: (finding.problem != "duplicate", -finding.suspicion)
    )
    cited = {key for finding in findings for key in (finding.recording_id, finding.like_id)}
    by_id = {r.id: r for r in recordings.by_ids(connection, map(roster.recording, cited))}
    stored = {key: by_id[roster.recording(key)] for key in cited}
    names = {key: search.species[census.species_of[key]].scientific_name for key in cited}
    roots = Roots(connection)
    return [
        Suspect(
            recording_id=stored[key].id,
            path=str(roots.path(stored[key].location)),
            scientific_name=names[key],
            problem=problem,
            suspicion=round(suspicion, 3),
            resembles=names[like],
            like_recording_id=stored[like].id,
            like_recording=str(roots.path(stored[like].location)),
        )
        for suspicion, problem, key, like in findings
    ]

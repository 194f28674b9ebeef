"""Answering for one piece of audio: candidates, their evidence, and a verdict."""

from birddb.audio.decoding import AudioArray, AudioFile
from birddb.context import Context
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.errors import UsageError
from birddb.results import Identification, Verdict
from birddb.sources.recorders import with_recorded
from birddb.workflows.candidates import (
    among_unreferenced,
    candidate_of,
    evidence_of,
    require_classes,
)
from birddb.workflows.searching import Ranking, Searchable
from birddb.workflows.warm import NOTHING_TO_SEARCH

_MATCH, _NO_MATCH = 0.8, 0.2
_UNCALIBRATED = (
    "Confidence is withheld until the library has 30 recordings that can be checked against"
    " another recordist's, of two or more species."
)


def verdict_of(ranking: Ranking, confidence: float | None, *, non_bird: bool) -> Verdict:
    """Say how far to trust the best candidate."""
    if ranking.nuisance or non_bird or (confidence is not None and confidence < _NO_MATCH):
        return "no_match"
    return "match" if confidence is not None and confidence >= _MATCH else "uncertain"


class Identifier:
    """Identifies audio against one snapshot of the library. Threads may share it."""

    def __init__(
        self,
        connection: Connection,
        searchable: Searchable | None,
        context: Context | None,
        top: int,
        *,
        use_context: bool = True,
        all_species: bool = False,
    ) -> None:
        if top < 1:
            raise UsageError("top must be 1 or more.")
        if all_species and searchable:
            require_classes(searchable)
        self._all_species = all_species
        self._connection = connection
        self._searchable = searchable
        self._context = context
        self._use_context = use_context
        self._top = top
        self._roots = Roots(connection)

    def identify(self, audio: AudioFile | AudioArray) -> Identification:
        """Answer for one file or array, or raise InputError."""
        file = str(audio.path) if isinstance(audio, AudioFile) else None
        searchable = self._searchable
        if searchable is None or not (searchable.species or self._all_species):
            if isinstance(audio, AudioFile):
                audio.facts()  # A bad file is an error even so.
            return Identification(file=file, verdict="no_match", note=NOTHING_TO_SEARCH)
        query = searchable.index.encoder.encode(audio)
        notes = [audio.remark] if isinstance(audio, AudioFile) and audio.remark else []
        if not len(query):
            notes.append("Nothing stands above the background noise, or the audio is too short.")
            return Identification(file=file, verdict="no_match", note=" ".join(notes))

        context = self._context if self._use_context else None
        if self._use_context and isinstance(audio, AudioFile):
            context = with_recorded(context, audio.path)
        ranking, pairs = searchable.explain(self._connection, query, context, self._top)
        confidences = searchable.confidences(ranking)
        evidence = evidence_of(self._connection, searchable, self._roots, pairs, audio.duration_s)
        candidates = [candidate_of(searchable, ranking, confidences, *c) for c in evidence.items()]
        if self._all_species:
            candidates = among_unreferenced(candidates, searchable, ranking, confidences, self._top)
        first = candidates[0]
        if context and context.time and not context.local_moment():
            notes.append("Its time is in UTC, and has no local hour without a place.")
        if ranking.nuisance:
            notes.append(
                f"It is less like any reference than like {ranking.nuisance}. It may be that, or a"
                " bird that the library lacks."
            )
        elif first.non_bird:
            notes.append(f"It sounds most like {first.scientific_name}, a non-bird label.")
        elif confidences is None:
            notes.append(_UNCALIBRATED)
        if searchable.behind:
            notes.append(
                f"The index lacks {searchable.behind} of the recordings (`birddb list --missing`)."
            )
        return Identification(
            file=file,
            verdict=verdict_of(ranking, first.confidence, non_bird=first.non_bird),
            candidates=tuple(candidates),
            note=" ".join(notes) or None,
            context=None if context is None or ranking.gaps is None else context.localised(),
        )

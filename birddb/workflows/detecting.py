"""Finding who sings when in one long recording."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from birddb.audio.decoding import AudioArray, AudioFile
from birddb.context import Context
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.detections import Detection
from birddb.workflows.candidates import evidence_of
from birddb.workflows.codesearch import CodeSearch

DETECTOR_VERSION = 1
"""Raise this with any change that alters the events of the same audio and library."""
LEAST_CONFIDENCE = 0.5


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """Which events to report. Species are given by the library's scientific names.

    Attributes:
        species: The only ones to report, or None for all.
        thresholds: For some species, what stands in place of `min_confidence`.
        all_species: Whether those that only the method's model knows count too.
        skip_quiet: Whether a model is spared the stretches in which nothing stands out.
    """

    min_confidence: float = LEAST_CONFIDENCE
    species: frozenset[str] | None = None
    thresholds: Mapping[str, float] = field(default_factory=dict)
    all_species: bool = False
    skip_quiet: bool = True


class Hearing(NamedTuple):
    """A recording's events by start, and the seconds that were analysed: all but dead air."""

    detections: list[Detection]
    intervals: list[tuple[float, float]]


class Detector:
    """Detects against one snapshot of the library. Threads may share it."""

    def __init__(self, connection: Connection, search: CodeSearch, wanted: Wanted) -> None:
        self._connection = connection
        self._search = search
        self._wanted = wanted
        self._roots = Roots(connection)

    def hear(
        self,
        audio: AudioFile | AudioArray,
        context: Context | None,
        *,
        workers: int = 1,
        advance: Callable[[float], None] = lambda _seconds: None,
    ) -> Hearing:
        """Listen to one file or array, or raise InputError.

        Args:
            audio: Read once, to its end.
            context: Where and when it starts, if that is to count.
            workers: How many cores to use for it.
            advance: Told each time how many more seconds have been read.
        """
        search, found = self._search, []
        codes = search.index.encoder.encode(audio)
        advance(audio.duration_s)
        for part in np.split(codes, np.flatnonzero(np.diff(codes["time_ms"]) > 4_000) + 1):
            if not len(part):
                continue
            ranking, pairs = search.explain(self._connection, part, context, 1)
            confidences = search.confidences(ranking)
            cited = evidence_of(self._connection, search, self._roots, pairs, audio.duration_s)
            ((at, evidence),) = cited.items()
            name, wanted = search.species[at].scientific_name, self._wanted
            confidence = float((ranking.final.scores if confidences is None else confidences)[at])
            if confidence >= wanted.thresholds.get(name, wanted.min_confidence) and (
                wanted.species is None or name in wanted.species
            ):
                found.append(
                    Detection(
                        file=str(audio.path) if isinstance(audio, AudioFile) else None,
                        start=int(part["time_ms"][0]) / 1000,
                        end=int(part["time_ms"][-1] + 1) / 1000,
                        scientific_name=name,
                        common_name=search.species[at].common_name,
                        confidence=round(confidence, 4),
                        evidence=evidence,
                        file_duration_s=audio.duration_s,
                        method=search.name,
                    )
                )
        return Hearing(found, [(0, audio.duration_s)])

"""The candidates of an answer: the library's, with their evidence, and those only a model knows."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from birddb.arrays import Floats
from birddb.db import recordings
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.errors import UsageError
from birddb.methods.base import HashedMethod
from birddb.results import Candidate, Evidence
from birddb.scoring import prior
from birddb.scoring.evidence import Pair
from birddb.workflows.searching import Ranking, Searchable

_GAPS = ("{:,.0f} km", "{:,.0f} m in elevation", "{:.0f} h in time of day")
_UNKNOWN_LOGIT = -1.5  # Of "none of the model's classes either".


def evidence_of(
    connection: Connection,
    searchable: Searchable,
    roots: Roots,
    pairs: Mapping[int, Sequence[Pair]],
    duration_s: float,
) -> dict[int, tuple[Evidence, ...]]:
    """Turn each species' closest pairs of codes into seconds of the query and of references."""
    method, recording = searchable.index.encoder.method, searchable.roster.recording
    cited = {recording(pair.recording_id) for found in pairs.values() for pair in found}
    references = {stored.id: stored for stored in recordings.by_ids(connection, cited)}

    def evidence(pair: Pair) -> Evidence:
        assert isinstance(method, HashedMethod)
        reference = references[recording(pair.recording_id)]
        query_s, reference_s = pair.query_time_ms / 1000, pair.reference_time_ms / 1000
        # Both spans are cut alike, so that they stay aligned.
        half = method.span_s / 2
        before = min(half, query_s, reference_s)
        after = min(half, duration_s - query_s, reference.duration_s - reference_s)
        return Evidence(
            recording_id=reference.id,
            recording=str(roots.path(reference.location)),
            query_start_s=_centiseconds(query_s - before),
            query_end_s=_centiseconds(query_s + after),
            reference_start_s=_centiseconds(reference_s - before),
            reference_end_s=_centiseconds(reference_s + after),
            similarity=round(1 - pair.distance / method.bits, 3),
            recordist=reference.recordist,
            licence=reference.licence,
        )

    return {species: tuple(map(evidence, found)) for species, found in pairs.items()}


def candidate_of(
    searchable: Searchable,
    ranking: Ranking,
    confidences: Floats | None,
    species: int,
    evidence: tuple[Evidence, ...],
) -> Candidate:
    """Describe one of the library's species."""
    gaps = np.full(3, np.nan) if ranking.gaps is None else ranking.gaps[species]
    outside = prior.outside(gaps, searchable.widths)
    wide = [text.format(gap) for text, gap, out in zip(_GAPS, gaps, outside, strict=True) if out]
    audio, one = ranking.audio.scores, searchable.species[species]
    ahead = (audio > audio[species]).sum() + (audio[:species] == audio[species]).sum()
    return Candidate(
        scientific_name=one.scientific_name,
        common_name=one.common_name,
        score=float(f"{ranking.final.scores[species]:.6g}"),
        audio_rank=int(ahead) + 1,
        confidence=None if confidences is None else _rounded_down(confidences[species]),
        distance_km=None if np.isnan(gaps[0]) else round(float(gaps[0]), 1),
        note=f"Out of range: {' and '.join(wide)} from its nearest record." if wide else None,
        evidence=evidence,
        non_bird=one.non_bird,
    )


def require_classes(searchable: Searchable) -> None:
    """Refuse to offer a model's own species where there is no model."""
    if not searchable.classes.classes:
        raise UsageError(
            f"The {searchable.name} index knows only the library's species. Leave out"
            " --all-species, or add --method birdnet."
        )


def among_unreferenced(
    ours: Sequence[Candidate],
    searchable: Searchable,
    ranking: Ranking,
    confidences: Floats | None,
    top: int,
) -> list[Candidate]:
    """Add the model's best other species, which share what confidence the library's leave."""
    classes, audio = searchable.classes, ranking.audio.scores
    logits = np.where(classes.is_noise, -np.inf, ranking.unreferenced)
    by_sound = searchable.index.encoder.method.class_scores(logits)
    typical_prior = ranking.final.scores.sum() / audio.sum() if audio.any() else 1
    odds = np.exp(ranking.unreferenced - _UNKNOWN_LOGIT)
    left = None if confidences is None else (1 - confidences.sum()) * ranking.trust
    others = [
        Candidate(
            scientific_name=classes.classes[column].scientific_name,
            common_name=classes.classes[column].common_name,
            score=float(f"{by_sound[column] * typical_prior:.6g}"),
            audio_rank=int((audio > by_sound[column]).sum()) + place,
            confidence=left and _rounded_down(left * odds[column] / (1 + odds.sum())),
            distance_km=None,
            note="The library has no reference for it.",
            evidence=(),
            has_reference=False,
        )
        for place, column in enumerate(np.argsort(-by_sound, kind="stable")[:top], 1)
    ]
    taken = {other.audio_rank for other in others}
    free = list(itertools.filterfalse(taken.__contains__, range(1, len(audio) + top + 1)))
    moved = [replace(candidate, audio_rank=free[candidate.audio_rank - 1]) for candidate in ours]
    return sorted([*moved, *others], key=lambda candidate: -candidate.score)[:top]


def _rounded_down(confidence: float) -> float:
    return int(confidence * 10_000) / 10_000


def _centiseconds(time_s: float) -> float:
    """Round down, so that a span never ends after its recording."""
    return int(time_s * 100) / 100

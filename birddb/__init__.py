"""Identify birds in audio by searching a library of labelled recordings kept in PostgreSQL."""

from typing import TYPE_CHECKING

from birddb.context import Context
from birddb.decisions import Decision
from birddb.detections import Detection, FileDetections, Run
from birddb.errors import BirddbError, InputError, UsageError
from birddb.evaluations import Evaluation, EventScore, EventScores, SpeciesScore
from birddb.overviews import (
    Band,
    Coverage,
    IndexStatus,
    Locality,
    Page,
    SpeciesDetails,
    SpeciesEntry,
    Status,
    Suspect,
    Suspects,
    Totals,
)
from birddb.query_result import QueryResult
from birddb.reports import (
    Backup,
    CheckReport,
    Damage,
    IngestReport,
    Preview,
    Relocation,
    SpeciesPruning,
    TaxonomyReport,
)
from birddb.results import Candidate, Evidence, Identification, Place, Recording, Span

if TYPE_CHECKING:
    from birddb.library import Library
else:

    def __getattr__(name: str) -> type:
        # Imported on first use, so that `birddb --help` does not wait for NumPy and Numba.
        if name != "Library":
            raise AttributeError(f"module 'birddb' has no attribute '{name}'")
        from birddb.library import Library

        return Library


__all__ = [
    "Backup",
    "Band",
    "BirddbError",
    "Candidate",
    "CheckReport",
    "Context",
    "Coverage",
    "Damage",
    "Decision",
    "Detection",
    "Evaluation",
    "EventScore",
    "EventScores",
    "Evidence",
    "FileDetections",
    "Identification",
    "IndexStatus",
    "IngestReport",
    "InputError",
    "Library",
    "Locality",
    "Page",
    "Place",
    "Preview",
    "QueryResult",
    "Recording",
    "Relocation",
    "Run",
    "Span",
    "SpeciesDetails",
    "SpeciesEntry",
    "SpeciesPruning",
    "SpeciesScore",
    "Status",
    "Suspect",
    "Suspects",
    "TaxonomyReport",
    "Totals",
    "UsageError",
]

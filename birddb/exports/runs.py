"""The stored runs of `detect`, for people to read."""

from collections.abc import Iterable

from birddb.detections import Run
from birddb.exports.plain import aligned


def runs_table(runs: Iterable[Run]) -> str:
    """Show each run's size, and the settings that tell it from another."""
    rows = [
        [
            str(run.id),
            f"{run.started_at.astimezone():%Y-%m-%d %H:%M}",
            run.method,
            *(f"{number:,}" for number in (run.revision, run.files, run.latest_for)),
            f"{run.hours:,.1f}",
            f"{run.detections:,}",
            _settings(run),
        ]
        for run in runs
    ]
    counts = [">Revision", ">Files", ">Latest for", ">Hours", ">Detections"]
    headings = [">Run", "Started", "Method", *counts, "Settings"]
    return "\n".join(aligned(headings, rows)) if rows else "No runs. `birddb detect` stores them."


def _settings(run: Run) -> str:
    settings = run.settings
    parts = [
        f"confidence {settings['min_confidence']:g}",
        settings["species"] and f"{len(settings['species']):,} species",
        settings["thresholds"] and f"thresholds for {len(settings['thresholds']):,}",
        settings["all_species"] and "all species",
        not settings["skip_quiet"] and "no skip",
        not settings["use_context"] and "no context",
    ]
    return ", ".join(part for part in parts if part)

"""Aligned text for people to read."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath

from rich.cells import cell_len

from birddb.context import Context
from birddb.evaluations import Evaluation
from birddb.names import both_names
from birddb.overviews import IndexStatus, SpeciesEntry, Status, Suspect
from birddb.reports import SpeciesPruning
from birddb.results import Candidate, Identification, Recording


def printable(text: str) -> str:
    """Spell out control characters, which a file's name could use to command the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Spell out line breaks too, so that the text stays in its cell."""
    return text if text.isprintable() else printable(text).replace("\n", r"\n")


def identification(answer: Identification) -> str:
    """Show a verdict, its candidates and the best evidence for each."""
    lines = [f"{answer.file}: {answer.verdict.replace('_', ' ')}"]
    if answer.context:
        lines[0] += f" ({_where_and_when(answer.context)})"
    if answer.candidates:
        rows = [[str(rank), *_candidate(c)] for rank, c in enumerate(answer.candidates, 1)]
        header, *body = aligned([">", "Species", ">Confidence", ">Score"], rows)
        lines.append(f"  {header}")
        for line, candidate in zip(body, answer.candidates, strict=True):
            lines.append(f"  {line}")
            lines += [f"       {remark}" for remark in _remarks(candidate)]
    if answer.note:
        lines += textwrap.wrap(answer.note, 78, initial_indent="  ", subsequent_indent="  ")
    return "\n".join(lines) + "\n"


def evaluation(result: Evaluation, *, per_species: bool = True) -> str:
    """Show each species' figures, then the overall ones, where the eye lands."""
    rows = [
        [s.scientific_name, str(s.queries), *map(ratio, (s.precision, s.recall, s.f1))]
        for s in result.per_species
    ]
    lines = []
    if rows and per_species:
        lines = [*aligned(["Species", ">Queries", ">Precision", ">Recall", ">F1"], rows), ""]
    how = "with context" if result.context else "on audio alone"
    if result.grouped_by:
        how += f", cross-validated by {result.grouped_by}"
    facts = {
        "Method": f"{result.method}, {how}",
        "Queries": result.queries,
        "Not scored": result.queries_without_reference
        and f"{result.queries_without_reference}, whose species had no reference to be found by",
        "mAP": ratio(result.map, 3),
        "mAP with background": ratio(result.map_with_background, 3),
        "mAP over the top five": ratio(result.map_top5, 3),
        "Top-1": ratio(result.top1, 3),
        "Top-5": ratio(result.top5, 3),
        "Marked match": result.matches and f"{result.matches}, {result.match_precision:.0%} right",
    }
    return "\n".join(lines + _facts(facts))


def recordings(listed: Iterable[Recording]) -> str:
    """Show one line for each recording."""
    rows = [
        [
            str(r.id),
            _label(r) + (" (relabelled)" if r.label_source == "manual" else ""),
            f"{r.duration_s:.1f}" if r.has_audio else "-",
            str(r.recorded_on or ""),
            r.recordist or "",
            r.path,
        ]
        for r in listed
    ]
    return "\n".join(aligned([">Id", "Species", ">Seconds", "Date", "Recordist", "Path"], rows))


def preview(listed: Iterable[Recording]) -> str:
    """Show what has been read of each recording."""
    rows = [
        [
            _label(r),
            "" if r.latitude is None else f"{r.latitude:.4f}, {r.longitude:.4f}",
            "" if r.elevation_m is None else f"{r.elevation_m:.0f}",
            str(r.recorded_on or ""),
            "" if r.local_time is None else f"{r.local_time:%H:%M}",
            r.recordist or "",
            r.path + ("" if r.has_audio else " (absent)"),
        ]
        for r in listed
    ]
    headings = ["Species", "Place", ">Metres", "Date", "Time", "Recordist", "Path"]
    return "\n".join(aligned(headings, rows))


def species(listed: Iterable[SpeciesEntry]) -> str:
    """Show one line for each species, and the other names too if there is only one."""
    entries = list(listed)
    rows = [
        [
            entry.scientific_name + (" [non-bird]" if entry.non_bird else ""),
            entry.common_name or "",
            entry.code or "",
            f"{entry.recordings:,}",
            f"{entry.without_audio:,}",
        ]
        for entry in entries
    ]
    lines = aligned(["Species", "Common name", "Code", ">Recordings", ">No audio"], rows)
    if len(entries) == 1 and entries[0].other_names:
        lines += textwrap.wrap(f"Also: {'; '.join(entries[0].other_names)}", 78)
    return "\n".join(lines)


def indexes(listed: Iterable[IndexStatus]) -> str:
    """Show each index's counts, then its parameters."""
    rows, details = [], []
    for index in listed:
        numbers = index.recordings, index.behind, index.codes, index.pruned_codes, index.buckets
        name = index.method + (" (default)" if index.default else "")
        rows.append(
            [name, *(f"{number:,}" for number in numbers), f"{index.size_bytes / 1e6:,.1f}"]
        )
        settings = " ".join(f"{key}={value}" for key, value in sorted(index.parameters.items()))
        confidence = "calibrated" if index.calibrated else "withheld"
        details += textwrap.wrap(
            f"{index.method}: {settings}; confidence {confidence}", 78, subsequent_indent="  "
        )
        details += textwrap.wrap(
            index.problem or "", 78, initial_indent="  ", subsequent_indent="  "
        )
    headings = ["Index", ">Recordings", ">Behind", ">Codes", ">Pruned", ">Buckets", ">MB"]
    return "\n".join([*aligned(headings, rows), "", *details])


def pruning(listed: Iterable[SpeciesPruning]) -> str:
    """Show one line for each species."""
    rows = [
        [
            row.scientific_name,
            *(f"{n:,}" for n in (row.recordings, row.kept_whole, row.codes, row.pruned)),
            f"{row.pruned / row.codes:.0%}",
        ]
        for row in listed
    ]
    headings = ["Species", ">Recordings", ">Kept whole", ">Codes", ">Pruned", ">Share"]
    return "\n".join(aligned(headings, rows))


def suspects(listed: Iterable[Suspect]) -> str:
    """Show one line for each suspect."""
    rows = [
        [
            str(suspect.recording_id),
            PurePath(suspect.path).name,
            suspect.scientific_name,
            f"{suspect.problem}?",
            f"{suspect.suspicion:.2f}",
            suspect.resembles,
            f"{PurePath(suspect.like_recording).name} ({suspect.like_recording_id})",
        ]
        for suspect in listed
    ]
    headings = [">Id", "File", "Label", "Problem", ">Suspicion", "Resembles", "As in"]
    return "\n".join(aligned(headings, rows))


def status(found: Status) -> str:
    """Show what a library holds."""
    facts = {
        "Database": found.url,
        "Recordings": f"{found.recordings:,} ({found.hours:,.2f} hours)",
        "Species": f"{found.species:,}",
        "Metadata alone": found.without_audio and f"{found.without_audio:,}",
        "Removed": found.removed,
        "Audio missing": found.missing_audio and f"{found.missing_audio} (`birddb list --missing`)",
        **{f"Root {name}": folder for name, folder in found.roots.items()},
    }
    return "\n".join(_facts(facts) + (["", indexes(found.indexes)] if found.indexes else []))


def _label(recording: Recording) -> str:
    others = len({span.species for span in recording.spans}) - 1
    more = f" and {others} more" if others > 0 else ""
    spans = f" in {len(recording.spans)} span{'s' * (len(recording.spans) > 1)}"
    return recording.scientific_name + (more + spans if recording.spans else "")


def _where_and_when(context: Context) -> str:
    parts = [
        context.latitude is not None and f"at {context.latitude:.2f}, {context.longitude:.2f}",
        context.elevation_m is not None and f"{context.elevation_m:,.0f} m",
        context.time is not None and f"{context.time:%H:%M} local time",
    ]
    return "; ".join(part for part in parts if part)


def _candidate(candidate: Candidate) -> list[str]:
    name = both_names(candidate.scientific_name, candidate.common_name)
    if candidate.non_bird:
        name += " [non-bird]"
    # Rounded down, so that it never shows a verdict's threshold that it has not reached.
    confidence = candidate.confidence and int(candidate.confidence * 100 + 1e-6) / 100
    return [name, ratio(confidence), f"{candidate.score:.3f}"]


def _remarks(candidate: Candidate) -> Iterator[str]:
    for best in candidate.evidence[:1]:
        yield (
            f"{best.query_start_s:.1f}-{best.query_end_s:.1f} s sounds like"
            f" {PurePath(best.recording).name}"
            f" {best.reference_start_s:.1f}-{best.reference_end_s:.1f} s"
        )
    if candidate.note:
        rank = f" Rank {candidate.audio_rank} by sound." if candidate.has_reference else ""
        yield candidate.note + rank


def ratio(value: float | None, digits: int = 2) -> str:
    """Write a share, or a dash if there was nothing to count."""
    return "-" if value is None else f"{value:.{digits}f}"


def _facts(facts: Mapping[str, object]) -> list[str]:
    """Align names and values, leaving out those with nothing to say."""
    return aligned(["", ""], [[name, str(value)] for name, value in facts.items() if value])[1:]


def aligned(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Align columns without wrapping or cutting any. A heading with `>` aligns right."""
    table = [[heading.lstrip(">") for heading in headings], *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        cells = []
        for heading, width, cell in zip(headings, widths, row, strict=True):
            gap = " " * (width - cell_len(cell))
            cells.append(gap + cell if heading.startswith(">") else cell + gap)
        lines.append("  ".join(cells).rstrip())
    return lines

"""Pictures of an identification, and of a file's detections."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from birddb.audio.decoding import resampled
from birddb.audio.excerpts import Excerpts
from birddb.detections import Detection
from birddb.errors import InputError
from birddb.features.pictures import RATE_HZ, Picture, picture
from birddb.names import both_names
from birddb.results import Candidate, Evidence, Identification
from birddb.workflows import panels
from birddb.workflows.clipping import path_of
from birddb.workflows.panels import COLOURS, DPI, GREY, LEFT, WIDTH, Bar, Lane, Sheet

_CANDIDATES_SHOWN = 3
_PAIR_S = 4, 12
_PAIR_HEIGHT, _PAIR_GAP = 1.5, 0.5
_ONE_STRIP_S, _MOST_STRIPS = 75, 4
_STRIP_UNITS_S = (1800, 300, 30, 10)
_BINS = 257


def plot_identification(
    answer: Identification, folder: Path, locate: Callable[[int], Path]
) -> Path:
    """Draw the file, and each of the best candidates' best evidence. `locate` finds a reference."""
    audio = Excerpts(path_of(answer.file))
    drawn = _picture(audio, 0, None, WIDTH)
    best = list(zip(answer.candidates[:_CANDIDATES_SHOWN], COLOURS, strict=False))
    verdict = answer.verdict.replace("_", " ").capitalize()
    sheet = Sheet(audio.path.name, f"{verdict}. {answer.note or ''}")
    lanes = [
        Lane(one.scientific_name, colour, [_bar(e, not at) for at, e in enumerate(one.evidence)])
        for one, colour in best
        if one.evidence
    ]
    sheet.strip(drawn, 0, drawn.duration_s, lanes, 2.4)
    for rank, (one, colour) in enumerate(best, 1):
        sheet.line(f"{rank}. {_heading(one)}", size=11.5, weight="bold", color=colour)
        if one.note:
            sheet.line(one.note, size=9, color=GREY)
        if one.evidence:
            _draw_pair(sheet, audio, one.evidence[0], colour, locate)
    return sheet.save(folder, audio.path, ".identify.png")


def plot_detections(file: Path, detections: Sequence[Detection], folder: Path) -> Path:
    """Draw the file in up to four strips, each with a lane for each species heard in it."""
    drawn = _picture(Excerpts(file), 0, None, _MOST_STRIPS * WIDTH)
    lanes, length_s = _lanes(detections), _strip_s(drawn.duration_s)
    sheet = Sheet(file.name, _summary(detections, drawn.duration_s))
    strips = max(math.ceil(drawn.duration_s / length_s - 1e-4), 1)
    for at in range(strips):
        since, until = at * length_s, (at + 1) * length_s
        inside = [
            lane._replace(bars=bars)
            for lane in lanes
            if (bars := [bar for bar in lane.bars if bar.start_s < until and bar.end_s > since])
        ]
        sheet.strip(drawn, since, until, inside, 3.2 if strips == 1 else 1.6)
    if detections:
        _draw_legend(sheet, lanes)
    return sheet.save(folder, file, ".detect.png")


def _picture(audio: Excerpts, start_s: float, end_s: float | None, inches: float) -> Picture:
    blocks = resampled(audio.blocks(start_s, end_s), audio.rate_hz, RATE_HZ)
    return picture(blocks, width=round(inches * DPI), height=_BINS)


def _bar(evidence: Evidence, is_best: bool) -> Bar:
    return Bar(evidence.query_start_s, evidence.query_end_s, 1 if is_best else 0.5)


def _heading(one: Candidate) -> str:
    name = both_names(one.scientific_name, one.common_name)
    if one.confidence is None:
        return f"{name}, score {one.score:.3f}"
    return f"{name}, confidence {int(one.confidence * 100 + 1e-6) / 100:.2f}"


def _draw_pair(
    sheet: Sheet, audio: Excerpts, match: Evidence, colour: str, locate: Callable[[int], Path]
) -> None:
    """Put the query's seconds beside the reference's, on one scale."""
    ours = match.query_start_s, match.query_end_s
    theirs = match.reference_start_s, match.reference_end_s
    longer_s = max(end - start for start, end in (ours, theirs))
    span_s = min(max(longer_s + 1, _PAIR_S[0]), _PAIR_S[1])
    width = (WIDTH - _PAIR_GAP) / 2
    right = LEFT + width + _PAIR_GAP

    def draw(axes: Axes, source: Excerpts, start_s: float, end_s: float) -> None:
        since = max(min((start_s + end_s - span_s) / 2, start_s), 0)
        view_s = since, since + span_s
        drawn = _picture(source, *view_s, width)
        panels.show(axes, drawn, since, view_s)
        axes.axvspan(start_s, end_s, color=colour, alpha=0.07, linewidth=0)
        axes.axvspan(start_s, end_s, ymax=0.035, color=colour, linewidth=0)
        panels.time_axis(axes, view_s, view_s[1], ticks=9)

    sheet.text(LEFT, sheet.top, "This file, {:.1f} to {:.1f} s".format(*ours), width, 9)
    cited = "{}, {:.1f} to {:.1f} s".format(panels.fitted(Path(match.recording).name, 50), *theirs)
    sheet.text(right, sheet.top, cited, width, 9)
    sheet.top -= 0.2
    query, reference = (sheet.axes(_PAIR_HEIGHT, left, width) for left in (LEFT, right))
    draw(query, audio, *ours)
    query.set_ylabel("kHz", size=8.5)
    try:
        draw(reference, Excerpts(locate(match.recording_id)), *theirs)
    except InputError:
        panels.placard(reference, "The reference's audio cannot be read here.")
    sheet.top -= _PAIR_HEIGHT + 0.26
    sheet.text(right, sheet.top, _credit(match), width, 8.5, color=GREY)
    sheet.top -= 0.22


def _credit(match: Evidence) -> str:
    licence = match.licence or "licence unknown"
    if commons := re.search(r"creativecommons\.org/licenses/([a-z-]+)/([\d.]+)", licence):
        licence = f"CC {commons[1].upper()} {commons[2]}"
    licence = licence.replace("Creative Commons", "CC")
    return f"{panels.fitted(match.recordist or 'Recordist unknown', 40)}; {licence}"


def _lanes(detections: Sequence[Detection]) -> list[Lane]:
    """Give the commonest species a lane each, and the rest one between them."""
    by_species = defaultdict(list)
    for one in detections:
        bar = Bar(one.start, one.end, one.confidence, f"{one.confidence:.2f}")
        if one.review:
            strength = None if one.review == "rejected" else 1
            bar = bar._replace(strength=strength, text=one.review)
        by_species[one.relabelled_as or one.scientific_name].append(bar)
    names = sorted(by_species, key=lambda name: (-len(by_species[name]), name))
    lanes = [Lane(n, colour, by_species[n]) for n, colour in zip(names, COLOURS, strict=False)]
    if rest := names[len(COLOURS) :]:
        name = rest[0] if len(rest) == 1 else f"{len(rest)} other species"
        lanes.append(Lane(name, GREY, [bar for other in rest for bar in by_species[other]]))
    return lanes


def _strip_s(duration_s: float) -> float:
    """Choose a round length for each strip."""
    strips = min(math.ceil(duration_s / _ONE_STRIP_S), _MOST_STRIPS)
    if strips == 1:
        return duration_s
    unit_s = next(unit for unit in _STRIP_UNITS_S if 3 * unit <= duration_s / strips)
    return math.ceil(duration_s / strips / unit_s - 1e-4) * unit_s


def _summary(detections: Sequence[Detection], duration_s: float) -> str:
    heard = Counter(
        one.relabelled_as or one.scientific_name for one in detections if one.review != "rejected"
    )
    total = heard.total()
    found = f"{total:,} detection{'s' * (total > 1)} of {len(heard):,} species"
    minutes, seconds = divmod(round(duration_s), 60)
    parts = {"h": minutes // 60, "min": minutes % 60, "s": seconds}
    length = " ".join(f"{number} {unit}" for unit, number in parts.items() if number)
    return f"{found if total else 'No detections'} in {length or 'under a second'}"


def _draw_legend(sheet: Sheet, lanes: Sequence[Lane]) -> None:
    species = []
    for name, colour, bars in lanes:
        count = sum(bar.strength is not None for bar in bars)
        species.append(Patch(color=colour, label=f"{panels.fitted(name, 24)} ({count:,})"))
    shades: dict[str, float | None] = {"Confidence 0.5": 0.5, "0.75": 0.75, "1, or confirmed": 1}
    if any(bar.strength is None for lane in lanes for bar in lane.bars):
        shades["rejected"] = None
    key = [Patch(fc=panels.shade(GREY, at), ec=GREY, label=label) for label, at in shades.items()]
    for handles in (species, key):
        legend = sheet.figure.legend(
            handles,
            [""] * len(handles),
            loc="upper left",
            bbox_to_anchor=(LEFT - 0.05, sheet.top),
            ncols=5,
            fontsize=9,
            frameon=False,
            borderaxespad=0,
        )
        # Set afterwards, since a legend drops labels that begin with an underscore.
        for text, handle in zip(legend.get_texts(), handles, strict=True):
            text.set(text=handle.get_label(), parse_math=False)
        sheet.top -= 0.19 * math.ceil(len(handles) / 5) + 0.12

"""Finding who sings when in one long recording.

Decoding, describing, searching and judging run as a pipeline, so memory is flat and one file can
use several cores.
"""

import datetime as dt
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from birddb.arrays import Floats
from birddb.audio.decoding import AudioArray, AudioFile
from birddb.context import Context
from birddb.db.database import Connection
from birddb.db.roots import Roots
from birddb.detections import Detection
from birddb.features.activity import Liveness
from birddb.parallel import ordered_map, prefetched
from birddb.scoring import presence
from birddb.scoring.bouts import Bout, bouts
from birddb.scoring.events import Event, merged
from birddb.scoring.evidence import Support
from birddb.scoring.votes import Census
from birddb.workflows.candidates import evidence_of, require_classes
from birddb.workflows.codesearch import MOST_EVIDENCE, CodeSearch
from birddb.workflows.judging import Judge

DETECTOR_VERSION = 1
"""Raise this with any change that alters the events of the same audio and library."""
LEAST_CONFIDENCE = 0.6
_HOUR_MS = 3_600_000


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """Which events to report. Species are given by the library's scientific names.

    Attributes:
        species: The only ones to report, or None for all but the non-bird labels.
        thresholds: For some species, what stands in place of `min_confidence`.
        all_species: Whether those that only the method's model knows count too.
        skip_quiet: Whether a model is spared the stretches in which nothing stands out.
    """

    min_confidence: float = LEAST_CONFIDENCE
    species: frozenset[str] | None = None
    thresholds: Mapping[str, float] = field(default_factory=dict)
    all_species: bool = False
    skip_quiet: bool = True

    def threshold(self, name: str, *, non_bird: bool) -> float | None:
        """Return the least confidence to report a species at, or None if it is not wanted."""
        is_wanted = not non_bird if self.species is None else name in self.species
        return self.thresholds.get(name, self.min_confidence) if is_wanted else None


class Hearing(NamedTuple):
    """A recording's events by start, and the seconds that were analysed: all but dead air."""

    detections: list[Detection]
    intervals: list[tuple[float, float]]


class Detector:
    """Detects against one snapshot of the library. Threads may share it."""

    def __init__(
        self,
        connection: Connection,
        search: CodeSearch,
        wanted: Wanted,
        census: Census | None = None,
    ) -> None:
        """Take a `census` to leave some references out."""
        if wanted.all_species:
            require_classes(search)
        self._connection = connection
        self._search = search
        self._skip_quiet = wanted.skip_quiet
        self._roots = Roots(connection)
        self._judge = Judge(connection, search, census or search.census)
        classes = search.classes.classes if wanted.all_species else []
        known = [(one.scientific_name, one.common_name, one.non_bird) for one in search.species]
        self._names = [*known, *classes]
        self._thresholds = [
            wanted.threshold(name, non_bird=non_bird) for name, _, non_bird in self._names
        ]
        of_classes = self._thresholds[len(search.species) :]
        self._class_logits = presence.least_logits(of_classes) if classes else None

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
        events, intervals = self.events(audio, context, workers=workers, advance=advance)
        return Hearing(self._detections(merged(events), audio), intervals)

    def events(
        self,
        audio: AudioFile | AudioArray,
        context: Context | None,
        *,
        workers: int,
        advance: Callable[[float], None] = lambda _seconds: None,
    ) -> tuple[list[Event], list[tuple[float, float]]]:
        """Do the work of `hear`, but leave each bout's event by itself."""
        method, encoder = self._search.method, self._search.index.encoder
        liveness = Liveness(method.sample_rate_hz)

        def counted(blocks: Iterable[Floats]) -> Iterator[Floats]:
            for block in blocks:
                advance(len(block) / method.sample_rate_hz)
                yield block

        look = functools.partial(self._judge.windows, least_logits=self._class_logits)

        @functools.cache
        def gaps(hour: int) -> Floats | None:
            return self._search.gaps(self._connection, context and _later(context, hour))

        def judge(bout: Bout) -> Event | None:
            if (threshold := self._thresholds[bout.species]) is None:
                return None
            return self._event(bout, threshold, gaps(bout.first_ms // _HOUR_MS))

        blocks = liveness.watch(audio.blocks(method.sample_rate_hz))
        with prefetched(blocks, wanted=workers > 1) as decoded:
            parts = method.describe_field(
                counted(decoded), encoder.fitted, workers=workers, skip_quiet=self._skip_quiet
            )
            windows = itertools.chain.from_iterable(ordered_map(look, parts, workers))
            found = bouts(windows, least_support=method.least_support)
            events = list(filter(None, ordered_map(judge, found, workers)))
        return events, liveness.intervals(audio.duration_s)

    def _event(self, bout: Bout, threshold: float, gaps: Floats | None) -> Event | None:
        search, method = self._search, self._search.method
        times_ms = bout.first_ms, bout.last_ms
        if (column := bout.species - len(search.species)) >= 0:
            logit = method.peak_logits(bout.codes(), [0])[0, column]
            return Event(bout.species, *times_ms, round(presence.probability(logit), 4), [])
        matches, ranking, features = self._judge.of_bout(bout, gaps)
        chance = round(presence.chance(features, method.presence_weights) * ranking.trust, 4)
        if chance < threshold:
            return None
        support = Support(search.census, bits=method.bits)
        support.add(matches)
        pairs = support.pairs(bout.species, most=MOST_EVIDENCE)
        if not pairs:
            pairs = [search.closest_pair(self._connection, bout.codes(), bout.species)]
        return Event(bout.species, *times_ms, chance, pairs)

    def _detections(
        self, events: Sequence[Event], audio: AudioFile | AudioArray
    ) -> list[Detection]:
        search, duration_s = self._search, audio.duration_s
        pairs = {at: event.pairs for at, event in enumerate(events)}
        evidence = evidence_of(self._connection, search, self._roots, pairs, duration_s)
        file = digest = None
        if isinstance(audio, AudioFile):
            file, digest = str(audio.path), audio.facts().audio_sha256.hex()
        seconds = [search.method.seconds(e.first_ms, e.last_ms, duration_s) for e in events]
        return [
            Detection(
                file=file,
                start=seconds[at][0],
                end=seconds[at][1],
                scientific_name=self._names[event.species][0],
                common_name=self._names[event.species][1],
                confidence=event.chance,
                evidence=evidence[at],
                file_duration_s=duration_s,
                method=search.name,
                audio_sha256=digest,
            )
            for at, event in enumerate(events)
        ]


def _later(context: Context, hours: int) -> Context:
    if not (hours and context.time):
        return context
    moment = dt.datetime.combine(context.date or dt.date.today(), context.time)
    moment += dt.timedelta(hours=hours)
    return replace(context, date=context.date and moment.date(), time=moment.timetz())

"""A result file for each audio file, in folders that mirror the audio's."""

import functools
import itertools
import os
import pickle
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, TextIO

from birddb.audio.folders import AUDIO_SUFFIXES
from birddb.detections import Detection
from birddb.exports.events import full_path
from birddb.sources.stamps import Stamps
from birddb.workflows.placing import make_folder, numbered, replacing, shortened


class Writer(NamedTuple):
    """A format: how to write it, and what follows the audio's name in a result file's."""

    write: Callable[[Iterable[Detection], TextIO], None]
    ending: str


class Written(NamedTuple):
    """How many result files there are, and each that made way for a file of its usual name."""

    files: int
    diverted: dict[Path, Path]


def write_each(
    writer: Writer,
    detections: Iterable[Detection],
    folder: Path,
    *,
    sources: Iterable[str | Path] = (),
    analysed: Iterable[str | Path] = (),
) -> Written:
    """Write the result files. Each replaces only birddb's own unchanged result for its audio.

    Args:
        writer: The format.
        detections: In any order.
        folder: Where they go.
        sources: The files and folders that hold all the audio. With them, each result is written
            as soon as it is complete; without, the layout is known only at the end.
        analysed: Files that get a result even with no detections. Read last, so it may grow.
    """
    make_folder(folder)
    places = [Path(os.path.abspath(source)) for source in sources if os.path.exists(source)]
    layout = _Layout(folder, writer.ending, places) if places else None
    with tempfile.TemporaryFile() as scratch:
        spool, pending = _Spool(scratch), {}

        def write(audio: str, layout: _Layout) -> None:
            path = layout.path(audio)
            with replacing(path) as part:
                with part.open("w", encoding="utf-8", errors="backslashreplace", newline="") as out:
                    writer.write(spool.of(audio), out)
                layout.stamps(path.parent).add(path.name, part, layout.audio(audio))

        for audio, group in itertools.groupby(detections, full_path):
            is_new = audio not in spool.places
            spool.add(audio, group)
            if layout and is_new:
                write(audio, layout)
            else:
                pending[audio] = True
        empty = (audio for audio in map(os.path.abspath, analysed) if audio not in spool.places)
        pending |= dict.fromkeys(empty, True)
        layout = layout or _Layout(folder, writer.ending, [Path(a) for a in pending if a])
        for audio in pending:
            write(audio, layout)
    return Written(len(layout.paths), layout.diverted)


class _Spool:
    """Detections by file, kept on disk because a season's would not fit in memory."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self.places: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, audio: str, detections: Iterable[Detection]) -> None:
        self._scratch.seek(0, os.SEEK_END)
        for one in detections:
            self.places[audio].append(self._scratch.tell())
            pickle.dump(one, self._scratch)

    def of(self, audio: str) -> Iterator[Detection]:
        for place in self.places.get(audio, ()):
            self._scratch.seek(place)
            yield pickle.load(self._scratch)


class _Layout:
    """Where results go: as the audio lies below its common folder, or beside it if inside."""

    def __init__(self, folder: Path, ending: str, sources: list[Path]) -> None:
        self._folder, self._ending = folder, ending
        parents = [source if os.path.isdir(source) else source.parent for source in sources]
        self._base = Path(os.path.commonpath(parents or [Path()]))
        if self._base.is_relative_to(os.path.abspath(folder)):
            self._base = Path(os.path.abspath(folder))
        self.paths: dict[str, Path] = {}
        self.diverted: dict[Path, Path] = {}
        self.stamps = functools.cache(Stamps)
        self._taken: set[str] = set()

    def audio(self, file: str) -> Path:
        return Path(file or self._base / "samples")

    def path(self, file: str) -> Path:
        if file not in self.paths:
            audio = self.audio(file)
            base = self._base if audio.is_relative_to(self._base) else audio.anchor
            stem = shortened(audio.name if _has_namesake(audio) else audio.stem)
            names = numbered(self._folder / audio.parent.relative_to(base), stem, self._ending)
            # Folded, since the results may be on a disk that ignores case.
            unused = (p for p in names if str(p).casefold() not in self._taken)
            usual = path = next(unused)
            while os.path.lexists(path) and not self.stamps(path.parent).wrote(path, audio):
                path = self.diverted[usual] = next(unused)
            self.paths[file] = path
            self._taken.add(str(path).casefold())
        return self.paths[file]


def _has_namesake(audio: Path) -> bool:
    others = AUDIO_SUFFIXES - {audio.suffix.lower()}
    spellings = (spelt for suffix in others for spelt in (suffix, suffix.upper()))
    return any(os.path.exists(audio.with_suffix(suffix)) for suffix in spellings)

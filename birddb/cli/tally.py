"""What the commands on field recordings do and say around the events that they print."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import typer

import birddb
from birddb.cli.shell import count, say
from birddb.detections import Detection, FileDetections
from birddb.errors import InputError

Item = TypeVar("Item")

_MOST_ALIKE = 3
_NOT_ABSENCE = "The view detections_by_site shows what was listened for, and for how long"


class Tally:
    """Passes events on, while it draws them, cuts them, and counts for a summary.

    Attributes:
        files: Those that have been analysed so far.
    """

    def __init__(self, library: "birddb.Library", *, plot: Path | None, clips: Path | None) -> None:
        self._library, self._plot, self._clips = library, plot, clips
        self.files: list[str] = []
        self._species: Counter[str] = Counter()
        self._remarks: Counter[str] = Counter()
        self._seconds = 0.0
        self._done = self._failed = self._cut = 0
        self._run_id: int | None = None

    def events(self, results: Iterable[FileDetections | InputError]) -> Iterator[Detection]:
        """Give each file's events, and report its notes or its failure."""
        return itertools.chain.from_iterable(map(self._of_file, self._sound(results)))

    def counted(self, detections: Iterable[Detection]) -> Iterator[Detection]:
        """Count events by species as they pass."""
        for one in detections:
            self._species[one.relabelled_as or one.scientific_name] += 1
            yield one

    def cut(self, detections: Iterable[Detection]) -> None:
        """Save events' clips, if they were asked for."""
        if self._clips:
            saved = self._sound(self._library.save_clips(detections, self._clips))
            self._cut += sum(1 for _ in saved)

    def conclude(self) -> None:
        """Print the summary, and exit with 1 if anything failed."""
        for remark, files in self._remarks.items():
            if files > _MOST_ALIKE:
                say(f"note: {count(files - _MOST_ALIKE, 'more file')}: {remark}")
        found = f"{count(self._species.total(), 'detection')} of {len(self._species):,} species"
        if self.files:
            found += f" in {count(len(self.files), 'file')} ({_length(self._seconds)})"
        parts = [
            found,
            not (self._species or self.files or self._failed) and _NOT_ABSENCE,
            self._done and f"{count(self._done, 'file')} done already",
            self._run_id and f"Stored in run {self._run_id}",
            self._clips and f"{count(self._cut, 'clip')} in {self._clips}",
            self._plot and self.files and f"Pictures in {self._plot}",
            self._failed and f"{count(self._failed, 'file')} failed",
        ]
        say(" ".join(f"{part}." for part in parts if part))
        raise typer.Exit(1 if self._failed else 0)

    def _of_file(self, result: FileDetections) -> Iterator[Detection]:
        self.files.append(result.file)
        self._seconds += result.duration_s
        self._done += result.already_done
        self._run_id = result.run_id
        for note in result.notes:
            remark = note.removeprefix(f"{result.file}: ")
            self._remarks[remark] += 1
            if self._remarks[remark] <= _MOST_ALIKE:
                say(f"note: {note}")
        yield from self.counted(result.detections)
        standing = [one for one in result.detections if one.review != "rejected"]
        self.cut(standing)
        if self._plot:
            try:
                self._library.plot_detections(result.file, standing, self._plot)
            except InputError as error:
                self._fail(error)

    def _sound(self, results: Iterable[Item | InputError]) -> Iterator[Item]:
        for result in results:
            if isinstance(result, InputError):
                self._fail(result)
            else:
                yield result

    def _fail(self, error: InputError) -> None:
        self._failed += 1
        say(f"error: {error}")


def _length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7_200 else f"{seconds / 3_600:,.1f} h"

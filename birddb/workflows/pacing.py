"""Progress through a batch of files, which also moves within a long one."""

import contextlib
import os
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path

from birddb.parallel import cores
from birddb.results import Progress
from birddb.workflows.crew import Watch

_USUAL_BYTES_PER_S = 32_000
_MOST_KB = 100_000


class Pace:
    """Counts the bytes that have been dealt with: a file's length is known only at its end."""

    def __init__(self, paths: Sequence[Path], progress: Progress) -> None:
        total = sum(map(_size, paths))
        name, self._unit = ("kB", 1_000) if total < _MOST_KB * 1_000 else ("MB", 1_000_000)
        self._stage, self._total = f"Detecting ({name})", -(-total // self._unit)
        self._progress = progress
        self._lock = threading.Lock()
        self._bytes = self._shown = 0
        self.stopped = False
        self.files_left = len(paths)
        if self._total:
            progress(self._stage, 0, self._total)

    def follow(self, path: Path) -> Watch:
        """Return what counts one file."""
        return _Following(self, path)

    def stop(self) -> None:
        """Make the work on each file end at its next step, as nobody waits for it."""
        self.stopped = True

    def add(self, count: int, *, files: int = 0) -> None:
        """Count more bytes, and any files that end with them."""
        with self._lock:
            self._bytes += count
            self.files_left -= files
            done = min(self._bytes // self._unit, self._total) if self.files_left else self._total
            if done > self._shown and not self.stopped:
                self._shown = done
                self._progress(self._stage, done, self._total)


class _Following(Watch):
    def __init__(self, pace: Pace, path: Path) -> None:
        self._pace, self._path = pace, path
        self._left = self._size = _size(path)
        self._bytes_per_s = 0.0

    def cores(self) -> int:
        return -(-cores() // max(self._pace.files_left, 1))

    def advance(self, seconds: float) -> None:
        if self._pace.stopped:
            raise CancelledError
        self._bytes_per_s = self._bytes_per_s or _bytes_per_s(self._path, self._size)
        step = min(self._left, round(seconds * self._bytes_per_s))
        self._left -= step
        self._pace.add(step)

    def finish(self) -> None:
        self._pace.add(self._left, files=1)


def _size(path: Path) -> int:
    try:
        return os.path.getsize(path)
    except (OSError, ValueError):
        return 0


def _bytes_per_s(path: Path, size: int) -> float:
    from tinytag import TinyTag

    # The header may be anything, and a wrong guess costs only an uneven bar.
    with contextlib.suppress(Exception):
        if path.suffix.lower() in (".mp3", ".m4a"):  # libsndfile prints its complaints of these.
            return size / (TinyTag.get(path, tags=False).duration or 0)
        import soundfile

        return size / float(soundfile.info(os.fsencode(path)).duration)
    return _USUAL_BYTES_PER_S

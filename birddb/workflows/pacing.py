"""Progress through a batch of files, which also moves within a long one."""

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from pathlib import Path

from birddb.results import Progress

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
        self._stopped = False
        self.files_left = len(paths)
        if self._total:
            progress(self._stage, 0, self._total)

    def follow(self, path: Path) -> tuple[Callable[[float], None], Callable[[], None]]:
        """Return what to call with each further stretch of a file's seconds, and at its end."""
        left = size = _size(path)
        bytes_per_s = None

        def advance(seconds: float) -> None:
            nonlocal left, bytes_per_s
            if self._stopped:
                raise CancelledError
            bytes_per_s = bytes_per_s or _bytes_per_s(path, size)
            with self._lock:
                step = min(left, round(seconds * bytes_per_s))
                left -= step
                self._add(step)

        def finish() -> None:
            with self._lock:
                self.files_left -= 1
                self._add(left)

        return advance, finish

    def stop(self) -> None:
        """Make the work on each file end at its next step, as nobody waits for it."""
        self._stopped = True

    def _add(self, count: int) -> None:
        self._bytes += count
        done = min(self._bytes // self._unit, self._total) if self.files_left else self._total
        if done > self._shown and not self._stopped:
            self._shown = done
            self._progress(self._stage, done, self._total)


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

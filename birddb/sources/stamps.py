"""Telling the result files that birddb wrote, and that nobody has changed, from all others.

Their formats have no place for a mark, so a hidden list in each folder holds their digests.
"""

import contextlib
import hashlib
import os
from pathlib import Path

_NAME = ".birddb-results"


class Stamps:
    """What birddb has written in one folder, and for which audio."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / _NAME
        self._audio: dict[str, set[str]] = {}
        with contextlib.suppress(OSError):
            for line in self._path.read_text("ascii", "replace").splitlines():
                content, *audio = line.split(" ")
                self._audio.setdefault(content, set()).update(audio)

    def wrote(self, result: Path, audio: Path | None = None) -> bool:
        """Tell whether a file is as birddb wrote it: for this audio, if any is given."""
        if not self._audio or not os.path.isfile(result):
            return False
        try:
            known = self._audio.get(_digest(result.name, result), set())
        except OSError:
            return False
        return bool(known if audio is None else known & self._spellings(audio))

    def add(self, name: str, content: Path, audio: Path) -> None:
        """Record a result before it gets its name, so that a kill leaves none unrecorded."""
        digest, spellings = _digest(name, content), self._spellings(audio)
        known = self._audio.setdefault(digest, set())
        if not spellings <= known:
            with self._path.open("a", encoding="ascii") as out:
                out.write(" ".join([digest, *sorted(spellings)]) + "\n")
            known |= spellings

    def _spellings(self, audio: Path) -> set[str]:
        """Name audio so that it is known when the results move, with it or without it."""
        real = os.path.realpath(audio)
        paths = real, os.path.relpath(real, os.path.realpath(self._path.parent))
        return {hashlib.sha256(os.fsencode(path)).hexdigest()[:16] for path in paths}


def _digest(name: str, content: Path) -> str:
    with content.open("rb") as data:
        return hashlib.file_digest(data, lambda: hashlib.sha256(os.fsencode(name))).hexdigest()

"""Finding the audio that a source speaks of. Each folder is listed once."""

import functools
import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from birddb.audio.folders import is_audio, names_in, walk

_DEPTH = 2
# XC123 - Wren.mp3 from the site, Parus-major-123.mp3 from warbleR, and 123.mp3 from scripts.
_NUMBERED = re.compile(r"(?i)XC(\d+).*|[a-z]+-[a-z]+-(\d+)\.\w+|(\d+)\.mp3")
_ANNOTATION_ENDING = re.compile(
    r"(?i)(\.Table\.\d+.*|\.BirdNET\..*|\.selections.*|[-_. ](labels?|annotations?))?\.\w+$"
)


def catalogue_id_in(file_name: str) -> str | None:
    """Return the Xeno-canto number that a file's name begins with."""
    number = re.match(r"(?i)XC0*(\d+)", file_name)
    return f"XC{number[1]}" if number else None


def stem_of(name: str) -> str:
    """Return a name without its suffix, if that is one of audio."""
    return name.rpartition(".")[0] if is_audio(name) else name


class Locator:
    """The audio in and below one folder."""

    def __init__(self, folder: Path, audio: list[Path] | None = None) -> None:
        """Search `audio`, or else the folder and two levels of subfolders."""
        self.folder = folder
        self._audio = audio
        self._listings: dict[Path, dict[str, str]] = {}

    def named(self, text: str, folder: Path, *, scattered: bool = False) -> Path:
        """Find a file whose name may have come from Windows or macOS, or lost its suffix."""
        typed = os.path.expanduser(text.replace("\0", ""))
        name = typed.replace("\\", "/")
        spellings = [typed, name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
        parts = name.split("/")
        if scattered or re.match(r"[A-Za-z]:/|//", name):  # The folders of another machine.
            spellings += ["/".join(parts[at:]) for at in range(1, len(parts)) if parts[at]]
        for spelling in dict.fromkeys(spellings):
            if found := self._present(folder / spelling):
                return found
        return (scattered and self.by_name(parts[-1], name)) or folder / name

    def by_name(self, name: str, hint: str = "") -> Path | None:
        """Find a file with this name or stem. Of several, take the one whose folder `hint` has."""
        paths = self._by_stem and self._by_stem.get(_fold(stem_of(name)))
        if not paths:
            return None
        if len({path.parent for path in paths}) > 1:
            paths = [path for path in paths if path.parent.name in hint.split("/")]
        return paths[0] if len({path.parent for path in paths}) == 1 else None

    def by_number(self, catalogue_id: str) -> Path | None:
        """Find a Xeno-canto recording under one of its usual names."""
        return self._by_number.get(catalogue_id)

    def annotated_by(self, annotation: Path) -> Path:
        """Return the audio that an annotation file is named after, or where it should be."""
        stem = _ANNOTATION_ENDING.sub("", annotation.name)
        # An annotator's name may follow a dot.
        stems = [annotation.stem, stem, re.sub(r"\.\D[^.]*$", "", stem)]
        beside = self._listing(annotation.parent)
        for one in stems:
            if name := beside.get(_fold(one)):
                return annotation.parent / name
        for one in [] if beside else stems:
            if found := self.by_name(one, annotation.as_posix()):
                return found
        return annotation.parent / (stem if is_audio(stem) else f"{stem}.wav")

    def _present(self, path: Path) -> Path | None:
        if os.path.lexists(path):
            return path
        name = self._listing(path.parent).get(_fold(path.name))
        return path.parent / name if name else None

    def _listing(self, folder: Path) -> dict[str, str]:
        """Return the names of a folder's audio, by folded name and by folded stem."""
        if folder not in self._listings:
            audio = [name for name in reversed(names_in(folder)) if is_audio(name)]
            self._listings[folder] = {
                _fold(key): name for name in audio for key in (name.rpartition(".")[0], name)
            }
        return self._listings[folder]

    @functools.cached_property
    def _paths(self) -> list[Path]:
        if self._audio is not None:
            return self._audio
        listing = walk(self.folder, lambda _: None, _DEPTH)
        return [parent / name for parent, names in listing for name in names if is_audio(name)]

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self._paths:
            found[_fold(path.stem)].append(path)
        return found

    @functools.cached_property
    def _by_number(self) -> dict[str, Path]:
        # A name that says XC outranks one that is only a number.
        numbered = [(_NUMBERED.fullmatch(path.name), path) for path in self._paths]
        ranked = sorted((n.lastindex or 0, at, n, p) for at, (n, p) in enumerate(numbered) if n)
        return {f"XC{int(number[group])}": path for group, _, number, path in reversed(ranked)}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

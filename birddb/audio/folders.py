"""The audio files in a folder."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from birddb.errors import InputError

READABLE_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".rf64", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff"}
)
# Found too, so that each is reported as unreadable instead of passed over in silence.
AUDIO_SUFFIXES = READABLE_SUFFIXES | {".m4a", ".aac", ".wma", ".w4v", ".wac"}


def find_audio(folder: Path, on_error: Callable[[InputError], None]) -> list[Path]:
    """List the audio files at any depth, in order, following links and skipping hidden names."""

    def unreadable(error: OSError) -> None:
        on_error(InputError(f"{error.filename}: {error.strerror}."))

    found = []
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [
            Path(parent, name)
            for name in sorted(files)
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES
        ]
    if not found:
        raise InputError(f"{folder}: holds no WAV, FLAC, MP3 or Ogg files.")
    return found


def expand_folders(sources: Iterable[Path]) -> list[Path | InputError]:
    """Replace each folder with the audio in it, and with an error for what cannot be listed."""
    found: list[Path | InputError] = []
    for source in sources:
        try:
            found.extend(find_audio(source, found.append) if os.path.isdir(source) else [source])
        except InputError as error:
            found.append(error)
    return found

"""The audio files in a folder."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from birddb.errors import InputError

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".rf64", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff"}
    | {".m4a", ".aac"}
    # Found too, so that each is reported as unreadable instead of passed over in silence.
    | {".wma", ".w4v", ".wac"}
)


def is_audio(name: str) -> bool:
    """Tell by its suffix whether a file's name is that of audio."""
    return name[name.rfind(".") :].lower() in AUDIO_SUFFIXES


def walk(
    folder: Path, on_error: Callable[[InputError], None], depth: int | None = None
) -> Iterator[tuple[Path, list[str]]]:
    """Give each folder and its files' names, in order, following links and skipping hidden names.

    `depth` is how many levels of subfolders to enter, if not all.
    """

    def unreadable(error: OSError) -> None:
        on_error(InputError(f"{error.filename}: {error.strerror}."))

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        is_last = len(Path(parent).parts) - len(folder.parts) == depth
        folders[:] = [] if is_last else sorted(name for name in folders if name[0] != ".")
        yield Path(parent), sorted(name for name in files if name[0] != ".")


def names_in(folder: Path) -> list[str]:
    """List the files that `walk` finds in a folder itself, or none if it cannot be read."""
    return next(walk(folder, lambda _: None), (folder, []))[1]


def audio_among(folder: Path, listing: Iterable[tuple[Path, list[str]]]) -> list[Path]:
    """Pick the audio files from what `walk` gave, and raise InputError if there are none."""
    found = [parent / name for parent, names in listing for name in names if is_audio(name)]
    if not found:
        raise InputError(f"{folder}: holds no WAV, FLAC, MP3 or Ogg files.")
    return found


def find_audio(folder: Path, on_error: Callable[[InputError], None]) -> list[Path]:
    """List the audio files at any depth."""
    return audio_among(folder, walk(folder, on_error))


def expand_folders(sources: Iterable[Path]) -> list[Path | InputError]:
    """Replace each folder with the audio in it, and with an error for what cannot be listed."""
    found: list[Path | InputError] = []
    for source in sources:
        try:
            found.extend(find_audio(source, found.append) if os.path.isdir(source) else [source])
        except InputError as error:
            found.append(error)
    return found

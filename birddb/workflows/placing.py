"""Naming and writing the files that birddb makes for people."""

import contextlib
import hashlib
import itertools
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

from birddb.errors import BirddbError
from birddb.names import tidy

_LONGEST_NAME_BYTES = 200
_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


def safe_name(text: str) -> str:
    """Make any text one visible name that Linux, macOS, Windows and their shells all take."""
    name = re.sub(r'[/\\:*?"<>|]', "_", tidy(text)).lstrip(".- ").rstrip(". ")
    return shortened(f"_{name}" if not name or _DEVICES.match(name) else name)


def shortened(name: str) -> str:
    """Leave room in a name for an ending, keeping long names distinct."""
    data = os.fsencode(name)
    if len(data) <= _LONGEST_NAME_BYTES:
        return name
    start = data[: _LONGEST_NAME_BYTES - 9].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(data).hexdigest()[:8]}"


def numbered(folder: Path, stem: str, ending: str) -> Iterator[Path]:
    """Give the names to try in turn: `a.wav`, `a-2.wav` and so on."""
    yield folder / f"{stem}{ending}"
    for number in itertools.count(2):
        yield folder / f"{stem}-{number}{ending}"


def make_folder(folder: Path) -> None:
    """Make a folder for results, or raise BirddbError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "is a file" if isinstance(error, FileExistsError) else error.strerror
        raise BirddbError(f"{folder}: {cause}. Name a folder that can be written to.") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a place to write what then becomes `path`, so that no file is left half written."""
    make_folder(path.parent)
    part = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield part
        part.replace(path)
    except OSError as error:
        raise BirddbError(f"{path}: cannot be written ({error.strerror}).") from None
    finally:
        part.unlink(missing_ok=True)

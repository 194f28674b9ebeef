"""Uploaded files, on disk under their own names for as long as they are needed."""

import contextlib
import secrets
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from birddb.audio.limited import LimitedFile
from birddb.errors import BirddbError, InputError
from birddb.workflows.uploads import upload_name

_MOST_KEPT = 16


class Upload:
    """One file, which is deleted when nothing refers to it any more.

    It keeps its name, because a recorder's time is in it, and its suffix helps the decoder.
    """

    def __init__(self, content: BinaryIO, name: str, parent: Path, longest_s: float) -> None:
        folder = Path(tempfile.mkdtemp(dir=parent))
        self.delete = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.name = upload_name(name)
        self.path = folder / self.name
        self._audio = LimitedFile(self.path, longest_s)
        with self.path.open("xb") as file:
            shutil.copyfileobj(content, file, 1 << 20)

    def measure(self) -> float:
        """Return the decoded length, or raise InputError if it is unreadable or over the limit."""
        return self._audio.duration_s

    def told(self, text: str) -> str:
        """Put the file's name in place of its path."""
        return text.replace(str(self.path), self.name)

    @contextlib.contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Keep the temporary path out of what a caller is told."""
        try:
            yield
        except BirddbError as error:
            error.args = (self.told(str(error)),)
            raise


class Uploads:
    """A private folder of uploads, of which those last used are kept by a random id."""

    def __init__(self, longest_s: float) -> None:
        self._folder = tempfile.TemporaryDirectory(
            prefix="birddb-uploads-", ignore_cleanup_errors=True
        )
        self._longest_s = longest_s
        self._kept: dict[str, Upload] = {}
        self._lock = threading.Lock()

    def save(self, content: BinaryIO, name: str | None) -> Upload:
        """Write a file to disk."""
        folder = Path(self._folder.name)
        folder.mkdir(0o700, exist_ok=True)  # Systems sweep idle temporary folders.
        return Upload(content, name or "", folder, self._longest_s)

    def keep(self, upload: Upload) -> str:
        """Keep a file in place of the one that has gone unused for longest, and return its id."""
        with self._lock:
            self._kept[key := secrets.token_hex(16)] = upload
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            return key

    def find(self, key: str, *, forget: bool = False) -> Upload:
        """Return a kept file, or raise InputError."""
        with self._lock:
            if (upload := self._kept.pop(key, None)) is None:
                raise InputError("That upload is no longer kept. Send the file again.")
            if not forget:
                self._kept[key] = upload
            return upload

    def close(self) -> None:
        """Delete them all."""
        self._folder.cleanup()

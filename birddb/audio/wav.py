"""Reading to its end a WAV file whose header understates its length.

A recorder that loses power leaves the size that it last wrote, often zero.
"""

import io
import os
import re
from pathlib import Path
from typing import Any

_LARGEST_SIZE = 0xFFFF_FFFE


def understated_size_at(path: Path) -> int | None:
    """Return where the header gives the data's size, if what follows the data is more of it."""
    with path.open("rb") as file:
        length = os.fstat(file.fileno()).st_size
        if file.read(12)[:4] != b"RIFF":
            return None
        while len(header := file.read(8)) == 8:
            at, size = file.tell() - 4, int.from_bytes(header[4:], "little")
            if header[:4] == b"data":
                file.seek(size, os.SEEK_CUR)
                after = file.read(9)
                after = after[1:] if size % 2 and after[:1] == b"\0" else after[:8]
                if len(after) < 8 or after.startswith((b"ID3", b"TAG")):
                    return None
                fits = file.tell() + int.from_bytes(after[4:], "little") <= length + 2
                return None if fits and re.fullmatch(rb"[\w ]{4}", after[:4]) else at
            file.seek(size + size % 2, os.SEEK_CUR)
    return None


class Mended(io.FileIO):
    """A file that reads as if its data's size were all that is left of it."""

    def __init__(self, path: Path, size_at: int) -> None:
        super().__init__(path)
        size = min(os.fstat(self.fileno()).st_size - size_at - 4, _LARGEST_SIZE)
        self._patch = dict(enumerate(size.to_bytes(4, "little"), size_at))

    def readinto(self, buffer: Any) -> int:
        """Read, with the size put right."""
        start = self.tell()
        count = super().readinto(buffer) or 0
        for position, byte in self._patch.items():
            if start <= position < start + count:
                buffer[position - start : position - start + 1] = bytes([byte])
        return count
